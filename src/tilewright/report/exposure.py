"""What the stretch makes of a scene's values."""

import numpy as np
from msgspec import Struct

from tilewright.imagery.header import Header
from tilewright.imagery.histogram import Histogram, Histograms
from tilewright.imagery.stretch import Stretch

MOST_BANDS = 4
_BINS = 64
_FILL_GAP = 0.25  # of the other values' spread


class Band(Struct, frozen=True):
    """`limits`, `span` and `middle` are in the scene's own values."""

    number: int
    colour: str
    limits: tuple[float, float]  # of the stretch
    span: tuple[float, float]  # of `counts`
    counts: list[int]
    middle: tuple[float, float]  # nine in ten pixels lie between
    levels: int  # grey levels, of 256, that those are spread over
    nearly_all_levels: int  # the same for 99 in 100
    clipped: float  # the share of pixels beyond the limits
    fill: tuple[float, float] | None  # a value far from all others, and its share


class Exposure(Struct, frozen=True):
    scene: str
    dtype: str
    stretched: bool
    bands: list[Band]
    reduced: bool = False  # counted on a reduced picture


def is_stretched(header: Header, stretch: Stretch) -> bool:
    return header.dtype != "uint8" or set(stretch.low) != {0} or set(stretch.high) != {255}


def exposure_of(name: str, header: Header, stretch: Stretch, histograms: Histograms) -> Exposure:
    """Of the first few bands."""
    few = zip(stretch.bands, stretch.low, stretch.high, histograms[:MOST_BANDS], strict=False)
    bands = [
        _band(number, header.colours[number - 1], (float(low), float(high)), found)
        for number, low, high, found in few
        if found.total
    ]
    return Exposure(name, header.dtype, is_stretched(header, stretch), bands)


def _band(number: int, colour: str, limits: tuple[float, float], found: Histogram) -> Band:
    low, high = limits
    start, end = min(found.percentile(0.1), low), max(found.percentile(99.9), high)
    width = (end - start) / _BINS or 1
    if (found.values % 1 == 0).all():  # or some bins would hold one whole value more than others
        width = np.ceil((end - start + 1) / _BINS)
    bins = ((found.values - start) // width).clip(0, _BINS - 1).astype(np.int64)
    (levels,) = Stretch((number,), (low,), (high,)).level_counts((found,))
    ends = np.searchsorted(np.cumsum(levels) / found.total, (0.005, 0.05, 0.95, 0.995)).tolist()
    beyond = (found.values < low) | (found.values > high)
    return Band(
        number=number,
        colour=colour,
        limits=limits,
        span=(start, float(start + width * _BINS)),
        counts=np.bincount(bins, found.counts, _BINS).astype(np.int64).tolist(),
        middle=(found.percentile(5), found.percentile(95)),
        levels=ends[2] - ends[1] + 1,
        nearly_all_levels=ends[3] - ends[0] + 1,
        clipped=float(found.counts[beyond].sum() / found.total),
        fill=_fill(found),
    )


def _fill(found: Histogram) -> tuple[float, float] | None:
    """The commoner of the least and greatest value, if a wide gap parts it from the rest."""
    end = 0 if found.counts[0] >= found.counts[-1] else -1
    value = float(found.values[end])
    rest = found.without(value)
    if not rest.total:
        return None
    low, high = rest.percentile(2), rest.percentile(98)
    apart = high > low and max(low - value, value - high) > _FILL_GAP * (high - low)
    return (value, float(found.counts[end] / found.total)) if apart else None
