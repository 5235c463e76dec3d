"""A picture of a whole scene with its boxes."""

from collections.abc import Sequence
from pathlib import Path

from tilewright.atomic import write_atomic
from tilewright.geometry.labels import Labels
from tilewright.imagery.encode import encode_tile
from tilewright.imagery.raster import Raster
from tilewright.imagery.resample import render
from tilewright.inference.scores import scores_of
from tilewright.report.drawing import draw_labels, window_over

CODECS = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg"}
_LONGEST_SIDE = 4096
_LEAST_CAPTIONED_SIDE = 64  # pixels; a caption would hide a smaller box's neighbours
_QUALITY = 92


def save_detections(raster: Raster, found: Labels, class_names: Sequence[str], path: Path) -> None:
    window = window_over(raster.extent, _LONGEST_SIDE)
    shown = found.transformed(window.to_sample)[::-1]  # the best last, so that it is on top
    rows = zip(shown.class_ids, scores_of(shown), shown.long_sides, strict=True)
    captions = [
        f"{class_names[class_id]} {score:.2f}" if side >= _LEAST_CAPTIONED_SIDE else ""
        for class_id, score, side in rows
    ]
    picture = draw_labels(render(raster, window).image, shown, thickness=2, captions=captions)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(path, encode_tile(picture, CODECS[path.suffix.lower()], _QUALITY))
