"""Every label of every tile, for all scenes at once.

The labelling rule is the planner's own. No label file is read: that would take far longer.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tilewright.geometry.arrays import Bools, Floats, Ints, ragged_ranges
from tilewright.geometry.clip import cut_to
from tilewright.geometry.neighbours import meeting_boxes
from tilewright.parallel import run_tasks
from tilewright.planning.labelling import LabelRule, Sightings, sight_pairs
from tilewright.report.ledger import Ledger, Windows
from tilewright.report.summary import SPLITS

_FEW_WINDOWS = 4  # in a scene: trying each with every object is quicker than an index
_PAIRS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Census:
    # For each label
    tile: Ints
    source: Ints  # a row of the ledger's objects
    xyxy: Floats
    long_sides: Floats
    # For each tile
    labels: Ints
    fragments: Ints
    # For each class and split
    class_labels: Ints
    class_objects: Ints  # distinct source objects among those labels


def take_census(ledger: Ledger) -> Census:
    tiles, objects, none = ledger.tiles, ledger.objects.labels, np.empty(0, np.int64)
    rows = [(none, none, np.empty((0, 4)), np.empty(0), none)]
    rows += run_tasks(_clipped, sightings(ledger, tiles, ledger.scenes.sized))
    tile, source, xyxy, long_sides, fragment_tiles = map(np.concatenate, zip(*rows, strict=True))

    def by_class(cells: Ints) -> Ints:
        size = len(ledger.profile.classes) * len(SPLITS)
        return np.bincount(cells, minlength=size).reshape(-1, len(SPLITS))

    cells = objects.class_ids[source] * len(SPLITS) + tiles.split[tile]
    of_object = np.full(len(objects), -1)
    of_object[source] = cells  # an object is labelled in one split only
    return Census(
        *(tile, source, xyxy, long_sides),
        labels=np.bincount(tile, minlength=len(tiles)),
        fragments=np.bincount(fragment_tiles, minlength=len(tiles)),
        class_labels=by_class(cells),
        class_objects=by_class(of_object[of_object >= 0]),
    )


def _clipped(seen: Sightings) -> tuple[Ints, Ints, Floats, Floats, Ints]:
    """The first columns of a census, and the tile of each fragment."""
    kept = seen.labelled
    labels = cut_to(seen.mapped[kept], seen.limits[kept], seen.visible[kept])
    shapes = labels.xyxy, labels.long_sides.round(6)
    return seen.window[kept], seen.source[kept], *shapes, seen.window[seen.fragment]


def sightings(ledger: Ledger, windows: Windows, sized: Bools) -> Iterator[Sightings]:
    """What the windows show, in batches. `sized` says for each scene if the size rule holds."""
    (low, high), min_visible = ledger.profile.valid_range, ledger.recipe.min_visible
    with_sizes = LabelRule(min_visible, (low, high or math.inf), ledger.objects.homes)
    window, source = _pairs(ledger, windows)

    def batches() -> Iterator[tuple[LabelRule, Ints]]:
        for rule, scenes in (with_sizes, sized), (LabelRule(min_visible), ~sized):
            rows = np.flatnonzero(scenes[windows.scene[window]])
            for start in range(0, len(rows), _PAIRS_AT_ONCE):
                yield rule, rows[start : start + _PAIRS_AT_ONCE]

    def sight(batch: tuple[LabelRule, Ints]) -> Sightings:
        rule, rows = batch
        table = windows.maps, windows.limits, windows.resolution
        return sight_pairs(ledger.objects.labels, *table, rule, (window[rows], source[rows]))

    return run_tasks(sight, batches())


def _pairs(ledger: Ledger, windows: Windows) -> tuple[Ints, Ints]:
    """The windows and objects that may meet, sorted by window."""
    objects, sizes = ledger.objects, ledger.scenes.sizes
    indexed = np.bincount(windows.scene, minlength=len(sizes)) > _FEW_WINDOWS
    few = np.flatnonzero(~indexed[windows.scene])
    first, last = (np.searchsorted(objects.scene, windows.scene[few] + n) for n in (0, 1))
    every = np.repeat(few, last - first), ragged_ranges(first, last - first)

    # The other scenes are set out in rows, so that one search serves them all.
    many, near = np.flatnonzero(indexed[windows.scene]), np.flatnonzero(indexed[objects.scene])
    places = np.divmod(np.arange(len(sizes)), math.isqrt(len(sizes)))
    shifts = np.tile(np.stack(places, axis=1) * (sizes.max(0) + 2), 2)
    corners, scene = windows[many].corners, windows.scene[many]
    bounds = np.hstack([corners.min(1), corners.max(1)]).clip(0, np.tile(sizes[scene], 2))
    boxes = objects.labels.xyxy[near] + shifts[objects.scene[near]]
    found = meeting_boxes(bounds + shifts[scene], boxes)

    window, source = np.r_[every[0], many[found[0]]], np.r_[every[1], near[found[1]]]
    order = np.argsort(window, kind="stable")
    return window[order], source[order]
