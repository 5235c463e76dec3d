"""Parse an ONNX file, and decode its small constants.

`import onnx` takes a second, three times as long as the whole `network` command. So only the
package's generated schema is loaded, and the rest when a file needs it.
"""

import math
import mmap
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from google.protobuf.message import DecodeError  # type: ignore[import-untyped,unused-ignore]
from numpy.typing import NDArray

from tilewright.errors import DataError, MissingExtraError
from tilewright.network.tensor import LARGEST_VALUE, Tensor

if TYPE_CHECKING:
    from onnx import ModelProto, TensorProto

# The element types that shapes, axes and scales come in, by their TensorProto number.
DTYPES = {1: "<f4", 6: "<i4", 7: "<i8", 9: "?", 10: "<f2", 11: "<f8"}
_FLOAT16 = 10
_LARGEST_FILE = 2**31  # protobuf's own limit


def parse_model(path: Path) -> "ModelProto":
    """The model, with its functions inlined. External weights are left where they are."""
    advice = "export it to ONNX, as with `yolo export model=MODEL.pt format=onnx dynamic=True`"
    not_onnx = DataError(f"not an ONNX model, or one that is cut short; {advice}", path)
    try:
        if not 0 < path.stat().st_size < _LARGEST_FILE:
            raise not_onnx
        with (
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped,
            memoryview(mapped) as content,
        ):
            model: ModelProto = _schema().ModelProto.FromString(content)
    except DecodeError:
        raise not_onnx from None
    except OSError as error:
        raise DataError(f"cannot read the model: {error.strerror}", path) from None
    if not model.graph.node or not model.graph.output:
        raise not_onnx
    if model.functions:
        from onnx.inliner import inline_local_functions

        return inline_local_functions(model)
    return model


def read_constant(proto: "TensorProto", folder: Path) -> Tensor:
    """A constant's shape, and its value if it is small and at hand."""
    shape = tuple(proto.dims)
    if math.prod(shape) > LARGEST_VALUE or proto.data_type not in DTYPES:
        return Tensor(shape)
    try:
        external = proto.data_location == proto.EXTERNAL
        return Tensor.constant(_external(proto, folder) if external else _inline(proto))
    except ValueError:
        # Usually a small weight in an absent file. A rule that needs the value will say so.
        return Tensor(shape)


def _inline(proto: "TensorProto") -> NDArray[Any]:
    dtype = DTYPES[proto.data_type]
    if proto.raw_data:
        flat = np.frombuffer(proto.raw_data, dtype)
    elif proto.data_type == _FLOAT16:
        flat = np.array(proto.int32_data).astype("<u2").view(dtype)
    else:
        numbers = proto.float_data or proto.int64_data or proto.int32_data or proto.double_data
        flat = np.array(numbers, dtype)
    return flat.reshape(proto.dims)


def _external(proto: "TensorProto", folder: Path) -> NDArray[Any]:
    from onnx import checker, numpy_helper

    try:
        return numpy_helper.to_array(proto, str(folder))
    except (OSError, checker.ValidationError) as error:
        raise ValueError(error) from None


@cache
def _schema() -> Any:
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx.onnx_ml_pb2", package.submodule_search_locations)
    if spec is None or spec.loader is None:
        raise MissingExtraError("onnx", "reading an ONNX model")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
