"""Bring a cut oriented box inside its sample, without turning it."""

from itertools import product

import numpy as np
import shapely

from tilewright.geometry.arrays import EDGE_TOLERANCE, Bools, Floats, cross
from tilewright.geometry.rectangles import box_corners, min_area_rectangles

_MOST_TURN = np.tan(np.radians(1))
_LEAST_KEPT = 0.5  # of the area that shows
_NEIGHBOURS = np.array([[1, 3], [2, 0], [3, 1], [0, 2]])
_TRIMS = np.array([(a, 1 - b) for a, b in product((0, 0.08, 0.16, 0.28, 0.42), repeat=2)])


def quads_within(quads: Floats, limits: Floats, shown_areas: Floats) -> Floats:
    """Quads inside (0, limits) that a trainer refits to rectangles at the whole objects' angles."""
    slid = _slide_inside(quads, limits)
    outside = ((slid < -EDGE_TOLERANCE) | (slid > limits[:, None] + EDGE_TOLERANCE)).any((1, 2))
    spoilt = ~_keeps_angle(quads, slid) | outside | (_areas(slid) < _LEAST_KEPT * shown_areas)
    if spoilt.any():
        slid[spoilt] = _widest_strip(min_area_rectangles(quads[spoilt])[0], limits[spoilt])
    return slid


def _areas(quads: Floats) -> Floats:
    a, b, c, d = np.moveaxis(quads, -2, 0)
    areas: Floats = np.abs(cross(c - a, d - b)) / 2
    return areas


def _slide_inside(quads: Floats, limits: Floats) -> Floats:
    """Slide each outside corner along one of its own edges. Clamping it would turn the box."""
    for axis, sign in ((0, -1), (0, 1), (1, -1), (1, 1)):
        past = sign * (quads[..., axis] - limits[:, axis, None] * (sign > 0))
        # The share of the way to each neighbour at which the corner is inside.
        reach = past[..., None] - past[:, _NEIGHBOURS]
        shares = past.clip(0)[..., None] / np.maximum(reach, EDGE_TOLERANCE**2)
        towards = _NEIGHBOURS[np.arange(4), shares.argmin(-1)]
        targets = np.take_along_axis(quads, towards[..., None], axis=1)
        quads = quads + shares.min(-1, keepdims=True).clip(0, 1) * (targets - quads)
    return quads


def _keeps_angle(quads: Floats, slid: Floats) -> Bools:
    """Three edges on their old lines fix the angle. At a sample's corner, two can leave them."""
    before, after = (np.roll(q, 1, axis=1) - q for q in (quads, slid))
    on_line = np.abs(cross(before, after)) < _MOST_TURN * (before * after).sum(-1) - EDGE_TOLERANCE
    # Then the rectangle along an old line must be clearly smaller than any along a new edge.
    ways = after / np.linalg.norm(after, axis=-1, keepdims=True).clip(EDGE_TOLERANCE)
    ways, corners = ways[:, :, None], slid[:, None]
    areas = np.ptp((ways * corners).sum(-1), axis=2) * np.ptp(cross(ways, corners), axis=2)
    old, new = (np.where(which, areas, np.inf).min(1) for which in (on_line, ~on_line))
    kept: Bools = (on_line.sum(1) >= 3) | (old < 0.99 * new)
    return kept


def _widest_strip(rectangles: Floats, limits: Floats) -> Floats:
    """The largest quad that fits between two lines parallel to a side, and keeps the angle."""
    # The second call starts at the next corner, so its lines run the other way.
    across = np.roll(_strips(np.roll(rectangles, -1, axis=1), limits), 1, axis=2)
    strips = np.concatenate([_strips(rectangles, limits), across], axis=1)
    kept = _keeps_angle(rectangles.repeat(strips.shape[1], axis=0), strips.reshape(-1, 4, 2))
    # A sliver may have no strip that keeps its angle, and then takes the largest.
    worth = _areas(strips) * np.where(kept.reshape(len(strips), -1), 1, EDGE_TOLERANCE)
    widest: Floats = strips[np.arange(len(strips)), worth.argmax(1)]
    return widest


def _strips(rectangles: Floats, limits: Floats) -> Floats:
    """(N, ways, 4, 2) parts inside, along the first edge: with slanted ends, and with square ones.

    A rectangle's point is its first corner, plus u times its first edge, plus v times its last.
    """
    origins, sides = rectangles[:, :1], rectangles[:, [1, 3]] - rectangles[:, :1]
    samples = (box_corners(np.hstack([0 * limits, limits])) - origins) @ np.linalg.inv(sides)
    shown = shapely.bounds(shapely.intersection(shapely.polygons(samples), shapely.box(0, 0, 1, 1)))
    v = shown[:, 1, None, None] + _TRIMS * (shown[:, 3] - shown[:, 1])[:, None, None]
    origins, along, down = origins[:, None], sides[:, None, :1], sides[:, None, 1:]
    # Where each line enters and leaves the sample: (N, ways, 2).
    starts = origins + v[..., None] * down
    step = np.where(np.abs(along) < EDGE_TOLERANCE, EDGE_TOLERANCE, along)
    edges = [(edge - starts) / step for edge in (0, limits[:, None, None])]
    first, last = np.minimum(*edges).max(-1).clip(0, 1), np.maximum(*edges).min(-1).clip(0, 1)
    slanted = np.stack([first[..., 0], last[..., 0], last[..., 1], first[..., 1]], axis=-1)
    square = np.stack([first.max(-1), last.min(-1)], axis=-1)
    has_room = square[..., :1] < square[..., 1:]
    u = np.concatenate([slanted, np.where(has_room, square[..., [0, 1, 1, 0]], slanted)], axis=1)
    strips: Floats = np.tile(starts[:, :, [0, 0, 1, 1]], (1, 2, 1, 1)) + u[..., None] * along
    return strips
