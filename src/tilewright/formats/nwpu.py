"""NWPU VHR-10: `(x1,y1),(x2,y2),class`."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tilewright.formats.reading import Match, Parsed, Reader, ReadOptions
from tilewright.formats.rows import read_rows
from tilewright.geometry.labels import Labels

_EXPECTED = "an NWPU row is `(x1,y1),(x2,y2),class`"
_ROW = re.compile(r'^[ \t"]*(?:\([-\d., \t;"]{3,60}\)[, \t;"]*){2}\d', re.MULTILINE)
_PUNCTUATION = '(),;"\uff08\uff09\uff0c'  # The last three are what a Chinese keyboard types.
_CLASSES = (
    *("airplane", "ship", "storage tank", "baseball diamond", "tennis court"),
    *("basketball court", "ground track field", "harbor", "bridge", "vehicle"),
)


def recognise(path: Path, head: str) -> Match:
    return Match.SURE if "(" in head and _ROW.search(head, 0, 2048) else Match.NO


def read(paths: Sequence[Path], options: ReadOptions) -> Parsed:
    rows = read_rows(paths, options.encoding, _EXPECTED, blanks=_PUNCTUATION)
    values = rows.table(5)
    known = np.isin(values[:, 4], range(1, len(_CLASSES) + 1))
    rows.require(known, f"the class must be 1 to {len(_CLASSES)}")
    boxes = np.sort(values[:, :4].reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    labels = Labels.from_xyxy(boxes, values[:, 4] - 1)
    return rows.parsed(labels, _CLASSES)


READER = Reader((".txt",), recognise, read)
