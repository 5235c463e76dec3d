"""Samples and scenes as RGB pictures, and labels drawn on them."""

import colorsys
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from affine import Affine
from numpy.typing import NDArray

from tilewright.geometry.labels import Labels
from tilewright.geometry.window import Rect, Window

Colour = tuple[int, int, int]
Picture = NDArray[np.uint8]  # (H, W, 3) RGB

_IGNORED_COLOUR: Colour = (160, 160, 160)
_FRACTION_BITS = 4  # OpenCV takes fixed-point coordinates
_FARTHEST = 1 << 20  # pixels; keeps those inside 32 bits
_GOLDEN_TURN = 0.618033988749895


def class_colour(class_id: int) -> Colour:
    """A bright colour that is far from those of the neighbouring ids."""
    hue = (0.16 + class_id * _GOLDEN_TURN) % 1
    red, green, blue = colorsys.hsv_to_rgb(hue, 0.9 - 0.25 * (class_id // 8 % 2), 1)
    return round(255 * red), round(255 * green), round(255 * blue)


def to_picture(image: NDArray[Any]) -> Picture:
    """An RGB copy of a sample (0-255, or floats in 0-1): its first three bands, or one as grey."""
    bands = image.reshape(*image.shape[:2], -1)
    shown = bands[..., :3] if bands.shape[2] >= 3 else np.dstack([bands[..., 0]] * 3)
    if shown.dtype != np.uint8:
        shown = np.rint(np.nan_to_num(shown).clip(0, 1) * 255)
    return np.array(shown, np.uint8, order="C")


def window_over(area: Rect, longest: int) -> Window:
    """All of `area`, reduced if a side of it is longer than `longest`."""
    scale = min(1, longest / max(area.width, area.height))
    width, height = (max(1, round(length * scale)) for length in (area.width, area.height))
    shrink = Affine.scale(width / area.width, height / area.height)
    return Window(shrink @ Affine.translation(-area.x0, -area.y0), width, height)


def draw_labels(
    image: NDArray[Any], labels: Labels, *, thickness: int = 1, captions: Sequence[str] = ()
) -> Picture:
    """A picture of `image` with each object's outline, in its class's colour.

    Ignored regions are grey. `captions` holds one text for each object; an empty one is skipped.
    """
    picture = to_picture(image)
    if not len(labels):
        return picture
    colours = [
        _IGNORED_COLOUR if ignored else class_colour(class_id)
        for class_id, ignored in zip(labels.class_ids.tolist(), labels.ignored, strict=True)
    ]
    centred = labels.points.clip(-_FARTHEST, _FARTHEST) - 0.5  # OpenCV counts from pixel centres
    fixed = np.rint(centred * (1 << _FRACTION_BITS)).astype(np.int32)
    starts = np.flatnonzero(labels.part_starts)
    owners = np.searchsorted(labels.offsets, starts, side="right") - 1
    for outline, owner in zip(np.split(fixed, starts[1:]), owners, strict=True):
        line = colours[owner]
        cv2.polylines(picture, [outline], True, line, thickness, cv2.LINE_AA, _FRACTION_BITS)
    return _captioned(picture, labels, captions, colours) if any(captions) else picture


def _captioned(
    picture: Picture, labels: Labels, captions: Sequence[str], colours: Sequence[Colour]
) -> Picture:
    from PIL import Image, ImageDraw, ImageFont

    canvas = Image.fromarray(picture)
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(11)
    for caption, (x, y), colour in zip(captions, labels.xyxy[:, :2], colours, strict=True):
        if text := " ".join(caption.split())[:60]:
            _, _, width, height = pen.textbbox((0, 0), text, font)
            left, top = max(0, min(x, canvas.width - width - 2)), max(0, y - height - 1)
            pen.rectangle((left, top, left + width + 2, top + height), colour)
            pen.text((left + 1, top - 1), text, (0, 0, 0), font)
    return np.array(canvas)
