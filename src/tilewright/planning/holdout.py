"""Which groups of training scenes to move to validation."""

from collections.abc import Sequence

import numpy as np

from tilewright.geometry.arrays import Ints
from tilewright.scenes.scene import Scene, SceneSet


def hold_out(
    scenes: SceneSet, groups: Sequence[list[int]], movable: Sequence[bool], wanted: int
) -> list[list[int]]:
    """The first groups, up to `wanted` scenes, that leave half of each class and of the ground.

    Groups that bring a new class to validation go first. If no group with objects can go on those
    terms, it is enough that one object of every class stays.
    """
    choice = _Choice(scenes, groups, movable, wanted)
    half, nearly_all = choice.totals // 2, choice.totals - 1
    choice.take(half, only_new=True)
    for most in half, nearly_all:
        if not choice.chosen:
            choice.take(most, only_new=True, overshoot=True)
    if choice.totals[:-1].any() and not choice.chosen:
        return []  # validation on empty scenes alone measures nothing
    choice.take(half, overshoot=not choice.chosen)
    if wanted > len(scenes) / 2 or not choice.chosen:
        choice.take(nearly_all, overshoot=not choice.chosen)
    return [groups[index] for index in sorted(choice.chosen)]


class _Choice:
    """Amounts are counted in columns: the objects of each class, and last the pixels."""

    def __init__(
        self, scenes: SceneSet, groups: Sequence[list[int]], movable: Sequence[bool], wanted: int
    ) -> None:
        classes = len(scenes.class_names)
        contents = [_contents([scenes[scene] for scene in group], classes) for group in groups]
        self.totals, self.held = np.zeros((2, classes + 1), np.int64)
        for columns, amounts in contents:
            self.totals[columns] += amounts
        self.candidates = [(i, len(groups[i]), *contents[i]) for i, m in enumerate(movable) if m]
        self.chosen: set[int] = set()
        self.room, self.most_groups = wanted, len(groups) - 1

    def take(self, most: Ints, only_new: bool = False, overshoot: bool = False) -> None:
        """Choose each group, in order, with which validation holds no more than `most`."""
        for index, size, columns, amounts in self.candidates:
            if self.room <= 0 or len(self.chosen) == self.most_groups:
                return
            if index in self.chosen or (size > self.room and not overshoot):
                continue
            held = self.held[columns]
            if (only_new and held[:-1].all()) or (held + amounts > most[columns]).any():
                continue
            self.held[columns] += amounts
            self.chosen.add(index)
            self.room -= size


def _contents(scenes: Sequence[Scene], classes: int) -> tuple[Ints, Ints]:
    """The columns in which these scenes have anything, and how much."""
    amounts = np.bincount(real_class_ids(scenes), minlength=classes + 1)
    amounts[-1] = sum(scene.header.width * scene.header.height for scene in scenes)
    columns = np.flatnonzero(amounts)
    return columns, amounts[columns]


def real_class_ids(scenes: Sequence[Scene]) -> Ints:
    """The class of every object of these scenes that is not an ignored region."""
    ids = (scene.labels.class_ids[~scene.labels.ignored] for scene in scenes)
    return np.concatenate([np.empty(0, np.int64), *ids])
