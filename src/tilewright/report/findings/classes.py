"""Findings on the split: classes that cannot be learnt, or cannot be scored."""

from collections.abc import Iterator

import numpy as np

from tilewright.geometry.arrays import Bools
from tilewright.report.census import Census
from tilewright.report.findings.advice import Advice
from tilewright.report.ledger import Ledger
from tilewright.wording import counted

_FEW_OBJECTS = 10


def class_advice(ledger: Ledger, census: Census) -> Iterator[Advice]:
    classes, objects = ledger.profile.classes, ledger.objects
    train, val, test = census.class_objects.T
    real = ~objects.labels.ignored
    if not real.any():
        return
    stride = len(ledger.scenes)
    pairs = np.unique(objects.labels.class_ids[real] * stride + objects.scene[real])
    scenes = np.bincount(pairs // stride, minlength=len(classes))

    def named(which: Bools) -> list[str]:
        return [classes[class_id] for class_id in np.flatnonzero(which)]

    def subject(which: Bools) -> str:
        return counted(int(which.sum()), "class has", "classes have")

    if (untrained := (train == 0) & (val + test > 0)).any():
        yield Advice(
            "missing_from_training",
            "problem",
            f"{subject(untrained)} no training label",
            "Such a class occurs only in held-out tiles. The network cannot learn it, and its "
            "score of zero lowers the mean.",
            "Move a scene that holds it to training, or leave it out with `--classes`.",
            named(untrained),
        )
    if "val" not in ledger.summary["tiles"]:
        asked = ledger.recipe.val == 0
        yield Advice(
            "no_validation",
            "note" if asked else "warning",
            "There are no validation tiles",
            "Where there is a data.yaml, its `val` names the training tiles, so the trainer's "
            "scores say nothing about new scenes.",
            "Cut with `--val 0.2` when you need scores."
            if asked
            else "Add scenes of other ground, or use a smaller `--size` so that a block fits.",
        )
    elif (unscored := (train > 0) & (val == 0)).any():
        yield Advice(
            "missing_from_validation",
            "warning",
            f"{subject(unscored)} no validation label",
            "Such a class is trained but never scored: the validation score says nothing about it.",
            _validation_remedy(ledger, int((scenes[unscored] == 1).sum()), int(unscored.sum())),
            named(unscored),
        )
    if (rare := (train > 0) & (train < _FEW_OBJECTS)).any():
        yield Advice(
            "rare",
            "note",
            f"{subject(rare)} fewer than {_FEW_OBJECTS} training objects",
            "More tiles of the same objects do not make up for that.",
            "Label more objects, or merge similar classes with `--rename OLD=NEW`.",
            [f"{classes[class_id]} ({train[class_id]})" for class_id in np.flatnonzero(rare)],
        )
    if (unused := scenes == 0).any():
        yield Advice(
            "unused",
            "note",
            f"{subject(unused)} a name but no usable object",
            "Such a class keeps its number, and will never be found.",
            "To drop it, list the others with `--classes`.",
            named(unused),
        )


def _validation_remedy(ledger: Ledger, lonely: int, missing: int) -> str:
    """`lonely` of the `missing` classes occur in one scene only."""
    if ledger.own_split:
        move = "add a scene that holds each to the source's validation set"
    elif len(ledger.scenes) == 1:
        return "Hold out a larger block with a higher `--val`, or add a scene that holds each."
    else:
        move = "try a higher `--val` or another `--seed`"
    if not lonely:
        return f"{move[0].upper()}{move[1:]}."
    who = "It" if missing == 1 else "Each" if lonely == missing else f"Of these, {lonely:,}"
    verb = "occurs" if lonely in (1, missing) else "occur"
    rest = "" if lonely == missing else f" For the rest, {move}."
    return f"{who} {verb} in one scene only, which training needs: label a second scene.{rest}"
