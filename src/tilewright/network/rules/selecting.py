"""Operators that pick parts of a tensor."""

from functools import partial
from itertools import accumulate

import numpy as np

from tilewright.network.field import Field
from tilewright.network.rules.call import Call, positive
from tilewright.network.rules.joining import join
from tilewright.network.tensor import CannotRunError, Margin, Tensor

_REORDERS = "it picks cells out of their order"


def slice_(call: Call) -> Tensor:
    starts, ends = call.setting("starts", 1), call.setting("ends", 2)
    axes = call.setting("axes", 3) or range(len(starts))
    steps = call.setting("steps", 4) or [1] * len(starts)
    result = _fresh(call.data)
    for axis, *bounds in zip(axes, starts, ends, steps, strict=True):
        axis = positive(axis, len(result.dims))
        result = _take(result, axis, range(result.dims[axis])[slice(*bounds)], call.layer)
    return result


def split(call: Call) -> list[Tensor]:
    axis, parts = call.axis(0), len(call.node.outputs)
    size = call.data.dims[axis]
    chunk = -(-size // parts)
    last = size - chunk * (parts - 1) if call.get("num_outputs") else chunk  # else all are equal
    sizes = call.setting("split", 1) or [chunk] * (parts - 1) + [last]
    if sum(sizes) != size or min(sizes) < 0:
        raise CannotRunError("cannot split its input as it asks", f"{size} into {sizes}")
    return [
        _take(_fresh(call.data), axis, range(end - count, end), call.layer)
        for end, count in zip(accumulate(sizes), sizes, strict=True)
    ]


def gather(call: Call) -> Tensor:
    data, indices, axis = call.data, call.input(1), call.axis(0)
    if data.value is not None and indices.value is not None:
        return Tensor.constant(np.asarray(data.value.take(indices.value, axis)))
    shape = (*data.dims[:axis], *indices.dims, *data.dims[axis + 1 :])
    if indices.from_image or any(track.touches(axis) for track in data.tracks):
        return join([data, indices], shape, []).lose(shape, call.layer, _REORDERS)
    added = len(indices.dims) - 1
    tracks = (track.renumbered(lambda old: old + added * (old > axis)) for track in data.tracks)
    return data.derive(shape, tuple(tracks))


def top_k(call: Call) -> list[Tensor]:
    data, axis = call.data, call.axis(-1)
    count = call.get("k") or call.input(1).numbers()[0]
    if count > data.dims[axis]:
        raise CannotRunError("asks for more cells than there are", f"{count} of {data.dims[axis]}")
    shape = (*data.dims[:axis], count, *data.dims[axis + 1 :])
    if any(track.touches(axis) for track in data.tracks):
        return [data.lose(shape, call.layer, _REORDERS)] * 2
    return [data.derive(shape)] * 2


def _fresh(data: Tensor) -> Tensor:
    """The tensor without the margins of the node that made it."""
    return data if data.value is not None else data.derive()


def _take(data: Tensor, axis: int, cells: range, layer: str) -> Tensor:
    size = data.dims[axis]
    if data.value is not None:
        return Tensor.constant(data.value.take(np.array(cells, np.int64), axis))
    if cells == range(size):
        return data
    if not cells or cells.step < 0:
        shape = (*data.dims[:axis], len(cells), *data.dims[axis + 1 :])
        on_image_axis = any(track.touches(axis) for track in data.tracks)
        return data.lose(shape, layer, _REORDERS) if on_image_axis else data.derive(shape)
    window = partial(Field.window, kernel=1, stride=cells.step, before=-cells.start)
    margin = Margin(cells.start, size - 1 - cells[-1], shifts=cells.step == 1)
    return data.along(axis, len(cells), window, margin, layer)
