"""DB's shrunk and threshold maps, for polygons of any length. A pixel stands for its centre.

Both follow from one field, each pixel's exact distance to a word's outline: the shrunk word is
what lies inside and at least the offset away, and the threshold falls off within the offset.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tilewright.errors import UsageError
from tilewright.geometry.arrays import Bools, Floats, Ints, cross
from tilewright.geometry.labels import Labels
from tilewright.geometry.repair import repair_labels
from tilewright.targets.cells import cells_inside, masks_inside
from tilewright.targets.quads import edge_lines, word_angles
from tilewright.targets.words import Map, Size, Words, as_labels, height_and_width

_BATCH_PIXELS = 1 << 16  # so that a batch's patches stay in the processor's cache


class DbMaps(NamedTuple):
    """Four float32 maps of (height, width). A mask is 1 where its map trains."""

    shrunk: Map
    shrunk_mask: Map
    threshold: Map
    threshold_mask: Map


def db_maps(
    words: Words,
    size: Size = 512,
    *,
    ignored: ArrayLike | None = None,
    shrink: float = 0.4,
    threshold_range: tuple[float, float] = (0.3, 0.7),
    min_side: float = 8.0,
) -> DbMaps:
    """Make the targets for words in an input of `size`, or (height, width), pixels.

    A word's offset is `area * (1 - shrink**2) / perimeter`. One that splits when shrunk keeps
    every piece. A word is masked when flagged, thinner than `min_side`, or shrunk to nothing; a
    positive pixel is never masked.
    """
    shape = check_db_settings(size, shrink, threshold_range)
    labels, masked = _outlines(*as_labels(words, ignored))
    if len(labels):
        sides = edge_lines(labels.quads, word_angles(labels.quads))[2]
        masked |= (sides[::2] + sides[1::2]).min(0) < min_side - 1e-9

    # Until the end, `depth` is the squared distance to the nearest outline, in offsets, up to 1.
    depth = np.ones(shape, np.float32)
    shrunk = np.zeros(shape, bool)
    for batch, outlines in _batches(labels, np.flatnonzero(~masked)):
        masked[batch] = ~_paint(outlines, 1 - shrink**2, depth, shrunk)

    maps = DbMaps(*np.empty((4, *shape), np.float32))
    maps.shrunk[:] = shrunk
    maps.shrunk_mask[:] = 1
    if masked.any():
        hidden = labels[masked]
        cells, _ = cells_inside(hidden.points - 0.5, hidden.offsets, shape)
        maps.shrunk_mask.ravel()[cells] = shrunk.ravel()[cells]
    maps.threshold_mask[:] = shrunk | (depth < 1)
    low, high = threshold_range
    np.subtract(1, np.sqrt(depth, out=depth), out=depth)
    np.add(np.multiply(depth, high - low, out=depth), low, out=maps.threshold)
    return maps


def check_db_settings(
    size: Size, shrink: float, threshold_range: tuple[float, float]
) -> tuple[int, int]:
    """Refuse impossible settings. Return the maps' rows and columns."""
    if not 0 <= shrink < 1:
        raise UsageError(f"shrink must be at least 0 and below 1, not {shrink}")
    if not 0 <= threshold_range[0] <= threshold_range[1] <= 1:
        raise UsageError(f"threshold_range must be (low, high) within 0-1, not {threshold_range}")
    return height_and_width(size)


def _outlines(labels: Labels, ignored: Bools) -> tuple[Labels, Bools]:
    """One sound polygon for each part of each word, and its ignore flag."""
    labels, _, invalid = repair_labels(labels)
    if invalid.any():
        labels, ignored = labels[~invalid], ignored[~invalid]
    starts = np.flatnonzero(labels.part_starts)
    if len(starts) == len(labels):
        return labels, ignored
    owners = np.searchsorted(labels.offsets, starts, side="right") - 1
    parts = Labels.from_points(labels.points, np.diff(starts, append=len(labels.points)))
    return parts, ignored[owners]


