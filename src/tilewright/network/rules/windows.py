"""Convolution, pooling and padding."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tilewright.network.field import Field
from tilewright.network.rules.call import Call, positive
from tilewright.network.rules.joining import elementwise
from tilewright.network.tensor import CannotFollowError, CannotRunError, Margin, Tensor

_FIRST_SPATIAL_AXIS = 2
_TOO_SMALL = "has too small a map to work on"


class _Slide(NamedTuple):
    """A kernel's settings along one axis of `size` input cells."""

    axis: int
    size: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def extent(self) -> int:
        return (self.kernel - 1) * self.dilation + 1


def convolve(call: Call) -> Tensor:
    channels, _, *kernel = _weights(call)
    return _slide_over(call, _with_channels(call, channels), kernel)


def convolve_and_add(call: Call) -> Tensor:
    """onnxruntime's FusedConv, whose fourth input is a map to add, as in a residual block."""
    result, added = convolve(call), [tensor for tensor in call.inputs[3:] if tensor]
    return elementwise(Call(call.node, [result, *added])) if added else result


def pool(call: Call) -> Tensor:
    if call.get("channels_last"):
        raise CannotFollowError("channels_last pooling has no rule")
    return _slide_over(call, call.data.derive(), call.get("kernel_shape"))


def convolve_transposed(call: Call) -> Tensor:
    _, channels, *kernel = _weights(call)
    result = _with_channels(call, channels * call.get("group", 1))
    extras = call.get("output_padding") or [0] * len(kernel)
    wanted = call.get("output_shape", [])[-len(kernel) :]
    auto_pad = call.get("auto_pad", "NOTSET")
    for index, slide in enumerate(_slides(call, kernel)):
        full = (slide.size - 1) * slide.stride + slide.extent + extras[index]
        before, size = slide.before, full - slide.before - slide.after
        if wanted or auto_pad.startswith("SAME"):
            size = wanted[index] if wanted else min(slide.size * slide.stride, full)
            cropped = max(full - size, 0)
            before = cropped // 2 if auto_pad == "SAME_UPPER" else cropped - cropped // 2
        if size < 1:
            raise CannotRunError(_TOO_SMALL, f"{slide.size} cells")
        spread = partial(_spread, slide=slide, before=before)
        result = result.along(slide.axis, size, spread, Margin(0, 0), call.layer)
    return result


def pad(call: Call) -> Tensor:
    """Every mode has the same fields: they differ only at the border, which no field counts."""
    result = call.data.derive()
    rank = len(result.dims)
    pads = call.setting("pads", 1)
    axes = [positive(axis, rank) for axis in call.setting("axes", 3)] or range(rank)
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        size = result.dims[axis]
        too_few = call.get("mode") == "reflect" and max(before, after) >= size
        if too_few or size + before + after < 1:
            raise CannotRunError(_TOO_SMALL, f"{size} cells")
        if before or after:
            shift = partial(Field.window, kernel=1, stride=1, before=before)
            margin = Margin(-before, -after, shifts=True)
            result = result.along(axis, size + before + after, shift, margin, call.layer)
    return result


def _weights(call: Call) -> tuple[int, ...]:
    weights = call.input(1)
    if weights.tracks:
        raise CannotFollowError("its kernel is itself a feature map")
    return weights.dims


def _with_channels(call: Call, channels: int) -> Tensor:
    data = call.data
    shape = (data.dims[0], channels, *data.dims[2:])
    if any(track.touches(1) for track in data.tracks):
        return data.lose(shape, call.layer, "it takes image positions for channels")
    return data.derive(shape)


def _slides(call: Call, kernel: Sequence[int]) -> Iterator[_Slide]:
    rank = len(kernel)
    sizes = call.data.dims[_FIRST_SPATIAL_AXIS:]
    pads = call.get("pads") or [0] * 2 * rank
    strides, dilations = call.get("strides") or [1] * rank, call.get("dilations") or [1] * rank
    if min(*kernel, *strides, *dilations) < 1:
        raise ValueError("kernel, stride and dilation must be positive")
    settings = zip(sizes, kernel, strides, dilations, pads[:rank], pads[rank:], strict=True)
    return (_Slide(axis, *row) for axis, row in enumerate(settings, _FIRST_SPATIAL_AXIS))


def _slide_over(call: Call, result: Tensor, kernel: Sequence[int]) -> Tensor:
    auto_pad = call.get("auto_pad", "NOTSET")
    for slide in _slides(call, kernel):
        size, stride, extent = slide.size, slide.stride, slide.extent
        before, after = slide.before, slide.after
        if auto_pad.startswith("SAME"):
            total = max((-(-size // stride) - 1) * stride + extent - size, 0)
            before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
            after = total - before
        if extent == stride == 1 and before == after == 0:
            continue
        room = size + before + after - extent
        steps = room // stride
        # A last, partial window is added only if it starts before the trailing padding.
        if call.get("ceil_mode") and room % stride and (steps + 1) * stride < size + before:
            steps += 1
        if steps < 0:
            raise CannotRunError(_TOO_SMALL, f"{size} cells for a kernel of {extent}")
        margin = Margin(0, max(size + before - steps * stride - extent, 0))
        window = partial(
            Field.window, kernel=slide.kernel, stride=stride, before=before, dilation=slide.dilation
        )
        result = result.along(slide.axis, steps + 1, window, margin, call.layer)
    return result


def _spread(field: Field, slide: _Slide, before: int) -> Field:
    """Output cell j is written by input cell i where j + before = i * stride + tap * dilation."""
    reach = np.arange(slide.stride)[:, None] + before - np.arange(slide.kernel) * slide.dilation
    taps, remainders = np.divmod(reach, slide.stride)
    return field.read(taps, 1, remainders == 0)
