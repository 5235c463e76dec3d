"""Vary a planned window without giving up what it was planned for."""

from dataclasses import dataclass, replace

import numpy as np
from affine import Affine

from tilewright.geometry.arrays import EDGE_TOLERANCE, Bools, Floats
from tilewright.geometry.labels import Labels
from tilewright.geometry.window import Rect, Window
from tilewright.imagery.survey import Validity
from tilewright.planning.crops import in_view

REACH = 0.25  # of the side: how far a window may move
_TRIES = 24
_INTERPOLATION_MARGIN = 2  # scene pixels


@dataclass(frozen=True, slots=True)
class Room:
    """Where a window may go: the valid pixels of `area`."""

    area: Rect
    validity: Validity | None

    def moved(self, window: Window, near: Labels, rng: np.random.Generator) -> Window:
        """The window some whole pixels away, if a few tries find a place that is as good.

        As good means that what was whole stays whole, no more objects are cut, and an empty
        window stays empty.
        """
        side, ignored = window.width, near.ignored
        boxes = near.transformed(window.to_sample).xyxy
        (whole,), (touched,) = in_view(boxes, np.zeros((1, 2)), side)
        held = boxes[whole & ~ignored]
        low = np.ceil(held[:, 2:].max(0, initial=(1 - REACH) * side) - side - EDGE_TOLERANCE)
        high = np.floor(held[:, :2].min(0, initial=REACH * side) + EDGE_TOLERANCE)

        steps = low - 1 + rng.random((_TRIES, 2)) * (high - low + 2)
        steps[_TRIES // 2 :] *= rng.random((_TRIES // 2, 2)) ** 2  # a crowd leaves only short steps
        steps, good = self._kept_inside(window, steps)
        good &= ((steps >= low) & (steps <= high)).all(1) & steps.any(1)
        now_whole, now_touched = in_view(boxes, steps, side)
        good &= (now_touched & ~now_whole).sum(1) <= (touched & ~whole).sum()
        good &= ~(now_touched & ~touched)[:, ignored | ~whole.any()].any(1)
        for x, y in steps[good].tolist():
            if not self._meets_holes(candidate := _shifted(window, x, y)):
                return candidate
        return window

    def zoomed(self, window: Window, factor: float) -> Window | None:
        """Objects `factor` times as large; None where that would bring in fill."""
        x, y = window.width / 2 * (1 - factor), window.height / 2 * (1 - factor)
        zoomed = replace(window, to_sample=Affine(factor, 0, x, 0, factor, y) @ window.to_sample)
        # Back into the scene; a padded window keeps the scene at its top left.
        back, on = np.subtract(self.area, zoomed.box).reshape(2, 2)
        inward = Affine.translation(*(-np.maximum(back, np.minimum(on, 0))).tolist())
        zoomed = replace(zoomed, to_sample=zoomed.to_sample @ inward)
        padded = not self._holds(window)
        return zoomed if padded or (self._holds(zoomed) and not self._meets_holes(zoomed)) else None

    def cropped(self, window: Window, size: Rect, rng: np.random.Generator) -> Window:
        """A random part of the window, on its scene and not its padding as far as it can be."""
        shown = np.array(replace(window, region=self.area).shown_size, int)
        x, y = rng.integers((shown - (size.width, size.height)).clip(0) + 1).tolist()
        return replace(_shifted(window, x, y), width=size.width, height=size.height)

    def _kept_inside(self, window: Window, steps: Floats) -> tuple[Floats, Bools]:
        """Steps in the sample, shortened to whole pixels, and which of them stay in the area."""
        m = window.to_sample
        to_sample = np.array([[m.a, m.d], [m.b, m.e]])
        to_scene = np.array([[m.e, -m.d], [-m.b, m.a]]) / m.determinant
        # How far it may go in the scene. A padded window has no room along that axis.
        back, on = np.subtract(self.area, window.box).reshape(2, 2)
        back, on = np.minimum(back, 0), np.maximum(on, 0)
        wanted = np.minimum(np.maximum(steps @ to_scene, back), on) @ to_sample
        steps = np.trunc(wanted.round(6))
        in_scene = (steps @ to_scene).round(6)
        return steps, ((in_scene >= back) & (in_scene <= on)).all(1)

    def _holds(self, window: Window) -> bool:
        return window.bounds.intersection(self.area) == window.bounds

    def _meets_holes(self, window: Window) -> bool:
        """Judged by the window's upright bounds, so it may err, but only towards yes."""
        if self.validity is None:
            return False
        bounds = window.bounds.grown(_INTERPOLATION_MARGIN)
        x0, y0, x1, y1 = (max(edge, 0) // self.validity.cell for edge in bounds)
        return bool((self.validity.share[y0 : y1 + 1, x0 : x1 + 1] < 1).any())


def _shifted(window: Window, x: float, y: float) -> Window:
    return replace(window, to_sample=Affine.translation(-x, -y) @ window.to_sample)
