"""A scene as one pass of placement sees it: scaled, perhaps turned, so that windows are upright."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from affine import Affine

from tilewright.geometry.arrays import EDGE_TOLERANCE, Bools, Floats
from tilewright.geometry.window import Rect, Window, turn

if TYPE_CHECKING:
    from tilewright.imagery.survey import Validity


@dataclass(frozen=True)
class Frame:
    """Placement picks *origins*: the frame points at which windows have their top-left corner."""

    area: Rect  # the scene pixels that windows may show
    side: int
    factors: tuple[float, float] = (1.0, 1.0)  # scene pixels per tile pixel, in x and y
    angle: float = 0.0  # degrees anticlockwise
    validity: Validity | None = None
    is_block: bool = False  # the rest of the scene belongs to another split

    @cached_property
    def _placed(self) -> tuple[Affine, Floats]:
        x, y = self.factors
        a, b, _, d, e, _ = turn(self.angle)[:6]
        a, b, d, e = a * (1 / x), b * (1 / y), d * (1 / x), e * (1 / y)
        xs, ys = ([p * u + q * v for u, v in self.area.corners] for p, q in ((a, b), (d, e)))
        extent = np.array([max(xs) - min(xs), max(ys) - min(ys)])
        return Affine(a, b, 0 - min(xs), d, e, 0 - min(ys)), extent

    @property
    def to_frame(self) -> Affine:
        return self._placed[0]

    @property
    def extent(self) -> Floats:
        """Width and height in tile pixels."""
        return self._placed[1]

    @cached_property
    def last_origin(self) -> Floats:
        """The x and y of a window that ends at the far edges; 0 where the scene is smaller."""
        return np.maximum(self.extent - self.side, 0).round(9)

    @property
    def is_one_tile(self) -> bool:
        return bool(round(max(self.extent.tolist()) - self.side, 9) <= 0)

    def windows(self, origins: Floats) -> list[Window]:
        a, b, c, d, e, f = self.to_frame[:6]
        region = self.area if self.is_block else None
        return [
            Window(Affine(a, b, c - x, d, e, f - y), self.side, self.side, region)
            for x, y in origins.tolist()
        ]

    def allows(self, xs: Floats, ys: Floats) -> Bools:
        """Whether a window may lie at each origin; the two arrays broadcast.

        A turned window must lie wholly on valid pixels. An upright one may lie anywhere.
        """
        if not self.angle:
            return np.ones(np.broadcast_shapes(xs.shape, ys.shape), bool)
        allowed: Bools
        allowed, along_y = (
            np.abs(p * xs + (q * ys + offset)) <= slack for p, q, offset, slack in self._room
        )
        allowed &= along_y
        if self._holes is not None:
            table, pitch, reach = self._holes
            first = [np.floor((v - reach) / pitch) for v in (xs, ys)]
            last = [np.floor((v + self.side + reach) / pitch) + 1 for v in (xs, ys)]
            allowed &= _sums(table, *first, *last) == 0
        return allowed

    @cached_property
    def _room(self) -> list[tuple[float, float, float, float]]:
        """Per scene axis: origin to the window's distance from the area's centre, and its limit."""
        a, b, c, d, e, f = (~self.to_frame)[:6]
        x0, y0, x1, y1 = self.area
        return [
            (
                p,
                q,
                offset + (self.side * (p + q) - low - high) / 2,
                (high - low - self.side * (abs(p) + abs(q))) / 2 + EDGE_TOLERANCE,
            )
            for p, q, offset, low, high in ((a, b, c, x0, x1), (d, e, f, y0, y1))
        ]

    @cached_property
    def _holes(self) -> tuple[Floats, float, float] | None:
        """Centres of the cells that hold nodata, counted in bins of the frame; and their reach."""
        if self.validity is None or not (self.validity.share < 1).any():
            return None
        rows, columns = np.nonzero(self.validity.share < 1)
        cell = self.validity.cell
        x, y = (columns + 0.5) * cell, (rows + 0.5) * cell
        a, b, c, d, e, f = self.to_frame[:6]
        width = cell / min(self.factors)
        pitch = max(width / 2, float(self.extent.max()) / 2048)
        bins = [np.arange(0, length + 2 * pitch, pitch) for length in self.extent]
        # A cell just outside the frame still reaches into it, so it counts in the nearest bin.
        u = (a * x + b * y + c).clip(0, self.extent[0])
        v = (d * x + e * y + f).clip(0, self.extent[1])
        counts = np.histogram2d(v, u, bins=(bins[1], bins[0]))[0]
        return _summed_area(counts), pitch, width * np.sqrt(0.5) + 2  # 2: interpolation

    def valid_share(self, boxes: Floats) -> Floats:
        """Roughly, the share of valid pixels in each (N, 4) box of an upright frame.

        Only cells that lie wholly in a box are asked, so a share above 0 is certain, except for
        a box too small to hold a cell.
        """
        if self.validity is None or not len(boxes):
            return np.ones(len(boxes))
        rows, columns = self.validity.share.shape
        scene = boxes * np.tile(self.factors, 2) + np.tile(self.area[:2], 2)
        low, high = np.hsplit(scene / self.validity.cell, 2)
        at_far_edge = scene[:, 2:] >= np.array(self.area[2:]) - EDGE_TOLERANCE
        first, last = np.ceil(low), np.where(at_far_edge, np.ceil(high), np.floor(high))
        last = np.minimum(last, (columns, rows))
        small = last <= first
        first, last = np.where(small, np.floor(low), first), np.where(small, np.ceil(high), last)
        cells = np.prod(np.minimum(last, (columns, rows)) - first, axis=1)
        share: Floats = _sums(self._valid_cells, *first.T, *last.T) / np.maximum(cells, 1)
        return share.round(9)

    @cached_property
    def _valid_cells(self) -> Floats:
        assert self.validity is not None
        return _summed_area(self.validity.share.astype(np.float64))

    def boxes_at(self, origins: Floats) -> Floats:
        """(N, 4) the part of the frame that the window at each origin shows."""
        return np.hstack([origins, np.minimum(origins + self.side, self.extent)])


def _summed_area(values: Floats) -> Floats:
    return np.pad(values.cumsum(0).cumsum(1), ((1, 0), (1, 0)))


def _sums(table: Floats, *cells: Floats) -> Floats:
    """Sums over columns x0 to x1 and rows y0 to y1, given in that order: x0, y0, x1, y1."""
    tops = table.shape[::-1] * 2
    x0, y0, x1, y1 = (c.clip(0, top - 1).astype(int) for c, top in zip(cells, tops, strict=True))
    sums: Floats = table[y1, x1] - table[y0, x1] - table[y1, x0] + table[y0, x0]
    return sums
