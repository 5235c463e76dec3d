"""Give each scene a split, before any window is placed."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tilewright.errors import DataError
from tilewright.planning.blueprint import SceneSplit
from tilewright.planning.groups import related_groups
from tilewright.planning.holdout import hold_out, real_class_ids
from tilewright.scenes.scene import SceneSet, Split
from tilewright.seeds import digest
from tilewright.wording import counted, short

DEFAULT_VAL = 0.2
# Of a group that the source spreads over splits, all go to the first of these that it has.
_PRECEDENCE: tuple[SceneSplit, ...] = ("test", "val", "blocks", "train")
_NAMES_SHOWN = 6


def split_scenes(
    scenes: SceneSet, val: float | None, seed: int, earlier: Mapping[str, SceneSplit]
) -> tuple[dict[str, SceneSplit], list[str]]:
    """Each scene's split, by name, and notes.

    What the source or an `earlier` run held out stays so. Related scenes share a split. Where
    that leaves validation below the share `val`, training scenes are moved to it.
    """
    stated, notes = _stated_splits(scenes)
    if val is None:
        val = 0 if "val" in stated else DEFAULT_VAL
    names = [scene.name for scene in scenes]
    splits: list[SceneSplit] = [
        own if own in ("val", "test") else earlier.get(name, "train")
        for name, own in zip(names, stated, strict=True)
    ]
    if not val and set(splits) == {"train"}:
        return dict(zip(names, splits, strict=True)), notes

    groups = related_groups(scenes)
    notes += _close_leaks(scenes, groups, splits, stated)
    usable = len(scenes) - splits.count("test")
    wanted = (max(round(val * usable), 1) if val else 0) - splits.count("val")
    training = [group for group in groups if splits[group[0]] == "train"]
    if wanted > 0 and len(training) > 1:
        training.sort(key=lambda group: digest(seed, names[group[0]], "split"))
        movable = [not any(names[scene] in earlier for scene in group) for group in training]
        for group in hold_out(scenes, training, movable, wanted):
            for scene in group:
                splits[scene] = "val"
    elif wanted > 0 and usable == 1 and training:
        splits[training[0][0]] = "blocks"

    if val and not {"val", "blocks"} & set(splits):
        why = "they overlap, or each holds the only objects of a class"
        if earlier:
            why = "they keep the split of the run before; --overwrite splits them anew"
        notes.append(f"No scene could be held out: {why}.")
    return dict(zip(names, splits, strict=True)), [*notes, *_absent_classes(scenes, splits)]


def _stated_splits(scenes: SceneSet) -> tuple[list[Split | None], list[str]]:
    stated = [scene.split for scene in scenes]
    if not {"train", None} & set(stated):
        source = "val" if "val" in stated else "test"
        note = f"The source has no training scene, so its '{source}' scenes are split anew."
        return [None if split == source else split for split in stated], [note]
    if "train" in stated and None in stated:
        return stated, [
            f"Training also takes {counted(stated.count(None), 'scene')} in none of the source's "
            f"splits (first: {scenes[stated.index(None)].name})."
        ]
    return stated, []


def _close_leaks(
    scenes: SceneSet,
    groups: Sequence[list[int]],
    splits: list[SceneSplit],
    stated: Sequence[Split | None],
) -> list[str]:
    """Change `splits` so that each group has one. Returns a note if the source had them apart."""
    leaked = []
    for group in groups:
        split = min((splits[scene] for scene in group), key=_PRECEDENCE.index)
        if split == "blocks" and len(group) > 1:
            split = "train"  # another scene's pixels would lie across its blocks
        leaked += [scenes[s].name for s in group if stated[s] and splits[s] != split]
        for scene in group:
            splits[scene] = split
    if not leaked:
        return []
    if not {"train", "blocks"} & set(splits):
        raise DataError(
            f"every training scene (first: {leaked[0]}) shows the same picture or ground as a "
            "held-out one. Remove the overlap, or put all scenes in one folder to split them anew",
            scenes.root,
        )
    return [
        f"Moved {counted(len(leaked), 'scene')} (first: {leaked[0]}) to the split of a held-out "
        "scene with the same picture or ground."
    ]


def _absent_classes(scenes: SceneSet, splits: Sequence[SceneSplit]) -> Iterator[str]:
    if "val" not in splits or "blocks" in splits:
        return
    train, val = (
        np.unique(real_class_ids([scenes[i] for i, own in enumerate(splits) if own == split]))
        for split in ("train", "val")
    )
    for absent, lacking, effect in (
        (np.setdiff1d(val, train), "Training", "learnt"),
        (np.setdiff1d(train, val), "Validation", "scored"),
    ):
        if len(absent):
            names = ", ".join(short(scenes.class_names[i]) for i in absent[:_NAMES_SHOWN])
            yield (
                f"{lacking} has no object of {counted(len(absent), 'class', 'classes')} "
                f"({names}{', …' * (len(absent) > _NAMES_SHOWN)}), which cannot be {effect}."
            )
