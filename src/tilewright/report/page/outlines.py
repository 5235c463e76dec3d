"""Labels and windows as SVG paths."""

import numpy as np

from tilewright.geometry.arrays import Ints
from tilewright.geometry.labels import Labels
from tilewright.report.drawing import class_colour

STEPS = 2000  # the length of a drawing's longer side: whole numbers keep the page small


def css_colour(class_id: int) -> str:
    return "#{:02x}{:02x}{:02x}".format(*class_colour(class_id))


def path_of(labels: Labels, scale: float) -> str:
    """One closed outline for each part of each object, in steps from point to point."""
    points = np.rint(labels.points * scale).astype(np.int64)
    steps = np.where(labels.part_starts[:, None], points, points - np.roll(points, 1, axis=0))
    before = np.where(labels.part_starts, "zM", np.where(np.roll(labels.part_starts, 1), "l", " "))
    words = (f"{word}{x} {y}" for word, (x, y) in zip(before, steps.tolist(), strict=True))
    return "".join(words).replace(" -", "-")[1:] + "z" if len(points) else ""


def within(labels: Labels, most_points: int) -> Labels:
    """Rectangles instead of polygons where there are too many points; then an even sample."""
    if len(labels.points) <= most_points:
        return labels
    labels = labels[evenly(len(labels), most_points // 4)]
    return Labels.from_quads(labels.quads, labels.class_ids, flags=labels.flags)


def evenly(count: int, most: int) -> Ints:
    """At most `most` of the positions below `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def class_paths(labels: Labels, scale: float) -> list[tuple[int, str]]:
    ids = np.unique(labels.class_ids).tolist()
    return [(class_id, path_of(labels[labels.class_ids == class_id], scale)) for class_id in ids]
