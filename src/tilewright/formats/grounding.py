"""Objects in map coordinates are put on every raster that they touch, in its pixels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import shapely
from affine import Affine

from tilewright.errors import DataError, Finding
from tilewright.formats.names import fold
from tilewright.formats.projections import LON_LAT, bounds_in, is_on_earth, reproject
from tilewright.formats.reading import Entry, Header, NoPairsError, Parsed, ReadOptions
from tilewright.geometry.arrays import Bools, Floats, Ints
from tilewright.geometry.labels import Kind, Labels
from tilewright.geometry.rectangles import box_corners

PIXELS = "pixels"  # Stands for the system of a file that counts in its images' pixels.

# Pixels. An outline that was cut at one raster's edge must not count on the next raster.
_RIM = 0.5
_UPRIGHT = 0.01  # Pixels.
_NO_GEOREFERENCE = (
    "the labels are in map coordinates, but the image has no georeference; "
    "use the GeoTIFF that they were drawn on"
)


class Group(NamedTuple):
    """The objects of one layer that name the same image, or none."""

    path: Path
    crs: str | None
    image: str | None
    objects: Ints


class _Hits(NamedTuple):
    """One row for each object and each raster that it touches."""

    objects: Ints
    rasters: Ints
    labels: Labels  # In that raster's pixels.


def ground(on_map: Parsed, groups: Sequence[Group], options: ReadOptions) -> Parsed:
    """`on_map` holds the groups' objects in their files' own coordinates."""
    labels = on_map.labels
    headers = () if all(group.crs == PIXELS for group in groups) else options.headers()
    named = _named_rasters(groups, headers)
    mapped = [at for at, header in enumerate(headers) if header.georeference]
    in_pixels = [
        group.crs == PIXELS
        or (group.crs is None and not any(headers[at].georeference for at in own or mapped))
        for group, own in zip(groups, named, strict=True)
    ]
    placeable = [g for g, pixels in zip(groups, in_pixels, strict=True) if not pixels]
    hits = _all_hits(labels, [group for group in placeable if len(group.objects)], headers)
    group_of = np.zeros(len(labels), np.int64)
    for at, group in enumerate(groups):
        group_of[group.objects] = at
    order = np.argsort(group_of[hits.objects], kind="stable")
    ends = np.searchsorted(group_of[hits.objects][order], np.arange(len(groups) + 1))
    spoken_for = np.zeros(len(headers), bool)
    spoken_for[[at for own in named for at in own]] = True

    # The rows of the result are picked from the hits, followed by the objects as they came.
    placed: list[tuple[Entry, Ints]] = []
    for at, (group, own) in enumerate(zip(groups, named, strict=True)):
        unmoved = len(hits.objects) + group.objects
        if in_pixels[at] or not len(group.objects):
            placed.append((_pixel_entry(group, labels.xyxy[group.objects], headers), unmoved))
            continue
        rows = _kept_rows(order[ends[at] : ends[at + 1]], hits, own, spoken_for)
        rows = rows[np.argsort(hits.rasters[rows], kind="stable")]
        rasters, starts = np.unique(hits.rasters[rows], return_index=True)
        for raster, part in zip(rasters, np.split(rows, starts[1:]), strict=False):
            placed.append((Entry(group.path, header=headers[raster]), part))
        if (astray := ~np.isin(group.objects, hits.objects[rows])).any():
            placed.append((Entry(group.path), unmoved[astray]))
    if len(labels) and not any(entry.header or entry.image for entry, _ in placed):
        raise _on_no_raster(next(g for g in groups if len(g.objects)), labels, headers)

    picks = np.concatenate([np.empty(0, np.int64), *(rows for _, rows in placed)])
    return replace(
        on_map,
        entries=[entry for entry, _ in placed],
        labels=_squared(_clockwise(Labels.concatenate([hits.labels, labels])[picks])),
        owners=np.repeat(np.arange(len(placed)), [len(rows) for _, rows in placed]),
        lines=np.concatenate([on_map.lines[hits.objects], on_map.lines])[picks],
        findings=(*on_map.findings, *_joined_files([entry for entry, _ in placed])),
    )


def _named_rasters(groups: Sequence[Group], headers: Sequence[Header]) -> list[list[int]]:
    """For each group, the rasters that have the name that it states, or else its file's."""
    by_name = defaultdict(list)
    for at, header in enumerate(headers):
        for name in (header.path.name, header.path.stem):
            by_name[fold(name)].append(at)
    named = []
    for group in groups:
        stated = PurePosixPath(fold(group.image or "").replace("\\", "/"))
        own = by_name.get(stated.name) or by_name.get(fold(group.path.stem), [])
        if len(own) > 1:
            paths = {at: fold(headers[at].path.as_posix()) for at in own}
            own = [at for at in own if paths[at].endswith(f"/{stated}")] or own
        named.append(own)
    return named


