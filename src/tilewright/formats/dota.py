"""DOTA: four corners, a class name and a difficulty, after optional header lines."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tilewright.formats.class_lists import in_listed_order
from tilewright.formats.files import is_number
from tilewright.formats.names import class_name
from tilewright.formats.reading import Entry, Match, Parsed, Reader, ReadOptions
from tilewright.formats.rows import first_lines, first_rows, read_rows
from tilewright.formats.writing import Feature, Files, Page, Pieces, Writer, join, quads_inside
from tilewright.geometry.labels import Flag, Labels

_EXPECTED = "a DOTA row is `x1 y1 x2 y2 x3 y3 x4 y4 class difficult`"
_HEADER = re.compile(r"^\W?(?:imagesource|gsd) *:", re.IGNORECASE | re.MULTILINE)
_COMMAS = re.compile(r"\d[,;] ?\d")
_CUT = Flag.DIFFICULT | Flag.TRUNCATED  # Difficulty 2: cut by another tool's tile.


def recognise(path: Path, head: str) -> Match:
    if _HEADER.search(head, 0, 512):
        return Match.SURE
    rows = first_rows(head)
    if not rows or not all(len(row) > 8 and all(map(is_number, row[:8])) for row in rows):
        return Match.NO
    named = all(not all(map(is_number, row[8:])) for row in rows)
    graded = all(len(row) > 9 and row[-1] in ("0", "1", "2") for row in rows)
    if _COMMAS.search(first_lines(head, 12)):  # Text formats put a word after eight commas.
        return Match.POSSIBLE if graded else Match.NO
    return Match.SURE if named and graded else Match.POSSIBLE if named or graded else Match.NO


def read(paths: Sequence[Path], options: ReadOptions) -> Parsed:
    rows = read_rows(paths, options.encoding, _EXPECTED)
    # A set has few different row endings, so each is parsed once.
    endings: dict[str, int] = {}
    try:
        picks = [endings.setdefault(text.split(None, 8)[8], len(endings)) for text in rows.texts]
    except IndexError:
        row = next(row for row, text in enumerate(rows.texts) if len(text.split()) < 9)
        raise rows.error(row, "the row has too few fields") from None
    corners, _ = rows.numbers(leading=8)
    names, flags = [], []
    for pick, ending in enumerate(endings):
        if not (meaning := _name_and_flags(ending)):
            raise rows.error(picks.index(pick), "the row has extra numbers")
        names.append(class_name(meaning[0]))
        flags.append(meaning[1])
    position = {name: index for index, name in enumerate(sorted(set(names)))}
    which = np.array(picks, np.int64)
    class_ids = np.array([position[name] for name in names], np.int64)[which]
    labels = Labels.from_quads(corners, class_ids, flags=np.array(flags, np.uint8)[which])
    entries = [Entry(path, gsd=_gsd(own)) for path, own in zip(paths, rows.titles, strict=True)]
    parsed = replace(rows.parsed(labels, tuple(position)), entries=entries)
    return in_listed_order(parsed, options, one_word)


def _name_and_flags(ending: str) -> tuple[str, int] | None:
    words = ending.split()
    difficulty = float(words.pop()) if len(words) > 1 and is_number(words[-1]) else 0.0
    parts = " ".join(words).replace(",", " ").replace(";", " ").split()
    if not difficulty.is_integer() or (len(words) > 1 and any(map(is_number, parts))):
        return None
    return " ".join(words), _CUT if difficulty == 2 else Flag.DIFFICULT if difficulty else 0


def _gsd(titles: Sequence[str]) -> float | None:
    for title in titles:
        key, _, value = title.partition(":")
        if key.strip().lower() == "gsd" and is_number(value) and float(value) > 0:
            return float(value)
    return None


def one_word(name: str) -> str:
    """A class's name as a row can hold it."""
    return "-".join(name.split()) or "unnamed"


class DotaWriter(Writer):
    holds = frozenset({Feature.CLASSES, Feature.ORIENTED, Feature.DIFFICULT})

    def image_folder(self, split: str | None) -> str:
        return join(split, "images")

    def label_path(self, split: str | None, stem: str) -> str:
        return join(split, "labelTxt", f"{stem}.txt")

    def text(self, page: Page) -> str:
        labels = self.written(page.labels)
        corners = quads_inside(labels, page.width, page.height).reshape(-1, 8).round(2) + 0.0
        difficulty = labels.has(Flag.DIFFICULT) * (1 + labels.has(Flag.TRUNCATED))
        rows = zip(corners.tolist(), page.names(labels), difficulty.tolist(), strict=True)
        return "".join(
            f"{' '.join(map(str, row))} {one_word(name)} {grade}\n" for row, name, grade in rows
        )

    def set_files(self, pieces: Pieces, class_names: Sequence[str], channels: int = 3) -> Files:
        # The rows carry no ids, but a trainer's settings need the classes in a fixed order.
        yield "classes.txt", [f"{one_word(name)}\n" for name in class_names]


READER = Reader((".txt",), recognise, read)
