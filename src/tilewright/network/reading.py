"""The way in: a network from an ONNX file, or from the table by its name."""

from collections.abc import Sequence
from importlib.util import find_spec
from os import PathLike, fspath
from pathlib import Path

from tilewright.errors import MissingExtraError, UsageError
from tilewright.network import table
from tilewright.network.description import Network


def read_network(model: str | PathLike[str], features: Sequence[str] = ()) -> Network:
    """Read the heads and usable sides of an ONNX file, or of a well-known network by name.

    `features` names the tensors, nodes or modules to take as heads, as for a backbone.
    Without it, heads are found from the outputs.
    """
    path = Path(model).expanduser()
    if not path.is_file():
        known = table.look_up(fspath(model))
        if known is None:
            names = ", ".join(table.names())
            raise UsageError(f"{model} is neither an ONNX file nor a known network ({names})")
        if features:
            raise UsageError(f"--feature needs an ONNX file, and {model} is only a name")
        return known
    if find_spec("onnx") is None:
        raise MissingExtraError("onnx", "reading an ONNX model")
    from tilewright.network.analysis import analyse

    return analyse(path, [features] if isinstance(features, str) else features)
