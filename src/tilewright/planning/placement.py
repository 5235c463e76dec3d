"""Place the windows of one scene: a pass for each block, resolution and angle."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from tilewright.geometry.arrays import Bools, Floats
from tilewright.geometry.labels import Labels
from tilewright.geometry.window import Rect
from tilewright.planning.account import Fate, Tally
from tilewright.planning.background import background, background_count
from tilewright.planning.blueprint import Outcome, Site, Tile
from tilewright.planning.cover import cover, fits, held_by
from tilewright.planning.frame import Frame
from tilewright.planning.grid import grid
from tilewright.planning.labelling import LabelRule, sight
from tilewright.planning.limits import require_tile_count
from tilewright.planning.profile import Profile
from tilewright.planning.recipe import Recipe
from tilewright.planning.resolutions import scene_scales
from tilewright.planning.rotation import angles_for
from tilewright.planning.shift import DEFAULT_RATIO, default_step, shift
from tilewright.scenes.scene import Split
from tilewright.seeds import generator


class Placed(NamedTuple):
    tiles: list[Tile]
    rule: LabelRule
    outcome: Outcome


def place_scene(site: Site, profile: Profile, recipe: Recipe) -> Placed:
    """The result depends on this scene, the profile and the recipe alone."""
    return _Placer(site, profile, recipe).place()


@dataclass
class _Pass:
    split: Split
    resolution: float
    frame: Frame
    labels: Labels  # the scene's
    wanted: Bools  # the objects that its windows are placed for

    @cached_property
    def in_frame(self) -> Labels:
        return self.labels.transformed(self.frame.to_frame)

    def turned(self, angle: float) -> "_Pass":
        return replace(self, frame=replace(self.frame, angle=angle))


class _Placer:
    def __init__(self, site: Site, profile: Profile, recipe: Recipe) -> None:
        self.site, self.profile, self.recipe = site, profile, recipe
        self.labels = site.scene.labels
        self.ignored = self.labels.ignored
        self.tally = Tally(len(self.labels))
        self.one_tile = bool(site.assignment.one_tile[0])
        self.rule = LabelRule(recipe.min_visible)
        if not self.one_tile:
            low, high = profile.valid_range
            self.rule = LabelRule(
                recipe.min_visible, (low, high or math.inf), site.assignment.homes
            )
        self.placeable, self.too_small, self.in_a_block = np.zeros((3, len(self.labels)), bool)
        self.backgrounds = 0

    def place(self) -> Placed:
        tiles: list[Tile] = []
        never_turned = 0
        for split, area in self.site.blocks.items():
            upright = list(self._upright_passes(split, area))
            angles = angles_for(self.site.scene, self.recipe) if split == "train" else []
            turned = (one.turned(angle) for angle in angles for one in upright)
            made = [tile for some in (upright, turned) for one in some for tile in self._run(one)]
            require_tile_count(len(made))
            tiles += made
            if split == "train":
                tiles += self._backgrounds(upright, len(made))
            if angles:
                wanted = np.any([one.wanted for one in upright], axis=0)
                never_turned = int((wanted & ~self.tally.whole_turned).sum())
        obstacles = {
            Fate.TOO_LARGE: ~self.placeable,
            Fate.TOO_SMALL: self.too_small & ~self.placeable,
            Fate.ON_BORDER: ~self.in_a_block & self.placeable,
            Fate.IGNORED: self.ignored,
        }
        tally = self.tally
        counts = tally.labels, tally.fragments, self.backgrounds, never_turned
        return Placed(tiles, self.rule, Outcome(tally.fates(obstacles), *counts))

    def _upright_passes(self, split: Split, area: Rect) -> Iterator[_Pass]:
        site, side = self.site, self.profile.size
        is_block = len(site.blocks) > 1
        inside: Any = True
        if is_block:
            boxes = self.labels.xyxy
            inside = ((boxes[:, :2] >= area[:2]) & (boxes[:, 2:] <= area[2:])).all(1)
        self.in_a_block |= inside
        for resolution, factors, members in self._resolutions():
            frame = Frame(area, side, factors, 0, site.validity, is_block)
            one = _Pass(split, resolution, frame, self.labels, members & inside)
            placeable = members & fits(one.in_frame.xyxy, side)
            if self.rule.limits_size:
                sides, (low, high) = one.in_frame.long_sides.round(6), self.rule.valid_range
                placeable &= (sides >= low) & (sides <= high)
                self.too_small |= members & (sides < low)
            self.placeable |= placeable
            one.wanted &= placeable
            yield one

    def _resolutions(self) -> Iterator[tuple[float, tuple[float, float], Bools]]:
        """Each resolution of this scene, its factors, and the objects that belong to it."""
        assignment, pixel = self.site.assignment, self.site.pixel
        scales = scene_scales(float(assignment.starts[0]), self.one_tile, pixel, self.profile)
        members = dict(zip(assignment.resolutions.tolist(), assignment.belongs.T, strict=True))
        none = np.zeros(len(self.labels), bool)
        for resolution, factors in scales.items():
            own = ~self.ignored if self.one_tile else members.get(resolution, none)
            yield resolution, factors, own

    def _keeps_empty(self, one: _Pass) -> bool:
        return one.split != "train" or self.recipe.keeps_whole_grid

    def _run(self, one: _Pass) -> list[Tile]:
        keeps_empty = self._keeps_empty(one)
        if not keeps_empty and not one.wanted.any():
            return []
        windows = one.frame.windows(self._origins(one))
        kept, labelled = np.zeros((2, len(windows)), bool)
        kept[:] = keeps_empty
        if len(self.labels) and windows:
            seen = sight(self.labels, windows, [one.resolution] * len(windows), self.rule)
            labelled[seen.window[seen.labelled]] = True
            if keeps_empty:
                # A tile without labels says "nothing here", which an ignored region does not.
                kept[seen.window[seen.mapped.ignored]] = False
                kept |= labelled
            else:
                kept[seen.window[seen.labelled & one.wanted[seen.source]]] = True
            self.tally.add(seen, kept, turned=bool(one.frame.angle))
        if one.split == "train":
            self.backgrounds += int(np.count_nonzero(kept & ~labelled))
        return [
            Tile(window, one.split, one.resolution, one.frame.angle)
            for window in compress(windows, kept.tolist())
        ]

    def _origins(self, one: _Pass) -> Floats:
        frame, recipe = one.frame, self.recipe
        if frame.is_one_tile:
            only = np.zeros((1, 2))
            return only[frame.allows(*only.T)] if frame.angle else only
        placement = recipe.placement if one.split == "train" else "grid"
        boxes = one.in_frame.xyxy
        origins = np.empty((0, 2))
        if placement == "grid":
            origins = grid(frame, self._overlap(one))
            if recipe.overlap is not None:
                return origins
        elif placement == "shift":
            step, ratio = recipe.shift or (default_step(frame.side), DEFAULT_RATIO)
            origins = shift(frame, boxes[one.wanted], step, ratio, recipe.min_visible)
        # Whatever is not yet whole in a window gets one: for `cover`, that is every object.
        missing = one.wanted & ~held_by(origins, boxes, frame.side)
        if not missing.any():
            return origins
        rng = self._generator("cover", one)
        return np.vstack([origins, cover(frame, boxes, missing, self.ignored, rng)])

    def _overlap(self, one: _Pass) -> int:
        given = self.recipe.overlap
        if given is not None:
            return given
        return self.profile.overlap_at(one.resolution) if self.profile.overlaps else 0

    def _backgrounds(self, upright: list[_Pass], positives: int) -> list[Tile]:
        """At the finest resolution that has objects, so that they look like the other tiles."""
        share = self.recipe.background
        one = next((one for one in upright if one.wanted.any()), upright[0])
        if not share or self._keeps_empty(one) or (positives and one.frame.is_one_tile):
            return []
        rng = self._generator("background", one)
        count = None if share == "all" else background_count(one.frame, positives, share, rng)
        if self.recipe.placement == "grid":
            overlaps = [self._overlap(one)]
        else:
            overlaps = [0] if count is None else [0, one.frame.side * 3 // 4]
        origins = background(one.frame, one.in_frame.xyxy, count, overlaps, rng)
        self.backgrounds += len(origins)
        return [Tile(window, "train", one.resolution) for window in one.frame.windows(origins)]

    def _generator(self, purpose: str, one: _Pass) -> np.random.Generator:
        place = one.split, one.resolution, one.frame.angle
        return generator(self.recipe.seed, self.site.scene.name, purpose, *place)
