"""Which sightings, from different tiles, may show one object.

A box that touches an inner edge says nothing about what lies beyond that edge, so two boxes are
compared only where both could have been seen. A fragment then matches its own object, and a
small object does not match the large one that it lies on.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from tilewright.geometry.arrays import EDGE_TOLERANCE, Bools, Floats, Ints
from tilewright.geometry.clip import visible_shares
from tilewright.geometry.overlap import overlapping_pairs
from tilewright.inference.sightings import OUTWARD, TOUCH_PIXELS, TOUCH_SHARE, Sightings

# The box around an object's tip is a poor likeness of it: a triangle fills half of its rectangle,
# and a slanting tip's upright box is far smaller than the object's. So a fragment also gets a loose
# link to any box that goes on past its edge, and holds this much of it.
_LOOSE_SHARE = 0.25


class Links(NamedTuple):
    """Pairs of sightings of one class."""

    first: Ints
    second: Ints
    likeness: Floats  # IoU where both could be seen
    loose: Bools  # good only for a fragment that nothing better has completed


def find_links(seen: Sightings, iou: float) -> tuple[Sightings, Links]:
    """Also the sightings, in which a box merely near an edge is whole unless another outruns it."""
    overlapping, outrun = _overlapping(seen, iou)
    columns = zip(overlapping, *_abutting(seen), strict=True)
    limits = np.where(seen.at_edge, seen.limits, np.inf)
    limits[outrun] = seen.limits[outrun]
    return replace(seen, limits=limits), Links(*map(np.concatenate, columns))


def _overlapping(seen: Sightings, iou: float) -> tuple[Links, Ints]:
    """The links, and the sightings that are linked to a box which goes on past their edge."""
    pairs = overlapping_pairs(seen.visible.to_shapely(), first_groups=seen.visible.class_ids)
    apart = seen.tiles[pairs.first] != seen.tiles[pairs.second]
    first, second, shared = pairs.first[apart], pairs.second[apart], pairs.shared[apart]
    first_passes, first_area = _within(seen, first, seen.limits[second])
    second_passes, second_area = _within(seen, second, seen.limits[first])

    likeness = shared / np.maximum(first_area + second_area - shared, shared)
    loose = first_passes & (shared > _LOOSE_SHARE * second_area)
    loose |= second_passes & (shared > _LOOSE_SHARE * first_area)
    firm = likeness > iou
    kept = firm | loose
    outrun = np.append(first[kept & second_passes], second[kept & first_passes])
    return Links(first[kept], second[kept], likeness[kept], ~firm[kept]), outrun


def _within(seen: Sightings, which: Ints, limits: Floats) -> tuple[Bools, Floats]:
    """Whether each box passes the limits, and its area on this side of them."""
    reach = seen.reach[which]
    passes = np.asarray((reach > limits + EDGE_TOLERANCE).any(axis=1))
    inside, areas = np.minimum(reach, limits)[passes], seen.visible.areas[which]
    passing = seen.visible[which[passes]]
    moved = replace(passing, points=passing.points + np.repeat(inside[:, :2], passing.counts, 0))
    areas[passes] *= visible_shares(moved, inside[:, :2] + inside[:, 2:])
    return passes, areas


def _abutting(seen: Sightings) -> list[Links]:
    """Tiles that hardly overlap share no area: their fragments meet along the seam instead."""
    links = []
    for near_side, far_side in ((2, 0), (3, 1)):
        before, before_marks = _seam_marks(seen, near_side)
        after, after_marks = _seam_marks(seen, far_side)
        pairs = overlapping_pairs(
            before_marks,
            after_marks,
            first_groups=seen.visible.class_ids[before],
            second_groups=seen.visible.class_ids[after],
            min_ios=_LOOSE_SHARE,
        )
        loose = np.ones(len(pairs), bool)
        links.append(Links(before[pairs.first], after[pairs.second], pairs.iou, loose))
    return links


def _seam_marks(seen: Sightings, side: int) -> tuple[Ints, NDArray[np.object_]]:
    """The boxes that touch one side of their tiles, and a thin rectangle where each does."""
    which = np.flatnonzero(seen.at_edge[:, side])
    if not len(which):
        return which, np.empty(0, object)
    labels, across = seen.visible[which], side % 2
    margin = TOUCH_PIXELS * seen.pixel_sizes[seen.tiles[which]]
    depth = margin + TOUCH_SHARE * (labels.xyxy[:, across + 2] - labels.xyxy[:, across])
    least_reach = np.repeat(seen.reach[which, side] - depth, labels.counts)
    at_seam = labels.points[:, across] * OUTWARD[side] >= least_reach
    along = np.where(at_seam, labels.points[:, 1 - across], np.nan)
    start, end = (limit.reduceat(along, labels.offsets[:-1]) for limit in (np.fmin, np.fmax))
    seam = seen.limits[which, side] * OUTWARD[side]
    wide = 2 * margin
    return which, np.asarray(shapely.box(seam - wide, start - margin, seam + wide, end + margin))
