"""LabelMe and X-AnyLabeling: one JSON file of shapes for each image."""

import math
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from tilewright.errors import DataError, Finding
from tilewright.formats.class_lists import in_listed_order
from tilewright.formats.collector import Collector
from tilewright.formats.files import parse_json, read_text
from tilewright.formats.limits import MAX_IMAGE_FILE_BYTES
from tilewright.formats.masks import png_outlines
from tilewright.formats.reading import Entry, Match, Parsed, Reader, ReadOptions
from tilewright.formats.values import flags_of, lines_of, stated_size
from tilewright.geometry.labels import Flag, Kind

_KEYS = re.compile(r'"shapes"\s*:\s*\[|"imageData"\s*:')
_SHAPE = re.compile(r'"label"\s*:')
_KINDS = {
    "rectangle": Kind.BOX,
    **dict.fromkeys(("rotation", "oriented_rectangle", "quadrilateral"), Kind.ORIENTED),
    **dict.fromkeys(("polygon", "circle", "mask"), Kind.POLYGON),
}
_CIRCLE_SIDES = 32  # A multiple of four, so that the bounds are the circle's own.


class _Shape(msgspec.Struct, gc=False):
    label: str | int | None
    points: list[tuple[float, float]]
    shape_type: str | None = None  # The oldest files have only polygons.
    group_id: int | str | None = None
    flags: dict[str, Any] | None = None
    difficult: bool | None = None
    score: float | None = None
    description: str | None = None
    mask: bytes | None = None


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None


def recognise(path: Path, head: str) -> Match:
    return Match.SURE if _KEYS.search(head) else Match.NO


def read(paths: Sequence[Path], options: ReadOptions) -> Parsed:
    collector = Collector()
    for path in paths:
        text = read_text(path, options.encoding, MAX_IMAGE_FILE_BYTES)
        content = parse_json(text, path, shape=_File) if text.strip() else _File([])
        size = stated_size(content.image_width, content.image_height)
        collector.begin(Entry(path, content.image_path, size))
        lines = lines_of(_SHAPE, text, len(content.shapes))
        for shapes, line in _objects(content.shapes, lines):
            _add_object(collector, shapes, path, line)
    return in_listed_order(collector.finish(), options)


def _objects(shapes: list[_Shape], lines: list[int]) -> list[tuple[list[_Shape], int]]:
    """Outlines with one label and group are the parts of one object. Boxes stay apart."""
    objects: dict[object, tuple[list[_Shape], int]] = {}
    for index, (shape, line) in enumerate(zip(shapes, lines, strict=True)):
        shape.shape_type = (shape.shape_type or "polygon").strip().lower()
        is_part = shape.group_id is not None and _KINDS.get(shape.shape_type) is Kind.POLYGON
        key = (shape.label, shape.group_id) if is_part else index
        objects.setdefault(key, ([], line))[0].append(shape)
    return list(objects.values())


def _add_object(collector: Collector, shapes: list[_Shape], path: Path, line: int) -> None:
    shape = shapes[0]
    drawn, name = str(shape.shape_type), "" if shape.label is None else str(shape.label).strip()
    if drawn not in _KINDS:
        message = f"{name[:40]!r} is a {drawn[:40]}, not a box or an outline; it is skipped"
        collector.findings.append(Finding("skipped-shape", message, path, line or None))
        return
    if not name or not all(part.points for part in shapes):
        raise DataError("a shape needs a label and points; complete or remove it", path, line)
    flags = flags_of(shape.flags or {}) | Flag.DIFFICULT * bool(shape.difficult)
    if name == "__ignore__":
        name, flags = "", flags | Flag.IGNORED
    # X-AnyLabeling's text models keep the transcription as the description.
    text = shape.description or None if name == "text" else None
    try:
        parts = [part for shape in shapes for part in _outlines(shape)]
    except ValueError as error:
        raise DataError(f"cannot read the mask: {error}; draw it again", path, line) from None
    collector.add(name, _KINDS[drawn], *parts, line=line, flags=flags, score=shape.score, text=text)


def _outlines(shape: _Shape) -> list[list[float]]:
    x, y = shape.points[0]
    if shape.shape_type == "rectangle":  # Two opposite corners, or all four.
        xs, ys = zip(*shape.points, strict=True)
        return [[min(xs), min(ys), max(xs), max(ys)]]
    if shape.shape_type == "circle":  # The centre, and a point on the rim.
        radius = math.dist(shape.points[0], shape.points[-1])
        angles = [2 * math.pi * step / _CIRCLE_SIDES for step in range(_CIRCLE_SIDES)]
        return [[at for a in angles for at in (x + radius * math.cos(a), y + radius * math.sin(a))]]
    if shape.shape_type == "mask":  # A picture whose top left pixel holds the first point.
        return png_outlines(shape.mask or b"", x // 1, y // 1) or [[x, y]]
    return [list(chain.from_iterable(shape.points))]


READER = Reader((".json",), recognise, read)
