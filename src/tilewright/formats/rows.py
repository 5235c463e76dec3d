"""Rows that start with numbers, gathered from many text files so that numpy parses them at once."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tilewright.errors import DataError
from tilewright.formats.files import is_number, read_text
from tilewright.formats.limits import MAX_IMAGE_FILE_BYTES
from tilewright.formats.reading import Entry, Parsed
from tilewright.geometry.arrays import Bools, Floats, Ints
from tilewright.geometry.labels import Labels

_ROWS_AT_ONCE = 512
_NUMBER_STARTS = frozenset("0123456789+-.")
_SEPARATED = re.compile(r'^[ \t]*(?:"|[-+\d.eE]*[ \t]*[,;]|\d+ [-\d.]+,)', re.MULTILINE)
_TO_SPACES = str.maketrans(',;"', "   ")
_DECIMAL_COMMA = re.compile(
    r'^-?\d+,\d+[ \t;]+\d|\d[ \t;]+-?\d+,\d+(?=[ \t;]|$)|"-?\d+,\d+"', re.MULTILINE
)
_POINTED_CELL = re.compile(r'(?<!\d)(\d++)\.(\d++)"?;')
_COMMENT = re.compile(r"#(?![A-Z]+[!?/])")  # Not a spreadsheet's #DIV/0! or #N/A.
_LONE_NUMBER = re.compile(r"(?<![\w.])\.?\d")  # Not the 1 of "x1".
_HEADING = re.compile(r"^(?:imagesource|gsd|acquisition dates) *:|\bx\w*\W+y\w*\W", re.IGNORECASE)


@dataclass(frozen=True)
class Rows:
    paths: Sequence[Path]
    expected: str  # Describes a good row.
    texts: list[str]  # Fields are separated by white space.
    owners: Ints  # Per row, its index in `paths`.
    lines: Ints  # Per row, its line from 1.
    titles: list[list[str]]  # Per file, the lines above its first row.

    def place(self, row: int | np.integer) -> tuple[Path, int]:
        return self.paths[self.owners[row]], int(self.lines[row])

    def error(self, row: int | np.integer, message: str) -> DataError:
        return DataError(f"{message}; {self.expected}", *self.place(row))

    def require(self, good: Bools, message: str) -> None:
        """Raise for the first row that is not good."""
        if not good.all():
            raise self.error(good.argmin(), message)

    def numbers(self, leading: int | None = None) -> tuple[Floats, Ints]:
        """Every number, or the `leading` ones of each row, and how many each row has."""
        if self.texts and (table := _table(self.texts, leading)) is not None:
            return table.ravel(), np.full(len(table), table.shape[1])
        values = [np.empty(0)]
        counts: list[int] = []
        for first in range(0, len(self.texts), _ROWS_AT_ONCE):
            rows = [text.split()[:leading] for text in self.texts[first : first + _ROWS_AT_ONCE]]
            if (table := _table([" ".join(map(" ".join, rows))])) is None:
                row = next(at for at, own in enumerate(rows) if _table(own) is None)
                field = next(field for field in rows[row] if _table([field]) is None)
                raise self.error(first + row, f"{field[:40]!r} is not a number")
            values.append(table.ravel())
            counts += map(len, rows)
        return np.concatenate(values), np.array(counts, np.int64)

    def table(self, columns: int) -> Floats:
        """(N, columns), for a format whose rows are all that many numbers."""
        values, counts = self.numbers()
        if (wrong := counts != columns).any():
            message = f"the row has {counts[wrong][0]} numbers, not {columns}"
            raise self.error(wrong.argmax(), message)
        return values.reshape(-1, columns)

    def parsed(self, labels: Labels, class_names: tuple[str, ...]) -> Parsed:
        """`labels` has an object for each row."""
        return Parsed(list(map(Entry, self.paths)), labels, self.owners, self.lines, class_names)


def read_rows(paths: Sequence[Path], encoding: str, expected: str, blanks: str = "") -> Rows:
    """Blank lines, `#` comments and titles are left out. The `blanks` count as spaces."""
    texts: list[str] = []
    lines: list[int] = []
    counts, titles = [], []
    for path in paths:
        text = read_text(path, encoding, MAX_IMAGE_FILE_BYTES)
        refuse_thousands_points(text, path)
        for blank in blanks:
            text = text.replace(blank, " ")
        if "," in text and (found := _DECIMAL_COMMA.search(text)):
            message = "the numbers have decimal commas or thousands; save plain ones, as in 1234.5"
            raise DataError(message, path, text.count("\n", 0, found.start()) + 1)
        numbers, rows, above = data_lines(_spaced(text), path, expected)
        texts += rows
        lines += numbers
        counts.append(len(rows))
        titles.append(above)
    owners = np.repeat(np.arange(len(paths)), counts)
    return Rows(paths, expected, texts, owners, np.array(lines, np.int64), titles)


def refuse_thousands_points(text: str, path: Path) -> None:
    """Where spreadsheets put semicolons between cells, they write 1234 as 1.234."""
    cells = list(_POINTED_CELL.finditer(text)) if ";" in text else []
    if cells and all(len(c[1]) < 3 and c[1][0] != "0" and len(c[2]) == 3 for c in cells):
        message = f"the point in {cells[0][0][:-1]!r} may mark thousands or decimals"
        line = text.count("\n", 0, cells[0].start()) + 1
        raise DataError(f"{message}; save plain numbers, with commas between them", path, line)


def first_lines(head: str, count: int) -> str:
    """Up to `count` lines, without a last one that a long head may have cut short."""
    lines = head.split("\n", count)
    is_cut = len(lines) > count or (len(head) > 4096 and len(lines) > 1)
    return "\n".join(lines[:-1]) if is_cut else head


def first_rows(head: str) -> list[list[str]]:
    """The fields of the first few rows that start with a number, for recognising a format."""
    rows = map(str.split, _spaced(first_lines(head, 12)).split("\n"))
    return [fields for fields in rows if len(fields) > 3 and is_number(fields[0])][:3]


def _table(texts: list[str], leading: int | None = None) -> Floats | None:
    """None unless the rows are equally long, and all finite numbers."""
    with suppress(ValueError):
        table = np.loadtxt(texts, usecols=leading and range(leading), comments=None, ndmin=2)
        return table if np.isfinite(table).all() else None
    return None


def _spaced(text: str) -> str:
    if not ("," in text or ";" in text or '"' in text):
        return text
    if _SEPARATED.search(text):
        return text.translate(_TO_SPACES)
    return "\n".join(line.rstrip(",; \t") for line in text.split("\n"))


def data_lines(text: str, path: Path, expected: str) -> tuple[Sequence[int], list[str], list[str]]:
    """The numbers and texts of the lines that start with a number, and the titles above them."""
    rows = text.rstrip().split("\n")
    skipped: set[int] = set()
    titles: list[str] = []
    for at in [at for at, row in enumerate(rows) if row[:1] not in _NUMBER_STARTS]:
        row = rows[at] = rows[at].strip().strip("\ufeff\x1a")
        if row.lstrip('"')[:1] in _NUMBER_STARTS:
            continue
        if row.strip(" \t,;") and not _COMMENT.match(row):
            is_title = at == len(skipped) and len(_LONE_NUMBER.findall(row)) < 4
            if not is_title and row not in titles:
                raise DataError(f"cannot read {row[:80]!r}; {expected}", path, at + 1)
            titles.append(row)
        skipped.add(at)
    # A file of other text must not pass for an image without objects.
    if len(skipped) == len(rows) and titles and not any(map(_HEADING.search, titles)):
        raise DataError(f"cannot read {titles[0][:80]!r}; {expected}", path, 1)
    if max(skipped, default=-1) < len(skipped):  # They are all at the top.
        return range(len(skipped) + 1, len(rows) + 1), rows[len(skipped) :], titles
    lines = [at + 1 for at in range(len(rows)) if at not in skipped]
    return lines, [rows[line - 1] for line in lines], titles
