"""The one resampler: a raster and a window give a sample's pixels.

A bilinear warp alone would alias. So the scene is first area-averaged, p pixels to q along each
axis, on a grid fixed to its origin; the warp does the rest, at a scale near 1. Steps that would
change nothing are skipped, and nothing depends on which other windows are rendered.
"""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction

import cv2
import numpy as np
from affine import Affine

from tilewright.geometry.window import Rect, Window
from tilewright.imagery.pixels import Array, Mask, Pixels, assemble, divide, fill, slices, white
from tilewright.imagery.raster import Raster

PADDING = 114  # of 255

_FINEST_DENOMINATOR = 16
_LONGEST_PERIOD = 32  # scene pixels, unless the factor itself is larger
_TURNED_WITHOUT_REDUCTION = 1.3  # a turn spreads the sampling phases, so little aliases
_BLOCK = 2048  # scene pixels a side that are reduced at once
_EXACT = 1e-7
_FULL_WEIGHT = 0.9999


def render(raster: Raster, window: Window, copy: bool = True) -> Pixels:
    """Outside the scene or the window's region, the image is padding.

    It is the caller's own. Without `copy` it may be a view of the raster, and is only for reading.
    """
    bounds = raster.extent if window.region is None else raster.extent.intersection(window.region)
    size = window.width, window.height
    to_scene = window.to_scene
    inside = _inside(to_scene, size, bounds)
    padding = PADDING / 255 if raster.dtype == "float32" else PADDING
    if inside is not None and not inside.any():
        return Pixels(np.full((*inside.shape, raster.channels), padding, raster.dtype), inside)

    fx, fy = _reduction(window.to_sample)
    to_reduced = Affine.scale(1 / float(fx), 1 / float(fy)) @ to_scene
    available = Rect(
        math.floor(bounds.x0 / fx),
        math.floor(bounds.y0 / fy),
        math.ceil(bounds.x1 / fx),
        math.ceil(bounds.y1 / fy),
    )
    copied = _whole_pixel_rect(to_reduced, size)
    rect = (copied or _footprint(to_reduced, size)).intersection(available)
    image, weight = _read_reduced(raster, rect, fx, fy, bounds)
    if not copy and rect == copied and weight is None and inside is None:
        return Pixels(image)

    def place(layer: Array) -> Array:
        if copied is None:
            return _warp(layer, Affine.translation(-rect.x0, -rect.y0) @ to_reduced, size)
        placed = np.empty((window.height, window.width, layer.shape[2]), layer.dtype)
        if rect != copied:
            placed.fill(0)
        placed[slices(rect, copied)] = layer
        return placed

    image, valid = place(image), inside
    if weight is not None:
        filled = _unmix_holes(image, place(weight)[..., 0], raster.hole_value)
        valid = filled if inside is None else filled & inside
    if inside is not None:
        fill(image, ~inside, padding)
    return Pixels(image, None if valid is None or valid.all() else valid)


def _reduction(to_sample: Affine) -> tuple[Fraction | int, Fraction | int]:
    """The factor by which to area-average along each of the scene's axes."""
    a, b, _, d, e, _ = to_sample[:6]
    turned = abs(a * b) + abs(d * e) > _EXACT * abs(to_sample.determinant)
    least = _TURNED_WITHOUT_REDUCTION if turned else 1 + _EXACT

    def rational(factor: float) -> Fraction | int:
        if factor < least:
            return 1
        most = min(_FINEST_DENOMINATOR, max(1, int(_LONGEST_PERIOD / factor)))
        return Fraction(factor).limit_denominator(most)

    return rational(1 / math.hypot(a, d)), rational(1 / math.hypot(b, e))


def _centres(to_source: Affine, size: tuple[int, int]) -> tuple[float, float, float, float]:
    """The least and greatest x and y in the source of the sample's pixel centres."""
    a, b, c, d, e, f = to_source[:6]
    corners = [(x, y) for x in (0.5, size[0] - 0.5) for y in (0.5, size[1] - 0.5)]
    xs, ys = [a * x + b * y + c for x, y in corners], [d * x + e * y + f for x, y in corners]
    return min(xs), min(ys), max(xs), max(ys)


def _inside(to_scene: Affine, size: tuple[int, int], bounds: Rect) -> Mask | None:
    """The sample's pixels whose centres lie in `bounds`; None when all do."""
    x0, y0, x1, y1 = _centres(to_scene, size)
    if bounds.x0 <= x0 and bounds.y0 <= y0 and x1 < bounds.x1 and y1 < bounds.y1:
        return None
    columns, rows = np.arange(size[0]) + 0.5, np.arange(size[1])[:, None] + 0.5
    a, b, c, d, e, f = to_scene[:6]
    x = a * columns + c if b == 0 else a * columns + (b * rows + c)
    y = e * rows + f if d == 0 else d * columns + (e * rows + f)
    across, down = (x >= bounds.x0) & (x < bounds.x1), (y >= bounds.y0) & (y < bounds.y1)
    return np.asarray(across & down)


