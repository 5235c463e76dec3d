"""COCO results, a bare list whose ids refer to another file; and that file's own boxes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from tilewright.errors import DataError
from tilewright.formats.coco_schema import CocoFile
from tilewright.formats.collector import Collector
from tilewright.formats.files import read_head, read_json
from tilewright.formats.limits import MAX_CLASSES
from tilewright.formats.reading import Entry, Parsed
from tilewright.geometry.arrays import Floats
from tilewright.geometry.labels import Kind, Labels


class _Result(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int
    score: float
    bbox: tuple[float, float, float, float] | None = None
    poly: list[float] | None = None  # Ultralytics' oriented boxes
    file_name: str | None = None


class _Stated(msgspec.Struct, gc=False):
    bbox: list[float] | None = None
    area: float | None = None


class _StatedFile(msgspec.Struct):
    annotations: list[_Stated] | None = None


def is_coco_result(path: Path, encoding: str) -> bool:
    return path.suffix.lower() == ".json" and read_head(path, encoding, 256).lstrip()[:1] == "["


def read_coco_results(path: Path, tables: Sequence[Path], encoding: str) -> Parsed:
    """`tables` are the COCO files that the ids may refer to.

    Without one, an image's id is its name, and categories count from 1, as Ultralytics has them.
    """
    results: list[_Result] = read_json(path, encoding, list[_Result])
    if len(tables) > 1 and not all(result.file_name for result in results):
        message = f"its image ids could be those of {tables[0]} or of {tables[1]}; choose one"
        raise DataError(f"{message} with --labels or --split", path)
    table: CocoFile = read_json(tables[0], encoding, CocoFile) if tables else CocoFile([])
    images = {str(image.id): image.file_name for image in table.images}
    classes = {str(category.id): str(category.name) for category in table.categories}
    highest = 0 if tables else max((result.category_id for result in results), default=0)
    collector = Collector([str(number) for number in range(min(highest, MAX_CLASSES))])
    for number, result in enumerate(results, 1):
        image, category = str(result.image_id), result.category_id
        collector.begin(Entry(path, result.file_name or images.get(image) or image))
        name = classes.get(str(category), f"id {category}") if tables else str(category - 1)
        if result.poly:
            collector.add(name, Kind.ORIENTED, result.poly, score=result.score)
        elif result.bbox:
            x, y, width, height = result.bbox
            collector.add(name, Kind.BOX, (x, y, x + width, y + height), score=result.score)
        else:
            raise DataError(f"result {number} has no bbox; save boxes, not only masks", path)
    return collector.finish()


def with_stated_boxes(parsed: Parsed, encoding: str) -> tuple[Parsed, Floats]:
    """A COCO file's objects as its `bbox` fields, and its `area` fields: its scorer uses those."""
    stated: list[_Stated] = []
    for path in dict.fromkeys(entry.path for entry in parsed.entries):
        stated += read_json(path, encoding, _StatedFile).annotations or []
    labels = parsed.labels
    xyxy, areas = labels.xyxy.copy(), labels.areas.copy()
    for row, annotation in zip(range(len(labels)), stated, strict=True):
        if annotation.bbox and len(annotation.bbox) == 4:
            x, y, width, height = annotation.bbox
            xyxy[row] = x, y, x + width, y + height
        if annotation.area is not None:
            areas[row] = annotation.area
    boxes = Labels.from_xyxy(xyxy, labels.class_ids, flags=labels.flags, scores=labels.scores)
    return replace(parsed, labels=boxes), np.asarray(areas)
