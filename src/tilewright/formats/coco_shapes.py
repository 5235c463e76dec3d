"""The shapes of COCO annotations: boxes, outlines and masks."""

import struct
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tilewright.errors import DataError, Finding
from tilewright.formats.coco_schema import Annotation, Mask, Segmentation
from tilewright.formats.masks import run_outlines
from tilewright.geometry.arrays import Floats, Ints, offsets_from
from tilewright.geometry.labels import Kind, Labels

_DECODER = msgspec.json.Decoder(Segmentation, strict=False)
_AT_ONCE = 1024  # Outlines. Python's objects for their numbers then stay in the cache.


def shapes_of(path: Path, annotations: list[Annotation], findings: list[Finding]) -> Labels:
    """An object is its outline if it has one that agrees with its box, and otherwise its box."""
    nowhere = (np.nan,) * 4
    stated = [a.bbox if a.bbox and len(a.bbox) == 4 else nowhere for a in annotations]
    xywh = np.fromiter(chain.from_iterable(stated), np.float64, 4 * len(stated)).reshape(-1, 4)
    with np.errstate(over="ignore", invalid="ignore"):
        ends = xywh[:, :2], xywh[:, :2] + xywh[:, 2:]
    boxes = np.hstack([np.minimum(*ends), np.maximum(*ends)])
    outlined, outlines = _outlines(path, annotations)
    shapeless = np.isnan(xywh[:, 0])
    shapeless[outlined] = False
    for row in np.flatnonzero(shapeless):
        if bbox := annotations[row].bbox:
            message = f"its bbox is {list(bbox[:6])}; give x, y, width and height, or an outline"
            raise DataError(f"annotation {annotations[row].id}: {message}", path)
    if not len(outlined):
        return Labels.from_xyxy(boxes)
    if (apart := _disagree(outlines.xyxy, boxes[outlined])).any():
        message = (
            f"{apart.sum():,} outlines do not fit their boxes, first that of annotation "
            f"{annotations[outlined[apart.argmax()]].id}; the boxes are used"
        )
        findings.append(Finding("outline-mismatch", message, path))
        outlined, outlines = outlined[~apart], outlines[~apart]
    if (outlines.counts == 4).all():  # Tools write boxes and oriented boxes as outlines too.
        upright = (outlines.points == Labels.from_xyxy(outlines.xyxy).points).all()
        kind = Kind.BOX if upright else Kind.ORIENTED
        outlines = replace(outlines, kinds=np.full(len(outlines), kind, np.uint8))
    if len(outlines) == len(boxes):
        return outlines
    return Labels.from_xyxy(boxes).updated(outlined, outlines)


def _disagree(bounds: Floats, boxes: Floats) -> Any:
    with np.errstate(over="ignore", invalid="ignore"):
        allowed = 2 + 0.25 * (boxes[:, 2:] - boxes[:, :2])
        return (np.abs(bounds - boxes) > np.tile(allowed, 2)).any(1)


def _outlines(path: Path, annotations: list[Annotation]) -> tuple[Ints, Labels]:
    """The rows that have an outline, and those outlines."""
    stated = [row for row, a in enumerate(annotations) if len(a.segmentation) > len("null")]
    part_counts: list[int] = []
    lengths: list[int] = []
    numbers = bytearray()
    for first in range(0, len(stated), _AT_ONCE):
        objects = [_parts(path, annotations[row]) for row in stated[first : first + _AT_ONCE]]
        parts = list(chain.from_iterable(objects))
        part_counts += map(len, objects)
        lengths += (sizes := list(map(len, parts)))
        # Twice as quick as any way that numpy has.
        numbers += struct.pack(f"{sum(sizes)}d", *chain.from_iterable(parts))
    parts_of = np.array(part_counts, np.int64)
    rows = np.array(stated, np.int64)[parts_of > 0]
    first_parts = offsets_from(parts_of[parts_of > 0])
    point_counts, odd = np.divmod(np.array(lengths, np.int64), 2)
    if odd.any():
        culprit = annotations[rows[np.searchsorted(first_parts, odd.argmax(), "right") - 1]]
        raise DataError(f"annotation {culprit.id}: an outline needs pairs of x and y", path)
    ends = offsets_from(point_counts)
    starts = np.zeros(ends[-1], bool)
    starts[ends[:-1]] = True
    counts = np.diff(ends[first_parts])
    return rows, Labels.from_points(np.frombuffer(numbers), counts, part_starts=starts)


def _parts(path: Path, annotation: Annotation) -> Sequence[Sequence[float]]:
    """Each outline of three points or more, as a flat list of x and y."""
    try:
        stated: Any = _DECODER.decode(annotation.segmentation) or ()
        if type(stated) is Mask:
            # A crowd's box is the safer region to ignore.
            if not stated.counts or (annotation.iscrowd and annotation.bbox):
                return []
            return run_outlines(stated.counts, *stated.size)
    except (ValueError, msgspec.DecodeError) as error:
        message = f"annotation {annotation.id}: cannot read its segmentation: {error}"
        raise DataError(message, path) from None
    if len(stated) == 1 and type(stated[0]) is tuple and len(stated[0]) >= 6:
        return stated  # type: ignore[no-any-return]
    nested: list[Any] = [part for part in stated if type(part) is tuple]
    return [part for part in nested or [stated] if len(part) >= 6]
