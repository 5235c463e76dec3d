"""Leave out, and count, the scenes that failed their survey and the objects that lie on nodata."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tilewright.errors import DataError, Finding
from tilewright.geometry.window import Rect
from tilewright.imagery.survey import Validity
from tilewright.planning.account import Fate
from tilewright.planning.frame import Frame
from tilewright.planning.radiometry import Radiometry
from tilewright.scenes.scene import Scene, SceneSet


def keep_usable(
    scenes: SceneSet, surveys: Sequence[Radiometry | Finding]
) -> tuple[SceneSet, list[Radiometry], Counter[Fate]]:
    """The scenes that remain, the survey of each, and the objects that were left out."""
    kept, radiometry, failures = [], [], []
    dropped: Counter[Fate] = Counter()
    for scene, found in zip(scenes, surveys, strict=True):
        if isinstance(found, Finding):
            failures.append(found)
            dropped[Fate.NO_IMAGE] += len(scene.labels) + scene.invalid
            continue
        shown = _on_valid_pixels(scene, found.validity) if found.validity else scene
        if shown is not scene:
            dropped[Fate.ON_NODATA] += len(scene.labels) - len(shown.labels)
        kept.append(shown)
        radiometry.append(found)
    if not kept:
        raise DataError(failures[0].message, failures[0].path)
    unreadable = (*scenes.unreadable, *failures)
    return replace(scenes, scenes=tuple(kept), unreadable=unreadable), radiometry, dropped


def _on_valid_pixels(scene: Scene, validity: Validity) -> Scene:
    whole = Rect(0, 0, scene.header.width, scene.header.height)
    around = (scene.labels.xyxy + validity.cell * np.array([-1, -1, 1, 1])).clip(0, whole[2:] * 2)
    shows = Frame(whole, 1, validity=validity).valid_share(around) > 0
    return scene if shows.all() else replace(scene, labels=scene.labels[shows])
