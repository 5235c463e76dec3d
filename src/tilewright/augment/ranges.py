"""A setting that gives the least and the greatest value of a random factor."""

from typing import Any

import numpy as np

from tilewright.errors import UsageError

Range = tuple[float, float]


def as_range(name: str, given: Any, least: float, most: float) -> Range:
    """One number stands for itself at both ends."""
    values = np.asarray(given)
    if values.dtype.kind in "iuf" and values.shape in ((), (2,)):
        low, high = np.broadcast_to(values, 2).tolist()
        if least <= low <= high <= most:
            return low, high
    raise UsageError(
        f"{name} must be a number or (least, greatest), from {least:g} to {most:g}, not {given!r}"
    )
