"""Which objects a window labels: the visibility rule and the size rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import numpy as np

from tilewright.geometry.arrays import Bools, Floats, Ints
from tilewright.geometry.clip import cut_to, visible_shares
from tilewright.geometry.labels import Labels
from tilewright.geometry.neighbours import meeting_boxes
from tilewright.geometry.window import Window

SMALLEST_SHRUNK_SIDE = 4  # pixels, in a tile coarser than the object's own resolution
_COEFFICIENTS = attrgetter(*"abcdef")  # quicker than a slice of an Affine


@dataclass(frozen=True)
class LabelRule:
    min_visible: float
    valid_range: tuple[float, float] = (0, math.inf)
    homes: Floats | None = None  # (N,) the coarsest resolution that each object belongs to

    @property
    def limits_size(self) -> bool:
        return self.valid_range != (0, math.inf)

    def of_objects(self, which: Ints) -> "LabelRule":
        return self if self.homes is None else replace(self, homes=self.homes[which])

    def right_size(self, mapped: Labels, source: Ints, resolutions: Floats) -> Bools:
        """For objects in tile pixels, with their positions in the scene and tiles' resolutions."""
        low, high = self.valid_range
        least: Floats | float = low
        if self.homes is not None and (coarser := resolutions > self.homes[source]).any():
            least = np.where(coarser, max(low, SMALLEST_SHRUNK_SIDE), low)
        elif not self.limits_size:
            return np.ones(len(mapped), bool)
        sides = mapped.long_sides.round(6)
        return (sides >= least) & (sides <= high)


@dataclass(frozen=True)
class Sightings:
    """One row for each object that shows in a window, sorted by window.

    Planning needs only the shares, so shapes are clipped when they are asked for.
    """

    mapped: Labels  # in the window's coordinates, not yet clipped
    limits: Floats  # (rows, 2) how far the window shows the scene
    window: Ints
    source: Ints  # the object's position in the scene's labels
    visible: Floats
    labelled: Bools  # false for fragments, objects of the wrong size and ignored regions
    fragment: Bools

    @cached_property
    def labels(self) -> Labels:
        """Every row, clipped."""
        return cut_to(self.mapped, self.limits, self.visible)

    def in_window(self, window: int) -> Labels:
        """What a sample carries: its labelled objects, and ignored regions, flagged as such."""
        labels, windows = self._carried
        first, last = windows.searchsorted((window, window + 1)).tolist()
        return labels if last - first == len(labels) else labels[first:last]

    @cached_property
    def _carried(self) -> tuple[Labels, Ints]:
        rows = self.labelled | self.mapped.ignored
        if rows.all():
            return self.labels, self.window
        return cut_to(self.mapped[rows], self.limits[rows], self.visible[rows]), self.window[rows]


def sight(
    labels: Labels, windows: Sequence[Window], resolutions: Sequence[float], rule: LabelRule
) -> Sightings:
    """Map a scene's labels into many windows at once."""
    pairs = meeting_boxes(window_boxes(windows), labels.xyxy)
    return sight_pairs(labels, *window_table(windows), resolutions, rule, pairs)


def window_boxes(windows: Sequence[Window]) -> Floats:
    """(M, 4) the bounds of each window in the scene."""
    return np.array([window.box for window in windows]).reshape(-1, 4)


def window_table(windows: Sequence[Window]) -> tuple[Floats, Floats]:
    """(M, 6) each window's map, and (M, 2) how far it shows the scene."""
    rows = np.array([(*_COEFFICIENTS(w.to_sample), *w.shown_size) for w in windows]).reshape(-1, 8)
    return rows[:, :6], rows[:, 6:]


def sight_pairs(
    labels: Labels,
    maps: Floats,
    limits: Floats,
    resolutions: Sequence[float] | Floats,
    rule: LabelRule,
    pairs: tuple[Ints, Ints],
) -> Sightings:
    """The same, for the pairs of window and object that may meet, sorted by window."""
    window, source = pairs
    mapped, limits = labels[source].transformed(maps.take(window, 0)), limits.take(window, 0)
    visible = visible_shares(mapped, limits)
    if not (shows := visible > 0).all():
        mapped, limits, visible = mapped[shows], limits[shows], visible[shows]
        window, source = window[shows], source[shows]

    right_size = rule.right_size(mapped, source, np.asarray(resolutions)[window])
    enough = (visible > rule.min_visible) | (visible == 1)
    is_object = ~mapped.ignored
    labelled, fragment = is_object & enough & right_size, is_object & ~enough
    return Sightings(mapped, limits, window, source, visible, labelled, fragment)
