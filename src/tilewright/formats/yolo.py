"""YOLO: a class id, then a box's centre and size, four corners, or an outline."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tilewright.errors import DataError, Finding
from tilewright.formats.class_lists import ClassList, ClassLists, repeated_names
from tilewright.formats.files import is_number
from tilewright.formats.limits import MAX_CLASSES
from tilewright.formats.reading import Match, Parsed, Reader, ReadOptions
from tilewright.formats.rows import Rows, first_rows, read_rows
from tilewright.formats.values import LARGEST_SHARE
from tilewright.geometry.arrays import Floats, Ints, offsets_from, ragged_ranges
from tilewright.geometry.labels import Kind, Labels

_EXPECTED = "a YOLO row is `class cx cy w h` or `class x1 y1 x2 y2 x3 y3 ...`, all numbers"


def recognise(path: Path, head: str) -> Match:
    rows = first_rows(head)
    if not rows or not all(len(row) >= 5 and all(map(is_number, row[:-1])) for row in rows):
        return Match.NO
    if not any(is_number(row[-1]) for row in rows) or not all(
        float(row[0]).is_integer() for row in rows
    ):
        return Match.NO
    shares = [float(field) for row in rows for field in row[1:-1]]
    if sum(shares) <= LARGEST_SHARE * len(shares) and not all(
        share.is_integer() for share in shares
    ):
        return Match.SURE
    # In pixels, an even number of fields is far more often corners followed by two more numbers,
    # and nothing but triangles is VisDrone without its last column.
    if {len(row) for row in rows} == {7}:
        return Match.NO
    return Match.POSSIBLE if len(rows[0]) % 2 or len(rows[0]) == 6 else Match.NO


def read(paths: Sequence[Path], options: ReadOptions) -> Parsed:
    rows = read_rows(paths, options.encoding, _EXPECTED)
    values, counts = rows.numbers()
    firsts = offsets_from(counts)[:-1]
    lists = ClassLists(options)
    folders = [os.path.dirname(path) for path in paths]  # noqa: PTH120 - quicker than Path.parent
    nearest = {folder: lists.nearest(Path(folder)) for folder in dict.fromkeys(folders)}
    list_of_file = [nearest[folder] for folder in folders]
    class_ids, class_names, findings = _classes(rows, values[firsts], list_of_file)
    if any(found and found.has_keypoints for found in nearest.values()):
        counts = np.minimum(counts, 5)
    rows.require(counts >= 5, "the row has too few numbers")
    scores = _scores(rows, values[firsts + counts - 1], counts)
    sizes = (counts - 1) // 2
    coordinates = values[ragged_ranges(firsts + 1, 2 * sizes)]
    normalised = _is_normalised(rows, coordinates, 2 * sizes, scores is not None)
    labels = _shapes(coordinates.reshape(-1, 2), sizes, options.format)
    parsed = rows.parsed(replace(labels, class_ids=class_ids, scores=scores), class_names)
    return replace(parsed, normalised=normalised, findings=findings, side_files=lists.files)


def _scores(rows: Rows, last: Floats, counts: Ints) -> Floats | None:
    """Predictions end each row with a score. In some rows only, it is a number too few or many."""
    scored = counts % 2 == 0
    if not scored.any():
        return None
    wrong = (last < 0) | (last > 1) if scored.all() else scored ^ (scored.mean() > 0.5)
    if wrong.any():
        row = wrong.argmax()
        advice = "a score from 0 to 1 ends all rows or none"
        raise rows.error(row, f"the row has {counts[row]} numbers; {advice}")
    return last


def _is_normalised(rows: Rows, coordinates: Floats, counts: Ints, scored: bool) -> bool:
    if coordinates.max(initial=0) <= LARGEST_SHARE:
        return True
    firsts = offsets_from(counts)[:-1]
    if scored:  # A detector's corners may lie far outside the image, but their centre does not.
        large = np.add.reduceat(coordinates / np.repeat(counts, counts), firsts) > LARGEST_SHARE
    else:
        large = np.maximum.reduceat(coordinates, firsts) > LARGEST_SHARE
    if not large.any():
        return True
    # One stray value must not turn a whole file of shares into specks of a pixel.
    mostly_small = np.bincount(rows.owners, 2.0 * large - 1)[rows.owners] <= 0
    if (shares := ~large & mostly_small).any():
        stray = large & mostly_small
        path, line = rows.place(shares.argmax())
        message = f"this row is in pixels, but line {line} of {path} is normalised to 0-1"
        place = rows.place((stray if stray.any() else large).argmax())
        raise DataError(f"{message}; write all rows one way", *place)
    return False


def _shapes(points: Floats, sizes: Ints, format: str | None) -> Labels:
    """A row of two points is a box's centre and size."""
    is_box = sizes == 2
    of_boxes = np.repeat(is_box, sizes)
    centres, sides = points[of_boxes].reshape(-1, 2, 2).swapaxes(0, 1)
    halves = np.abs(sides) / 2
    boxes = Labels.from_xyxy(np.hstack([centres - halves, centres + halves]))
    if is_box.all():
        return boxes
    oriented = format != "yolo-seg" and (sizes[~is_box] == 4).all()
    kind = Kind.ORIENTED if oriented else Kind.POLYGON
    outlines = Labels.from_points(points[~of_boxes], sizes[~is_box], kinds=kind)
    if not is_box.any():
        return outlines
    order = np.concatenate([np.flatnonzero(is_box), np.flatnonzero(~is_box)])
    return Labels.concatenate([boxes, outlines])[np.argsort(order)]


def _classes(
    rows: Rows, stated: Floats, list_of_file: list[ClassList | None]
) -> tuple[Ints, tuple[str, ...], tuple[Finding, ...]]:
    """The first list keeps its ids. Folders with another list are merged into it by name."""
    if (wrong := (stated != np.floor(stated)) | (stated < 0) | (stated >= MAX_CLASSES)).any():
        row = wrong.argmax()
        message = f"the class {stated[row]:g} is not a whole number from 0 to {MAX_CLASSES - 1:,}"
        raise rows.error(row, message)
    ids = stated.astype(np.int64)
    # By identity: hashing a list of names for each file would be slow.
    group_of_row = np.array(list(map(id, list_of_file)), np.uintp)[rows.owners]
    merged: list[str] = []
    findings = []
    for group, found in {id(found): found for found in list_of_file}.items():
        listed = found.names if found else ()
        own = np.flatnonzero(group_of_row == group)
        names = [*listed, *map(str, range(len(listed), ids[own].max(initial=-1) + 1))]
        findings += repeated_names(listed, found.path) if found else []
        if found and len(beyond := own[ids[own] >= len(listed)]):
            numbers = ", ".join(map(str, np.unique(ids[beyond])[:10]))
            message = (
                f"{found.path.name} names {len(listed)} classes but {len(beyond):,} objects have "
                f"the ids {numbers}; they are kept under their numbers, and the names may not fit"
            )
            findings.append(Finding("unknown-class", message, *rows.place(beyond[0])))
        if not merged:
            merged = names
            continue
        known = set(merged)
        merged += [name for name in dict.fromkeys(names) if name not in known]
        position = {name: index for index, name in enumerate(merged)}
        ids[own] = np.array([position[name] for name in names], np.int64)[ids[own]]
    return ids, tuple(merged), tuple(findings)


READER = Reader((".txt",), recognise, read)
