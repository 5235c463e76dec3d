"""Resize, and the operators that trade channels for cells."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np

from tilewright.network.field import Field, Pixels
from tilewright.network.rules.call import Call, positive
from tilewright.network.tensor import CannotFollowError, CannotRunError, Margin, Tensor

_FILTER_RADIUS = {"linear": 1, "bilinear": 1, "cubic": 2}
_ROUNDING: dict[str, Callable[[Pixels], Pixels]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda position: np.ceil(position - 0.5),
    "round_prefer_ceil": lambda position: np.floor(position + 0.5),
}
# Scales are stored as float32, so a third arrives as 0.33333334.
_LARGEST_DENOMINATOR = 1000


def resize(call: Call) -> Tensor:
    result = call.data.derive()
    rank = len(result.dims)
    if call.get("keep_aspect_ratio_policy", "stretch") != "stretch":
        raise CannotFollowError("keep_aspect_ratio_policy has no rule")
    if call.get("coordinate_transformation_mode") == "tf_crop_and_resize":
        raise CannotFollowError("tf_crop_and_resize has no rule")
    axes = [positive(axis, rank) for axis in call.get("axes", range(rank))]
    sizes = call.setting("sizes", 3)
    scales = [] if sizes else call.setting("scales", 1 if _is_early(call) else 2)
    for index, axis in enumerate(axes):
        size = result.dims[axis]
        if sizes:
            new_size, scale = sizes[index], Fraction(sizes[index], size)
        else:
            new_size = int(np.float32(scales[index]) * np.float32(size))
            scale = Fraction(scales[index]).limit_denominator(_LARGEST_DENOMINATOR)
        if new_size < 1:
            raise CannotRunError("has too small a map to work on", f"{size} cells")
        if scale == 1:
            continue
        if size == 1 and any(track.touches(axis) for track in result.tracks):
            others = tuple(track for track in result.tracks if not track.touches(axis))
            result = result.derive(tracks=others).unbounded(call.layer)
        change = partial(_resampled, call=call, size=size, new_size=new_size, scale=scale)
        result = result.along(axis, new_size, change, Margin(0, 0), call.layer)
    return result


def depth_to_space(call: Call) -> Tensor:
    block = call.get("blocksize")
    batch, channels, *sizes = call.data.dims
    result = call.data.derive((batch, channels // block**2, *sizes))
    for axis, size in enumerate(sizes, 2):
        repeat = partial(Field.repeat, factor=block)
        result = result.along(axis, size * block, repeat, Margin(0, 0), call.layer)
    return result


def space_to_depth(call: Call) -> Tensor:
    block = call.get("blocksize")
    batch, channels, *sizes = call.data.dims
    result = call.data.derive((batch, channels * block**2, *sizes))
    for axis, size in enumerate(sizes, 2):
        if size % block:
            raise CannotRunError("cannot split its map into blocks", f"{size} cells by {block}")
        window = partial(Field.window, kernel=block, stride=block)
        result = result.along(axis, size // block, window, Margin(0, 0), call.layer)
    return result


def _is_early(call: Call) -> bool:
    """Before opset 11 there was one convention: asymmetric, rounding down."""
    return call.node.opset < 11 or call.node.op == "Upsample"


def _resampled(field: Field, call: Call, size: int, new_size: int, scale: Fraction) -> Field:
    positions, step = _source_positions(call, size, new_size, scale)
    mode = call.get("mode", "nearest")
    if mode == "nearest":
        early = "floor" if scale > 1 else "ceil"
        rounding = early if _is_early(call) else call.get("nearest_mode", "round_prefer_floor")
        return field.read(_ROUNDING[rounding](positions).astype(np.int64)[:, None], step)
    widening = max(float(1 / scale), 1.0) if call.get("antialias") else 1
    radius = _FILTER_RADIUS[mode] * widening
    nearby = np.arange(-math.ceil(radius), math.ceil(radius) + 1)
    taps = np.floor(positions).astype(np.int64)[:, None] + nearby
    distances = np.abs(taps - positions[:, None]) / widening
    # Both filters are zero at every whole distance but 0.
    weighted = (distances < _FILTER_RADIUS[mode]) & (distances != 1)
    return field.read(taps, step, weighted)


def _source_positions(call: Call, size: int, new_size: int, scale: Fraction) -> tuple[Pixels, int]:
    """Where one period of output cells lies in the input, and that period in input cells."""
    convention = call.get("coordinate_transformation_mode", "half_pixel")
    cells, step = scale.numerator, scale.denominator
    index = np.arange(cells, dtype=np.float64)
    if _is_early(call) or convention == "asymmetric":
        return index * step / cells, step
    if convention == "align_corners":
        if cells > step > 1 and (new_size - 1) % (size - 1) == 0:
            factor = (new_size - 1) // (size - 1)
            return np.arange(factor, dtype=np.float64) / factor, 1
        # The phase drifts from one corner to the other, so only the whole map repeats.
        return np.arange(new_size, dtype=np.float64) * (size - 1) / max(new_size - 1, 1), size
    if convention == "tf_half_pixel_for_nn":
        return (index + 0.5) * step / cells, step
    if convention in ("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric"):
        centring = (size - new_size / scale) / 2 if convention.endswith("symmetric") else 0
        return (index + 0.5) * step / cells - 0.5 + float(centring), step
    raise CannotFollowError(f"the coordinate mode '{convention}' has no rule")
