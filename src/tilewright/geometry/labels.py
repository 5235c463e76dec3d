"""The objects of one image, as polygons in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from affine import Affine
from numpy.typing import ArrayLike, NDArray

from tilewright.errors import UsageError
from tilewright.geometry.arrays import Bools, Floats, Ints, cross, offsets_from, ragged_ranges
from tilewright.geometry.rectangles import box_corners, enclosing_quads

_EDGES = np.minimum, np.maximum


class Kind(IntEnum):
    """What the source drew."""

    BOX = 0
    ORIENTED = 1
    POLYGON = 2


class Flag(IntEnum):
    """Bits of `Labels.flags`."""

    DIFFICULT = 1
    TRUNCATED = 2  # the source says that it was cut
    IGNORED = 4  # a crowd or don't-care region: neither object nor background
    CUT = 8  # clipped by a window's edge


@dataclass(frozen=True, eq=False, repr=False)
class Labels:
    """N objects with P points in all. Coordinates count from the top-left pixel's outer corner.

    Object i owns `points[offsets[i]:offsets[i + 1]]`. Its first point is its heading or reading
    direction. It has several outlines when `part_starts` is true more than once among its points.
    """

    points: Floats  # (P, 2) x, y
    offsets: Ints  # (N + 1,)
    part_starts: Bools  # (P,)
    class_ids: Ints  # (N,)
    kinds: NDArray[np.uint8]  # (N,) Kind
    flags: NDArray[np.uint8]  # (N,) Flag bits
    scores: Floats | None = None  # (N,)
    texts: NDArray[np.object_] | None = None  # (N,) str

    @classmethod
    def from_points(
        cls,
        points: ArrayLike,
        counts: ArrayLike,
        class_ids: ArrayLike = 0,
        *,
        kinds: ArrayLike = Kind.POLYGON,
        flags: ArrayLike = 0,
        scores: ArrayLike | None = None,
        texts: ArrayLike | None = None,
        part_starts: ArrayLike | None = None,
    ) -> "Labels":
        """From all points and each object's number of them. A scalar column holds for all."""
        flat = _rows(points, (2,), "points")
        sizes = np.asarray(counts, np.int64)
        offsets = offsets_from(sizes)
        if offsets[-1] != len(flat) or (sizes < 1).any():
            raise UsageError("every object needs points, and the counts must add up to the points")
        starts = np.zeros(len(flat), bool) if part_starts is None else np.array(part_starts, bool)
        starts[offsets[:-1]] = True
        return cls(
            flat,
            offsets,
            starts,
            _column(class_ids, len(sizes), np.int64, "class_ids"),
            _column(kinds, len(sizes), np.uint8, "kinds"),
            _column(flags, len(sizes), np.uint8, "flags"),
            None if scores is None else _column(scores, len(sizes), np.float64, "scores"),
            None if texts is None else _column(texts, len(sizes), object, "texts"),
        )

    @classmethod
    def from_quads(cls, quads: ArrayLike, class_ids: ArrayLike = 0, **columns: Any) -> "Labels":
        """From (N, 4, 2) or (N, 8) corners. `columns` are those of `from_points`."""
        corners = _rows(quads, (4, 2), "quads")
        columns.setdefault("kinds", Kind.ORIENTED)
        return cls.from_points(corners, np.full(len(corners), 4), class_ids, **columns)

    @classmethod
    def from_xyxy(cls, boxes: ArrayLike, class_ids: ArrayLike = 0, **columns: Any) -> "Labels":
        """From (N, 4) left, top, right, bottom."""
        corners = box_corners(_rows(boxes, (4,), "boxes"))
        return cls.from_quads(corners, class_ids, kinds=Kind.BOX, **columns)

    @classmethod
    def from_polygons(
        cls, polygons: Sequence[ArrayLike], class_ids: ArrayLike = 0, **columns: Any
    ) -> "Labels":
        """From one (K, 2) outline per object."""
        outlines = [_rows(polygon, (2,), "polygons") for polygon in polygons]
        points = np.concatenate([np.empty((0, 2)), *outlines])
        return cls.from_points(points, [len(o) for o in outlines], class_ids, **columns)

    @classmethod
    def empty(cls) -> "Labels":
        return cls.from_points([], [])

    @classmethod
    def concatenate(cls, many: Sequence["Labels"]) -> "Labels":
        """One after another. Where only some have scores or texts, the rest get 1 or ""."""
        if not many:
            return cls.empty()

        def joined(name: str, missing: Any = None) -> Any:
            columns = [getattr(labels, name) for labels in many]
            if all(column is None for column in columns):
                return None
            return np.concatenate(
                [
                    np.repeat(missing, len(labels)) if column is None else column
                    for labels, column in zip(many, columns, strict=True)
                ]
            )

        return cls(
            joined("points"),
            offsets_from(joined("counts")),
            joined("part_starts"),
            joined("class_ids"),
            joined("kinds"),
            joined("flags"),
            joined("scores", np.ones(1)),
            joined("texts", np.array([""], object)),
        )

    def __len__(self) -> int:
        return len(self.class_ids)

    def __repr__(self) -> str:
        return f"Labels({len(self)} objects)"

    def __getitem__(self, which: int | slice | ArrayLike) -> "Labels":
        """The objects picked by a slice, a mask, an index or indices."""
        columns = self.class_ids, self.kinds, self.flags, self.scores, self.texts
        rows: slice | Ints
        if isinstance(which, slice) and which.step is None:
            first, last, _ = which.indices(len(self))
            ends = self.offsets[first : max(first, last) + 1]
            rows, own, offsets = which, slice(ends[0], ends[-1]), ends - ends[0]
            points, starts = self.points[own], self.part_starts[own]
        elif self._all_quads:  # whole rows of four are gathered several times as fast
            rows = self._indices(which)
            offsets = np.arange(0, 4 * len(rows) + 1, 4)
            points = self.points.reshape(-1, 8).take(rows, 0).reshape(-1, 2)
            starts = self.part_starts.reshape(-1, 4).take(rows, 0).ravel()
        else:
            rows = self._indices(which)
            counts = self.counts[rows]
            offsets, picked = offsets_from(counts), ragged_ranges(self.offsets[:-1][rows], counts)
            points, starts = self.points.take(picked, 0), self.part_starts[picked]
        picks: list[Any] = [None if column is None else column[rows] for column in columns]
        return Labels(points, offsets, starts, *picks)

    def _indices(self, which: int | slice | ArrayLike) -> Ints:
        if isinstance(which, slice):
            return np.arange(len(self))[which]
        picked = np.atleast_1d(which)
        if picked.dtype != bool:
            return picked.astype(np.int64, copy=False)
        if len(picked) != len(self):
            raise UsageError(f"a mask of {len(picked)} values cannot pick from {self!r}")
        return np.flatnonzero(picked)

    @cached_property
    def counts(self) -> Ints:
        """(N,) points per object."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def ignored(self) -> Bools:
        return self.has(Flag.IGNORED)

    def has(self, flag: Flag) -> Bools:
        return (self.flags & int(flag)).astype(bool)

    @cached_property
    def xyxy(self) -> Floats:
        """(N, 4) upright bounds: left, top, right, bottom."""
        if not self._all_quads:
            ends = (edge.reduceat(self.points, self.offsets[:-1]) for edge in _EDGES)
            return np.concatenate([*ends], axis=1)
        # Whole columns at a time: numpy is slow along an axis of two or four.
        a, b, c, d = self.points.reshape(-1, 8).T.reshape(4, 2, -1).copy()
        bounds = np.concatenate([edge(edge(a, b), edge(c, d)) for edge in _EDGES])
        return np.ascontiguousarray(bounds.T)

    @cached_property
    def quads(self) -> Floats:
        """(N, 4, 2) corners: a box's or quad's own, and a polygon's smallest rectangle."""
        drawn = (self.kinds != Kind.POLYGON) & (self.counts == 4)
        if drawn.all():
            return self.points.reshape(-1, 4, 2)
        quads = np.empty((len(self), 4, 2))
        quads[drawn] = self[drawn].points.reshape(-1, 4, 2)
        others = self[~drawn]
        quads[~drawn] = enclosing_quads(others.points, others.offsets)
        return quads

    @cached_property
    def areas(self) -> Floats:
        """(N,) the sum of each object's parts."""
        if not len(self):
            return np.empty(0)
        parts = np.abs(self.signed_part_areas())
        if len(parts) == len(self):
            return parts
        owners = np.repeat(np.arange(len(self)), self.counts)[self.part_starts]
        return np.bincount(owners, parts).astype(np.float64)

    def signed_part_areas(self) -> Floats:
        """One area per outline, positive where it runs clockwise on screen."""
        firsts = np.flatnonzero(self.part_starts)
        # Measured from each outline's first point, the closing edge adds nothing.
        local = self.points - np.repeat(
            self.points[firsts], np.diff(firsts, append=len(self.points)), axis=0
        )
        return np.add.reduceat(cross(local, np.roll(local, -1, axis=0)), firsts) / 2

    @cached_property
    def long_sides(self) -> Floats:
        """(N,) the longer side: an oriented box's own, and the upright bounds' for the rest."""
        sides: Floats = np.maximum(*(self.xyxy[:, 2:] - self.xyxy[:, :2]).T)
        oriented = self.kinds == Kind.ORIENTED
        if oriented.any():
            a, b, c, d = (self if oriented.all() else self[oriented]).quads.swapaxes(0, 1)
            along, across = np.hypot(*(b - a + c - d).T), np.hypot(*(d - a + c - b).T)
            sides[oriented] = np.maximum(along, across) / 2
        return sides

    @cached_property
    def _all_quads(self) -> bool:
        return bool((self.counts == 4).all())

    def polygons(self, index: int) -> list[Floats]:
        """The outlines of one object, each (K, 2)."""
        own = slice(self.offsets[index], self.offsets[index + 1])
        return np.split(self.points[own], np.flatnonzero(self.part_starts[own])[1:])

    def transformed(self, transform: Affine | Floats) -> "Labels":
        """Through one affine map, or through (N, 6) coefficients: a map for each object."""
        if isinstance(transform, Affine):
            a, b, c, d, e, f = coefficients = transform[:6]
            if coefficients == (1, 0, 0, 0, 1, 0):
                return self  # with all that it has cached
        else:
            a, b, c, d, e, f = np.repeat(transform.T, self.counts, axis=1)
        (x, y), points = self.points.T, np.empty(self.points.shape)
        points[:, 0], points[:, 1] = a * x + b * y + c, d * x + e * y + f
        return replace(self, points=points)

    def to_shapely(self) -> NDArray[np.object_]:
        """(N,) a polygon for each object, or a multipolygon where it has several parts."""
        if not len(self):
            return np.empty(0, object)
        rings = shapely.linearrings(self.points, indices=np.cumsum(self.part_starts) - 1)
        parts = np.asarray(shapely.polygons(rings))
        if len(parts) == len(self):
            return parts
        owners = np.repeat(np.arange(len(self)), self.counts)[self.part_starts]
        return np.asarray(shapely.multipolygons(parts, indices=owners))

    def with_shapes(self, shapes: NDArray[np.object_]) -> "Labels":
        """The same objects with the outer rings of these shapely shapes. None may be empty."""
        parts, owners = shapely.get_parts(shapes, return_index=True)
        has_area = shapely.area(parts) > 0
        rings = shapely.get_exterior_ring(parts[has_area])
        points, ring_of = shapely.get_coordinates(rings, return_index=True)
        repeats_first = np.diff(ring_of, append=-1) != 0
        points, ring_of = points[~repeats_first], ring_of[~repeats_first]
        counts = np.bincount(owners[has_area][ring_of], minlength=len(self))
        starts = np.diff(ring_of, prepend=-1) != 0
        return replace(self, points=points, offsets=offsets_from(counts), part_starts=starts)

    def updated(self, indices: Ints, new: "Labels") -> "Labels":
        """A copy in which the objects at `indices` are those of `new`."""
        order = np.arange(len(self))
        order[indices] = len(self) + np.arange(len(new))
        return Labels.concatenate([self, new])[order]


def _rows(values: ArrayLike, shape: tuple[int, ...], name: str) -> Floats:
    array = np.asarray(values, np.float64)
    size = int(np.prod(shape))
    if array.size % size or (array.ndim > 1 and array.shape[-1] not in (shape[-1], size)):
        wanted = ", ".join(map(str, ("N", *shape)))
        raise UsageError(f"{name} must have the shape ({wanted}), not {array.shape}")
    return array.reshape(-1, *shape)


def _column(values: ArrayLike, count: int, dtype: Any, name: str) -> NDArray[Any]:
    column: NDArray[Any] = np.asarray(values, dtype)
    if column.ndim == 0:
        return np.full(count, column, dtype)
    if column.shape != (count,):
        raise UsageError(f"{name} must hold one value for each of {count} objects")
    return column
