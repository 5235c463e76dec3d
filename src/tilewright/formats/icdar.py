"""ICDAR text labels: a file per image, and in each row some corners and then the transcription.

377,117,463,117,465,130,378,130,Genaxis Theatre     2015; `###` marks a region to ignore
377,117,463,117,465,130,378,130,Latin,Theatre       MLT, with a script
38, 43, 920, 215, "Tiredness"                       2013, an upright box
10,10,50,5,90,10,90,30,50,25,10,30,CURVED           polygons, as DB's data sets have them
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tilewright.errors import DataError
from tilewright.formats.collector import Collector
from tilewright.formats.files import is_number, numbered_lines, read_text
from tilewright.formats.limits import MAX_IMAGE_FILE_BYTES
from tilewright.formats.reading import Entry, Match, Parsed, Reader, ReadOptions
from tilewright.formats.rows import data_lines, first_lines, refuse_thousands_points
from tilewright.geometry.labels import Flag, Kind

CLASS_NAME = "text"
IGNORE = "###"

_EXPECTED = "an ICDAR row is `x1,y1,x2,y2,x3,y3,x4,y4,transcription`, with no thousands marks"
_NUMBER = r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_NUMBERS = re.compile(_NUMBER)
_CELL = rf'(?:{_NUMBER}|"{_NUMBER}")'
# One separator throughout, so that decimal commas cannot pass for more numbers.
_QUAD_ROWS = [
    re.compile(rf"({_CELL}(?:{gap}{_CELL}){{7}})(?:{gap}(.*))?")
    for gap in (r"\s*+,\s*+", r"\s*+;\s*+", r"\s++")
]
_BOX_ROW = re.compile(rf'({_NUMBER}(?:[,\s]++{_NUMBER}){{3}})(?:[,\s]++(".*"))?,*')
_MORE_POINTS = re.compile(rf"((?:\s*+{_NUMBER}\s*+,\s*+{_NUMBER}\s*+(?:,|$))++)(.*)")
_SCRIPTS = "Arabic|Bangla|Chinese|Hindi|Japanese|Korean|Latin|Mixed|None|Symbols"
# Some conversions of MLT put a digit there, and RCTW a difficulty before quoted text.
_SCRIPT = re.compile(rf'(?:{_SCRIPTS})\s*,|[0-9],(?=[ "]|{IGNORE})')
_THOUSANDS = re.compile(r"(?<![\d.])([1-9]\d?),(\d{3})(?!\d)")
_PADDING = ",; \t"
_LEAST_POLYGON_SHARE = 0.2
_KINDS = {4: Kind.BOX, 8: Kind.ORIENTED}  # By the count of numbers.


class _Row(NamedTuple):
    line: int
    numbers: list[float]
    rest: str


def recognise(path: Path, head: str) -> Match:
    lines = [line for _, line in numbered_lines(first_lines(head, 20))]
    rows = [row for line in lines if (row := _parse(0, line, _is_result(path)))]
    if not rows:
        return Match.NO
    named = path.name.lower().startswith(("gt_", "res_"))
    if named or any(len(row.numbers) == 4 or row.rest.endswith(IGNORE) for row in rows):
        return Match.SURE
    if not any(map(_QUAD_ROWS[0].fullmatch, lines)):
        return Match.POSSIBLE if any(map(_QUAD_ROWS[1].fullmatch, lines)) else Match.NO
    # DOTA and YOLO rows may be saved with commas too.
    fields = [row.rest.split(",") for row in rows]
    graded = all(len(rest) == 2 and rest[1].strip() in ("0", "1", "2") for rest in fields)
    numeric = all(is_number(field or 0) for rest in fields for field in rest)
    return Match.POSSIBLE if graded or numeric else Match.SURE


def read(paths: Sequence[Path], options: ReadOptions) -> Parsed:
    collector = Collector((CLASS_NAME,))
    files = [_read_rows(path, options.encoding) for path in paths]
    every_row = [row for rows in files for row in rows]
    curved, padded = _are_polygons(every_row), _are_padded(every_row)
    for path, rows in zip(paths, files, strict=True):
        collector.begin(Entry(path))
        if padded or _are_padded(rows):
            rows = [row._replace(rest=row.rest.rstrip(_PADDING)) for row in rows]
        rows = list(map(_with_more_points, rows)) if curved else rows
        for (line, numbers, _), (score, text) in zip(rows, _endings(path, rows), strict=True):
            flags = Flag.IGNORED if text.rstrip(_PADDING) == IGNORE else 0
            kind, text = _KINDS.get(len(numbers), Kind.POLYGON), IGNORE if flags else text
            collector.add(CLASS_NAME, kind, numbers, line=line, flags=flags, score=score, text=text)
    return collector.finish()


def _is_result(path: Path) -> bool:
    return path.name.lower().startswith("res_")


def _parse(line: int, text: str, is_result: bool) -> _Row | None:
    for pattern in (*_QUAD_ROWS, _BOX_ROW):
        found = pattern.fullmatch(text)
        # Four bare numbers in a truth file are a row that was cut short.
        if found and (pattern is not _BOX_ROW or found[2] or is_result):
            return _Row(line, list(map(float, _NUMBERS.findall(found[1]))), found[2] or "")
    return None


def _read_rows(path: Path, encoding: str) -> list[_Row]:
    content = read_text(path, encoding, MAX_IMAGE_FILE_BYTES)
    refuse_thousands_points(content, path)
    lines, texts, _ = data_lines(content, path, _EXPECTED)
    rows, is_result = [], _is_result(path)
    for line, text in zip(lines, map(str.strip, texts), strict=True):
        row = _parse(line, text, is_result)
        if row is None or _has_thousands(row, text):
            raise DataError(f"cannot read {text[:80]!r}; {_EXPECTED}", path, line)
        rows.append(row)
    return rows


def _has_thousands(row: _Row, text: str) -> bool:
    """Whether `1,234` is one number: split in two, it would fling a corner across the image."""
    if not row.rest[:1].isdigit() or "," not in row.rest:
        return False
    joined = _parse(row.line, _THOUSANDS.sub(r"\1\2", text), False)
    return joined is not None and 2 * _span(joined.numbers) < _span(row.numbers)


def _span(numbers: list[float]) -> float:
    """The longer side of the bounds of x1, y1, x2, y2..."""
    return max(max(axis) - min(axis) for axis in (numbers[::2], numbers[1::2]))


def _are_padded(rows: Sequence[_Row]) -> bool:
    """A spreadsheet gives every row as many cells as the longest, or an empty last one."""
    if len(rows) < 2:
        return False
    widths = {row.rest.count(",") + row.rest.count(";") for row in rows}
    return len(widths) == 1 or all(row.rest.endswith((",", ";")) for row in rows)


def _are_polygons(rows: Sequence[_Row]) -> bool:
    """Whether numbers after the eighth are more corners, and not a transcription like 1,000,000."""
    # A word's outline has no step much longer than its first four corners span; digits jump away.
    plausible = sum(
        max(abs(a - b) for a, b in zip(numbers[6:], numbers[8:], strict=False))
        <= 2 * _span(numbers[:8])
        for _, numbers, _ in map(_with_more_points, rows)
        if len(numbers) >= 12
    )
    return plausible > _LEAST_POLYGON_SHARE * len(rows)


def _with_more_points(row: _Row) -> _Row:
    if not (found := _MORE_POINTS.fullmatch(row.rest)):
        return row
    return _Row(row.line, row.numbers + list(map(float, _NUMBERS.findall(found[1]))), found[2])


def _endings(path: Path, rows: Sequence[_Row]) -> list[tuple[float | None, str]]:
    """Each row's score and transcription. A column before the text counts if every row has it."""
    rests = [row.rest for row in rows]
    if _is_result(path):
        split = [rest.partition(",") for rest in rests]
        if all(is_number(first) and 0 <= float(first) <= 1 for first, _, _ in split):
            return [(float(first), _unquoted(text)) for first, _, text in split]
    if all(map(_SCRIPT.match, rests)):
        rests = [rest.partition(",")[2] for rest in rests]
    return [(None, _unquoted(rest)) for rest in rests]


def _unquoted(text: str) -> str:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] == '"':
        return re.sub(r'\\(["\\])', r"\1", text[1:-1])
    return text


def quoted(text: str) -> str:
    """The text on one line, in quotes where it would otherwise be read as something else."""
    text = " ".join(text.replace("\0", " ").split())
    if _unquoted(text) == text and not _SCRIPT.match(text):
        return text
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


READER = Reader((".txt",), recognise, read, prefixes=("gt_", "res_"))
