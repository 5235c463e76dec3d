"""One box for each object, from what overlapping tiles at several resolutions saw of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from tilewright.geometry.arrays import EDGE_TOLERANCE, Bools, Floats, Ints, offsets_from
from tilewright.geometry.clip import clip_labels
from tilewright.geometry.labels import Kind, Labels
from tilewright.geometry.rectangles import box_corners, enclosing_quads
from tilewright.geometry.window import Window
from tilewright.inference.grouping import YIELDED, group_sightings
from tilewright.inference.linking import find_links
from tilewright.inference.scores import best_first, scores_of
from tilewright.inference.sightings import Sightings, collect_sightings, with_margin
from tilewright.planning.labelling import SMALLEST_SHRUNK_SIDE
from tilewright.planning.profile import Profile

MERGE_IOU = 0.5


def merge_tiles(
    found: Sequence[Labels],
    windows: Sequence[Window],
    width: int,
    height: int,
    iou: float = MERGE_IOU,
) -> Labels:
    """Merge each upright window's boxes into the objects of a scene, highest score first.

    `found[i]` is in the pixels of `windows[i]`. Two boxes of one tile always stay two objects:
    suppression within a tile is the detector's job.
    """
    seen = collect_sightings(found, windows, width, height)
    if not len(seen.labels):
        return seen.labels
    seen, links = find_links(seen, iou)
    groups = group_sightings(seen, links, iou)
    objects = clip_labels(_one_box_each(seen, groups), width, height).labels
    return best_first(replace(objects, flags=np.zeros_like(objects.flags)))


def without_specks(
    found: Sequence[Labels], windows: Sequence[Window], profile: Profile
) -> list[Labels]:
    """Training gave the smallest objects no label at a coarse resolution; a finer one sees them."""
    least = max(SMALLEST_SHRUNK_SIDE, profile.valid_range[0])
    finest = max((window.to_sample.a for window in windows), default=1)
    return [
        labels[labels.long_sides >= least] if window.to_sample.a < finest else labels
        for labels, window in zip(found, windows, strict=True)
    ]


def _one_box_each(seen: Sightings, groups: Ints) -> Labels:
    """Each group's best whole box, or its fragments joined where it has none."""
    labels = seen.labels
    pixel_sizes = seen.pixel_sizes[seen.tiles]
    # Touching an edge makes a box a fragment only if another shows the object going on.
    partial = _passes(_extents(seen.reach, groups), seen.limits + EDGE_TOLERANCE)
    # A tile that cannot hold the object gives a poorer box, even one that touches no edge.
    whole_extents = _extents(np.where(seen.touching[:, None], -np.inf, seen.reach), groups)
    slack = with_margin(seen.reach, pixel_sizes[:, None]) - seen.reach
    overflows = _passes(whole_extents, seen.views[seen.tiles] + slack)
    ranks = seen.touching, pixel_sizes, overflows, -scores_of(labels), partial
    order = np.lexsort((*ranks, groups))[np.count_nonzero(groups == YIELDED) :]
    firsts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    best = labels[order[firsts]]
    in_parts = partial[order[firsts]]
    if not in_parts.any():
        return best
    sizes = np.diff(firsts, append=len(order))
    parts = seen.visible[order[np.repeat(in_parts, sizes)]]
    return best.updated(np.flatnonzero(in_parts), _joined(parts, offsets_from(sizes[in_parts])))


def _extents(reach: Floats, groups: Ints) -> Floats:
    """For each sighting, the reach of its whole group."""
    extents = np.full((len(groups) + 1, 4), -np.inf)  # the last row is for YIELDED
    np.maximum.at(extents, groups, reach)
    return extents[groups]


def _passes(reach: Floats, limits: Floats) -> Bools:
    return np.asarray((reach > limits).any(axis=1))


def _joined(parts: Labels, starts: Ints) -> Labels:
    """One object for each run of parts, with the kind, score and text of the run's first."""
    leaders = parts[starts[:-1]]
    low = np.minimum.reduceat(parts.xyxy[:, :2], starts[:-1])
    high = np.maximum.reduceat(parts.xyxy[:, 2:], starts[:-1])
    quads = np.where(
        (leaders.kinds == Kind.BOX)[:, None, None],
        box_corners(np.hstack([low, high])),
        enclosing_quads(parts.points, parts.offsets[starts]),
    )
    joined = Labels.from_quads(
        quads, leaders.class_ids, kinds=leaders.kinds, scores=leaders.scores, texts=leaders.texts
    )
    outlines = np.flatnonzero(leaders.kinds == Kind.POLYGON)
    if not len(outlines):
        return joined
    shapes = parts.to_shapely()
    unions = np.array([shapely.union_all(shapes[starts[i] : starts[i + 1]]) for i in outlines])
    return joined.updated(outlines, leaders[outlines].with_shapes(unions))
