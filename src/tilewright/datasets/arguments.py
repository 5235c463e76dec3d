"""What a data set is given: its scenes, as folders or already opened, and its keywords."""

import warnings
from collections.abc import Mapping
from dataclasses import fields, replace
from os import PathLike
from typing import Any, TypeVar

from tilewright.errors import DataError, UsageError
from tilewright.scenes.opening import open_scenes
from tilewright.scenes.scene import Scene, SceneSet
from tilewright.wording import counted

Source = SceneSet | str | PathLike[str]
Group = TypeVar("Group", bound=Any)  # a dataclass of settings


def chosen(defaults: Group, keywords: Mapping[str, Any]) -> Group:
    """The settings of one group, with those of its fields that are among the keywords."""
    names = [field.name for field in fields(defaults) if field.name in keywords]
    return replace(defaults, **{name: keywords[name] for name in names})


def refuse_unknown(dataset: object, keywords: Mapping[str, Any], *groups: Any) -> None:
    """Every keyword must be a field of a group. The error also lists the data set's own."""
    known = [field.name for group in groups for field in fields(group)]
    if unknown := sorted(keywords.keys() - known):
        for kind in type(dataset).__mro__:
            known += getattr(vars(kind).get("__init__"), "__kwdefaults__", None) or ()
        raise UsageError(
            f"{type(dataset).__name__} has no setting {unknown[0]!r}; it has {', '.join(known)}"
        )


def as_scenes(source: Source, labels: str | PathLike[str] | None = None) -> SceneSet:
    """Labelled scenes. A training loop prints no summary, so what was left out is a warning."""
    if isinstance(source, SceneSet):
        if labels is not None:
            raise UsageError("these scenes are already open; give labels to tilewright.open")
        scenes = source
    else:
        scenes = open_scenes(source, labels=labels)
        if faults := describe_faults(scenes):
            warnings.warn(faults, stacklevel=4)
    if not scenes.labelled:
        raise DataError("found no labels for these images; give the labels' path too", scenes.root)
    return scenes


def describe_faults(scenes: SceneSet) -> str | None:
    faults = [finding for finding in scenes.findings if finding.severity != "note"]
    faults += [finding for finding in scenes.unreadable if finding not in faults]
    if not faults:
        return None
    count = counted(len(faults), "fault")
    return f"{count} in the data, which `tilewright check` lists; the first is {faults[0]}"


def scenes_of_split(scenes: SceneSet, split: str | None) -> list[Scene]:
    """One split as the source states it, or "all".

    By default, a set that states several splits gives its training scenes, so that validation
    images are never trained on by accident. Scenes of no split count as training scenes.
    """
    stated = {scene.split or "train" for scene in scenes}
    if split == "all" or (split is None and len(stated) <= 1):
        return list(scenes)
    split = split or "train"
    if split not in stated:
        choices = ", ".join([*sorted(stated), "all"])
        raise UsageError(f"{scenes.root} has no split {split!r}; choose from {choices}")
    return [scene for scene in scenes if (scene.split or "train") == split]
