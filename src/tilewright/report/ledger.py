"""A plan as a few flat tables: all that a report needs, and cheap enough to store on every cut.

Stored ledgers hold the names of these fields, so a field is never renamed and a new one has a
default.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from msgspec import Struct

from tilewright.export.writing import Written
from tilewright.formats.table import get_writer
from tilewright.formats.writing import Feature
from tilewright.geometry.arrays import Bools, Floats, Ints
from tilewright.geometry.labels import Labels
from tilewright.geometry.rectangles import box_corners
from tilewright.imagery.stretch import Stretch
from tilewright.planning.blueprint import Blueprint, ScenePlan
from tilewright.planning.labelling import window_table
from tilewright.planning.profile import Profile
from tilewright.planning.recipe import Recipe
from tilewright.report.exposure import Exposure, exposure_of
from tilewright.report.summary import SPLITS, summarise

SCENES_SHOWN = 6
_OF_THE_RUN = ("reused", "command")  # they differ between runs that write the same bytes


class SceneTable(Struct, frozen=True):
    names: list[str]
    sizes: Floats  # (S, 2) width and height
    pixels: Floats  # (S,) a pixel's side, in the profile's unit
    sized: Bools  # (S,) the size rule holds: the scene is more than one tile

    def __len__(self) -> int:
        return len(self.names)


class ObjectTable(Struct, frozen=True):
    labels: Labels  # each in its scene's pixels
    scene: Ints
    fates: Ints
    homes: Floats  # as in `LabelRule`


class Windows(Struct, frozen=True):
    scene: Ints
    maps: Floats  # (T, 6) from scene pixels to the tile's
    limits: Floats  # (T, 2) where labels are clipped
    resolution: Floats

    def __len__(self) -> int:
        return len(self.scene)

    def __getitem__(self, rows: Ints) -> "Windows":
        return Windows(self.scene[rows], self.maps[rows], self.limits[rows], self.resolution[rows])

    @property
    def corners(self) -> Floats:
        """(T, 4, 2) in each one's scene."""
        matrices = self.maps.reshape(-1, 2, 3)
        in_tile = box_corners(np.hstack([np.zeros_like(self.limits), self.limits]))
        inverses = np.linalg.inv(matrices[..., :2]).transpose(0, 2, 1)
        in_scene: Floats = (in_tile - matrices[:, None, :, 2]) @ inverses
        return in_scene


class TileTable(Windows, frozen=True):
    split: Ints  # a position in SPLITS
    angle: Floats
    weather: list[str]  # empty for none

    @property
    def training(self) -> Bools:
        return np.asarray(self.split == SPLITS.index("train"))


class Exhibit(Struct, frozen=True):
    """A scene that the report draws, and how to get its pixels again."""

    scene: int
    path: str
    stretch: Stretch
    orientation: int


class Ledger(Struct, frozen=True):
    """Rows of the object and tile tables are sorted by scene."""

    summary: dict[str, Any]
    recipe: Recipe
    profile: Profile
    root: str
    own_split: bool  # the source says which scenes are for validation
    scenes: SceneTable
    objects: ObjectTable
    tiles: TileTable
    exhibits: list[Exhibit]
    exposures: list[Exposure]  # of the scenes whose histograms planning kept

    @property
    def written(self) -> bool:
        return "format" in self.summary

    @property
    def format(self) -> str | None:
        """Of the labels. A plan has none unless its recipe names one."""
        return self.summary.get("format") or self.recipe.to

    def holds(self, feature: Feature) -> bool:
        return self.format is not None and feature in get_writer(self.format).holds

    def count_classes(self, which: Bools | bool = True) -> Ints:
        """How many of these objects each class has. Ignored regions are not counted."""
        labels, classes = self.objects.labels, len(self.profile.classes)
        return np.bincount(labels.class_ids[which & ~labels.ignored], minlength=classes)


def ledger_of(blueprint: Blueprint, written: Written | None = None) -> Ledger:
    failed = written.failed_scenes if written else frozenset()
    parts = [part for part in blueprint.parts if part.scene.name not in failed]
    summary, scenes = summarise(blueprint, written), _scenes(parts)
    stated = {part.scene.split for part in parts}
    return Ledger(
        summary={name: value for name, value in summary.items() if name not in _OF_THE_RUN},
        recipe=blueprint.recipe,
        profile=blueprint.profile,
        root=str(blueprint.scenes.root),
        own_split="val" in stated and len(stated) > 1,
        scenes=scenes,
        objects=_objects(parts, scenes.sized),
        tiles=_tiles(parts),
        exhibits=_exhibits(parts),
        exposures=[
            exposure_of(part.scene.name, part.scene.header, part.stretch, part.histograms)
            for part in parts
            if part.histograms
        ],
    )


def _scenes(parts: Sequence[ScenePlan]) -> SceneTable:
    return SceneTable(
        [part.scene.name for part in parts],
        np.array([(part.scene.header.width, part.scene.header.height) for part in parts], float),
        np.array([min(part.site.pixel) for part in parts if part.site]),
        np.array([part.rule.homes is not None for part in parts]),
    )


def _objects(parts: Sequence[ScenePlan], sized: Bools) -> ObjectTable:
    labels = Labels.concatenate([part.scene.labels for part in parts])
    scene = np.repeat(np.arange(len(parts)), [len(part.scene.labels) for part in parts])
    homes, known = np.full(len(labels), np.inf), (part.rule.homes for part in parts)
    homes[sized[scene]] = np.concatenate([[], *(own for own in known if own is not None)])
    fates = np.concatenate([part.outcome.fates for part in parts if part.outcome])
    return ObjectTable(replace(labels, scores=None, texts=None), scene, fates.astype(int), homes)


def _tiles(parts: Sequence[ScenePlan]) -> TileTable:
    tiles = [tile for part in parts for tile in part.tiles]
    maps, limits = window_table([tile.window for tile in tiles])
    return TileTable(
        scene=np.repeat(np.arange(len(parts)), [len(part.tiles) for part in parts]),
        maps=maps,
        limits=limits,
        resolution=np.array([tile.resolution for tile in tiles], float),
        split=np.array([SPLITS.index(tile.split) for tile in tiles], np.int64),
        angle=np.array([tile.angle for tile in tiles], float),
        weather=[tile.weather or "" for tile in tiles],
    )


def _exhibits(parts: Sequence[ScenePlan]) -> list[Exhibit]:
    """The scenes with the most objects, from each split in turn."""
    by_split: dict[str, list[int]] = {split: [] for split in SPLITS}
    for index in sorted(range(len(parts)), key=lambda index: -len(parts[index].scene.labels)):
        if tiles := parts[index].tiles:
            by_split[tiles[0].split].append(index)
    turns = zip_longest(*(own[:SCENES_SHOWN] for own in by_split.values()))
    chosen = [(index, parts[index]) for index in chain(*turns) if index is not None]
    return [
        Exhibit(index, str(part.scene.header.path), part.stretch, part.scene.header.orientation)
        for index, part in chosen[:SCENES_SHOWN]
    ]
