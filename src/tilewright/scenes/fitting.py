"""Fitting a whole set's objects to their images at once: scale, repair, clip, and say so."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tilewright.errors import DataError, Finding
from tilewright.formats.limits import MAX_OBJECTS_PER_IMAGE, MAX_POINTS_PER_OBJECT
from tilewright.formats.reading import Entry, Parsed
from tilewright.geometry.arrays import Floats, Ints, offsets_from
from tilewright.geometry.clip import clip_labels
from tilewright.geometry.labels import Flag, Labels
from tilewright.geometry.repair import repair_labels
from tilewright.imagery.header import Header
from tilewright.parallel import run_tasks
from tilewright.scenes.turning import precedes_the_turn

_ROUNDING = 0.1  # Pixels. An overshoot this small comes from a label file's last digit.
_AT_ONCE = 1 << 13  # Objects. The temporary arrays for so many stay in the processor's cache.


class Fitted(NamedTuple):
    labels: Labels  # In scene order.
    lines: Ints
    offsets: list[int]  # Scene i owns the objects from offsets[i] to offsets[i + 1].
    invalid: list[int]  # Per scene, the objects that were dropped.
    findings: list[Finding]


def agree_on_size(header: Header, entry: Entry, findings: list[Finding]) -> Header:
    """The header in whose pixels the labels were drawn."""
    if entry.size is None or entry.size == (header.width, header.height):
        return header
    stated = f"{header.path.name} is stated to be {entry.size[0]} x {entry.size[1]}"
    if precedes_the_turn(entry.size, header):
        message = f"{stated}, its size before the EXIF turn, so it is read without the turn"
        findings.append(Finding("orientation", message, entry.path, entry.line, "note"))
        return header.as_stored()
    message = (
        f"{stated} but is {header.width} x {header.height}; its labels are used as they are, "
        "so check that the image was not resized or replaced"
    )
    findings.append(Finding("size-mismatch", message, entry.path, entry.line, "error"))
    return header


def fit_labels(parsed: Parsed, scene_of_entry: Ints, headers: Sequence[Header]) -> Fitted:
    """`scene_of_entry` indexes `headers`, and is negative for entries that have no scene."""
    scenes = scene_of_entry[parsed.owners]
    rows = np.flatnonzero(scenes >= 0)
    rows = rows[np.argsort(scenes[rows], kind="stable")]
    stated = np.bincount(scenes[rows], minlength=len(headers))
    if stated.max() > MAX_OBJECTS_PER_IMAGE:
        message = f"one image has more than {MAX_OBJECTS_PER_IMAGE:,} objects; split the image"
        raise DataError(message, *parsed.place((scenes == stated.argmax()).argmax()))
    if parsed.labels.counts.max(initial=0) > MAX_POINTS_PER_OBJECT:
        message = f"an outline has more than {MAX_POINTS_PER_OBJECT:,} points; simplify it"
        raise DataError(message, *parsed.place(parsed.labels.counts.argmax()))
    sizes = np.array([(header.width, header.height) for header in headers], np.float64)
    batches = np.array_split(rows, len(rows) // _AT_ONCE + 1)
    # Checking outlines releases the GIL, so threads help.
    results = run_tasks(lambda batch: _fit(parsed, batch, sizes.take(scenes[batch], 0)), batches)
    labels, kept_rows, findings = zip(*results, strict=True)
    kept = np.concatenate(kept_rows)
    counts = np.bincount(scenes[kept], minlength=len(headers))
    return Fitted(
        Labels.concatenate(labels),
        parsed.lines[kept],
        offsets_from(counts).tolist(),
        (stated - counts).tolist(),
        [finding for some in findings for finding in some],
    )


def _fit(parsed: Parsed, rows: Ints, sizes: Floats) -> tuple[Labels, Ints, list[Finding]]:
    """The usable objects among these rows, and their rows. `sizes` is (N, 2), their images'."""
    labels = parsed.labels[rows]
    findings: list[Finding] = []

    def report(kind: str, what: str, rows: Ints) -> None:
        findings.extend(
            Finding(kind, f"{_named(parsed, r)} {what}", *parsed.place(r)) for r in rows
        )

    limits = np.repeat(sizes, labels.counts, axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        points = labels.points * limits if parsed.normalised else labels.points
        points[(points < 0) & (points > -_ROUNDING)] = 0
        if (over := points > limits).any():
            np.copyto(points, limits, where=over & (points < limits + _ROUNDING))
    labels, reasons, invalid = repair_labels(replace(labels, points=points))
    for reason, found in reasons.items():
        report("repaired-shape", f"was repaired: {reason}", rows[found[~invalid[found]]])
    if invalid.any():
        report("degenerate-shape", "has no area and is left out", rows[invalid])
        labels, rows, sizes = labels[~invalid], rows[~invalid], sizes[~invalid]
    if not over.any() and labels.points.min(initial=0) >= 0 and not reasons:
        return labels, rows, findings
    labels, index, visible = clip_labels(labels, *sizes.T)
    report("outside-image", "lies outside its image and is left out", np.delete(rows, index))
    report("clipped", "passes its image's edge and is clipped", rows[index[visible < 1]])
    # An image's own edge is not a cut of ours.
    return replace(labels, flags=labels.flags & ~np.uint8(Flag.CUT)), rows[index], findings


def _named(parsed: Parsed, row: int) -> str:
    """An object's class, and its position too if it has no line."""
    name = f"a {parsed.class_names[parsed.labels.class_ids[row]]!r} object"
    if parsed.lines[row]:
        return name
    entry = parsed.entries[parsed.owners[row]]
    x, y = parsed.labels.points[parsed.labels.offsets[row]]
    image = entry.header.path.name if entry.header else entry.image
    return f"{name} at {x:g}, {y:g}" + (f" in {image}" if image else "")
