"""The result of planning: a table of windows for each scene."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from tilewright.errors import Finding
from tilewright.geometry.neighbours import meeting_boxes
from tilewright.geometry.window import Rect, Window
from tilewright.planning.account import Fate
from tilewright.planning.labelling import LabelRule, Sightings, sight, window_boxes
from tilewright.planning.profile import Profile
from tilewright.planning.recipe import Recipe
from tilewright.planning.resolutions import Assignment
from tilewright.scenes.scene import Scene, SceneSet, Split

if TYPE_CHECKING:
    from tilewright.augment.weather import Weather
    from tilewright.imagery.histogram import Histograms
    from tilewright.imagery.stretch import Stretch
    from tilewright.imagery.survey import Validity

SceneSplit = Split | Literal["blocks"]


@dataclass(frozen=True, slots=True)
class Tile:
    window: Window
    split: Split
    resolution: float  # in the profile's unit
    angle: float = 0.0  # degrees anticlockwise
    weather: str | None = None


@dataclass(frozen=True, slots=True)
class Site:
    """All that placement needs to know of a scene, so that it can run again without a survey."""

    scene: Scene
    blocks: Mapping[Split, Rect]  # one, unless the scene is divided between two splits
    pixel: tuple[float, float]  # a pixel's width and height, in the profile's unit
    assignment: Assignment
    validity: Validity | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    """What placement did with a scene's objects."""

    fates: NDArray[np.uint8]  # one Fate for each of the scene's labels
    labels: int  # in all tiles
    fragments: int  # unlabelled parts of objects, in all tiles
    backgrounds: int  # training tiles without a label
    never_turned: int  # training objects that no turned window could hold


@dataclass(frozen=True, slots=True)
class ScenePlan:
    scene: Scene
    stretch: Stretch
    tiles: Sequence[Tile]
    rule: LabelRule
    weather: Weather | None = None
    # The rest is for planning again and for reports. `subset` leaves it out.
    site: Site | None = None
    outcome: Outcome | None = None
    histograms: Histograms | None = None  # kept for the first few surveyed scenes

    def sightings(self) -> Sightings:
        """The labels of all tiles; `in_window(i)` gives those of tile i. No pixel is read."""
        windows = [tile.window for tile in self.tiles]
        return sight(self.scene.labels, windows, [t.resolution for t in self.tiles], self.rule)

    def subset(self, indices: Iterable[int]) -> ScenePlan:
        """Some tiles, with only the objects near them: small enough to send to a worker."""
        tiles = [self.tiles[index] for index in indices]
        boxes, labels = window_boxes([tile.window for tile in tiles]), self.scene.labels
        reach = np.hstack([boxes[:, :2].min(0, initial=np.inf), boxes[:, 2:].max(0, initial=0)])
        near = meeting_boxes(reach[None], labels.xyxy)[1]
        scene = self.scene if len(near) == len(labels) else replace(self.scene, labels=labels[near])
        return ScenePlan(scene, self.stretch, tiles, self.rule.of_objects(near), self.weather)


@dataclass(frozen=True)
class Blueprint:
    recipe: Recipe
    profile: Profile
    scenes: SceneSet  # with the recipe's classes, and without the scenes that failed
    parts: Sequence[ScenePlan]  # one for each scene
    splits: Mapping[str, SceneSplit]  # by scene name
    dropped: Mapping[Fate, int] = field(default_factory=dict)  # objects that are in no scene
    notes: tuple[str, ...] = ()

    @property
    def failures(self) -> tuple[Finding, ...]:
        """The images that cannot be read, or hold no valid pixel."""
        return self.scenes.unreadable

    def account(self, failed: Collection[str] = ()) -> dict[Fate, int]:
        """Every source object by its fate. `failed` names scenes that could not be rendered."""
        counts = np.zeros(len(Fate), np.int64)
        for part in self.parts:
            assert part.outcome is not None
            counts[Fate.INVALID] += part.scene.invalid
            if part.scene.name in failed:
                counts[Fate.NO_IMAGE] += len(part.scene.labels)
            else:
                counts += np.bincount(part.outcome.fates, minlength=len(Fate))
        return {fate: int(counts[fate]) + self.dropped.get(fate, 0) for fate in Fate}
