"""The images that labels and results are about. Their files need not be at hand."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path, PurePosixPath

import numpy as np

from tilewright.errors import DataError, Finding
from tilewright.formats.reading import Parsed
from tilewright.geometry.arrays import Ints
from tilewright.geometry.labels import Labels
from tilewright.geometry.repair import repair_labels
from tilewright.imagery.header import Header, read_header
from tilewright.scenes.discovery import File, Folder, file_in
from tilewright.scenes.pairing import ImageIndex


@dataclass
class Catalogue:
    images: Sequence[File]
    on_disk: bool = True
    side: int | None = None  # of every image, if they are tiles
    coco_tables: Sequence[Path] = ()  # the COCO files that number these images
    read: dict[int, Header] = field(default_factory=dict)  # the headers so far

    @classmethod
    def of_names(cls, names: Sequence[str], root: Path) -> "Catalogue":
        """From relative POSIX paths with a suffix. Nothing is ever opened by these names."""
        paths = [name.rpartition("/") for name in names]
        parents = {parent: PurePosixPath(parent) for parent, _, _ in paths}
        folders = {key: Folder(root / path, path.parts, None) for key, path in parents.items()}
        return cls([file_in(folders[parent], name) for parent, _, name in paths], on_disk=False)

    def __len__(self) -> int:
        return len(self.images)

    @cached_property
    def index(self) -> ImageIndex:
        return ImageIndex(self.images)

    def header(self, image: int) -> Header:
        if image not in self.read:
            self.read[image] = read_header(self.images[image].path)
        return self.read[image]

    def headers(self) -> list[Header]:
        return [self.header(image) for image in range(len(self))] if self.on_disk else []

    def size(self, image: int, labels: Path) -> tuple[int, int]:
        if self.side:
            return self.side, self.side
        if not self.on_disk:
            raise DataError(
                "these boxes are shares of their image's size, so the images are needed: "
                "give the folder that holds both images and labels as TRUTH",
                labels,
            )
        return self.header(image).width, self.header(image).height

    def sort_out(
        self, parsed: Parsed, image_of: Sequence[int]
    ) -> tuple[list[Labels], list[Ints], list[Finding]]:
        """Each image's objects, in pixels and mended, and their rows. Other entries are at -1."""
        images = np.array(image_of, np.int64)[parsed.owners]
        rows = np.flatnonzero(images >= 0)
        rows = rows[np.argsort(images[rows], kind="stable")]
        labels = parsed.labels[rows]
        if parsed.normalised:
            maps = np.zeros((len(image_of), 6))
            for entry in np.unique(parsed.owners[rows]).tolist():
                maps[entry, [0, 4]] = self.size(image_of[entry], parsed.entries[entry].path)
            labels = labels.transformed(maps[parsed.owners[rows]])
        labels, _, invalid = repair_labels(labels)
        message = "a box without area is left out"
        findings = [Finding("degenerate-shape", message, *parsed.place(r)) for r in rows[invalid]]
        labels, rows = labels[~invalid], rows[~invalid]
        ends = np.searchsorted(images[rows], np.arange(len(self) + 1)).tolist()
        spans = [slice(start, end) for start, end in pairwise(ends)]
        return [labels[span] for span in spans], [rows[span] for span in spans], findings
