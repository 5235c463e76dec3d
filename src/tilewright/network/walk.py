"""Run a graph on what is known of its tensors, in place of their numbers.

onnx's own shape inference cannot stand in: it loses most shapes of a dynamic export, whose sizes
are computed in the graph, and it tells neither where a cell looks nor which cells go unread.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tilewright.errors import DataError
from tilewright.network.field import Field
from tilewright.network.graph import Graph, Node
from tilewright.network.rules.call import Call
from tilewright.network.rules.table import RULES
from tilewright.network.tensor import (
    CannotFollowError,
    CannotRunError,
    Digit,
    Loss,
    Tensor,
    Track,
)

Tensors = dict[str, Tensor]


def walk(
    graph: Graph,
    nodes: Iterable[Node],
    size: tuple[int, int],
    *,
    with_fields: bool,
    adapt: Callable[[Call, Tensors], Call] | None = None,
) -> Tensors:
    """Every tensor for an input of `size` (height, width). Shapes alone are much quicker.

    `adapt` may change a node's inputs before its rule sees them.
    """
    image = graph.image
    tracks = tuple(
        Track(image_axis, (Digit(axis, 1, size[image_axis]),), Field.of_pixels())
        for image_axis, axis in enumerate(image.axes)
        if with_fields
    )
    tensors = graph.constants | {image.name: Tensor(image.shape(*size), None, True, tracks)}
    with np.errstate(all="ignore"):  # Small weights are folded too, and may hold anything.
        for node in nodes:
            call = Call(node, [tensors[name] if name else None for name in node.inputs])
            try:
                results = _apply(adapt(call, tensors) if adapt else call)
            except CannotRunError as stop:
                stop.layer = node.label
                raise
            except (ValueError, LookupError, TypeError, ArithmeticError) as error:
                message = f"{node.label} is not a valid ONNX node ({error}); export the model again"
                raise DataError(message, graph.path) from None
            tensors.update(zip(node.outputs, results, strict=False))
    return tensors


def _apply(call: Call) -> Sequence[Tensor]:
    rule = RULES.get(call.node.op)
    if rule is None:
        return _unknown(call, Loss(call.layer, "there is no rule for this operator"))
    for operand in call.inputs:
        if operand is not None and operand.shape is None:
            return _unknown(call, operand.lost)
    try:
        result = rule(call)
    except CannotFollowError as error:
        earlier = next((operand.lost for operand in call.operands if operand.lost), None)
        return _unknown(call, earlier or Loss(call.layer, str(error)))
    # Further outputs, such as a pool's indices, lie on the same cells as the first.
    return result if isinstance(result, list) else [result] * len(call.node.outputs)


def _unknown(call: Call, loss: Loss | None) -> list[Tensor]:
    """Outputs of which nothing is known. That is an error only upstream of a head."""
    from_image = any(operand.from_image for operand in call.operands)
    return [Tensor(None, from_image=from_image, lost=loss)] * len(call.node.outputs)
