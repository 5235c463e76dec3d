"""`tilewright merge`"""

from dataclasses import asdict
from pathlib import Path

from tilewright.cli.console import show
from tilewright.cli.flags import Switch
from tilewright.cli.predict import MergeIou, OutputFlags


def merge(
    results: Path,
    tiles: Path,
    /,
    *,
    outputs: OutputFlags,
    source: Path | None = None,
    split: str | None = None,
    merge_iou: MergeIou = 0.5,
    encoding: str = "utf-8",
    json: Switch = False,
) -> None:
    """Merge another framework's results for each tile back into the scenes that were cut.

    Parameters
    ----------
    results
        YOLO files named after the tiles, DOTA Task1 files, COCO results, or any label format.
    tiles
        The folder that cut wrote.
    source
        The SRC of the cut. Only pictures and GeoJSON need it.
    split
        train, val or test. Default: those that the results speak of.
    encoding
        Text encoding of the result files.
    json
        Print JSON.
    """
    from tilewright.api.detecting import Outputs, detections_text, write_merged
    from tilewright.inference.tile_results import merge_results

    merged = merge_results(
        results, tiles, source=source, split=split, iou=merge_iou, encoding=encoding
    )
    show(write_merged(merged, Outputs(**asdict(outputs))), detections_text, json)
