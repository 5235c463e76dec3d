"""Operators that mix a whole axis: reductions, norms, matrix products and attention."""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any

import numpy as np

from tilewright.network.rules.call import Call, positive
from tilewright.network.rules.joining import broadcast_shapes, join
from tilewright.network.tensor import CannotRunError, Tensor

_ON_CONSTANTS: dict[str, Callable[..., Any]] = {
    "ReduceMax": np.max,
    "ReduceMin": np.min,
    "ReduceProd": np.prod,
    "ReduceSum": np.sum,
}


def reduce(call: Call) -> Tensor:
    data, rank = call.data, len(call.data.dims)
    if call.node.op.startswith("Arg"):
        axes = [call.axis(0)]
    else:
        axes = [positive(axis, rank) for axis in call.setting("axes", 1)]
    if not axes and not call.get("noop_with_empty_axes"):
        axes = list(range(rank))
    keep = bool(call.get("keepdims", 1))
    if data.value is not None and call.node.op in _ON_CONSTANTS:
        function = _ON_CONSTANTS[call.node.op]
        return Tensor.constant(np.asarray(function(data.value, tuple(axes), keepdims=keep)))
    return _reduced(data, axes, keep, call.layer)


def pool_globally(call: Call) -> Tensor:
    rank = len(call.data.dims)
    axes = range(1, rank - 1) if call.get("channels_last") else range(2, rank)
    return _reduced(call.data, axes, True, call.layer)


def normalise(call: Call) -> Tensor:
    """Each cell keeps its own path, and also depends on every cell along the mixed axes."""
    data, op, rank = call.data, call.node.op, len(call.data.dims)
    axes: Collection[int]
    if op in ("InstanceNormalization", "GroupNormalization"):
        axes = range(2, rank)
    elif op == "MeanVarianceNormalization":
        axes = [positive(axis, rank) for axis in call.get("axes", [0, 2, 3])]
    elif op in ("LayerNormalization", "RMSNormalization"):
        axes = range(call.axis(-1), rank)
    elif op != "LpNormalization" and call.get("opset", call.node.opset) < 13:
        axes = range(call.axis(1), rank)  # Softmax used to flatten from its axis on.
    else:
        axes = [call.axis(-1)]
    mixes = any(track.touches(axis) for track in data.tracks for axis in axes)
    return data.derive().unbounded(call.layer) if mixes else data.derive()


def matmul(call: Call) -> Tensor:
    left, right = call.data, call.input(1)
    rows, columns = ["row"][: len(left.dims) - 1], ["column"][: len(right.dims) - 1]
    left_batch, right_batch = (range(2 - len(side.dims), 0) for side in (left, right))
    batch = max(left_batch, right_batch, key=len)
    labels = [[*left_batch, *rows, "inner"], [*right_batch, "inner", *columns]]
    return _contract([left, right], labels, [*batch, *rows, *columns], call.layer)


def gemm(call: Call) -> Tensor:
    """From opset 29 the left side may have any number of axes."""
    left: list[Hashable] = [*range(len(call.data.dims) - 1), "inner"]
    kept = [*left[:-1], "column"]
    if call.get("transA"):
        left[-2:] = reversed(left[-2:])
    right = ["column", "inner"] if call.get("transB") else ["inner", "column"]
    return _contract(call.operands[:2], [left, right], kept, call.layer)


def einsum(call: Call) -> Tensor:
    terms, arrow, result = call.get("equation").replace(" ", "").partition("->")
    if not arrow:
        once = sorted(letter for letter in terms if letter.isalpha() and terms.count(letter) == 1)
        result = "..." * ("..." in terms) + "".join(once)
    pairs = list(zip(terms.split(","), call.operands, strict=True))
    spare = [len(operand.dims) - len(term.replace("...", "")) for term, operand in pairs]
    labels = [_spell_out(term, count) for (term, _), count in zip(pairs, spare, strict=True)]
    return _contract(call.operands, labels, _spell_out(result, max(spare)), call.layer)


def attend(call: Call) -> Tensor:
    """The fused Attention operator. Only the query keeps a place in the result."""
    query, values = call.data, call.input(2)
    width = values.dims[-1] * call.get("q_num_heads", 1) // call.get("kv_num_heads", 1)
    result = join(call.operands[:3], (*query.dims[:-1], width), query.tracks)
    return result.unbounded(call.layer) if values.tracks else result


def _spell_out(term: str, spare: int) -> list[Hashable]:
    before, dots, after = term.partition("...")
    return [*before, *range(-spare if dots else 0, 0), *after]


def _contract(
    operands: Sequence[Tensor],
    labels: Sequence[Sequence[Hashable]],
    result: Sequence[Hashable],
    layer: str,
) -> Tensor:
    """A product whose axes are labelled as in einsum: labels not in `result` are summed."""
    sizes: dict[Hashable, int] = {}
    parts, tracks = [], []
    for operand, own in zip(operands, labels, strict=True):
        for label, size in zip(own, operand.dims, strict=True):
            try:
                (sizes[label],) = broadcast_shapes([(sizes.get(label, 1),), (size,)])
            except CannotRunError as error:
                raise CannotRunError("multiplies unequal matrices", error.detail) from None
        summed = [axis for axis, label in enumerate(own) if label not in result]
        parts.append(_reduced(operand, summed, True, layer))
        places = {axis: result.index(label) for axis, label in enumerate(own) if label in result}
        tracks += [track.renumbered(places.__getitem__) for track in parts[-1].tracks]
    return join(parts, tuple(sizes[label] for label in result), tracks)


def _reduced(data: Tensor, axes: Collection[int], keep: bool, layer: str) -> Tensor:
    left = [axis for axis in range(len(data.dims)) if keep or axis not in axes]
    shape = tuple(1 if axis in axes else data.dims[axis] for axis in left)
    mixed = [track for track in data.tracks if any(track.touches(axis) for axis in axes)]
    tracks = tuple(track.renumbered(left.index) for track in data.tracks if track not in mixed)
    if not mixed:
        return data.derive(shape, tracks)
    if all(track.digits[0].axis not in axes for track in mixed):
        return data.lose(shape, layer, "it mixes cells within windows, for which there is no rule")
    return data.derive(shape, tracks).unbounded(layer)
