"""`tilewright network`"""

from json import dumps
from typing import Annotated

from cyclopts import Parameter


def network(
    model: str,
    /,
    *,
    size: int | None = None,
    feature: Annotated[
        tuple[str, ...], Parameter(consume_multiple=True, negative=(), show_default=False)
    ] = (),
    json: Annotated[bool, Parameter(negative=(), show_default=False)] = False,
) -> None:
    """Read a network's receptive fields, usable tile sides and object ranges.

    Parameters
    ----------
    model
        An ONNX file, or one of yolov3, yolov5, yolov8, yolo11, yolo26, east.
    size
        A tile side to check: whether it runs, which layer drops pixels, the nearest usable sides.
    feature
        Tensors, nodes or modules to take as the heads, such as layer3 layer4 for a backbone.
    json
        Print JSON.
    """
    from tilewright.network.reading import read_network
    from tilewright.network.summary import as_text, summarise

    summary = summarise(read_network(model, feature), size)
    print(dumps(summary, indent=2) if json else as_text(summary))
