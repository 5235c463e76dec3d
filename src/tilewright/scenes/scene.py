"""A scene is an image's header with its labels; a scene set is what `tilewright.open` returns."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from tilewright.errors import Finding, UsageError
from tilewright.formats.names import Split
from tilewright.geometry.arrays import Ints
from tilewright.geometry.labels import Labels
from tilewright.imagery.header import Header

__all__ = ["Scene", "SceneSet", "Split"]


@dataclass(frozen=True, slots=True)
class Scene:
    name: str  # POSIX path of the image, relative to the set's root.
    header: Header
    labels: Labels  # In scene pixels, repaired, and clipped to the image.
    split: Split | None = None  # As the source states it.
    invalid: int = 0  # Objects that were dropped: no area, or wholly outside the image.
    label_path: Path | None = None
    lines: Ints | None = None  # Per object, its line in that file, or 0 if unknown.
    stated_gsd: float | None = None  # Metres per pixel by the label file, which may be nonsense.


@dataclass(frozen=True, repr=False)
class SceneSet(Sequence[Scene]):
    """Scenes, sorted by name, that share one list of classes. No pixel has been read."""

    scenes: Sequence[Scene]
    root: Path
    class_names: tuple[str, ...] = ()
    format: str | None = None  # `None` if no labels were found.
    findings: tuple[Finding, ...] = ()
    unpaired_objects: int = 0  # Objects whose image is missing or unreadable.
    unreadable: tuple[Finding, ...] = ()  # One for each image whose header cannot be read.
    searched: tuple[Path, ...] = ()  # Every folder listed, and every side file read.

    @property
    def labelled(self) -> bool:
        return self.format is not None

    @property
    def why_unlabelled(self) -> str:
        """For a message about a set in which no labels were found."""
        hints = (f" ({f})" for f in self.findings if f.kind in ("skipped-file", "no-pairs"))
        return f"found no labels{next(hints, '')}; if they lie elsewhere, name them with --labels"

    @cached_property
    def all_labels(self) -> Labels:
        """Every scene's objects, one scene after another, each in its own scene's pixels."""
        return Labels.concatenate([scene.labels for scene in self])

    def __len__(self) -> int:
        return len(self.scenes)

    def __iter__(self) -> Iterator[Scene]:
        return iter(self.scenes)

    @overload
    def __getitem__(self, index: int) -> Scene: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> SceneSet: ...
    def __getitem__(self, index: Any) -> Scene | SceneSet:
        """One scene, or the set of those that a slice, a mask or indices pick."""
        if isinstance(index, int | np.integer):
            return self.scenes[int(index)]
        picked = np.arange(len(self))[index].tolist()
        return replace(self, scenes=tuple(self.scenes[at] for at in picked))

    def __repr__(self) -> str:
        objects = sum(len(scene.labels) for scene in self)
        return (
            f"SceneSet({len(self)} scenes, {objects} objects, {len(self.class_names)} classes, "
            f"format={self.format!r}, root={str(self.root)!r})"
        )

    def __add__(self, other: SceneSet) -> SceneSet:
        """Both sets, with classes merged by name and scenes named from the common folder."""
        if not isinstance(other, SceneSet):
            return NotImplemented
        if self.labelled != other.labelled:
            raise UsageError("only one of the sets has labels: the other would pass as background")
        if twice := {s.header.path for s in self} & {s.header.path for s in other}:
            raise UsageError(f"both sets hold {min(twice)}; add each image once")
        try:
            root = Path(os.path.commonpath([self.root, other.root]))
        except ValueError:
            raise UsageError("the sets lie on different drives; copy them to one") from None
        class_names = tuple(dict.fromkeys(self.class_names + other.class_names))
        scenes = [*self._moved(root, class_names), *other._moved(root, class_names)]
        formats = dict.fromkeys(name for name in (self.format, other.format) if name)
        return SceneSet(
            tuple(sorted(scenes, key=lambda scene: scene.name)),
            root,
            class_names,
            "+".join(formats) or None,
            self.findings + other.findings,
            self.unpaired_objects + other.unpaired_objects,
            self.unreadable + other.unreadable,
            self.searched + other.searched,
        )

    def _moved(self, root: Path, class_names: tuple[str, ...]) -> Iterator[Scene]:
        position = {name: index for index, name in enumerate(class_names)}
        new_ids = np.array([position[name] for name in self.class_names], np.int64)
        folder = self.root.relative_to(root)
        for scene in self:
            labels = replace(scene.labels, class_ids=new_ids[scene.labels.class_ids])
            yield replace(scene, name=(folder / scene.name).as_posix(), labels=labels)