def _implied_system(xyxy: Floats) -> str | None:
    """Longitude and latitude if they can be. None stands for each raster's own system."""
    return LON_LAT if (np.abs(xyxy) <= (180, 90, 180, 90)).all() else None


def _all_hits(labels: Labels, groups: Sequence[Group], headers: Sequence[Header]) -> _Hits:
    """The groups are those in map coordinates that have objects."""
    targets: dict[str, dict[int, Affine]] = defaultdict(dict)
    for at, header in enumerate(headers):
        if header.georeference:
            targets[header.georeference.crs][at] = header.georeference.transform
    systems: dict[str | None, list[Group]] = defaultdict(list)
    for group in groups:
        systems[group.crs or _implied_system(labels.xyxy[group.objects])].append(group)
    sizes = np.array([(header.width, header.height) for header in headers])
    found = [(np.empty(0, np.int64), np.empty(0, np.int64), Labels.empty())]
    for source, members in systems.items():
        objects = np.concatenate([group.objects for group in members])
        own = labels[objects]
        tree = shapely.STRtree(np.asarray(shapely.box(*own.xyxy.T)))
        for target, transforms in targets.items():
            start = source if source and is_on_earth(source) and is_on_earth(target) else target
            try:
                rows, rasters, moved = _hits(own, tree, (start, target), transforms, sizes)
            except DataError as error:
                raise DataError(error.message, members[0].path) from None
            found.append((objects[rows], rasters, moved))
    objects_of, rasters_of, labels_of = zip(*found, strict=True)
    return _Hits(np.hstack(objects_of), np.hstack(rasters_of), Labels.concatenate(labels_of))


def _hits(
    labels: Labels,
    tree: shapely.STRtree,
    systems: tuple[str, str],
    transforms: dict[int, Affine],
    image_sizes: Ints,
) -> _Hits:
    """Objects of one system on rasters of another. Only those near a raster are reprojected."""
    (source, target), boxes, rasters = systems, [], []
    for at, transform in transforms.items():
        corners = Labels.from_xyxy([0, 0, *image_sizes[at]]).transformed(transform).points
        for bounds in bounds_in(corners, target, source):
            boxes.append(bounds)
            rasters.append(at)
    near, which = tree.query(shapely.box(*np.reshape(boxes, (-1, 4)).T))
    pairs = np.unique(np.array(rasters, np.int64)[near] * len(labels) + which)
    rasters_of, objects_of = np.divmod(pairs, len(labels))
    if not len(pairs):
        return _Hits(objects_of, rasters_of, Labels.empty())
    present, row_of = np.unique(rasters_of, return_inverse=True)
    to_pixels = np.array([(~transforms[at])[:6] for at in present])[row_of]
    sizes = image_sizes[rasters_of]
    moved = labels[objects_of]
    moved = replace(moved, points=reproject(moved.points, source, target)).transformed(to_pixels)
    touch = np.asarray(((moved.xyxy[:, :2] >= 0) & (moved.xyxy[:, 2:] <= sizes)).all(1))
    inner = shapely.box(_RIM, _RIM, *(sizes[~touch] - _RIM).T)
    touch[~touch] = shapely.intersects(inner, moved[~touch].to_shapely())
    return _Hits(objects_of[touch], rasters_of[touch], moved[touch])


