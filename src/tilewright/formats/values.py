"""What several label tools write alike: sizes, flags, turned boxes and shares of the image."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tilewright.errors import DataError
from tilewright.geometry.labels import Flag, Labels

LARGEST_SHARE = 2  # A normalised coordinate may overshoot 1 a little; beyond this it is in pixels.
DEFAULT_CLASS = "object"  # For files that give no classes.
# The columns or properties that may hold the class, the likeliest first.
CLASS_KEYS = (
    *("label", "class", "class_name", "classname", "label_name", "labelname"),
    *("category", "category_name", "classification", "class_id", "category_id", "type_id"),
)

_FLAGS = {"difficult": Flag.DIFFICULT, "truncated": Flag.TRUNCATED, "ignored": Flag.IGNORED}
_YES = {"1", "1.0", "2", "true", "yes"}


def stated_size(width: Any, height: Any) -> tuple[int, int] | None:
    """Tools write 0, or nothing, for an image that they could not measure."""
    try:
        size = round(float(width)), round(float(height))
    except (TypeError, ValueError, OverflowError):
        return None
    return size if min(size) > 0 else None


def refuse_shares(labels: Labels, path: Path) -> None:
    """Read as pixels, normalised labels would all be specks in a corner."""
    points = labels.points
    if len(points) and points.max() <= LARGEST_SHARE and ((points > 0) & (points < 1)).any():
        message = "every label lies in its image's first pixels: this format takes pixels"
        raise DataError(f"{message}, not shares; multiply them by the images' sides", path)


def flags_of(fields: Mapping[str, Any]) -> int:
    """The `Flag` bits of the fields `difficult`, `truncated` and `ignored`."""
    return sum(
        flag
        for key, flag in _FLAGS.items()
        if key in fields and str(fields[key]).strip().lower() in _YES
    )


def turned_corners(cx: float, cy: float, width: float, height: float, angle: float) -> list[float]:
    """x1, y1 ... x4, y4 of a box turned about its centre, in radians clockwise on screen."""
    cos, sin = math.cos(angle), math.sin(angle)
    corners = []
    for across, down in ((-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)):
        x, y = across * width, down * height
        corners += [cx + x * cos - y * sin, cy + x * sin + y * cos]
    return corners


def lines_of(marker: re.Pattern[str], text: str, count: int) -> list[int]:
    """The line of each of `count` objects, which XML and JSON parsers do not keep.

    `marker` should match once in each. Where it does not, the lines are unknown, which is 0.
    """
    lines, line, seen = [], 1, 0
    for found in marker.finditer(text):
        line += text.count("\n", seen, found.start())
        seen = found.start()
        lines.append(line)
    return lines if len(lines) == count else [0] * count
