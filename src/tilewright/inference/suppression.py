"""Thin out one tile's raw candidates by Ultralytics' rules, so that a model's figures carry over.

Candidates come best first. Both functions return the indices of those that stay, in order.
"""

import cv2
import numpy as np
import shapely

from tilewright.geometry.arrays import Floats, Ints

_BOXES_AT_ONCE = 1024  # bounds the pairs in memory when a low confidence lets thousands through


def suppress_upright(xyxy: Floats, class_ids: Ints, iou: float) -> Ints:
    """Greedy: a box goes when a better one of its class that stays overlaps it."""
    xywh = np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])
    ranks = np.arange(len(xyxy), 0, -1, dtype=np.float32)
    kept = [np.empty(0, np.int64)]
    for class_id in np.unique(class_ids):
        own = np.flatnonzero(class_ids == class_id)
        kept.append(own[list(cv2.dnn.NMSBoxes(xywh[own].tolist(), ranks[own].tolist(), 0, iou))])
    return np.sort(np.concatenate(kept))


def suppress_oriented(boxes: Floats, angles: Floats, class_ids: Ints, iou: float) -> Ints:
    """A box goes when any better one of its class is too like it, taking both as Gaussians."""
    centres, (long, short) = boxes[:, :2], np.square(boxes[:, 2:]).T / 12
    cos, sin = np.cos(angles), np.sin(angles)
    xx, yy = long * cos**2 + short * sin**2, long * sin**2 + short * cos**2
    covariances = np.column_stack([xx, yy, (long - short) * cos * sin])
    # A likeness of `iou` allows a Bhattacharyya distance of `most`. That needs the centres, along
    # each axis, within 2 sqrt(most) times the sum of the two standard deviations.
    most = -np.log(max(1 - (1 - iou) ** 2, 1e-7))
    reach = 2 * np.sqrt(most * covariances[:, :2])
    bounds = np.asarray(shapely.box(*(centres - reach).T, *(centres + reach).T))
    tree, stays = shapely.STRtree(bounds), np.ones(len(boxes), bool)
    for start in range(0, len(boxes), _BOXES_AT_ONCE):
        worse, better = tree.query(bounds[start : start + _BOXES_AT_ONCE])
        worse = worse + start
        rivals = (better < worse) & (class_ids[better] == class_ids[worse])
        worse, better = worse[rivals], better[rivals]
        apart = _distance(centres[worse] - centres[better], covariances[worse], covariances[better])
        stays[worse[apart <= most]] = False
    return np.flatnonzero(stays)


def _distance(shifts: Floats, first: Floats, second: Floats) -> Floats:
    """Bhattacharyya's, between Gaussians whose (N, 3) covariances are xx, yy and xy."""
    mean = (first + second) / 2
    of_mean, of_first, of_second = (
        np.maximum(c[:, 0] * c[:, 1] - c[:, 2] ** 2, 1e-12) for c in (mean, first, second)
    )
    (x, y), (xx, yy, xy) = shifts.T, mean.T
    by_place = (yy * x**2 - 2 * xy * x * y + xx * y**2) / of_mean / 8
    distance: Floats = by_place + np.log(of_mean / np.sqrt(of_first * of_second)) / 2
    return distance
