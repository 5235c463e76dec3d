"""Judge an input side: does the graph run, and does a layer drop the edge of its map?"""

from collections.abc import Sequence
from typing import NamedTuple

from tilewright.network.description import Head, Verdict
from tilewright.network.graph import Graph, Node
from tilewright.network.tensor import CannotRunError, X, Y
from tilewright.network.unbaking import Unbaker
from tilewright.network.walk import Tensors, walk

_EDGES = {Y: ("top row", "bottom row"), X: ("left column", "right column")}


class _Unread(NamedTuple):
    """How many cells at one end of a tensor go unread, and the node that leaves them."""

    cells: int
    node: Node | None = None


class SideJudge:
    """Judges square inputs. `traced` is a walk with fields, which tells the image axes apart."""

    def __init__(
        self, graph: Graph, nodes: Sequence[Node], heads: Sequence[Head], traced: Tensors
    ) -> None:
        self._graph, self._heads, self._traced = graph, heads, traced
        self._is_baked = any(graph.image.fixed)
        # A fixed export also bakes its side into the decoder, which is of no interest here.
        maps = [name for head in heads for name in head.maps]
        self._nodes = graph.upstream_of(maps) if self._is_baked else nodes
        self._paths = [graph.upstream_of(head.maps) for head in heads]
        self._verdicts: dict[int, Verdict] = {}

    def __call__(self, side: int) -> Verdict:
        if side not in self._verdicts:
            self._verdicts[side] = self._judge(side)
        return self._verdicts[side]

    def _judge(self, side: int) -> Verdict:
        adapt = Unbaker(self._nodes, self._traced) if self._is_baked else None
        try:
            tensors = walk(self._graph, self._nodes, (side, side), with_fields=False, adapt=adapt)
        except CannotRunError as stop:
            return Verdict(side, "fails", stop.layer, stop.fault, stop.detail)
        for image_axis, end in self._ends_with_margins(tensors):
            for head, path in zip(self._heads, self._paths, strict=True):
                if drop := self._dropped(head, path, tensors, image_axis, end):
                    node, cells, size = drop
                    fault = f"drops the {_EDGES[image_axis][end]} of its map"
                    detail = (
                        f"{cells} of {size} cells are never read" if cells > 1 else f"1 of {size}"
                    )
                    return Verdict(side, "drops", node.label, fault, detail)
        return Verdict(side, "usable", symmetric=self._is_symmetric(tensors, side))

    def _axis(self, name: str, image_axis: int) -> int:
        """The tensor's axis that holds this image axis, or -1."""
        tracks = self._traced[name].tracks
        return next((t.digits[0].axis for t in tracks if t.image_axis == image_axis), -1)

    def _ends_with_margins(self, tensors: Tensors) -> list[tuple[int, int]]:
        """The (image axis, end) pairs at which some node leaves cells unread."""
        found = {
            (image_axis, end)
            for name, tensor in tensors.items()
            for axis, margin in (tensor.margins or {}).items()
            for end in (0, 1)
            if margin[end] > 0
            for image_axis in (Y, X)
            if self._axis(name, image_axis) == axis
        }
        return sorted(found, reverse=True)

    def _dropped(
        self, head: Head, path: Sequence[Node], tensors: Tensors, image_axis: int, end: int
    ) -> tuple[Node, int, int] | None:
        """Work back from a head to the earliest map whose edge no layer on the way reads.

        One layer may skip a cell that another reads, as a ResNet's strided shortcut does.
        Unread cells are therefore carried back through copies, up to the layer that made them.
        """
        unread = dict.fromkeys(head.maps, _Unread(0))
        earliest = None
        for node in reversed(path):
            for output in (name for name in node.outputs if name in unread):
                left = unread[output]
                margin = (tensors[output].margins or {}).get(self._axis(output, image_axis))
                if margin and margin.shifts:
                    left = _Unread(max(left.cells + margin[end], 0), left.node or node)
                elif margin:
                    earliest = (output, left) if left.cells else earliest
                    left = _Unread(margin[end], node)
                left = left if left.cells else _Unread(0)
                for name in node.inputs:
                    if name and tensors[name].from_image:
                        unread[name] = min(unread.get(name, left), left, key=lambda u: u.cells)
        image = self._graph.image.name
        name, left = (image, unread[image]) if unread[image].cells else earliest or ("", _Unread(0))
        if left.node is None:
            return None
        return left.node, left.cells, tensors[name].dims[self._axis(name, image_axis)]

    def _is_symmetric(self, tensors: Tensors, side: int) -> bool:
        """Whether the first and last fields of every head lie equally far from the tile's edges."""
        for head in self._heads:
            name = head.maps[0]
            for image_axis, view in ((Y, head.y), (X, head.x)):
                cells = tensors[name].dims[self._axis(name, image_axis)]
                if view.stride % 1 or abs(cells * view.stride + 2 * view.offset - side) >= 0.5:
                    return False
        return True
