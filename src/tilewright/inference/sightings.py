"""What a detector saw in each tile of a scene, brought back to scene pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tilewright.geometry.arrays import EDGE_TOLERANCE, Bools, Floats, Ints
from tilewright.geometry.clip import clip_labels
from tilewright.geometry.labels import Kind, Labels
from tilewright.geometry.repair import repair_labels
from tilewright.geometry.window import Window
from tilewright.inference.scores import scores_of

# A detector ends a cut object's box near the tile's edge, not on it: this near counts as touching.
TOUCH_PIXELS = 2.0
TOUCH_SHARE = 0.03  # of the box's width or height
# No rectangle fits what is left of a tilted object, so its box can stop well short of the edge.
ORIENTED_TOUCH_SHARE = 0.25

# Times left, top, right, bottom, this gives a "reach": on all four sides, more is farther out.
OUTWARD: Floats = np.array([-1.0, -1.0, 1.0, 1.0])


@dataclass(frozen=True)
class Sightings:
    """N scored boxes. One object may have been sighted in several tiles, whole or in part."""

    labels: Labels  # as the detector gave them
    visible: Labels  # the part of each that lies in its tile
    tiles: Ints  # (N,) the window that each came from
    limits: Floats  # (N, 4) that window's reach where the box may be cut by it, else infinite
    views: Floats  # (T, 4) the reach of each window; infinite where the scene ends
    pixel_sizes: Floats  # (T,) scene pixels per pixel of each window

    @cached_property
    def reach(self) -> Floats:
        return self.visible.xyxy * OUTWARD

    @cached_property
    def at_edge(self) -> Bools:
        """(N, 4) where a box ends at an inner edge, and not only as near as an oriented one may."""
        return with_margin(self.reach, self.pixel_sizes[self.tiles, None]) >= self.limits

    @cached_property
    def touching(self) -> Bools:
        """Which boxes can be fragments."""
        return np.asarray(np.isfinite(self.limits).any(axis=1))


def collect_sightings(
    found: Sequence[Labels], windows: Sequence[Window], width: int, height: int
) -> Sightings:
    """Gather the boxes of each upright window.

    Boxes without a score get 1. Those with no area in their tile are no objects, and are dropped.
    """
    tiles = np.repeat(np.arange(len(windows)), [len(labels) for labels in found])
    to_scene = np.array([window.to_scene[:6] for window in windows]).reshape(-1, 6)
    sizes = np.array([(window.width, window.height) for window in windows]).reshape(-1, 2)
    scales, origins = to_scene[:, [0, 4]], to_scene[:, [2, 5]]
    views = np.hstack([origins, origins + sizes * scales]) * OUTWARD
    scene = np.array([0, 0, width, height])

    labels, _, invalid = repair_labels(Labels.concatenate(found))
    labels, tiles = replace(labels, scores=scores_of(labels))[~invalid], tiles[~invalid]
    # As outlines, since the clipper would keep an oriented box a quad, and so not exact.
    kinds = np.where(labels.kinds == Kind.BOX, labels.kinds, np.uint8(Kind.POLYGON))
    on_scene = np.minimum(sizes, (scene[2:] - origins) / scales)
    visible, shown, _ = clip_labels(replace(labels, kinds=kinds), *on_scene[tiles].T)
    tiles = tiles[shown]
    labels = labels[shown].transformed(to_scene[tiles])
    visible = replace(visible, kinds=labels.kinds).transformed(to_scene[tiles])

    views[views >= scene - EDGE_TOLERANCE] = np.inf
    pixel_sizes = np.sqrt(scales.prod(axis=1)).round(6)
    shares = np.where(labels.kinds == Kind.ORIENTED, ORIENTED_TOUCH_SHARE, TOUCH_SHARE)[:, None]
    touches = with_margin(visible.xyxy * OUTWARD, pixel_sizes[tiles, None], shares) >= views[tiles]
    limits = np.where(touches, views[tiles], np.inf)
    return Sightings(labels, visible, tiles, limits, views, pixel_sizes)


def with_margin(reach: Floats, pixel_size: Floats, share: Floats | float = TOUCH_SHARE) -> Floats:
    """The (..., 4) reach of boxes, out to where an edge would count as touched."""
    margins = TOUCH_PIXELS * pixel_size + share * (reach[..., :2] + reach[..., 2:])
    return reach + np.tile(margins, 2)
