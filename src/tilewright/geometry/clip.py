"""The one clipper: labels in a sample's coordinates, cut to the sample's edges."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike

from tilewright.geometry.arrays import EDGE_TOLERANCE, Floats, Ints
from tilewright.geometry.cut_quads import quads_within
from tilewright.geometry.labels import Flag, Kind, Labels

_LEAST_AREA = 1e-4  # square pixels; above the rounding of `_areas_inside`


class Clipped(NamedTuple):
    """The objects with some area inside, in their first order."""

    labels: Labels  # inside the edges; those that were cut have Flag.CUT
    index: Ints  # type: ignore[assignment]  # the position of each in the labels given
    visible: Floats  # the share of its area that is inside; exactly 1 for a whole one


def clip_labels(labels: Labels, width: ArrayLike, height: ArrayLike) -> Clipped:
    """Cut labels to (0, 0, width, height). The sizes may differ from object to object."""
    limits = np.empty((len(labels), 2))
    limits[:, 0], limits[:, 1] = width, height
    visible = visible_shares(labels, limits)
    index = np.flatnonzero(visible)
    shown = labels if len(index) == len(labels) else labels[index]
    return Clipped(cut_to(shown, limits[index], visible[index]), index, visible[index])


def visible_shares(labels: Labels, limits: Floats) -> Floats:
    """The share of each object's area inside (0, 0) to its (N, 2) limits. No shape is built."""
    (x0, y0, x1, y1), (width, height) = labels.xyxy.T, limits.T
    margin = np.minimum(np.minimum(x0, y0), np.minimum(width - x1, height - y1))
    whole = margin >= -EDGE_TOLERANCE
    visible: Floats = whole.astype(np.float64)
    if whole.all():
        return visible
    reach = np.minimum(np.minimum(x1, y1), np.minimum(width - x0, height - y0))
    crossing = np.flatnonzero((reach > EDGE_TOLERANCE) & ~whole)
    if len(crossing):
        cut = labels[crossing]
        inside = _areas_inside(cut, limits[crossing])
        share = np.minimum(inside / np.maximum(cut.areas, EDGE_TOLERANCE), np.nextafter(1, 0))
        visible[crossing] = np.where(inside > _LEAST_AREA, share, 0)
    return visible


def _areas_inside(labels: Labels, limits: Floats) -> Floats:
    """By Green's theorem, the area inside is the integral of clamped x over clamped y."""
    firsts = np.flatnonzero(labels.part_starts)
    following = np.arange(1, len(labels.points) + 1)
    following[np.append(firsts[1:], len(following)) - 1] = firsts
    (x, y), (next_x, next_y) = labels.points.T, labels.points[following].T
    width, height = np.repeat(limits, labels.counts, axis=0).T

    top, bottom = y.clip(0, height), next_y.clip(0, height)
    slope = np.divide(next_x - x, next_y - y, out=np.zeros(len(x)), where=top != bottom)
    ends = x + slope * (top - y), x + slope * (bottom - y)
    left, right = np.minimum(*ends), np.maximum(*ends)
    low, high = left.clip(0, width), right.clip(0, width)
    integral = (high - low) * (high + low) / 2 + width * (right - np.maximum(left, width)).clip(0)
    mean_x = np.divide(integral, right - left, out=low, where=right > left)

    parts = np.abs(np.add.reduceat(mean_x * (bottom - top), firsts))
    areas: Floats = np.add.reduceat(parts, np.searchsorted(firsts, labels.offsets[:-1]))
    return areas


def cut_to(labels: Labels, limits: Floats, visible: Floats) -> Labels:
    """The shapes of objects that show these shares, all above 0.

    Boxes and polygons become their part inside. An oriented box stays a quad, with its angle and
    its first corner.
    """
    if len(cut := np.flatnonzero(visible < 1)):
        labels = replace(labels, flags=labels.flags | (visible < 1) * np.uint8(Flag.CUT))
        crossing = labels[cut]
        x0, y0, x1, y1 = crossing.xyxy.T
        # Clamping cuts an upright box exactly. A turned one is clipped as the polygon it now is.
        four_sided = (crossing.kinds != Kind.POLYGON) & (crossing.counts == 4)
        upright = four_sided & np.isclose(crossing.areas, (x1 - x0) * (y1 - y0))
        oriented = four_sided & (crossing.kinds == Kind.ORIENTED) & ~crossing.ignored
        if len(quads := cut[oriented & ~upright]):
            points, own = labels.points.copy(), labels.offsets[quads, None] + np.arange(4)
            shown = visible[quads] * crossing.areas[oriented & ~upright]
            points[own] = quads_within(points[own], limits[quads], shown)
            labels = replace(labels, points=points)
        if len(others := cut[~oriented & ~upright]):
            labels = _intersected(labels, others, limits[others])
    points = np.minimum(np.maximum(labels.points, 0), np.repeat(limits, labels.counts, axis=0))
    return replace(labels, points=points)


def _intersected(labels: Labels, which: Ints, limits: Floats) -> Labels:
    shapes = labels[which].to_shapely()
    crossed = ~shapely.is_valid(shapes)
    shapes[crossed] = shapely.make_valid(shapes[crossed], method="structure", keep_collapsed=False)
    pieces = np.asarray(shapely.intersection(shapes, shapely.box(0, 0, *limits.T)))
    shows = shapely.area(pieces) > 0
    return labels.updated(which[shows], labels[which[shows]].with_shapes(pieces[shows]))