def _batches(labels: Labels, chosen: Ints) -> Iterator[tuple[Ints, Floats]]:
    """Words of one length and of similar size: their indices and (n, corners, 2) outlines."""
    sizes = (labels.xyxy[chosen, 2:] - labels.xyxy[chosen, :2]) + 8
    classes = np.column_stack([labels.counts[chosen], np.log2(sizes[:, 1]).astype(int)])
    order = np.lexsort((sizes[:, 0], *classes.T))
    ends = np.flatnonzero(np.diff(classes[order], axis=0).any(1)) + 1
    for members in np.split(order, ends):
        filled = np.cumsum(sizes[members].prod(1)) // _BATCH_PIXELS
        for batch in np.split(chosen[members], np.flatnonzero(np.diff(filled)) + 1):
            if len(batch):
                corners = labels.offsets[batch, None] + np.arange(labels.counts[batch[0]])
                yield batch, labels.points[corners]


def _paint(outlines: Floats, share: float, depth: Map, shrunk: Bools) -> Bools:
    """Add a batch of words to the maps. Return which of them kept a pixel when shrunk."""
    edges = np.roll(outlines, -1, axis=1) - outlines
    areas = np.abs(cross(outlines - outlines[:, :1], edges).sum(1)) / 2
    offsets = (areas * share / np.hypot(edges[..., 0], edges[..., 1]).sum(1))[:, None]

    # Every word gets a patch of the batch's size, placed inside the map.
    limits = np.array(depth.shape[::-1])
    low = np.floor(outlines.min(1) - offsets).clip(0, limits)
    high = np.ceil(outlines.max(1) + offsets).clip(0, limits)
    width, height = extent = (high - low).max(0).astype(int)
    origins = np.minimum(low, limits - extent).astype(int)
    starts = outlines - origins[:, None] - 0.5

    depths = _squared_depths(starts, edges, offsets, height, width)
    cores = masks_inside(starts, (height, width)) & (depths >= 1)
    kept: Bools = np.any(cores, axis=(1, 2))
    for word, (x, y) in zip(np.flatnonzero(kept).tolist(), origins[kept].tolist(), strict=True):
        place = slice(y, y + height), slice(x, x + width)
        patch = depth[place]
        np.minimum(patch, depths[word], out=patch)
        shrunk[place] |= cores[word]
    return kept


def _squared_depths(starts: Floats, edges: Floats, offsets: Floats, height: int, width: int) -> Map:
    """(n, height, width) the squared distance to each outline, in its offsets, up to 1."""
    lengths = np.hypot(edges[..., 0], edges[..., 1])
    directions = np.where(lengths[..., None] > 0, edges, (1, 0))
    dx, dy = np.moveaxis(directions, -1, 0) / (np.where(lengths > 0, lengths, 1) * offsets)
    x, y = np.moveaxis(starts + edges / 2, -1, 0)
    # From the middle of each edge, the distances along it and across it are linear in (x, y, 1).
    frames = np.array([[dx, dy, -x * dx - y * dy], [-dy, dx, x * dy - y * dx]], np.float32)
    frames = np.ascontiguousarray(frames.transpose(3, 0, 2, 1))  # edge, along or across, word, 3
    halves = (lengths / (2 * offsets)).T.astype(np.float32)[..., None]

    ends = starts + edges
    first = np.floor((np.minimum(starts, ends) - offsets[..., None]).min(0)).clip(0)
    last = np.ceil((np.maximum(starts, ends) + offsets[..., None]).max(0)).clip(0)
    grid = np.ones((3, height, width), np.float32)
    grid[0], grid[1] = np.arange(width), np.arange(height)[:, None]

    depths = np.ones((len(starts), height, width), np.float32)
    reaches = np.hstack([first, last]).astype(int).tolist()
    for frame, half, (x0, y0, x1, y1) in zip(frames, halves, reaches, strict=True):
        both = frame @ grid[:, y0:y1, x0:x1].reshape(3, -1)
        along, across = both
        np.abs(along, out=along)
        along -= half
        np.maximum(along, 0, out=along)
        np.square(both, out=both)
        along += across
        near = depths[:, y0:y1, x0:x1]
        np.minimum(near, along.reshape(near.shape), out=near)
    return depths
