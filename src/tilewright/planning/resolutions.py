"""Which resolutions to cut at, and which objects belong to each."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tilewright.errors import UsageError
from tilewright.geometry.arrays import Bools, Floats, Ints, offsets_from
from tilewright.geometry.labels import Labels
from tilewright.planning.profile import Profile, Unit
from tilewright.planning.recipe import Recipe

if TYPE_CHECKING:
    from tilewright.imagery.header import Header
    from tilewright.scenes.scene import Scene, SceneSet

# A factor this near to a whole number is taken as it: resampling by 1.003 would only blur.
WHOLE_FACTOR_TOLERANCE = 0.01
MOST_OVERLAP = 0.75  # of the side


def choose_unit(scenes: Sequence[Scene], recipe: Recipe) -> Unit:
    """Metres when every scene's ground resolution is known, and no factors were asked for."""
    if recipe.downsample:
        return "pixels"
    unknown = [s for s in scenes if ground_pixel(s.header, _stated(s, recipe)) is None]
    if unknown and recipe.native == "labels":
        raise UsageError(
            f"--native labels: the label file of {unknown[0].name} states no gsd. "
            "Give the metres per pixel as a number, or leave --native out"
        )
    if unknown and recipe.gsd:
        raise UsageError(
            f"--gsd is in metres, but {unknown[0].name} has no georeference. "
            "State the scenes' metres per pixel with --native, or use --downsample"
        )
    return "pixels" if unknown else "metres"


def _stated(scene: Scene, recipe: Recipe) -> float | None:
    return scene.stated_gsd if recipe.native == "labels" else recipe.native


def ground_pixel(header: Header, stated: float | None = None) -> tuple[float, float] | None:
    """A pixel's width and height in metres, if they are known."""
    if stated:
        return stated, stated
    if header.georeference is None or header.georeference.to_metres is None:
        return None
    (a, b), (d, e) = header.georeference.to_metres
    return math.hypot(a, d), math.hypot(b, e)


def factors_at(resolution: float, pixel: Sequence[float]) -> tuple[float, float]:
    """Scene pixels per tile pixel, in x and y."""
    x, y = (resolution / length for length in pixel)
    whole = round(x)
    if max(abs(x - whole), abs(y - whole)) <= WHOLE_FACTOR_TOLERANCE:
        return float(whole or x), float(whole or y)
    return x, y


def scene_starts(sizes: Floats, pixels: Floats, profile: Profile) -> tuple[Floats, Bools]:
    """From (S, 2) sizes and pixels: each scene's finest resolution, and if it fits one tile."""
    if base := profile.ladder_base:
        steps = np.maximum(np.round(np.log2(pixels.min(1) / base)), 0)
        return base * 2**steps, sizes.max(1) <= profile.size
    finest = profile.resolutions[0]
    return np.full(len(sizes), finest), (sizes * pixels).max(1) / finest <= profile.size


def scene_scales(
    start: float, one_tile: bool, pixel: Sequence[float], profile: Profile
) -> dict[float, tuple[float, float]]:
    """The resolutions at which a scene is seen, finest first, and the factors of each."""
    if one_tile and profile.ladder_base:
        return {min(pixel): (1.0, 1.0)}  # as it is
    usable = [resolution for resolution in profile.resolutions if resolution >= start]
    return {r: factors_at(r, pixel) for r in ([start] if one_tile or not usable else usable)}


