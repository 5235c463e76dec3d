"""Mend the shapes that people draw by accident."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from tilewright.geometry.arrays import Bools, Floats, Ints
from tilewright.geometry.labels import Kind, Labels
from tilewright.geometry.rectangles import clockwise, min_area_rectangles

_NEXT = np.array([1, 2, 3, 0])
_NO_AREA = 1e-6  # square pixels
_FARTHEST = 1e9  # pixels; no image reaches so far, and areas stay finite


class Repaired(NamedTuple):
    labels: Labels  # the same objects in the same order; drop the invalid ones before use
    reasons: dict[str, Ints]  # what was wrong -> the objects mended for it
    invalid: Bools  # no area, or coordinates that are not finite


def repair_labels(labels: Labels) -> Repaired:
    """Make quads convex and clockwise, and polygons simple. The first corner stays first."""
    if not np.abs(labels.points).max(initial=0) < _FARTHEST:  # true for NaN too
        sane = np.repeat((np.abs(labels.xyxy) < _FARTHEST).all(1), labels.counts)
        labels = replace(labels, points=np.where(sane[:, None], labels.points, 0))
    invalid = np.zeros(len(labels), bool)
    is_quad = (labels.kinds != Kind.POLYGON) & (labels.counts == 4)
    quad, other = np.flatnonzero(is_quad), np.flatnonzero(~is_quad)
    reasons = {}

    corners = (labels[quad] if len(other) else labels).points.reshape(-1, 4, 2)
    if len(wrong := quad[spoilt := ~is_convex(corners)]):
        points, own = labels.points.copy(), labels.offsets[wrong, None] + np.arange(4)
        points[own], faults, invalid[wrong] = _repair_quads(corners[spoilt])
        reasons = {fault: wrong[found] for fault, found in faults.items()}
        labels = replace(labels, points=points)
    if len(other):
        polygons, crossed, invalid[other] = _repair_polygons(labels[other] if len(quad) else labels)
        reasons["self-crossing outline"] = other[crossed]
        labels = labels.updated(other, polygons) if len(quad) else polygons
    return Repaired(labels, {why: found for why, found in reasons.items() if len(found)}, invalid)


def is_convex(quads: Floats) -> Bools:
    """Whether each of the (N, 4, 2) quads turns clockwise at every corner."""
    return np.asarray(_turns(quads).min(0) > _NO_AREA)


def _turns(quads: Floats) -> Floats:
    """(4, N) positive where clockwise. In this order numpy works along whole rows."""
    x, y = np.ascontiguousarray(quads.T)
    across, down = x[_NEXT] - x, y[_NEXT] - y
    return np.asarray(across * down[_NEXT] - down * across[_NEXT])


def _repair_quads(quads: Floats) -> tuple[Floats, dict[str, Bools], Bools]:
    """None of these is convex and clockwise. They are changed in place."""
    turns = _turns(quads)
    right, left = (turns > _NO_AREA).sum(0), (turns < -_NO_AREA).sum(0)
    flat, backwards, crossed = right + left == 0, left == 4, (right == 2) & (left == 2)
    folded = ~(flat | backwards | crossed)
    quads[crossed | folded] = _around_centre(quads[crossed | folded])
    quads[backwards] = clockwise(quads[backwards])
    quads[folded] = min_area_rectangles(quads[folded])[0]
    faults = {
        "anticlockwise corners": backwards,
        "crossed corners": crossed,
        "repeated, collinear or inward corner": folded,
    }
    return quads, faults, flat


def _around_centre(quads: Floats) -> Floats:
    """The corners in clockwise order around their centre, from the first."""
    x, y = np.moveaxis(quads - quads.mean(1, keepdims=True), -1, 0)
    bearings = np.arctan2(y, x)
    order = np.argsort((bearings - bearings[:, :1]) % (2 * np.pi), axis=1, kind="stable")
    return np.take_along_axis(quads, order[..., None], axis=1)


def _repair_polygons(labels: Labels) -> tuple[Labels, Ints, Bools]:
    labels, invalid = _without_stray_parts(labels)
    drawn = np.flatnonzero(~invalid)
    drawn = drawn[~_plainly_sound(labels[drawn] if invalid.any() else labels)]
    if not len(drawn):
        return labels, drawn, invalid
    shapes = labels[drawn].to_shapely()
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    invalid[drawn] = shapely.area(shapes) <= _NO_AREA
    mended = broken & ~invalid[drawn]
    if mended.any():
        labels = labels.updated(drawn[mended], labels[drawn[mended]].with_shapes(shapes[mended]))
    return labels, drawn[mended], invalid


def _plainly_sound(labels: Labels) -> Bools:
    """One outline that has area and does not touch itself: no polygon need be built for it."""
    sound = _are_stars(labels) if len(labels) else np.empty(0, bool)
    if len(others := labels[~sound]):
        ring_of = np.cumsum(others.part_starts) - 1
        simple = np.asarray(shapely.is_simple(shapely.linearrings(others.points, indices=ring_of)))
        first, last = ring_of[others.offsets[:-1]], ring_of[others.offsets[1:] - 1]
        sound[~sound] = simple[first] & (first == last) & (others.areas > _NO_AREA)
    return sound


def _are_stars(labels: Labels) -> Bools:
    """Outlines that go once round their centre and never turn back. None can touch itself."""
    firsts, lasts = labels.offsets[:-1], labels.offsets[1:] - 1
    points = np.ascontiguousarray(labels.points).view(np.complex128)[:, 0]  # x + iy
    local = points - np.repeat(np.add.reduceat(points, firsts) / labels.counts, labels.counts)
    following = np.roll(local, -1)
    following[lasts] = local[firsts]
    swept = (local.conj() * following).imag
    one_way = np.minimum.reduceat(swept, firsts) > _NO_AREA
    one_way |= np.maximum.reduceat(swept, firsts) < -_NO_AREA
    rounds = np.add.reduceat((local.imag < 0) & (following.imag >= 0), firsts, dtype=np.int32)
    parts = np.add.reduceat(labels.part_starts, firsts, dtype=np.int32)
    return np.asarray(one_way & (rounds == 1) & (parts == 1))


def _without_stray_parts(labels: Labels) -> tuple[Labels, Bools]:
    """Drop parts of one or two points. An object that has no others keeps them, and is invalid."""
    sizes = np.diff(np.flatnonzero(labels.part_starts), append=len(labels.points))
    in_outline = np.repeat(sizes >= 3, sizes)
    if in_outline.all():
        return labels, np.zeros(len(labels), bool)
    invalid = ~np.logical_or.reduceat(in_outline, labels.offsets[:-1])
    kept = in_outline | np.repeat(invalid, labels.counts)
    offsets = np.concatenate([[0], np.cumsum(kept)])[labels.offsets]
    points, starts = labels.points[kept], labels.part_starts[kept]
    return replace(labels, points=points, offsets=offsets, part_starts=starts), invalid
