"""Few windows, such that every object is whole in one and as few as possible are cut.

The origins at which a window holds an object whole form a rectangle, and so do those at which it
touches it. Over a lattice of origins, a sum of such rectangles is one matrix product.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from tilewright.geometry.arrays import EDGE_TOLERANCE, Bools, Floats, Ints
from tilewright.geometry.neighbours import boxes_near, meeting_boxes
from tilewright.planning.frame import Frame

Table = NDArray[np.float32]

BLOCK_SIDES = 6  # objects are covered block by block, so that cost follows their number
LATTICE_STEPS = 32  # origins tried per tile side
DRAWN_CANDIDATES, EDGE_CANDIDATES = 8, 48  # origins tried per axis when a window settles

# The cost of an object changes by these steps as the share that shows passes each level. A sliver,
# or a cut that keeps its label, does a quarter of the harm of a large unlabelled piece. All are
# exact in float32, so that the plan is the same on every machine.
_LEVELS = np.array([0, 0.1, 0.75, 1])
_OBJECT_STEPS = np.array([0.25, 0.75, -0.75, -0.25], np.float32)
_IGNORED_STEPS = np.array([1, 2, 0, 0], np.float32)


def cover(
    frame: Frame, boxes: Floats, wanted: Bools, ignored: Bools, rng: np.random.Generator
) -> Floats:
    """(M, 2) origins that hold each wanted one of the (N, 4) boxes whole, where any window can."""
    objects = _Objects(frame, boxes, ignored)
    wanted = wanted & fits(boxes, frame.side)
    pending = wanted.copy()
    # The products are small: on a busy machine, BLAS threads made planning 7 times slower.
    with _thread_pools().limit(limits=1, user_api="blas"):
        origins = [
            origin
            for own, near in _blocks(boxes, wanted, frame.side)
            for origin in _cover_block(objects, own, near, pending, rng)
        ]
        return _settle(objects, np.array(origins).reshape(-1, 2), wanted, rng)


_thread_pools = cache(ThreadpoolController)


def fits(boxes: Floats, side: int) -> Bools:
    x0, y0, x1, y1 = boxes.T
    return np.asarray(np.maximum(x1 - x0, y1 - y0) <= side + EDGE_TOLERANCE)


def held_by(origins: Floats, boxes: Floats, side: int) -> Bools:
    """Which boxes are whole in the window at one of the origins."""
    held = np.zeros(len(boxes), bool)
    window, box = meeting_boxes(np.hstack([origins, origins + side]), boxes)
    (x, y), (x0, y0, x1, y1) = origins[window].T, boxes[box].T
    margins = np.minimum(np.minimum(x0 - x, y0 - y), side - np.maximum(x1 - x, y1 - y))
    held[box[margins >= -EDGE_TOLERANCE]] = True
    return held


class _Objects:
    """Along an axis, a window holds box i from origin `first[axis, i]` to `last[axis, i]`."""

    def __init__(self, frame: Frame, boxes: Floats, ignored: Bools) -> None:
        self.frame, self.boxes = frame, boxes
        start, end = np.ascontiguousarray(boxes.T).reshape(2, 2, -1)
        self.first, self.last = end - frame.side - EDGE_TOLERANCE, start + EDGE_TOLERANCE
        self.cost_steps = np.where(ignored[:, None], _IGNORED_STEPS, _OBJECT_STEPS)
        # (axis, object, level): more than that share shows from origins between these two.
        needed = _LEVELS * (end - start)[..., None] + (0.5 - _LEVELS) * 4 * EDGE_TOLERANCE
        self.shows_after = start[..., None] + needed - frame.side
        self.shows_before = np.where(needed < frame.side, end[..., None] - needed, -np.inf)

    def whole(self, which: Ints, axis: int, origins: Floats) -> Table:
        """(origins, objects): 1 where the object is whole along this axis."""
        at = origins[:, None]
        return np.asarray((at >= self.first[axis][which]) & (at <= self.last[axis][which]), "f4")

    def held_at(self, which: Ints, origin: Floats) -> Ints:
        """Those of the objects that the window at this origin holds."""
        at = origin[:, None]
        in_x, in_y = (at >= self.first.take(which, 1)) & (at <= self.last.take(which, 1))
        return np.asarray(which[in_x & in_y])

    def cuts(self, which: Ints, xs: Floats, ys: Floats) -> Table:
        """(ys, xs): the cost of the objects that a window at each origin cuts."""
        afters, befores = self.shows_after.take(which, 1), self.shows_before.take(which, 1)
        in_x, in_y = (
            (at[:, None] > after.ravel()) & (at[:, None] < before.ravel())
            for at, after, before in zip((xs, ys), afters, befores, strict=True)
        )
        cost: Table = (in_y * self.cost_steps.take(which, 0).ravel()) @ in_x.astype("f4").T
        return cost


def _blocks(boxes: Floats, wanted: Bools, side: int) -> list[tuple[Ints, Ints]]:
    """For each block, row by row: the wanted objects that start in it, and all that are near."""
    indices = np.flatnonzero(wanted)
    if not len(indices):
        return []
    column, row = (boxes[indices, :2].clip(0) // (BLOCK_SIDES * side)).astype(np.int64).T
    keys = row * (column.max() + 1) + column
    order = np.argsort(keys, kind="stable")
    blocks = np.split(indices[order], np.flatnonzero(np.diff(keys[order])) + 1)
    reach = [(*boxes[own, :2].min(0) - side, *boxes[own, :2].max(0) + side) for own in blocks]
    return list(zip(blocks, boxes_near(np.array(reach), boxes), strict=True))


def _cover_block(
    objects: _Objects, own: Ints, near: Ints, pending: Bools, rng: np.random.Generator
) -> list[Floats]:
    """Pick greedily by newly whole / (1 + cut). Objects that get a window leave `pending`."""
    own = own[pending[own]]
    if not len(own):
        return []
    frame = objects.frame
    xs, ys = _lattice(objects, own, 0), _lattice(objects, own, 1)
    worth = frame.allows(xs, ys[:, None]) / (1 + objects.cuts(near, xs, ys))
    near = near[pending[near]]
    in_x, in_y = objects.whole(near, 0, xs), objects.whole(near, 1, ys)
    counts = np.isin(near, own)
    gain = (in_y * counts) @ in_x.T
    origins = []
    while (score := gain * worth).any():
        row, column = _best_cell(score, rng)
        origins.append(np.array([xs[column], ys[row]]))
        new = (in_x[column] * in_y[row]).astype(bool) & pending[near]
        pending[near[new]] = False
        gained = np.flatnonzero(new & counts)
        gain -= in_y.take(gained, 1) @ in_x.take(gained, 1).T
    return origins


def _best_cell(scores: NDArray[np.floating], rng: np.random.Generator) -> tuple[int, int]:
    """The row and column of the highest score, drawn at random from equals."""
    best = np.flatnonzero(scores == scores.max())
    return divmod(int(best[rng.integers(len(best))]), len(scores[0]))


def _lattice(objects: _Objects, own: Ints, axis: int) -> Floats:
    """Origins along one axis, among which each object has at least one that holds it."""
    end = objects.frame.last_origin[axis]
    first, last = objects.first[axis][own], objects.last[axis][own]
    step = max(objects.frame.side // LATTICE_STEPS, 1)
    even = np.arange(first.min() // step, last.max() // step + 1) * step
    origins = np.unique(even.clip(0, end))
    missed = np.searchsorted(origins, first) == np.searchsorted(origins, last, "right")
    # A whole origin makes the tile a plain slice. Only an object that barely fits has none.
    exact = np.where(np.ceil(first) <= last, np.ceil(first), (first + last) / 2)
    return np.union1d(origins, exact[missed].clip(0, end))


def _settle(objects: _Objects, origins: Floats, wanted: Bools, rng: np.random.Generator) -> Floats:
    """Drop each window that no object needs, and move the rest to where they cut the fewest."""
    side, boxes = objects.frame.side, objects.boxes
    nearby = boxes_near(np.hstack([origins - side, origins + 2 * side]), boxes)

    def holdings(window: int) -> Ints:
        near = nearby[window]
        return objects.held_at(near[wanted[near]], origins[window])

    held = [holdings(window) for window in range(len(origins))]
    holders = np.bincount(np.concatenate([np.empty(0, np.int64), *held]), minlength=len(boxes))
    kept = np.ones(len(origins), bool)
    # The first round only drops, so that no window leans on one that is about to go.
    for moves in (False, True, False):
        for window in np.flatnonzero(kept)[::-1].tolist():
            needed_by = held[window][holders[held[window]] == 1]
            if not len(needed_by):
                holders[held[window]] -= 1
                kept[window] = False
            elif moves:
                holders[held[window]] -= 1
                origins[window] = _best_place(
                    objects, origins[window], needed_by, nearby[window], rng
                )
                held[window] = holdings(window)
                holders[held[window]] += 1
    return origins[kept]


def _best_place(
    objects: _Objects, origin: Floats, needed_by: Ints, near: Ints, rng: np.random.Generator
) -> Floats:
    """Among the origins that hold `needed_by`, one that cuts the fewest, drawn at random."""
    frame, side = objects.frame, objects.frame.side
    low = np.maximum(np.ceil(objects.first.take(needed_by, 1).max(1, keepdims=True)), 0)
    high = objects.last.take(needed_by, 1).min(1, keepdims=True)
    high = np.floor(np.minimum(high, frame.last_origin[:, None]))
    first, last = objects.first.take(near, 1), objects.last.take(near, 1)
    # An object that is whole at all these origins, or shows at none, does not sway the choice.
    shows = ((first >= low - side - 2) & (last <= high + side + 2)).all(0)
    sways = shows & ((first > low - 1) | (last < high + 1)).any(0)
    # The count of cut objects changes only where a window's edge passes an object's edge.
    starts, ends = np.floor(last[:, sways]), np.ceil(first[:, sways])
    edges = np.concatenate([starts, starts - side, ends, ends + side], axis=1)
    in_reach = (edges >= low) & (edges <= high)
    drawn = low + np.floor(rng.random((2, DRAWN_CANDIDATES)) * (high - low + 1))
    drawn = np.where(low <= high, drawn, origin[:, None])  # no whole origin holds them all
    xs, ys = (
        np.concatenate([random, rng.permutation(np.unique(own[near_by]))[:EDGE_CANDIDATES], [at]])
        for random, own, near_by, at in zip(drawn, edges, in_reach, origin, strict=True)
    )
    score = -objects.cuts(near[sways], xs, ys)
    # On a tie a drawn origin wins, or objects would crowd the tiles' edges.
    score[:DRAWN_CANDIDATES] += 0.25
    score[:, :DRAWN_CANDIDATES] += 0.25
    if frame.angle:
        score[~frame.allows(xs, ys[:, None])] = -np.inf
    row, column = _best_cell(score, rng)
    return np.array([xs[column], ys[row]])
