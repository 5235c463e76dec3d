"""A table of boxes, one to a row, whose header names the columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tilewright.errors import DataError
from tilewright.formats.collector import Collector
from tilewright.formats.files import is_number, read_text, to_numbers
from tilewright.formats.names import fold
from tilewright.formats.reading import Entry, Match, NoPairsError, Parsed, Reader, ReadOptions
from tilewright.formats.rows import refuse_thousands_points
from tilewright.formats.values import (
    CLASS_KEYS,
    DEFAULT_CLASS,
    LARGEST_SHARE,
    flags_of,
    stated_size,
)
from tilewright.geometry.labels import Kind

_EXPECTED = "a box table has a header such as `image,xmin,ymin,xmax,ymax,label`"
_TITLE_LINES = 20  # The header is looked for this far down.
_IMAGE_KEYS = (
    *("imagepath", "filename", "filepath", "imagename", "imagefile", "image"),
    *("file", "path", "img", "imgname", "imgpath", "imageid"),
)
_EDGES = "xmin ymin xmax ymax, minx miny maxx maxy, left top right bottom, x0 y0 x1 y1, x1 y1 x2 y2"
_CENTRES = "cx cy, xcenter ycenter, centerx centery"
_CORNERS = "bboxx bboxy, bboxx y, xmin ymin, left top, x y"  # `Bbox [x,y,w,h]` gives the second.
_SIDES = "bboxwidth bboxheight, bboxw bboxh, w h, width height"
# The four columns of a box, and what the first two mean when the last two are its sides.
_BOXES = [(edges.split(), "") for edges in _EDGES.split(",")] + [
    (f"{start} {sides}".split(), meaning)
    for sides in _SIDES.split(",")
    for meaning, starts in (("centre", _CENTRES), ("corner", _CORNERS))
    for start in starts.split(",")
]
_NOT_UPRIGHT = ("x3", "angle")
_CLASS_KEYS = [key.replace("_", "") for key in (*CLASS_KEYS, "finding_label", "name")]
_SCORE_KEYS = ("score", "confidence")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")

_Row = tuple[int, dict[str, str]]  # Its line, and its cells by the keys of their columns.


class _Header(NamedTuple):
    line: int
    delimiter: str
    keys: list[str]  # Lower case, with only letters and digits.
    box: list[str]
    origin: str


class _Roles(NamedTuple):
    """The keys of the columns that hold the image, the class and the image's size."""

    image: str | None
    name: str | None
    size: tuple[str, ...]


def recognise(path: Path, head: str) -> Match:
    return Match.SURE if _find_header(head) else Match.NO


def read(paths: Sequence[Path], options: ReadOptions) -> Parsed:
    @cache
    def image_names() -> set[str]:
        return {fold(name) for one in options.headers() for name in (one.path.name, one.path.stem)}

    collector = Collector()
    for path in paths:
        if not (text := read_text(path, options.encoding)).strip():
            continue
        if not (header := _find_header(text)):
            raise DataError(f"no header names the columns of a box; {_EXPECTED}", path, 1)
        refuse_thousands_points(text, path)
        roles, rows = _roles(header, options.class_property, path), list(_rows(text, header, path))
        if not roles.image and image_names() and fold(path.stem) not in image_names():
            roles = roles._replace(image=_column_of_names(rows, image_names(), roles.name))
            if not roles.image and len(paths) == 1:
                message = "no column names the images, and the table is not named after one"
                advice = f"call the right one `image`; the columns are: {', '.join(header.keys)}"
                raise NoPairsError(f"{message}; {advice}", path, header.line)
        _add_rows(collector, rows, header, roles, path)
    return _with_units(collector.finish())


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"\(\w{1,6}\)|\[\w{1,6}\]", "", name)).lower()


def _find_header(text: str) -> _Header | None:
    for number, line in enumerate(text[: 1 << 16].split("\n")[:_TITLE_LINES], 1):
        for delimiter in ",;\t|":
            keys = [_key(cell) for cell in line.split(delimiter)]
            for box, origin in _BOXES:
                if set(box) <= set(keys):
                    return _Header(number, delimiter, keys, box, origin)
    return None


def _add_rows(
    collector: Collector, rows: list[_Row], header: _Header, roles: _Roles, path: Path
) -> None:
    image_key, class_key, size_keys = roles
    decimal_commas = _has_decimal_commas(rows, header, path)
    if image_key is None:
        collector.begin(Entry(path, path.stem))

    def numbers(row: dict[str, str], keys: Sequence[str], line: int) -> list[float]:
        cells = [row[key].replace(",", ".") if decimal_commas else row[key] for key in keys]
        return to_numbers(cells, path, line)

    image = None
    for line, row in rows:
        if image_key and row[image_key] != image:
            if not (image := row[image_key]):
                raise DataError("the row names no image; fill that cell in every row", path, line)
            stated = size_keys and all(row[key] for key in size_keys)
            size = stated_size(*numbers(row, size_keys, line)) if stated else None
            collector.begin(Entry(path, image, size, line))
        if not any(row[key] for key in header.box):
            continue  # An image without objects.
        x, y, far_x, far_y = numbers(row, header.box, line)
        if header.origin == "centre":
            x, y = x - far_x / 2, y - far_y / 2
        if header.origin:
            far_x, far_y = x + far_x, y + far_y
        name = row[class_key] if class_key else DEFAULT_CLASS
        if not name:
            raise DataError("the box has no class; fill that cell or remove the row", path, line)
        scored = [key for key in _SCORE_KEYS if row.get(key)]
        score = numbers(row, scored[:1], line)[0] if scored else None
        box = x, y, far_x, far_y
        collector.add(name, Kind.BOX, box, line=line, flags=flags_of(row), score=score)


