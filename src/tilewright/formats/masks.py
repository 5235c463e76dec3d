"""The outlines of masks: one flat x, y list for each part, along pixel edges.

A broken mask raises `ValueError`.
"""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilewright.formats.limits import MAX_MASK_PIXELS


def png_outlines(png: bytes, left: float, top: float) -> list[list[float]]:
    """The picture's corner lies at (left, top)."""
    from PIL.PngImagePlugin import PngImageFile

    try:
        with PngImageFile(io.BytesIO(png)) as picture:
            _check_size(*picture.size)
            return _traced(np.asarray(picture.convert("L")), left, top)
    except (OSError, SyntaxError) as error:
        raise ValueError(error) from None


def run_outlines(counts: list[int] | str, height: int, width: int) -> list[list[float]]:
    """COCO's runs alternate between outside and inside, and go down each column in turn."""
    runs = _unpacked(counts) if isinstance(counts, str) else counts
    if min(height, width) < 1 or min(runs, default=0) < 0 or sum(runs) != height * width:
        raise ValueError("its runs do not add up to its size")
    _check_size(width, height)
    if not any(runs[1::2]):
        return []
    # Only the columns that the object touches are built.
    left, lead = divmod(runs[0], height)
    inner = [lead, *runs[1 : len(runs) - len(runs) % 2]]
    inner.append(-sum(inner) % height)
    columns = np.repeat((np.arange(len(inner)) % 2).astype(np.uint8), inner).reshape(-1, height)
    rows = np.flatnonzero(columns.any(0))
    return _traced(columns[:, rows[0] : rows[-1] + 1].T, left, rows[0])


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_MASK_PIXELS:
        raise ValueError(f"it has more than {MAX_MASK_PIXELS:,} pixels")


def _unpacked(text: str) -> list[int]:
    """Each run is signed, in groups of five bits, and after the third is relative to two before."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        group = ord(character) - 48
        if not 0 <= group < 64 or shift > 60:
            raise ValueError("its packed runs are damaged")
        value |= (group & 31) << shift
        shift += 5
        if not group & 32:
            if group & 16:
                value -= 1 << shift
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def _traced(mask: NDArray[Any], left: float, top: float) -> list[list[float]]:
    import cv2

    # OpenCV traces pixel centres. At double size, each of those rounds to a corner of a pixel.
    doubled = (mask != 0).astype(np.uint8).repeat(2, 0).repeat(2, 1)
    contours, _ = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outlines = []
    for contour in contours:
        corners = (contour.reshape(-1, 2) + 1) // 2 + np.array([left, top], np.float64)
        outlines.append(corners[(corners != np.roll(corners, 1, 0)).any(1)].ravel().tolist())
    return outlines
