"""What a label writer does. Writers return text; the caller owns the disk."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise
from typing import Any

import numpy as np

from tilewright.geometry.arrays import Bools, Floats
from tilewright.geometry.clip import clip_labels
from tilewright.geometry.georeference import Georeference
from tilewright.geometry.labels import Kind, Labels

Pieces = Mapping[str | None, Iterable[Any]]  # For each split that has images, their pieces.
Files = Iterator[tuple[str, Iterable[str]]]  # The path and the chunks of text of each.


class Feature(Enum):
    """Something beyond an upright box and its class that a format may be able to hold."""

    ORIENTED = "oriented boxes"
    POLYGONS = "polygon outlines"
    PARTS = "objects in several parts"
    IGNORED = "ignored regions"
    DIFFICULT = "difficult flags"
    TRUNCATED = "truncated flags"
    SCORES = "scores"
    TEXTS = "transcriptions"
    CLASSES = "classes"


@dataclass(frozen=True)
class Page:
    """One image and its labels, in that image's pixels."""

    image: str  # Where the image is, as `Writer.image_path` gave it.
    width: int
    height: int
    labels: Labels
    class_names: Sequence[str]
    split: str | None = None
    georeference: Georeference | None = None
    channels: int = 3

    def names(self, labels: Labels) -> list[str]:
        """The class of each object."""
        return [self.class_names[class_id] for class_id in labels.class_ids.tolist()]


class Writer:
    """A format's folder layout and the text of its files.

    Paths are POSIX and relative to the output folder. A split of `None` adds no folder. For each
    page, write `text(page)` to `label_path` unless it is `None`, and keep `piece(page)`. Then
    write what `set_files` yields.
    """

    holds: frozenset[Feature] = frozenset()

    def image_folder(self, split: str | None) -> str:
        return join("images", split)

    def image_path(self, split: str | None, stem: str, suffix: str) -> str:
        return join(self.image_folder(split), stem + suffix)

    def image_name(self, page: Page) -> str:
        """The image's path from its folder, as a label file states it."""
        return page.image.removeprefix(f"{self.image_folder(page.split)}/")

    def label_path(self, split: str | None, stem: str) -> str:
        """The file that holds this image's labels, which it may share with its whole split."""
        raise NotImplementedError

    def written(self, labels: Labels) -> Labels:
        """The objects that get a label: an ignored region must not pass for an object."""
        if Feature.IGNORED in self.holds:
            return labels
        return labels[~labels.ignored] if labels.ignored.any() else labels

    def text(self, page: Page) -> str | None:
        """The image's own label file, if the format has one."""
        return None

    def piece(self, page: Page) -> Any:
        """What `set_files` needs to know about this image, as plain JSON values."""
        return None

    def set_files(self, pieces: Pieces, class_names: Sequence[str], channels: int = 3) -> Files:
        """The files that cover many images. Each value of `pieces` is iterated at most once."""
        return iter(())


class JsonWriter(Writer):
    """One file for each split, which holds everything."""

    holds = frozenset(Feature)
    # ASCII only, because pycocotools opens the file in the locale's encoding.
    encode = json.JSONEncoder(separators=(",", ":")).encode

    def chunks(self, pieces: Iterable[Any], class_names: Sequence[str]) -> Iterator[str]:
        raise NotImplementedError

    def set_files(self, pieces: Pieces, class_names: Sequence[str], channels: int = 3) -> Files:
        for split, own in pieces.items():
            yield self.label_path(split, ""), self.chunks(own, class_names)


def in_parts(labels: Labels) -> Bools:
    """Whether each object has several outlines."""
    return np.asarray(np.add.reduceat(labels.part_starts, labels.offsets[:-1], dtype=int) > 1)


def part_spans(labels: Labels) -> tuple[Iterable[tuple[int, int]], Iterable[tuple[int, int]]]:
    """The range of points of each outline, and the range of outlines of each object."""
    cuts = np.append(np.flatnonzero(labels.part_starts), len(labels.points))
    return pairwise(cuts.tolist()), pairwise(np.searchsorted(cuts, labels.offsets).tolist())


def join(*parts: str | None) -> str:
    """A relative path from the parts that are present."""
    return "/".join(part for part in parts if part)


def quads_inside(labels: Labels, width: int, height: int) -> Floats:
    """(N, 4, 2) corners. A polygon's smallest rectangle may pass the image's edge."""
    derived = ((labels.kinds == Kind.POLYGON) | (labels.counts != 4)).nonzero()[0]
    if not len(derived):
        return labels.quads
    quads = labels.quads.copy()
    inside = clip_labels(Labels.from_quads(quads[derived]), width, height)
    quads[derived[inside.index]] = inside.labels.quads
    return quads
