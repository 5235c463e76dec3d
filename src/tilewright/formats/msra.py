"""MSRA-TD500: `index difficult x y w h angle`, where x, y is the corner before the turn."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tilewright.formats.reading import Match, Parsed, Reader, ReadOptions
from tilewright.formats.rows import read_rows
from tilewright.formats.values import turned_corners
from tilewright.geometry.labels import Flag, Labels

_EXPECTED = "an MSRA-TD500 row is `index difficult x y width height angle`"


def read(paths: Sequence[Path], options: ReadOptions) -> Parsed:
    rows = read_rows(paths, options.encoding, _EXPECTED)
    values = rows.table(7)
    rows.require(np.isin(values[:, 1], (0, 1)), "difficult must be 0 or 1")
    rows.require(np.abs(values[:, 6]) <= 2 * np.pi, "the angle must be in radians")
    corners = [
        turned_corners(x + width / 2, y + height / 2, width, height, angle)
        for x, y, width, height, angle in values[:, 2:].tolist()
    ]
    labels = Labels.from_quads(corners, flags=values[:, 1] * Flag.DIFFICULT)
    return rows.parsed(labels, ("text",))


READER = Reader((".gt",), lambda *_: Match.SURE, read)  # No other format has this suffix.