@dataclass(frozen=True)
class Measures:
    """S scenes and their N objects, in ground units: metres, or else source pixels."""

    labels: Labels  # all objects, scene after scene
    offsets: Ints  # (S + 1,) where each scene's objects start
    pixels: Floats  # (S, 2) a pixel's width and height
    scene_sizes: Floats  # (S, 2) in source pixels

    @classmethod
    def of(cls, scenes: SceneSet, recipe: Recipe, unit: Unit) -> Measures:
        counts = np.array([len(scene.labels) for scene in scenes])
        labels = scenes.all_labels
        pixels = np.ones((len(scenes), 2))
        if unit == "metres":
            pixels[:] = [ground_pixel(s.header, _stated(s, recipe)) for s in scenes]
            scales = np.zeros((len(scenes), 6))
            scales[:, [0, 4]] = pixels
            labels = labels.transformed(np.repeat(scales, counts, axis=0))
        sizes = np.array([(scene.header.width, scene.header.height) for scene in scenes], float)
        return cls(labels, offsets_from(counts), pixels, sizes)

    @property
    def natives(self) -> Floats:
        """(S,) where pixels are not square, the finer side, so that no detail is lost."""
        natives: Floats = self.pixels.min(1)
        return natives

    @property
    def box_sizes(self) -> Floats:
        """(N, 2) width and height."""
        return self.labels.xyxy[:, 2:] - self.labels.xyxy[:, :2]

    @property
    def widest_sides(self) -> Floats:
        """(N,) the greater of the two."""
        widest: Floats = np.maximum(*self.box_sizes.T)
        return widest

    def per_object(self, per_scene: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(per_scene, np.diff(self.offsets))


@dataclass(frozen=True)
class Assignment:
    """Objects and scenes against R resolutions."""

    resolutions: Floats  # (R,) finest first
    belongs: Bools  # (N, R) windows at this resolution are placed for this object
    long_sides: Floats  # (N,) in ground units
    starts: Floats  # (S,) the finest resolution of each scene
    one_tile: Bools  # (S,) the scene fits in one tile there, and is cut at no other

    @property
    def homes(self) -> Floats:
        """(N,) the coarsest resolution of each object; for an ignored region, infinity."""
        coarsest = (self.belongs * self.resolutions).max(1, initial=0)
        return np.where(coarsest > 0, coarsest, np.inf)

    def of_scene(self, scene: int, offsets: Ints) -> Assignment:
        own, one = slice(offsets[scene], offsets[scene + 1]), slice(scene, scene + 1)
        return replace(
            self,
            belongs=self.belongs[own],
            long_sides=self.long_sides[own],
            starts=self.starts[one],
            one_tile=self.one_tile[one],
        )


def assign(measures: Measures, profile: Profile) -> Assignment:
    """By the ladder where the profile has one, else among its listed resolutions."""
    assert profile.best_range is not None
    starts, one_tile = scene_starts(measures.scene_sizes, measures.pixels, profile)
    start, stays = measures.per_object(starts), measures.per_object(one_tile)
    long_sides, real = measures.labels.long_sides, ~measures.labels.ignored
    # The bounds count too: a tilted box within the best range can still be wider than the tile.
    to_fit = measures.widest_sides / profile.size
    if base := profile.ladder_base:
        needed = np.maximum(long_sides / profile.best_range[1], to_fit)
        own = base * 2 ** np.ceil(np.log2((needed / base).round(9).clip(1)))
        own = np.where(stays, start, np.maximum(own, start))
        resolutions = np.unique(own[real] if real.any() else starts)
        belongs = own[:, None] == resolutions
    else:
        resolutions = np.array(profile.resolutions)
        sides, (low, high) = long_sides[:, None] / resolutions, profile.best_range
        miss = np.maximum(np.maximum(low / sides, sides / high), 1)
        too_wide = to_fit[:, None] > resolutions
        miss[too_wide & ~too_wide.all(1, keepdims=True)] = np.inf
        belongs = miss == miss.min(1, keepdims=True)
        belongs[stays] = resolutions == resolutions[0]
    return Assignment(resolutions, belongs & real[:, None], long_sides, starts, one_tile)


def fitted_overlaps(measures: Measures, assignment: Assignment, profile: Profile) -> list[int]:
    """Per resolution, the widest object that a grid must hold whole, up to the best range's top."""
    assert profile.best_range is not None
    if not assignment.belongs.any():
        return []
    most = min(profile.best_range[1], MOST_OVERLAP * profile.size)
    widths = measures.widest_sides
    return [
        int(min(np.ceil(widths[members].max(initial=0) / resolution), most))
        for resolution, members in zip(assignment.resolutions, assignment.belongs.T, strict=True)
    ]
