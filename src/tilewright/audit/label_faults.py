"""Faults that only show among several objects: duplicates, and classes that may be typing slips."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from tilewright.errors import Finding
from tilewright.formats.class_lists import ClassLists
from tilewright.formats.dota import one_word
from tilewright.formats.names import class_name
from tilewright.formats.reading import ReadOptions
from tilewright.geometry.labels import Labels
from tilewright.scenes.scene import Scene, SceneSet

_DECIMALS = 2  # Points that agree to a hundredth of a pixel are the same.


def duplicate_shapes(scenes: SceneSet) -> Iterator[Finding]:
    """Objects of one image with the same points, whichever of them comes first."""
    labels = scenes.all_labels
    counts = [len(scene.labels) for scene in scenes]
    owners, starts = np.repeat(np.arange(len(scenes)), counts), np.cumsum([0, *counts])
    keys = np.column_stack([owners, labels.xyxy.round(_DECIMALS)])
    order = np.lexsort(keys.T[::-1])
    same = (keys[order[1:]] == keys[order[:-1]]).all(1)
    # Equal bounds are not enough: the two diagonals of a square have them.
    firsts: dict[object, int] = {}
    for row in np.union1d(order[1:][same], order[:-1][same]).tolist():
        scene, at = scenes[int(owners[row])], row - int(starts[owners[row]])
        first = firsts.setdefault((scene.name, _corners(labels, row)), at)
        if first != at:
            yield _duplicate(scenes, scene, first, at)


def _corners(labels: Labels, row: int) -> frozenset[tuple[float, ...]]:
    points = labels.points[labels.offsets[row] : labels.offsets[row + 1]]
    return frozenset(map(tuple, points.round(_DECIMALS).tolist()))


def _duplicate(scenes: SceneSet, scene: Scene, first: int, at: int) -> Finding:
    original, name = (scenes.class_names[scene.labels.class_ids[row]] for row in (first, at))
    line = _line(scene, first)
    x, y = scene.labels.xyxy[at, :2]
    where = f"on line {line}" if line and line != _line(scene, at) else f"at {x:g}, {y:g}"
    message = f"a {name!r} object has the same shape as the {original!r} {where} in {scene.name}"
    return Finding("duplicate-shape", message, scene.label_path, _line(scene, at))


def doubtful_classes(scenes: SceneSet, allowed: Sequence[str], encoding: str) -> Iterator[Finding]:
    """Each object whose class is not listed, or is another spelling of a commoner one."""
    labels, names = scenes.all_labels, scenes.class_names
    counts = np.bincount(labels.class_ids[~labels.ignored], minlength=len(names))
    listed, source = (
        ({*map(class_name, allowed)}, "--classes") if allowed else _own_list(scenes, encoding)
    )
    usual: dict[str, str] = {}
    severity: Literal["error", "warning"] = "error" if allowed else "warning"
    faults = {}
    for class_id in np.argsort(-counts, kind="stable").tolist():
        name = names[class_id]
        if listed and name not in listed:
            faults[class_id] = f"the class {name!r} is not in {source}"
        elif usual.setdefault(_spelling(name), name) != name and not listed:
            faults[class_id] = f"the class {name!r} looks like {usual[_spelling(name)]!r}"
    for scene in scenes if faults else ():
        ids = scene.labels.class_ids
        for at in np.flatnonzero(np.isin(ids, list(faults)) & ~scene.labels.ignored).tolist():
            message = f"{faults[ids[at]]}; correct it, or merge it with --rename"
            yield Finding("unknown-class", message, scene.label_path, _line(scene, at), severity)


def _own_list(scenes: SceneSet, encoding: str) -> tuple[set[str], str]:
    """The set's list of classes, unless its reader has checked against that already."""
    label_path = next((scene.label_path for scene in scenes if scene.label_path), None)
    if label_path is None or any(finding.kind == "unknown-class" for finding in scenes.findings):
        return set(), ""
    found = ClassLists(ReadOptions(scenes.root, encoding=encoding)).nearest(label_path.parent)
    if found is None or set(found.names).isdisjoint(scenes.class_names):
        return set(), ""
    return {*found.names, *map(one_word, found.names)}, found.path.name


def _spelling(name: str) -> str:
    """Case tells single letters and the like apart."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_-]", "", folded) if len(name) > 2 else name


def _line(scene: Scene, at: int) -> int | None:
    return None if scene.lines is None else int(scene.lines[at]) or None
