"""Where the marks of each chart go. Templates draw them, so that all text is the browser's.

A position is a share of its axis: from the left, or from the bottom.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tilewright.geometry.arrays import Floats, Ints
from tilewright.planning.anchors import fit_anchors, size_histogram
from tilewright.report.census import Census
from tilewright.report.exposure import Band
from tilewright.report.ledger import Ledger
from tilewright.report.summary import describe_anchors
from tilewright.wording import number

_SIZE_BINS_PER_DOUBLING = 4
_SHAPE_CELLS = 36
_POSITION_CELLS = 16
_SHADES = 8
_MOST_TICKS = 8

Ticks = list[tuple[float, str]]


class Sides(NamedTuple):
    """A histogram of long sides."""

    bars: list[tuple[float, float, int, str]]  # start, end, count, the sides that it counts
    spread: list[float]  # least, median, greatest
    in_best: float  # the share of the objects


class SizeChart(NamedTuple):
    before: Sides
    after: Sides
    ticks: Ticks
    best: list[float]
    valid: list[float]


class HeatMap(NamedTuple):
    side: int  # in cells
    cells: list[tuple[int, int, int, int]]  # column, row from the top, shade from 1, count
    ticks: Ticks
    marks: Sequence[tuple[float, float, str]] = ()


class BoxCharts(NamedTuple):
    anchors: dict[str, Any]
    shapes: HeatMap
    positions: HeatMap


class _Doublings(NamedTuple):
    """An axis from 2^first to 2^last."""

    first: int
    last: int

    @classmethod
    def around(cls, values: Floats) -> "_Doublings":
        low, high = np.log2(values.clip(1).min()), np.log2(values.clip(1).max())
        return cls(math.floor(low), max(math.ceil(high), math.floor(low) + 1))

    def place(self, values: Floats | Sequence[float]) -> Floats:
        shares: Floats = (np.log2(np.maximum(values, 1)) - self.first) / (self.last - self.first)
        return shares.clip(0, 1)

    @property
    def ticks(self) -> Ticks:
        span = self.last - self.first
        steps = range(0, span + 1, math.ceil(span / _MOST_TICKS))
        return [(step / span, f"{2 ** (self.first + step):,}") for step in steps]


def size_chart(ledger: Ledger, census: Census) -> SizeChart | None:
    """Long sides in the scenes and in the tiles, on one axis. None if no tile has a label."""
    if not len(census.tile):
        return None
    labels, best = ledger.objects.labels, ledger.profile.best_range
    low, high = ledger.profile.valid_range
    assert best is not None
    real = np.flatnonzero(~labels.ignored)
    before = labels.long_sides[real].round(6)
    axis = _Doublings.around(np.r_[before, census.long_sides, best[0] / 2, best[1] * 2])
    bins = (axis.last - axis.first) * _SIZE_BINS_PER_DOUBLING
    edges = 2 ** np.linspace(axis.first, axis.last, bins + 1)

    def histogram(sides: Floats, objects: Ints) -> Sides:
        counts = np.bincount(_cells(axis.place(sides), bins)).tolist()
        bars = [
            (n / bins, (n + 1) / bins, count, f"{edges[n]:.0f} to {edges[n + 1]:.0f} px")
            for n, count in enumerate(counts)
            if count
        ]
        in_best = np.count_nonzero(np.bincount(objects[(sides >= best[0]) & (sides <= best[1])]))
        return Sides(bars, np.percentile(sides, (0, 50, 100)).tolist(), float(in_best / len(real)))

    ends = axis.place([*best, low, high or math.inf]).tolist()
    both = histogram(before, real), histogram(census.long_sides, census.source)
    return SizeChart(*both, axis.ticks, ends[:2], ends[2:])


def box_charts(ledger: Ledger, census: Census) -> BoxCharts | None:
    """Widths against heights, and centres, of the training labels. None if there are none."""
    xyxy, side = census.xyxy[ledger.tiles.training[census.tile]], ledger.profile.size
    if not len(xyxy):
        return None
    sizes = xyxy[:, 2:] - xyxy[:, :2]
    anchors = ledger.summary.get("anchors") or describe_anchors(
        fit_anchors(size_histogram(sizes, side), ledger.recipe.anchors)
    )
    axis = _Doublings.around(sizes)
    marks = [
        (x, y, f"{width}\N{MULTIPLICATION SIGN}{height}")
        for (width, height), (x, y) in zip(
            anchors["sizes"], axis.place(anchors["sizes"]), strict=True
        )
    ]
    shapes = _counts(axis.place(sizes), _SHAPE_CELLS)[::-1]
    positions = _counts((xyxy[:, :2] + xyxy[:, 2:]) / 2 / side, _POSITION_CELLS)
    quarters = [(share, number(share * side)) for share in (0, 0.25, 0.5, 0.75, 1)]
    return BoxCharts(
        anchors,
        # Shades follow the logarithm, or rare sizes would not show.
        HeatMap(_SHAPE_CELLS, _shaded(shapes, np.log1p(shapes)), axis.ticks, marks),
        HeatMap(_POSITION_CELLS, _shaded(positions, positions), quarters),
    )


def band_chart(band: Band) -> tuple[str, float, float]:
    """The histogram as a path in a square of 100, and the places of the two limits.

    Heights follow the square root, so that the tails show beside a peak.
    """
    heights = 100 - 96 * np.sqrt(np.divide(band.counts, max(band.counts)))
    steps = (f"V{y:.0f}H{(n + 1) * 100 / len(heights):.1f}" for n, y in enumerate(heights))
    start, end = band.span
    low, high = ((limit - start) / (end - start) for limit in band.limits)
    return "M0 100" + "".join(steps) + "V100z", low, high


def _cells(shares: Floats, count: int) -> Ints:
    return (shares * count).astype(np.int64).clip(0, count - 1)


def _counts(points: Floats, side: int) -> Ints:
    across, down = _cells(points, side).T
    return np.bincount(down * side + across, minlength=side * side).reshape(side, side)


def _shaded(counts: Ints, strength: Floats | Ints) -> list[tuple[int, int, int, int]]:
    shades = np.ceil(strength / strength.max() * _SHADES).astype(int)
    return [
        (column, row, int(shades[row, column]), int(counts[row, column]))
        for row, column in np.argwhere(counts).tolist()
    ]
