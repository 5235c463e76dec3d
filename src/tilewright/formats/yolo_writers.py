"""YOLO boxes, oriented boxes and polygons, laid out as Ultralytics expects them."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import shapely

from tilewright.formats.values import DEFAULT_CLASS
from tilewright.formats.writing import (
    Feature,
    Files,
    Page,
    Pieces,
    Writer,
    in_parts,
    join,
    quads_inside,
)
from tilewright.geometry.arrays import Floats
from tilewright.geometry.labels import Labels

_BLANK = b" 0.000000"
_PLACES = 10 ** np.arange(6, -1, -1, dtype=np.int32)


class _YoloWriter(Writer):
    def label_path(self, split: str | None, stem: str) -> str:
        return join("labels", split, f"{stem}.txt")

    def text(self, page: Page) -> str:
        labels = self.written(page.labels)
        if not len(labels):
            return ""
        points, counts = self.points(labels, page)
        rows = zip(labels.class_ids.tolist(), _spelled(points, counts), strict=True)
        return "".join([f"{class_id}{row}\n" for class_id, row in rows])

    def points(self, labels: Labels, page: Page) -> tuple[Floats, list[int]]:
        """The pairs of shares that follow the class, and how many each object has."""
        raise NotImplementedError

    def set_files(self, pieces: Pieces, class_names: Sequence[str], channels: int = 3) -> Files:
        import yaml

        # With no `path`, the trainer starts from this file's folder, wherever it is moved.
        folders = {split: self.image_folder(split) for split in pieces}
        train = folders.get("train") or min(folders.values(), default="images/train")
        content: dict[str, Any] = {"train": train, "val": folders.get("val", train)}
        if "test" in folders:
            content["test"] = folders["test"]
        if channels != 3:
            content["channels"] = channels
        content["names"] = dict(enumerate(map(str, class_names or [DEFAULT_CLASS])))
        yield "data.yaml", [yaml.safe_dump(content, allow_unicode=True, sort_keys=False)]


class BoxWriter(_YoloWriter):
    holds = frozenset({Feature.CLASSES})

    def points(self, labels: Labels, page: Page) -> tuple[Floats, list[int]]:
        low, high = _shares(labels.xyxy.reshape(-1, 2, 2), page).swapaxes(0, 1)
        return np.hstack([(low + high) / 2, high - low]), [2] * len(labels)


class OrientedWriter(_YoloWriter):
    holds = frozenset({Feature.CLASSES, Feature.ORIENTED})

    def points(self, labels: Labels, page: Page) -> tuple[Floats, list[int]]:
        return _shares(quads_inside(labels, page.width, page.height), page), [4] * len(labels)


class OutlineWriter(_YoloWriter):
    holds = frozenset({Feature.CLASSES, Feature.ORIENTED, Feature.POLYGONS})

    def points(self, labels: Labels, page: Page) -> tuple[Floats, list[int]]:
        if len(split := np.flatnonzero(in_parts(labels))):
            joined = [_one_outline(labels.polygons(index)) for index in split.tolist()]
            labels = labels.updated(split, Labels.from_polygons(joined))
        return _shares(labels.points, page), labels.counts.tolist()


def _spelled(points: Floats, counts: list[int]) -> list[str]:
    """Each row's shares as " 0.123456 1.000000 ...". Formatting floats would hold the GIL."""
    letters = np.tile(np.frombuffer(_BLANK, np.uint8), (points.size, 1))
    digits = np.rint(points * 1e6).astype(np.int32).reshape(-1, 1) // _PLACES % 10
    letters[:, [1, 3, 4, 5, 6, 7, 8]] += digits.astype(np.uint8)
    text = letters.tobytes().decode()
    ends = [0, *accumulate(2 * len(_BLANK) * count for count in counts)]
    return [text[start:end] for start, end in pairwise(ends)]


def _shares(points: Floats, page: Page) -> Floats:
    # One value outside 0-1 makes the trainer drop the image.
    return np.clip(points / (page.width, page.height), 0, 1)


def _one_outline(parts: list[Floats]) -> Floats:
    """Join the parts by bridges of no width between their nearest points, as a row has one ring."""
    outline = parts[0]
    for part in parts[1:]:
        tree = shapely.STRtree(np.asarray(shapely.points(outline)))
        pairs, gaps = tree.query_nearest(shapely.points(part), return_distance=True)
        there, here = pairs[:, gaps.argmin()]
        detour = [part[there:], part[: there + 1]]
        outline = np.concatenate([outline[: here + 1], *detour, outline[here:]])
    return outline
