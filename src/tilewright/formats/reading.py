"""What a label reader is given and what it returns.

A reader turns all the files of its format into one `Parsed`. It never opens or looks for an
image, and it leaves repairing, clipping and pairing to `tilewright.scenes`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from tilewright.errors import DataError, Finding
from tilewright.formats.names import Split
from tilewright.geometry.arrays import Ints
from tilewright.geometry.georeference import Georeference
from tilewright.geometry.labels import Labels


class Header(Protocol):
    """As much of an image's header as a reader may need."""

    @property
    def path(self) -> Path: ...
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    @property
    def georeference(self) -> Georeference | None: ...


class NoPairsError(DataError):
    """The labels are sound, but none belongs to any of the images."""


class Match(IntEnum):
    """How well the start of a file fits a format."""

    NO = 0
    POSSIBLE = 1  # It would parse, but so might a file of another format.
    SURE = 2


@dataclass(frozen=True)
class ReadOptions:
    root: Path  # The folder that was opened; side files such as classes.txt lie in or near it.
    format: str | None = None  # The format's name, if the user gave it.
    encoding: str = "utf-8"
    class_property: str | None = None  # The column or property that holds the class.
    headers: Callable[[], Sequence[Header]] = tuple  # Reads the header of every readable image.


class Entry(NamedTuple):
    """What one label file says about one image. An entry without objects is a background."""

    path: Path  # The label file.
    image: str | None = None  # The image's name as the file states it: any text, never opened.
    size: tuple[int, int] | None = None  # Stated (width, height).
    line: int | None = None  # Where a file that covers many images first names this one.
    header: Header | None = None  # One of `ReadOptions.headers()`, if the reader itself paired.
    gsd: float | None = None  # Stated metres per pixel.
    split: Split | None = None  # If the file itself states one.


@dataclass(frozen=True)
class Parsed:
    """Every object of every file that was read, in any order."""

    entries: Sequence[Entry]
    labels: Labels
    owners: Ints  # Per object, its index in `entries`.
    lines: Ints  # Per object, its line from 1, or 0 if unknown.
    class_names: tuple[str, ...]  # Covers every class id in `labels`.
    normalised: bool = False  # Coordinates are shares of the image's sides instead of pixels.
    findings: tuple[Finding, ...] = ()
    side_files: tuple[Path, ...] = ()  # Other files that were read, such as data.yaml.

    def place(self, row: int | np.integer) -> tuple[Path, int | None]:
        """The file and line of an object."""
        return self.entries[self.owners[row]].path, int(self.lines[row]) or None


@dataclass(frozen=True, eq=False)
class Reader:
    """How to recognise and read one format.

    `recognise(path, head)` sees the first 16 KiB as text, which is never blank, may end in the
    middle of a line and has `\\n` line ends. It must not raise. `read` gets empty files too.
    """

    suffixes: tuple[str, ...]  # Lower case, with the dot.
    recognise: Callable[[Path, str], Match]
    read: Callable[[Sequence[Path], ReadOptions], Parsed]
    per_image: bool = True  # The file is named after its image; otherwise `Entry.image` pairs.
    prefixes: tuple[str, ...] = ()  # What may precede the image's stem in a file name: "gt_".
