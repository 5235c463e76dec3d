"""An ONNX file as plain nodes and constants, without its weights."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tilewright.errors import DataError
from tilewright.network.protobuf import parse_model, read_constant
from tilewright.network.tensor import Shape, Tensor

if TYPE_CHECKING:
    from onnx import NodeProto, ValueInfoProto

MOST_NODES = 100_000
_MOST_CHANNELS_LAST = 4
# Operators of other domains may share a standard name and mean something else.
_KNOWN_DOMAINS = ("", "ai.onnx", "com.microsoft")


@dataclass(frozen=True, eq=False)
class Node:
    """One operator. An omitted optional input is the empty name."""

    op: str
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, Any]
    opset: int

    @property
    def label(self) -> str:
        return f"{self.op} '{self.name}'"


@dataclass(frozen=True)
class ImageInput:
    """The input that takes the image. `axes` are its Y and X axes; a free size is None."""

    name: str
    dims: tuple[int | None, ...]
    axes: tuple[int, int]

    @property
    def fixed(self) -> tuple[int | None, int | None]:
        return self.dims[self.axes[0]], self.dims[self.axes[1]]

    def shape(self, height: int, width: int) -> Shape:
        sizes = dict(zip(self.axes, (height, width), strict=True))
        is_batch = [len(self.dims) == 4 and axis == 0 for axis in range(len(self.dims))]
        return tuple(
            sizes.get(axis) or size or (1 if is_batch[axis] else 3)
            for axis, size in enumerate(self.dims)
        )


@dataclass(frozen=True)
class Graph:
    path: Path
    image: ImageInput
    constants: dict[str, Tensor]
    nodes: tuple[Node, ...]
    outputs: tuple[str, ...]
    task: str | None

    def upstream_of(self, names: Iterable[str]) -> tuple[Node, ...]:
        """The nodes that the named tensors are computed by, in running order."""
        wanted, found = set(names), []
        for node in reversed(self.nodes):
            if not wanted.isdisjoint(node.outputs):
                found.append(node)
                wanted.update(name for name in node.inputs if name)
        return tuple(reversed(found))


def load_graph(path: Path) -> Graph:
    model = parse_model(path)
    if len(model.graph.node) > MOST_NODES:
        raise DataError(f"the graph has more than the limit of {MOST_NODES:,} nodes", path)
    opset = max((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), default=1)
    constants = {c.name: read_constant(c, path.parent) for c in model.graph.initializer}
    inputs = {i.name: _declared_dims(i) for i in model.graph.input if i.name not in constants}
    image = _image_input(inputs, path)
    constants |= {name: Tensor(tuple(size or 1 for size in dims)) for name, dims in inputs.items()}
    nodes = []
    for proto in model.graph.node:
        node = _node(proto, opset, path)
        if node.op == "Constant" and node.attributes:
            value = next(iter(node.attributes.values()))
            is_tensor = isinstance(value, Tensor)
            constants[node.outputs[0]] = value if is_tensor else Tensor.constant(np.array(value))
        else:
            nodes.append(node)
    outputs = tuple(output.name for output in model.graph.output)
    _require_inputs_exist(nodes, set(constants), outputs, path)
    task = next((entry.value for entry in model.metadata_props if entry.key == "task"), None)
    return Graph(path, image, constants, tuple(nodes), outputs, task)


def _declared_dims(value: "ValueInfoProto") -> tuple[int | None, ...]:
    dims = value.type.tensor_type.shape.dim
    return tuple(dim.dim_value if dim.dim_value > 0 else None for dim in dims)


def _image_input(inputs: dict[str, tuple[int | None, ...]], path: Path) -> ImageInput:
    for rank in (4, 3):
        for name, dims in inputs.items():
            if len(dims) == rank:
                leading, trailing = dims[-3] or math.inf, dims[-1] or math.inf
                channels_last = trailing <= _MOST_CHANNELS_LAST < leading
                y_axis = rank - 3 if channels_last else rank - 2
                return ImageInput(name, dims, (y_axis, y_axis + 1))
    raise DataError(f"no input ({', '.join(inputs)}) is an image, with 3 or 4 axes", path)


def _node(proto: "NodeProto", opset: int, path: Path) -> Node:
    attributes: dict[str, Any] = {}
    for attribute in proto.attribute:
        match attribute.type:
            case attribute.INT:
                attributes[attribute.name] = attribute.i
            case attribute.FLOAT:
                attributes[attribute.name] = attribute.f
            case attribute.INTS | attribute.FLOATS:
                attributes[attribute.name] = [*attribute.ints, *attribute.floats]
            case attribute.STRING:
                attributes[attribute.name] = attribute.s.decode(errors="replace")
            case attribute.TENSOR:
                attributes[attribute.name] = read_constant(attribute.t, path.parent)
    op = proto.op_type if proto.domain in _KNOWN_DOMAINS else f"{proto.domain}.{proto.op_type}"
    inputs, outputs = (*proto.input, *_captured(proto)), tuple(proto.output)
    # protobuf hands over text that is not UTF-8 as bytes.
    if not outputs or not all(isinstance(text, str) for text in (op, proto.name, *outputs)):
        raise DataError(f"the node {proto.name!r} is damaged; export the model again", path)
    return Node(op, proto.name or outputs[0], inputs, outputs, attributes, opset)


def _captured(proto: "NodeProto") -> Iterator[str]:
    """The outer tensors that the bodies of an If, Loop or Scan read without declaring them."""
    for body in (attribute.g for attribute in proto.attribute if attribute.HasField("g")):
        own = {value.name for value in body.input} | {value.name for value in body.initializer}
        for node in body.node:
            yield from (name for name in (*node.input, *_captured(node)) if name not in own)
            own.update(node.output)


def _require_inputs_exist(
    nodes: Sequence[Node], known: set[str], outputs: Sequence[str], path: Path
) -> None:
    steps = [(node.label, node.inputs, node.outputs) for node in nodes]
    for label, inputs, made in (*steps, ("the graph's output", outputs, ())):
        if lacking := [name for name in inputs if name and name not in known]:
            message = f"{label} reads '{lacking[0]}', which no earlier node makes"
            raise DataError(f"{message}; export the model again", path)
        known.update(made)
