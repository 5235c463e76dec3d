"""ICDAR truth and results: whole corners, clockwise after rounding."""

import numpy as np

from tilewright.formats.icdar import IGNORE, quoted
from tilewright.formats.writing import Feature, Page, Writer, join, quads_inside
from tilewright.geometry.labels import Labels
from tilewright.geometry.rectangles import box_corners, clockwise, min_area_rectangles
from tilewright.geometry.repair import is_convex


class IcdarWriter(Writer):
    holds = frozenset({Feature.ORIENTED, Feature.IGNORED, Feature.TEXTS})

    def image_folder(self, split: str | None) -> str:
        return join(split, "images")

    def label_path(self, split: str | None, stem: str) -> str:
        return join(split, "gt", _prefixed("gt_", stem))

    def text(self, page: Page) -> str:
        labels = page.labels
        texts = page.names(labels) if labels.texts is None else labels.texts.tolist()
        rows = zip(_corners(labels, page), texts, labels.ignored.tolist(), strict=True)
        return "".join(
            f"{corners},{IGNORE if ignored else quoted(text)}\n" for corners, text, ignored in rows
        )


class IcdarResultWriter(IcdarWriter):
    """Detections as the official scorer takes them: eight numbers a row, and nothing else."""

    holds = frozenset({Feature.ORIENTED})

    def label_path(self, split: str | None, stem: str) -> str:
        return join(split, _prefixed("res_", stem))

    def text(self, page: Page) -> str:
        return "".join(f"{corners}\n" for corners in _corners(self.written(page.labels), page))


def _prefixed(prefix: str, stem: str) -> str:
    folder, _, name = stem.rpartition("/")
    return join(folder, f"{prefix}{name}.txt")


def _corners(labels: Labels, page: Page) -> list[str]:
    """A quad that rounding folds or flattens gives way to its rectangle, or else to its bounds.

    One anticlockwise quad stops the official scorer.
    """
    size = np.array([page.width, page.height])
    exact = quads_inside(labels, page.width, page.height)
    quads = clockwise(exact.round())
    if (spoilt := ~is_convex(quads)).any():
        quads[spoilt] = min_area_rectangles(quads[spoilt])[0].round().clip(0, size)
        spoilt = ~is_convex(quads)
        low = np.minimum(np.floor(exact[spoilt].min(1)), size - 1)
        high = np.maximum(np.ceil(exact[spoilt].max(1)), low + 1)
        quads[spoilt] = box_corners(np.hstack([low, high]))
    return [",".join(map(str, row)) for row in quads.reshape(-1, 8).astype(np.int64).tolist()]
