"""From an ONNX file to a `Network`."""

import math
from collections.abc import Sequence
from pathlib import Path

from tilewright.errors import DataError
from tilewright.network.description import DEFAULT_CAP, LARGEST_SIDE, Head, Network
from tilewright.network.graph import Graph, Node, load_graph
from tilewright.network.heads import find_heads, named_heads, resolve_feature
from tilewright.network.sides import SideJudge
from tilewright.network.tensor import CannotRunError
from tilewright.network.walk import Tensors, walk

# Fields are read at a side where every resize has a round ratio, if the graph runs there.
_ROUND_SIDES = (DEFAULT_CAP, 960)
_LONGEST_PERIOD = 256


def analyse(path: Path, features: Sequence[str] = ()) -> Network:
    graph = load_graph(path)
    names = [resolve_feature(graph, feature) for feature in features]
    nodes = graph.upstream_of(names or graph.outputs)
    traced = walk(graph, nodes, _running_size(graph, nodes), with_fields=True)
    heads = named_heads(graph, traced, names) if names else find_heads(graph, traced)
    judge = SideJudge(graph, nodes, heads, traced)
    return Network(path.name, heads, _period(heads, traced), judge, graph.image.fixed)


def _running_size(graph: Graph, nodes: Sequence[Node]) -> tuple[int, int]:
    height, width = graph.image.fixed
    if max(height or 0, width or 0) > LARGEST_SIDE:
        raise DataError(f"the input is over the limit of {LARGEST_SIDE:,} px", graph.path)
    sides = (*_ROUND_SIDES, *range(DEFAULT_CAP + 1, DEFAULT_CAP + _LONGEST_PERIOD))
    stops = []
    for size in dict.fromkeys((height or side, width or side) for side in sides):
        try:
            walk(graph, nodes, size, with_fields=False)
        except CannotRunError as stop:
            stops.append(f"at {size[1]} x {size[0]}, {stop.layer} {stop.fault} ({stop.detail})")
        else:
            return size
    advice = (
        "export the model again"
        if height and width
        else "if the graph holds one size in its constants, export it with that fixed input"
    )
    raise DataError(f"the graph runs at no size that was tried: {stops[0]}; {advice}", graph.path)


def _period(heads: Sequence[Head], traced: Tensors) -> int:
    """How many pixels apart the same verdict returns: a whole cell of every map."""
    strides = {
        track.field.stride
        for tensor in traced.values()
        for track in tensor.tracks
        if track.digits[0].cells > 1
    }
    period = max(round(heads[-1].stride), 1)
    for stride in sorted(strides):
        # A pool that a fixed export sized to its map has a huge stride that means nothing.
        if stride.is_integer() and math.lcm(period, int(stride)) <= _LONGEST_PERIOD:
            period = math.lcm(period, int(stride))
    return period
