"""How much polygons overlap: pair by pair, or every overlapping pair through a spatial index.

Polygons are arrays of valid shapely geometries, such as `Labels.to_shapely()` returns.
"""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from tilewright.geometry.arrays import Bools, Floats, Ints, offsets_from

Polygons = NDArray[np.object_]

_PAIRS_AT_ONCE = 2048  # their temporary arrays stay in the processor's cache
_MOST_RING_POINTS = 7  # with the first repeated; a hole or a second part would take eight
_ROUNDING = 1e-9  # of the smaller polygon's area


@dataclass(frozen=True)
class Overlaps:
    """Pairs of polygons that share some area, sorted by `first` and then by `second`."""

    first: Ints
    second: Ints
    shared: Floats
    first_area: Floats
    second_area: Floats

    def __len__(self) -> int:
        return len(self.first)

    @property
    def iou(self) -> Floats:
        """Intersection over union."""
        return _iou(self.shared, self.first_area, self.second_area)


def polygon_iou(first: Polygons, second: Polygons) -> Floats:
    """Return the IoU of `first[i]` with `second[i]`; 0 where either has no area."""
    these, those = _Measured.of(first), _Measured.of(second)
    index = np.arange(len(first))
    return _iou(_shared_areas(these, those, index, index, 0.0), these.areas, those.areas)


def overlapping_pairs(
    first: Polygons,
    second: Polygons | None = None,
    *,
    first_groups: NDArray[np.integer] | None = None,
    second_groups: NDArray[np.integer] | None = None,
    min_ios: float = 0.0,
) -> Overlaps:
    """Find the pairs whose intersection is more than `min_ios` of the smaller polygon.

    Without `second`, each pair within `first` is given once, lower index first. With groups
    (class ids, say), only polygons of one group pair up. IoU is never above IoS, so an IoU
    threshold can be passed as `min_ios` to spare the exact intersection of hopeless pairs.
    """
    these = _Measured.of(first)
    those = these if second is None else _Measured.of(second)
    left, right = shapely.STRtree(those.polygons).query(first)
    wanted = left < right if second is None else np.ones(len(left), bool)
    if first_groups is not None:
        other_groups = first_groups if second is None else second_groups
        if other_groups is None:
            raise ValueError("first_groups needs second_groups when there is a second array")
        wanted &= first_groups[left] == other_groups[right]
    left, right = left[wanted], right[wanted]

    least = min_ios * np.minimum(these.areas[left], those.areas[right])
    shared = _shared_areas(these, those, left, right, least)
    kept = np.flatnonzero(shared > least)
    kept = kept[np.lexsort((right[kept], left[kept]))]
    left, right = left[kept], right[kept]
    return Overlaps(left, right, shared[kept], these.areas[left], those.areas[right])


@dataclass(frozen=True)
class _Measured:
    polygons: Polygons
    bounds: Floats
    areas: Floats
    upright: Bools  # the polygon fills its bounding box
    counts: Ints  # of points

    @classmethod
    def of(cls, polygons: Polygons) -> "_Measured":
        bounds, areas = shapely.bounds(polygons).reshape(-1, 4), shapely.area(polygons)
        box_areas = (bounds[:, 2:] - bounds[:, :2]).prod(axis=1)
        counts = shapely.get_num_coordinates(polygons).astype(np.int64)
        return cls(polygons, bounds, areas, areas >= box_areas * (1 - 1e-12), counts)

    def rings(self, which: Ints) -> Floats:
        """(2, K, N) x and y round each of these polygons. Shorter ones repeat their last point."""
        counts = self.counts[which]
        steps = np.minimum(np.arange(counts.max())[:, None], counts - 1)
        points = shapely.get_coordinates(self.polygons[which])
        return points.T.take(offsets_from(counts)[:-1] + steps, axis=1)


def _shared_areas(
    these: _Measured, those: _Measured, left: Ints, right: Ints, least: Floats | float
) -> Floats:
    """Intersection areas. One that cannot exceed `least` is only bounded from above."""
    a, b = these.bounds[left], those.bounds[right]
    sides = np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])
    # fmax: an empty geometry has NaN bounds.
    shared: Floats = np.fmax(sides, 0).prod(axis=1)
    smaller = np.minimum(these.areas[left], those.areas[right])
    shared = np.minimum(shared, smaller)
    hard = (shared > least) & ~(these.upright[left] & those.upright[right])
    counts = np.maximum(these.counts[left], those.counts[right])
    few = np.flatnonzero(hard & (counts <= _MOST_RING_POINTS))
    few = few[np.argsort(counts[few], kind="stable")]
    for start in range(0, len(few), _PAIRS_AT_ONCE):
        some = few[start : start + _PAIRS_AT_ONCE]
        areas = _shared_by_rings(these.rings(left[some]), those.rings(right[some]))
        shared[some] = np.where(areas > _ROUNDING * smaller[some], areas, 0)
    hard[few] = False
    shared[hard] = shapely.area(
        shapely.intersection(these.polygons[left[hard]], those.polygons[right[hard]])
    )
    return shared


def _shared_by_rings(first: Floats, second: Floats) -> Floats:
    """The area within both of two simple rings, ten times as fast as building their overlay.

    It is half the signed sum, over every pair of edges, of the area that lies between the two
    above their common stretch of x. Edges that touch or coincide need no case of their own.
    """
    origin = first[:, :1]
    (x, y), (u, v) = (first - origin)[:, :, None], (second - origin)[:, None]
    run, other_run = np.diff(x, axis=0), np.diff(u, axis=1)
    slope = np.diff(y, axis=0) / np.where(run == 0, np.inf, run)
    other_slope = np.diff(v, axis=1) / np.where(other_run == 0, np.inf, other_run)
    start = np.maximum(np.minimum(x[:-1], x[1:]), np.minimum(u[:, :-1], u[:, 1:]))
    end = np.minimum(np.maximum(x[:-1], x[1:]), np.maximum(u[:, :-1], u[:, 1:]))
    a, b = (
        y[:-1] + slope * (at - x[:-1]) - v[:, :-1] - other_slope * (at - u[:, :-1])
        for at in (start, end)
    )
    # The mean of |gap| from a to b: a trapezium, or two triangles where the edges cross.
    total = np.abs(a) + np.abs(b)
    mean_gap = (total - 2 * np.maximum(-a * b, 0) / np.maximum(total, 1e-300)) / 2
    signed = np.sign(run) * np.sign(other_run) * np.maximum(end - start, 0) * mean_gap
    areas: Floats = np.abs(signed.sum(axis=(0, 1))) / 2
    return areas


def _iou(shared: Floats, first_area: Floats, second_area: Floats) -> Floats:
    union = first_area + second_area - shared
    iou: Floats = np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)
    return iou