def _column_of_names(rows: list[_Row], names: set[str], class_key: str | None) -> str | None:
    """The column that most often holds an image's name. A number would do so by chance."""
    hits = Counter(
        key
        for _, row in rows
        for key, cell in row.items()
        if key != class_key and fold(cell) in names and not is_number(cell)
    )
    return max(hits, key=hits.__getitem__, default=None)


def _roles(header: _Header, class_column: str | None, path: Path) -> _Roles:
    keys = header.keys
    if turned := [key for key in _NOT_UPRIGHT if key in keys]:
        message = f"the column {turned[0]!r} suggests turned boxes, and only upright ones are read"
        raise DataError(f"{message}; save them as DOTA, or remove the column", path, header.line)
    wanted = [_key(class_column)] if class_column else _CLASS_KEYS
    class_key = next((key for key in wanted if key in keys), None)
    if class_column and class_key is None:
        message = f"there is no column {class_column!r}; the columns are: {', '.join(keys)}"
        raise DataError(message, path, header.line)
    image_key = next((key for key in _IMAGE_KEYS if key in keys), None)
    for key in (*header.box, class_key, image_key):
        if key and keys.count(key) > 1:
            raise DataError(f"two columns are named {key!r}; remove one", path, header.line)
    spare = set(keys) - set(header.box)
    sizes = (("imagewidth", "imageheight"), ("width", "height"))
    # Beside four edges, `width` is the image's only in the layout that has `filename` too.
    size_keys = next((pair for pair in sizes[: 1 + ("filename" in keys)] if spare >= set(pair)), ())
    return _Roles(image_key, class_key, size_keys)


def _rows(text: str, header: _Header, path: Path) -> Iterator[_Row]:
    """Each row under the header that holds anything, with its line."""
    body = io.StringIO("".join(text.split("\n", header.line)[header.line :]))
    padded = header.delimiter != "\t"
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=padded, strict=True)
    width, first_edge = len(header.keys), header.keys.index(header.box[0])
    try:
        for raw in reader:
            cells, line = [cell.strip() for cell in raw], header.line + reader.line_num
            if any(cells[width:]):
                message = f"the row has {len(cells)} cells under a header of {width}"
                advice = "put quotes round a cell that holds the separator, and use decimal points"
                raise DataError(f"{message}; {advice}", path, line)
            cells += [""] * (width - len(cells))
            edge = cells[first_edge]
            repeats_header = not edge[-1:].isdigit() or edge[0].isalpha()
            if any(cells) and not (repeats_header and _key(edge) == header.box[0]):
                yield line, dict(zip(header.keys, cells, strict=False))
    except csv.Error as error:
        message = f"cannot split the row ({error}); check its quotes"
        raise DataError(message, path, header.line + reader.line_num) from None


def _has_decimal_commas(rows: list[_Row], header: _Header, path: Path) -> bool:
    """Whether a comma in a number is the decimal mark. `1,234` alone could be either."""
    cells = [(line, row[key]) for line, row in rows for key in header.box if not row[key].isdigit()]
    commas = [(line, cell) for line, cell in cells if "," in cell]
    if not commas:
        return any("," in row.get(key, "") for _, row in rows for key in _SCORE_KEYS)
    if any("." in cell for _, cell in cells) or all(_THOUSANDS.fullmatch(c) for _, c in commas):
        line, cell = commas[0]
        message = f"the comma in {cell[:40]!r} may mark thousands or decimals"
        raise DataError(f"{message}; save plain numbers, as in 1234.5", path, line)
    return True


def _with_units(parsed: Parsed) -> Parsed:
    """Tables hold pixels, or shares of the image's sides."""
    in_pixels = np.abs(parsed.labels.xyxy).max(1) > LARGEST_SHARE
    files = {entry.path: at for at, entry in enumerate(parsed.entries)}
    file_of = np.array([files[entry.path] for entry in parsed.entries], np.int64)[parsed.owners]
    if shares := set(file_of.tolist()) - set(file_of[in_pixels].tolist()):
        if in_pixels.any():
            message = "this table holds shares of the image and another holds pixels; use one unit"
            raise DataError(message, parsed.entries[min(shares)].path)
        return replace(parsed, normalised=True)
    return parsed


READER = Reader((".csv", ".tsv"), recognise, read, per_image=False)
