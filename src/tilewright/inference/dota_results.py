"""DOTA Task 1 results: a file per class, whose rows are `image score x1 y1 ... x4 y4`."""

import re
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from tilewright.errors import DataError
from tilewright.formats.dota import one_word
from tilewright.formats.files import numbered_lines, read_text, to_numbers
from tilewright.formats.names import fold
from tilewright.formats.reading import Entry, Parsed, ReadOptions
from tilewright.formats.writing import Feature, Files, Page, Pieces, Writer, join, quads_inside
from tilewright.geometry.labels import Labels
from tilewright.inference.scores import scores_of

PREFIX = "Task1_"
_NUMBERS = " %.6f" + " %.2f" * 8 + "\n"
_UNSAFE_IN_A_NAME = re.compile(r'[\x00-\x1f<>:"/\\|?*%]')


def is_dota_result(path: Path) -> bool:
    return path.name.lower().startswith(PREFIX.lower()) and path.suffix.lower() == ".txt"


def read_dota_results(paths: Sequence[Path], options: ReadOptions) -> Parsed:
    names = [unquote(path.stem[len(PREFIX) :]) for path in paths]
    class_names = tuple(dict.fromkeys(names))
    entries: list[Entry] = []
    numbers = array("d")  # per row: its entry, line, class, score and corners
    for path, name in zip(paths, names, strict=True):
        class_id, entry_of = class_names.index(name), dict[str, int]()
        for line, text in numbered_lines(read_text(path, options.encoding)):
            image, *fields = text.rsplit(None, 9)  # an image's name may hold spaces
            if len(fields) < 9:
                message = "a Task 1 row is `image score x1 y1 x2 y2 x3 y3 x4 y4`, split by spaces"
                raise DataError(message, path, line)
            if entry_of.setdefault(image, len(entries)) == len(entries):
                entries.append(Entry(path, image, line=line))
            numbers.extend((entry_of[image], line, class_id, *to_numbers(fields, path, line)))
    table = np.reshape(numbers, (-1, 12))
    owners, lines, class_ids = table[:, :3].T.astype(np.int64)
    labels = Labels.from_quads(table[:, 4:], class_ids, scores=table[:, 3])
    return Parsed(entries, labels, owners, lines, class_names)


class DotaResultWriter(Writer):
    holds = frozenset({Feature.CLASSES, Feature.ORIENTED, Feature.SCORES})

    def image_folder(self, split: str | None) -> str:
        return join(split)

    def label_path(self, split: str | None, stem: str) -> str:
        """No file is an image's own. Its rows start with this, so no two images may share it."""
        return join(split, stem)

    def piece(self, page: Page) -> Any:
        labels, image = page.labels, " ".join(page.image.rpartition(".")[0].splitlines())
        quads = quads_inside(labels, page.width, page.height).reshape(-1, 8).round(2) + 0.0
        rows = np.column_stack([scores_of(labels), quads]).tolist()
        texts = [image + _NUMBERS % tuple(row) for row in rows]
        return list(zip(labels.class_ids.tolist(), texts, strict=True))

    def set_files(self, pieces: Pieces, class_names: Sequence[str], channels: int = 3) -> Files:
        """Every class gets a file, even an empty one: DOTA's scorer opens them all."""
        files = dict(_file_names(class_names))
        rows: dict[str, list[str]] = {file: [] for file in files.values()}
        for piece in (piece for own in pieces.values() for piece in own):
            for class_id, row in piece:
                rows[files[class_names[class_id]]].append(row)
        return iter(rows.items())


def _file_names(class_names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Windows takes `Car` for `car`, so a name that is taken is spelled out in escapes."""
    taken = set()
    for name in dict.fromkeys(class_names):
        word = _UNSAFE_IN_A_NAME.sub(lambda found: quote(found[0], safe=""), one_word(name))
        if fold(word) in taken:
            word = "".join(f"%{byte:02X}" for byte in name.encode())
        taken.add(fold(word))
        yield name, f"{PREFIX}{word}.txt"
