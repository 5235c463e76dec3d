"""VisDrone detection: `x,y,w,h,score,class,truncation,occlusion`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tilewright.formats.files import is_number
from tilewright.formats.reading import Match, Parsed, Reader, ReadOptions
from tilewright.formats.rows import first_rows, read_rows
from tilewright.geometry.labels import Flag, Labels

_EXPECTED = "a VisDrone row is `x,y,width,height,score,class,truncation,occlusion`"
_CLASSES = (
    *("pedestrian", "people", "bicycle", "car", "van"),
    *("truck", "tricycle", "awning-tricycle", "bus", "motor"),
)
_REGION, _OTHERS = 0, 11  # The class numbers that the benchmark does not score.


def recognise(path: Path, head: str) -> Match:
    for row in first_rows(head):
        if len(row) == 8 and all(map(is_number, row)):
            score, number, truncation, occlusion = map(float, row[4:])
            if 0 <= score <= 1 and number in range(12) and {truncation, occlusion} <= {-1, 0, 1, 2}:
                return Match.SURE
    return Match.NO


def read(paths: Sequence[Path], options: ReadOptions) -> Parsed:
    rows = read_rows(paths, options.encoding, _EXPECTED)
    values = rows.table(8)
    scores, numbers, truncations = values[:, 4:7].T
    known = np.isin(numbers, range(_OTHERS + 1))
    rows.require(known, f"the class must be 0 to {_OTHERS}")
    classless = np.isin(numbers, (_REGION, _OTHERS))
    labels = Labels.from_xyxy(
        np.sort(np.stack([values[:, :2], values[:, :2] + values[:, 2:4]], 1), 1).reshape(-1, 4),
        np.where(classless, 0, numbers - 1),
        flags=(classless | (scores == 0)) * Flag.IGNORED + (truncations > 0) * Flag.TRUNCATED,
        # The truth has only 0 and 1 in that column; a detector's results have scores.
        scores=None if np.isin(scores, (0, 1)).all() else scores,
    )
    return rows.parsed(labels, _CLASSES)


READER = Reader((".txt",), recognise, read)
