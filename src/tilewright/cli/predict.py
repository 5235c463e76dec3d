"""`tilewright predict`"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from tilewright.cli.console import listening, show
from tilewright.cli.flags import Switch
from tilewright.errors import UsageError

MergeIou = Annotated[
    float, Parameter(help="Boxes of one class from two tiles are one object above this IoU.")
]


@Parameter(name="*", group=Group("Results", sort_key=1))
@dataclass(frozen=True)
class OutputFlags:
    """
    Parameters
    ----------
    out
        A .json (COCO), .geojson, .txt, .xml (VOC), .png or .jpg file, or a folder.
    to
        yolo, yolo-obb, yolo-seg, dota, dota-results, coco, voc, icdar, icdar-results or geojson.
    picture
        Also draw the boxes: a .png or .jpg file for one scene, or a folder.
    overwrite
        Replace files of the same names.
    """

    out: Annotated[Path, Parameter(name=("--out", "-o"))]
    to: str | None = None
    picture: Path | None = None
    overwrite: Switch = False


@Parameter(name="*", group=Group("Model", sort_key=2))
@dataclass(frozen=True)
class ModelFlags:
    """
    Parameters
    ----------
    model
        An Ultralytics detect or OBB export, or an EAST network.
    confidence
        Boxes must score above this. Default: 0.25, and 0.8 for EAST.
    iou
        Suppression within a tile, for raw outputs. Default: 0.7, and 0.2 for EAST.
    east_layout
        The order of EAST's geometry maps.
    """

    model: Path
    confidence: float | None = None
    iou: float | None = None
    east_layout: Literal["rbox", "opencv"] = "rbox"


@Parameter(name="*", group=Group("Tiles", sort_key=3))
@dataclass(frozen=True)
class TileFlags:
    """
    Parameters
    ----------
    overlap
        Tile overlap in pixels. Default: the profile's, else a quarter of the side.
    native
        The scenes' metres per pixel, if the profile is in metres and they have no georeference.
    batch
        Tiles given to the model at once.
    """

    overlap: int | None = None
    native: float | None = None
    batch: int = 8
    merge_iou: MergeIou = 0.5


def predict(
    *images: Path,
    profile: Path | None = None,
    size: int | None = None,
    outputs: OutputFlags,
    network: ModelFlags,
    tiles: TileFlags | None = None,
    json: Switch = False,
) -> None:
    """Run an ONNX detector over whole scenes, with the bands, stretch and resolutions of its tiles.

    Parameters
    ----------
    images
        Images of any size, or folders of them.
    profile
        The folder that cut wrote, or its profile.json. Default: the model's side, at native size.
    size
        Tile side, for a model that takes any and has no profile.
    json
        Print JSON.
    """
    from tilewright.api.detecting import Outputs, detections_text, predict_files
    from tilewright.inference.onnx_detector import OnnxDetector
    from tilewright.inference.predicting import Predictor
    from tilewright.planning.profile import Profile
    from tilewright.planning.recipe import Recipe

    if not images:
        raise UsageError("name at least one image, or a folder of them")
    if size is not None and profile is not None:
        raise UsageError("the profile sets the tile side; leave --size out")
    sized = None if size is None else Profile(size=Recipe(size=size).size or size)
    detector = OnnxDetector(**asdict(network))
    predictor = Predictor(detector, profile or sized, **asdict(tiles or TileFlags()))
    with listening() as listener:
        summary = predict_files(
            images, predictor, detector.head, Outputs(**asdict(outputs)), listener
        )
    show(summary, detections_text, json)