def _kept_rows(rows: Ints, hits: _Hits, own: list[int], spoken_for: Bools) -> Ints:
    """Labels made for one raster stay off its neighbours, which would get each object twice.

    If some lie wholly on a raster with no labels of its own, they were made for more than one.
    """
    if not own:
        return rows
    at_home = np.isin(hits.rasters[rows], own)
    free = ~spoken_for[hits.rasters[rows]]
    spreads = not np.isin(hits.objects[rows[free]], hits.objects[rows[at_home]]).all()
    return rows[at_home | free] if spreads else rows[at_home]


def _pixel_entry(group: Group, xyxy: Floats, headers: Sequence[Header]) -> Entry:
    """An entry that is paired by name, as other formats' are."""
    sides = xyxy[:, 2:] - xyxy[:, :2]
    if group.crs is None and len(xyxy) and _implied_system(xyxy) and sides.max() < _RIM:
        raise NoPairsError(_NO_GEOREFERENCE, group.path)
    if group.image is None and len(headers) == 1 and len(xyxy):
        return Entry(group.path, header=headers[0])
    return Entry(group.path, group.image or group.path.stem)


def _joined_files(entries: Sequence[Entry]) -> Iterable[Finding]:
    """Files add up, which is wrong if one holds results, or the outline of the surveyed area."""
    firsts: dict[Path, Path] = {}
    findings = {}
    for path, image in ((entry.path, entry.header.path) for entry in entries if entry.header):
        if (first := firsts.setdefault(image, path)) != path:
            message = f"its objects join those of {first.name} on {image.name}"
            advice = "--labels chooses one file"
            findings[path] = Finding("joined-files", f"{message}; {advice}", path, severity="note")
    return findings.values()


def _clockwise(labels: Labels) -> Labels:
    """Map files wind their rings by the map's rule. Each outline keeps its first point."""
    if not len(labels):
        return labels
    firsts = np.flatnonzero(labels.part_starts)
    sizes = np.diff(firsts, append=len(labels.points))
    part, rows = np.cumsum(labels.part_starts) - 1, np.arange(len(labels.points))
    mirrored = firsts[part] + (firsts[part] - rows) % sizes[part]
    backwards = labels.signed_part_areas()[part] < 0
    return replace(labels, points=labels.points[np.where(backwards, mirrored, rows)])


def _squared(labels: Labels) -> Labels:
    """A box loses the reprojection's rounding, or is an oriented box if its raster turns it."""
    quad = labels.kinds != Kind.POLYGON
    of_quads = np.repeat(quad, labels.counts)
    corners = labels.points[of_quads].reshape(-1, 4, 2)
    upright = box_corners(labels.xyxy[quad])
    gaps = np.abs(corners[:, :, None] - upright[:, None]).max(-1).min(1).max(-1)
    is_box = (labels.kinds[quad] == Kind.BOX) & (gaps < _UPRIGHT)
    points, kinds = labels.points.copy(), labels.kinds.copy()
    points[of_quads] = np.where(is_box[:, None, None], upright, corners).reshape(-1, 2)
    kinds[quad] = np.where(is_box, Kind.BOX, Kind.ORIENTED)
    return replace(labels, points=points, kinds=kinds)


def _on_no_raster(group: Group, labels: Labels, headers: Sequence[Header]) -> DataError:
    for header in headers:
        if header.georeference:
            x, y = labels.xyxy[group.objects[0], :2]
            left, top = header.georeference.transform @ (0, 0)
            message = (
                f"no object lies on any raster: the first is at {x:.10g}, {y:.10g}, and "
                f"{header.path.name} starts at {left:.10g}, {top:.10g} in its own system; "
                "check that the labels belong to these rasters and state their coordinate system"
            )
            return NoPairsError(message, group.path)
    return NoPairsError(_NO_GEOREFERENCE, group.path)