def _whole_pixel_rect(to_source: Affine, size: tuple[int, int]) -> Rect | None:
    """The source pixels that the sample is a plain copy of, if it is one."""
    a, b, c, d, e, f = to_source[:6]
    x, y = round(c), round(f)
    drift = max(abs(a - 1), abs(b), abs(d), abs(e - 1)) * max(size)
    if max(drift, abs(c - x), abs(f - y)) > 100 * _EXACT:
        return None
    return Rect(x, y, x + size[0], y + size[1])


def _footprint(to_source: Affine, size: tuple[int, int]) -> Rect:
    """The source pixels that bilinear interpolation can touch."""
    x0, y0, x1, y1 = _centres(to_source, size)
    return Rect(math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)).grown(1)


def _read_reduced(
    raster: Raster, rect: Rect, fx: Fraction | int, fy: Fraction | int, bounds: Rect
) -> tuple[Array, Array | None]:
    """`rect` of the reduced scene, and the share of each of its pixels that is valid."""
    if fx == fy == 1:
        image, valid = raster.read(rect)
        return image, None if valid is None or valid.all() else _weight(valid)
    (px, qx), (py, qy) = fx.as_integer_ratio(), fy.as_integer_ratio()
    periods = Rect(rect.x0 // qx, rect.y0 // qy, -(-rect.x1 // qx), -(-rect.y1 // qy))
    whole = Rect(0, 0, periods.width, periods.height)
    weights: list[tuple[Rect, Array]] = []

    def blocks() -> Iterator[tuple[Rect, Pixels]]:
        for part in divide(whole, max(1, _BLOCK // px), max(1, _BLOCK // py)):
            x0, x1 = part.x0 + periods.x0, part.x1 + periods.x0
            y0, y1 = part.y0 + periods.y0, part.y1 + periods.y0
            wanted = Rect(x0 * px, y0 * py, x1 * px, y1 * py)
            target = Rect(x0 * qx, y0 * qy, x1 * qx, y1 * qy)
            present = wanted.intersection(bounds)
            image, valid = raster.read(present)
            if valid is not None and not valid.all():
                weights.append((target, _average(_weight(valid), present, wanted, target)))
            yield target, Pixels(_average(image, present, wanted, target))

    covered = Rect(periods.x0 * qx, periods.y0 * qy, periods.x1 * qx, periods.y1 * qy)
    image = assemble(covered, blocks()).image[slices(rect, covered)]
    if not weights:
        return image, None
    weight = np.ones((covered.height, covered.width, 1), np.float32)
    for target, part in weights:
        weight[slices(target, covered)] = part
    return image, weight[slices(rect, covered)]


def _weight(valid: Mask) -> Array:
    return valid.astype(np.float32)[..., None]


def _average(layer: Array, present: Rect, wanted: Rect, target: Rect) -> Array:
    """Reduce `wanted` to the size of `target`. Edge pixels stand in for those not `present`."""
    top, left = present.y0 - wanted.y0, present.x0 - wanted.x0
    bottom, right = wanted.y1 - present.y1, wanted.x1 - present.x1

    def reduce(group: Array) -> Array:
        if present != wanted:
            group = cv2.copyMakeBorder(group, top, bottom, left, right, cv2.BORDER_REPLICATE)
        return cv2.resize(group, (target.width, target.height), interpolation=cv2.INTER_AREA)

    return _by_four_channels(reduce, layer)


def _warp(layer: Array, to_source: Affine, size: tuple[int, int]) -> Array:
    """OpenCV counts from pixel centres and we from corners: the half pixel is added here only."""
    a, b, c, d, e, f = to_source[:6]
    matrix = np.array([[a, b, c + (a + b - 1) / 2], [d, e, f + (d + e - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return _by_four_channels(
        lambda group: cv2.warpAffine(group, matrix, size, None, flags, cv2.BORDER_REPLICATE), layer
    )


def _by_four_channels(operation: Callable[[Array], Array], layer: Array) -> Array:
    """OpenCV's limit for several operations."""
    groups = [np.atleast_3d(operation(layer[..., c : c + 4])) for c in range(0, layer.shape[2], 4)]
    return groups[0] if len(groups) == 1 else np.concatenate(groups, axis=2)


def _unmix_holes(image: Array, weight: Array, hole_value: float) -> Mask:
    """Take the holes' share back out of each mixed pixel, in place. Returns the valid pixels."""
    valid = weight >= 0.5
    mixed = np.nonzero(valid & (weight < _FULL_WEIGHT))
    share = weight[mixed][:, None]
    values = ((image[mixed] - hole_value * (1 - share)) / share).clip(0, white(image.dtype))
    image[mixed] = values.round() if image.dtype == np.uint8 else values
    fill(image, ~valid, hole_value)
    return valid
