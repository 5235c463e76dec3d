"""Gathers objects one at a time into a `Parsed`, for readers that walk a file."""

from collections.abc import Sequence

import numpy as np

from tilewright.errors import DataError, Finding
from tilewright.formats.names import class_name
from tilewright.formats.reading import Entry, Parsed
from tilewright.formats.values import DEFAULT_CLASS
from tilewright.geometry.labels import Kind, Labels


class Collector:
    """Call `begin` for each image, `add` for each of its objects, and `finish` once.

    Classes given at the start keep their ids; any others follow, sorted by name.
    """

    def __init__(self, class_names: Sequence[str] = ()) -> None:
        self.findings: list[Finding] = []
        self._known = tuple(map(class_name, class_names))
        self._entries: list[Entry] = []
        self._index: dict[tuple[str, str | None], int] = {}
        self._current = -1
        self._coordinates: list[float] = []
        self._part_starts: list[int] = []
        self._objects: list[tuple[int, int, str, int, int, int, float | None, str | None]] = []

    def __len__(self) -> int:
        return len(self._objects)

    def begin(self, entry: Entry) -> None:
        """What is added next belongs to this entry. An image begun before is continued."""
        self._current = self._index.setdefault((str(entry.path), entry.image), len(self._entries))
        if self._current == len(self._entries):
            self._entries.append(entry)

    def add(
        self,
        name: str,
        kind: Kind,
        *parts: Sequence[float],
        line: int = 0,
        flags: int = 0,
        score: float | None = None,
        text: str | None = None,
    ) -> None:
        """Each part is x1, y1, x2, y2... Any two opposite corners will do for a box.

        An empty name is for an ignored region: it gets the first class, and adds none.
        """
        count = len(parts[0])
        if kind is Kind.BOX and count == 4:
            x0, y0, x1, y1 = parts[0]
            x0, x1 = (x1, x0) if x1 < x0 else (x0, x1)
            y0, y1 = (y1, y0) if y1 < y0 else (y0, y1)
            parts = ((x0, y0, x1, y0, x1, y1, x0, y1),)
        elif count != 8 and (not count or kind is not Kind.POLYGON):
            needs = (
                "an outline needs points" if kind is Kind.POLYGON else "a quad needs 8 coordinates"
            )
            message = f"{needs}, not {count}; correct or remove it"
            raise DataError(message, self._entries[self._current].path, line)
        coordinates = self._coordinates
        before = len(coordinates)
        for part in parts:
            self._part_starts.append(len(coordinates) // 2)
            coordinates += part
        points = (len(coordinates) - before) // 2
        self._objects.append((self._current, line, name, points, kind, flags, score, text))

    def finish(self) -> Parsed:
        columns = list(zip(*self._objects, strict=True)) or [()] * 8
        owners, lines, names, counts, kinds, flags, scores, texts = columns
        spellings = {name: class_name(name) for name in set(names)}
        class_names = (*self._known, *sorted({*spellings.values()} - {*self._known, ""}))
        position = {name: index for index, name in enumerate(class_names)}
        ids = {name: position.get(spelling, 0) for name, spelling in spellings.items()}
        starts = np.zeros(len(self._coordinates) // 2, bool)
        starts[self._part_starts] = True
        scored, transcribed = (column.count(None) < len(column) for column in (scores, texts))
        labels = Labels.from_points(
            self._coordinates,
            counts,
            [ids[name] for name in names],
            kinds=np.frombuffer(bytearray(kinds), np.uint8),
            flags=flags,
            scores=[1.0 if score is None else score for score in scores] if scored else None,
            texts=[text or "" for text in texts] if transcribed else None,
            part_starts=starts,
        )
        return Parsed(
            self._entries,
            labels,
            np.array(owners, np.int64),
            np.array(lines, np.int64),
            class_names or (DEFAULT_CLASS,) * bool(names),
            findings=tuple(self.findings),
        )
