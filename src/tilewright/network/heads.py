"""Find the feature maps that predictions are made from."""

from collections.abc import Sequence
from difflib import get_close_matches
from itertools import groupby

from tilewright.errors import DataError, UsageError
from tilewright.network.description import AxisView, Head
from tilewright.network.graph import Graph, Node
from tilewright.network.rules.joining import LAID_END_TO_END
from tilewright.network.tensor import Loss, Tensor, X, Y
from tilewright.network.walk import Tensors

# These turn maps into lists of detections, so a map that one of them reads is a head.
_DECODERS = ("Gather", "NMS", "NonMaxSuppression", "NonZero", "TopK")


def find_heads(graph: Graph, tensors: Tensors) -> tuple[Head, ...]:
    """Walk back from each output to the first tensors that are laid out like the image."""
    producers = {name: node for node in graph.nodes for name in node.outputs}
    # For each tensor reached, the attention layer between it and an output, if there is one.
    reached: dict[str, str | None] = dict.fromkeys(graph.outputs)
    for node in reversed(graph.nodes):
        made = [name for name in node.outputs if name in reached and tensors[name].from_image]
        if all(tensors[name].is_map for name in made):
            continue
        attention = reached[made[0]] or _attention(node, producers)
        for name in node.inputs:
            if name and tensors[name].from_image:
                reached[name] = reached.get(name) or attention
    _require_followed(graph, tensors)
    maps = {name: by for name, by in reached.items() if tensors[name].is_map and name in producers}
    if not maps:
        raise DataError("no output comes from a feature map of the image", graph.path)
    heads = _grouped(maps, tensors)
    return heads[1:] if _is_prototype(heads, graph) else heads


def named_heads(graph: Graph, tensors: Tensors, names: Sequence[str]) -> tuple[Head, ...]:
    for name in names:
        if loss := tensors[name].lost:
            raise _not_followed(loss, graph)
        if not tensors[name].is_map:
            raise UsageError(f"'{name}' is not a feature map: its cells are no grid on the image")
    return _grouped(dict.fromkeys(names), tensors)


def resolve_feature(graph: Graph, name: str) -> str:
    """The tensor that a name stands for: itself, a node's output, or a module's last output."""
    nodes = graph.nodes
    if any(name in node.outputs for node in nodes):
        return name
    exact = [node for node in nodes if node.name == name]
    inside = [node for node in nodes if name.strip("/") in node.name.split("/")[:-1]]
    if found := exact or inside:
        return found[-1].outputs[0]
    close = get_close_matches(name, [node.outputs[0] for node in nodes], cutoff=0.3)
    hint = f"; similar names: {', '.join(close)}" if close else ""
    raise UsageError(f"{graph.path.name} has no tensor, node or module named '{name}'{hint}")


def _require_followed(graph: Graph, tensors: Tensors) -> None:
    """Refuse a graph in which positions are lost before the heads rather than after them."""
    for node in graph.upstream_of(graph.outputs):
        result = tensors[node.outputs[0]]
        if not (result.lost and result.from_image):
            continue
        inputs = [tensors[name] for name in node.inputs if name]
        laid_out = result.lost.why == LAID_END_TO_END
        if "Conv" in node.op or "Pool" in node.op:
            # YOLO decodes its boxes with a 1 x 1 convolution on all heads laid end to end.
            upstream = not laid_out or bool(result.margins)
        elif any(decoder in node.op for decoder in _DECODERS):
            upstream = False
        elif any(tensor.lost for tensor in inputs):
            upstream = any(tensor.is_map for tensor in inputs)
        else:
            upstream = not laid_out and any(tensor.tracks for tensor in inputs)
        if upstream:
            raise _not_followed(result.lost, graph)


def _not_followed(loss: Loss, graph: Graph) -> DataError:
    return DataError(
        f"cannot follow the image through {loss.layer}: {loss.why}; name feature maps before it "
        "with `tilewright network --feature`, or set --size and --best-range yourself",
        graph.path,
    )


def _attention(node: Node, producers: dict[str, Node]) -> str | None:
    sources = [producers[name].op for name in node.inputs if name in producers]
    weighs = node.op in ("MatMul", "Einsum") and len(sources) == 2 and "Softmax" in sources
    return node.label if weighs or node.op == "Attention" else None


def _is_prototype(heads: Sequence[Head], graph: Graph) -> bool:
    """A segmentation model's finest map is a plain output, and holds masks, not detections."""
    plain = [set(head.maps) <= set(graph.outputs) for head in heads]
    if len(heads) < 2 or len(heads[0].maps) > 1:
        return False
    return graph.task == "segment" or (plain[0] and not any(plain[1:]))


def _grouped(maps: dict[str, str | None], tensors: Tensors) -> tuple[Head, ...]:
    def strides(name: str) -> tuple[float, float]:
        y, x = (tensors[name].track(axis).field.stride for axis in (Y, X))
        return max(y, x), x

    heads = []
    for _, group in groupby(sorted(sorted(maps), key=strides), strides):
        names = tuple(group)
        members = [tensors[name] for name in names]
        causes = (tensors[name].unbounded_by or maps[name] for name in names)
        cause = next(filter(None, causes), None)
        heads.append(Head(names, _view(members, X), _view(members, Y), cause))
    return tuple(heads)


def _view(maps: Sequence[Tensor], image_axis: int) -> AxisView:
    widest = max((tensor.track(image_axis).field for tensor in maps), key=lambda f: f.width)
    stride = round(widest.stride, 3)
    return AxisView(
        int(stride) if stride % 1 == 0 else stride, widest.width, round(widest.offset, 3)
    )
