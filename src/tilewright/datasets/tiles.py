"""The tiles of a plan, made on the fly and varied at each visit. Nothing is written to disk."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from affine import Affine
from numpy.random import Generator

from tilewright.augment.colour import ColourJitter
from tilewright.augment.pipeline import Pipeline
from tilewright.datasets.arguments import Source, as_scenes, chosen, refuse_unknown
from tilewright.datasets.collate import collate_tiles
from tilewright.datasets.draws import Draws
from tilewright.datasets.pixels import ScenePixels, Wanted
from tilewright.datasets.variation import Variation
from tilewright.datasets.windows import Room
from tilewright.errors import UsageError
from tilewright.geometry.labels import Labels
from tilewright.geometry.neighbours import boxes_near
from tilewright.geometry.window import Rect
from tilewright.imagery.resample import render
from tilewright.planning.blueprint import ScenePlan, Tile
from tilewright.planning.labelling import sight, window_boxes
from tilewright.planning.planner import plan_scenes
from tilewright.planning.recipe import Recipe
from tilewright.planning.weathering import Climate
from tilewright.sampling.samples import Sample
from tilewright.scenes.scene import Split
from tilewright.seeds import digest
from tilewright.wording import counted

_JITTER = ColourJitter(brightness=0.2, contrast=0.2, saturation=0.2, hue=0)


@dataclass(frozen=True, slots=True)
class _Item:
    scene: int
    part: ScenePlan
    tile: Tile
    room: Room
    near: np.ndarray  # the indices of the scene's objects that any variation can show

    @property
    def labels(self) -> Labels:
        return self.part.scene.labels[self.near]


class TileDataset:
    """The tiles that `cut` would write for one split, as `Sample`s.

    `scenes` is a folder, an image or what `tilewright.open` returns. Each visit to a training tile
    draws it anew; other splits, and `augment=False`, give the planned tile as it is.

    transform     an `albumentations.Compose`, which runs last
    memory        bytes of decoded scenes that each worker may hold
    cache         instead, share decoded scenes in a temporary file; a number limits its bytes
    seed          of the draws; by default the recipe's

    The further `settings`, with their defaults:

    shift=True          move the window, as far as its objects stay whole
    flips=True          mirror left and right, half of the time
    quarter_turns=True  turn by 0, 90, 180 or 270 degrees
    noise=0.02          the greatest deviation of Gaussian noise, as a share of the full range
    brightness=0.2, contrast=0.2, saturation=0.2, hue=0    as in torchvision's ColorJitter
    scale=(1, 1)        the least and greatest zoom
    mosaic=0            the share of samples that are made of parts of four tiles
    cutout=0            the share of samples that get blank rectangles
    """

    collate = staticmethod(collate_tiles)

    def __init__(
        self,
        scenes: Source,
        recipe: Recipe | None = None,
        *,
        labels: str | PathLike[str] | None = None,
        split: Split = "train",
        augment: bool = True,
        transform: Any = None,
        memory: int = 256 * 2**20,
        cache: bool | int = False,
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        self.recipe = recipe = Recipe() if recipe is None else recipe
        if not isinstance(recipe, Recipe):
            raise UsageError(f"recipe must be a Recipe, not {recipe!r}; labels is a keyword")
        refuse_unknown(self, settings, Variation, ColourJitter)
        self._variation, self._jitter = chosen(Variation(), settings), chosen(_JITTER, settings)
        self._pipeline = None if transform is None else Pipeline(transform, recipe.min_visible)
        self._split, self._varies = split, augment and split == "train"

        parts = self._plan(scenes, labels)
        self._climate = Climate(parts, recipe) if self._varies else None
        self._items = [item for pair in enumerate(parts) for item in self._items_of(*pair)]
        wanted = [Wanted(part.scene.header, part.stretch, len(part.tiles)) for part in parts]
        self._pixels = ScenePixels(wanted, cache, memory)
        self._draws = Draws(len(self._items), recipe.seed if seed is None else seed)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return f"TileDataset({counted(len(self), self._split + ' tile')} of {self.profile.size} px)"

    def __getitem__(self, index: int) -> Sample:
        index, epoch = self._draws.visit(index)
        item = self._items[index]
        if not self._varies:
            sample = self._render(item, item.tile, item.labels, epoch)
            return replace(sample, image=np.require(sample.image, requirements=["C", "O"]))
        name = item.part.scene.name
        rng = self._draws.generator(name, "tile", item.tile.window.to_sample[:6], epoch)
        draw = self._draw_mosaic if rng.random() < self._variation.mosaic else self._draw
        sample = draw(item, epoch, rng)
        sample = self._variation.finish(sample, self._jitter, self.recipe.min_visible, rng)
        if self._pipeline:
            return Sample(*self._pipeline(sample.image, sample.labels, rng), sample.tile, name)
        return sample

    def set_epoch(self, epoch: int) -> None:
        """Make the next samples those of `epoch`, to resume a run."""
        self._draws.set_epoch(epoch)

    def _plan(self, scenes: Source, labels: str | PathLike[str] | None) -> list[ScenePlan]:
        """The scenes that have tiles in our split. Only unvaried training tiles plan a weather."""
        recipe = self.recipe
        if self._varies or self._split != "train":
            recipe = recipe.with_changes(weather_share=0)
        blueprint = plan_scenes(as_scenes(scenes, labels), recipe)
        for message in (*blueprint.failures[:1], *blueprint.notes):
            warnings.warn(str(message), stacklevel=3)
        self.profile, self.class_names = blueprint.profile, blueprint.scenes.class_names
        present = sorted({tile.split for part in blueprint.parts for tile in part.tiles})
        if self._split not in present:
            raise UsageError(
                f"the plan has no {self._split!r} tile; its splits are: "
                f"{', '.join(present) or 'none'}. Recipe(val=...) sets the share for validation"
            )
        return [p for p in blueprint.parts if any(t.split == self._split for t in p.tiles)]

    def _items_of(self, index: int, part: ScenePlan) -> Iterator[_Item]:
        part = replace(part, histograms=None)  # they would travel to every worker
        tiles = [tile for tile in part.tiles if tile.split == self._split]
        low, high = np.hsplit(window_boxes([tile.window for tile in tiles]), 2)
        centre, span = (low + high) / 2, (high - low) * self._variation.reach
        nears = boxes_near(np.hstack([centre - span, centre + span]), part.scene.labels.xyxy)
        scene = Rect(0, 0, part.scene.header.width, part.scene.header.height)
        validity = part.site.validity if part.site else None
        for tile, near in zip(tiles, nears, strict=True):
            yield _Item(index, part, tile, Room(tile.window.region or scene, validity), near)

    def _draw(self, item: _Item, epoch: int, rng: Generator, place: Rect | None = None) -> Sample:
        """The tile moved and zoomed; for a `place` in a mosaic, a part of it of that size."""
        near = item.labels
        tile = self._variation.place(item.tile, near, item.room, rng)
        if place:
            tile = replace(tile, window=item.room.cropped(tile.window, place, rng))
        return self._render(item, tile, near, epoch)

    def _render(self, item: _Item, tile: Tile, near: Labels, epoch: int) -> Sample:
        """The image may be a view of the scene."""
        part, raster = item.part, self._pixels.raster(item.scene)
        rule = part.rule.of_objects(item.near)
        labels = sight(near, [tile.window], [tile.resolution], rule).in_window(0)
        weather = part.weather if tile.weather else None
        if self._climate:  # one weather for all of a scene's tiles in an epoch
            weather = self._climate.draw(part, digest(self._draws.seed, epoch))
        if weather:
            raster, tile = raster.with_effect(weather), replace(tile, weather=weather.name)
        return Sample(render(raster, tile.window, copy=False).image, labels, tile, part.scene.name)

    def _draw_mosaic(self, item: _Item, epoch: int, rng: Generator) -> Sample:
        """Parts of this tile and three others, unscaled. `tile` and `source` are the first's."""
        side = self.profile.size
        x, y = rng.integers(side // 4, side - side // 4, 2).tolist()
        places = Rect(0, 0, x, y), Rect(x, 0, side, y), Rect(0, y, x, side), Rect(x, y, side, side)
        items = [item, *(self._items[index] for index in rng.integers(len(self), size=3))]
        pieces = [self._draw(one, epoch, rng, at) for one, at in zip(items, places, strict=True)]
        labels = [
            piece.labels.transformed(Affine.translation(place.x0, place.y0))
            for piece, place in zip(pieces, places, strict=True)
        ]
        image = np.vstack([np.hstack([p.image for p in row]) for row in (pieces[:2], pieces[2:])])
        tile = replace(pieces[0].tile, window=replace(pieces[0].window, width=side, height=side))
        return Sample(image, Labels.concatenate(labels), tile, pieces[0].source)
