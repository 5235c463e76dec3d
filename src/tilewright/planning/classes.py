"""Choose, rename and merge classes."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tilewright.errors import UsageError
from tilewright.scenes.scene import Scene, SceneSet

_composed = partial(unicodedata.normalize, "NFC")  # as the scenes' own names are


def choose_classes(
    scenes: SceneSet,
    keep: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    known: Sequence[str] = (),
) -> tuple[SceneSet, int]:
    """The scenes with their new class ids, and the number of objects that were left out.

    Renaming comes first. `known` classes keep the ids that they had in an earlier run. An ignored
    region stays whatever its class, since it may hide objects of any.
    """
    keep, known = [*map(_composed, keep)], [*map(_composed, known)]
    rename = {_composed(old): _composed(new) for old, new in (rename or {}).items()}
    renamed = [rename.get(name, name) for name in scenes.class_names]
    _require_classes("--rename", list(rename), scenes.class_names)
    _require_classes("--classes", keep, renamed)
    names = tuple(dict.fromkeys([*known, *(keep or renamed)]))
    if names == scenes.class_names == tuple(renamed):
        return scenes, 0
    position = {name: index for index, name in enumerate(names)}
    new_ids = np.array([position.get(name, -1) for name in renamed], np.int64)

    def with_new_ids(scene: Scene) -> Scene:
        ids = new_ids[scene.labels.class_ids]
        labels = replace(scene.labels, class_ids=ids.clip(0))
        kept = (ids >= 0) | labels.ignored
        return replace(scene, labels=labels if kept.all() else labels[kept])

    chosen = tuple(map(with_new_ids, scenes))
    left_out = sum(len(s.labels) for s in scenes) - sum(len(s.labels) for s in chosen)
    return replace(scenes, scenes=chosen, class_names=names), left_out


def _require_classes(flag: str, asked: Sequence[str], present: Sequence[str]) -> None:
    for name in asked:
        if name not in present:
            listed = ", ".join(map(repr, dict.fromkeys(present)))
            raise UsageError(f"{flag}: there is no class {name!r}; the classes are {listed}")
