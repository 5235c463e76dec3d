"""Detections: their classes, their scores, and the thresholds that those are held against."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from tilewright.errors import UsageError
from tilewright.geometry.arrays import Floats
from tilewright.geometry.labels import Labels


@dataclass(frozen=True, eq=False, repr=False)
class Detections(Labels):
    """Labels that know what their ids mean: a recipe may have chosen or reordered the classes."""

    class_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, labels: Labels, class_names: tuple[str, ...]) -> "Detections":
        columns = {column.name: getattr(labels, column.name) for column in fields(Labels)}
        return cls(**columns, class_names=class_names)

    def __getitem__(self, which: int | slice | ArrayLike) -> "Detections":
        return Detections.of(super().__getitem__(which), self.class_names)


def listed(class_names: Sequence[str]) -> str:
    return ", ".join(class_names[:20]) + (", ..." if class_names[20:] else "")


def scores_of(labels: Labels) -> Floats:
    """A box without a score is certain."""
    return np.ones(len(labels)) if labels.scores is None else labels.scores


def best_first(labels: Labels) -> Labels:
    return labels[np.argsort(-scores_of(labels), kind="stable")]


def check_threshold(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise UsageError(f"{name} must be between 0 and 1, not {value}")
