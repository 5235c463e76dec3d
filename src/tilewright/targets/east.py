"""EAST's score, geometry and ignore maps. Cell (i, j) stands for the point (stride j, stride i)."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from tilewright.errors import UsageError
from tilewright.geometry.arrays import Bools, Floats, Ints
from tilewright.geometry.labels import Labels
from tilewright.geometry.repair import repair_labels
from tilewright.targets.cells import cells_inside
from tilewright.targets.quads import are_sound, edge_lengths, edge_lines, shrink_quads, word_angles
from tilewright.targets.words import Map, Size, Words, as_labels, height_and_width

Layout = Literal["rbox", "opencv", "argman", "quad"]

# Rows of top, bottom, left, right in OpenCV's and argman's order: top, right, bottom, left.
CLOCKWISE_EDGES = [0, 3, 1, 2]


class EastMaps(NamedTuple):
    """Three float32 maps of (channels, height / stride, width / stride)."""

    score: Map
    geometry: Map
    ignored: Map


def east_maps(
    words: Words,
    size: Size = 512,
    *,
    ignored: ArrayLike | None = None,
    stride: int = 4,
    shrink: float = 0.3,
    layout: Layout = "rbox",
    min_side: float = 2.0,
) -> EastMaps:
    """Make the targets for words in an input of `size`, or (height, width), pixels.

    Geometry channels by `layout`, in input pixels and radians:

        rbox            top, bottom, left, right, angle in [-90, 90) degrees
        opencv, argman  top, right, bottom, left, angle in [-45, 45) degrees
        quad            x and y of the point minus each corner, then 1 / the shortest edge

    A cell belongs to the smallest word that claims it, and a positive cell is never ignored. A
    word is ignored when flagged, thinner than `min_side`, or without a free cell inside it.
    """
    shape = check_east_settings(size, stride, shrink, layout)
    labels, unusable = as_labels(words, ignored)
    channels = 9 if layout == "quad" else 5
    maps = np.zeros((channels + 2, shape[0] * shape[1]), np.float32)
    score, geometry, masked = maps[0], maps[1:-1], maps[-1]

    quads, unusable = _sound_quads(labels, unusable)
    if unusable.all():
        masked[_cells_of(quads, stride, shape)[0]] = 1
    else:
        angles = word_angles(quads)
        lines = edge_lines(quads, angles)
        heights, widths = lines[2, ::2] + lines[2, 1::2]
        unusable = unusable | (np.minimum(heights, widths) < min_side - 1e-9)
        # Usable words come first, from the smallest.
        order = np.lexsort((heights * widths, unusable))
        planes = _channel_planes(quads, angles, lines, layout).take(order, axis=2)
        usable = len(quads) - int(np.count_nonzero(unusable))
        cells, word, hidden = _claim_cells(quads[order], usable, shrink, stride, shape)

        y, x = np.divmod(cells, shape[1])
        a, b, c = planes.take(word, axis=2)
        values = a * (x * stride) + b * (y * stride) + c
        if layout != "quad":
            np.maximum(values[:4], 0, out=values[:4])  # rounding, for a point on an edge
        geometry[:, cells] = values
        score[cells] = masked[hidden] = 1
        masked[cells] = 0
    return EastMaps(*(part.reshape(-1, *shape) for part in (score, geometry, masked)))


def check_east_settings(size: Size, stride: int, shrink: float, layout: str) -> tuple[int, int]:
    """Refuse impossible settings. Return the maps' rows and columns."""
    height, width = height_and_width(size)
    if not isinstance(stride, int) or stride < 1:
        raise UsageError(f"stride must be a positive whole number, not {stride}")
    if height % stride or width % stride:
        raise UsageError(f"size must be a multiple of the stride, {stride}, not {size}")
    if not 0 <= shrink < 0.5:
        raise UsageError(f"shrink must be at least 0 and below 0.5, not {shrink}")
    check_layout(layout)
    return height // stride, width // stride


def check_layout(layout: str) -> None:
    if layout not in get_args(Layout):
        raise UsageError(f"layout must be one of {', '.join(get_args(Layout))}, not {layout!r}")


def _sound_quads(labels: Labels, ignored: Bools) -> tuple[Floats, Bools]:
    """Convex clockwise quads, without the words that have no area, and their ignore flags."""
    if (labels.counts == 4).all() and are_sound(labels.points):
        return labels.quads, ignored
    labels, _, invalid = repair_labels(labels)
    return labels[~invalid].quads, ignored[~invalid]


def _cells_of(quads: Floats, stride: int, shape: tuple[int, int]) -> tuple[Ints, Ints]:
    """The flat index of each cell inside each quad, and that quad's index."""
    return cells_inside(quads.reshape(-1, 2) / stride, np.arange(len(quads) + 1) * 4, shape)


def _claim_cells(
    quads: Floats, usable: int, shrink: float, stride: int, shape: tuple[int, int]
) -> tuple[Ints, Ints, Ints]:
    """The positive cells, the word of each, and the cells of the words after the `usable` first.

    Earlier words go first. A usable word that gets no cell has none left inside it to ignore.
    """
    drawn = np.concatenate([shrink_quads(quads[:usable], shrink), quads[usable:]])
    cells, word = _cells_of(drawn, stride, shape)
    claimed = word.searchsorted(usable)
    hidden, nobody = cells[claimed:], usable
    owner = np.full(shape[0] * shape[1], nobody, np.int32)
    np.minimum.at(owner, cells[:claimed], word[:claimed].astype(np.int32))

    wanting = np.flatnonzero(np.bincount(owner[cells[:claimed]], minlength=usable) == 0)
    if len(wanting):
        cells, word = _cells_of(quads[wanting], stride, shape)
        y, x = np.divmod(cells, shape[1])
        centres = quads[wanting].mean(1)[word] / stride
        order = np.lexsort((np.hypot(x - centres[:, 0], y - centres[:, 1]), word))
        order = order[owner[cells[order]] == nobody]
        served = nobody
        for cell, claimant in zip(
            cells[order].tolist(), wanting[word[order]].tolist(), strict=True
        ):
            if claimant != served and owner[cell] == nobody:
                owner[cell] = served = claimant
    cells = np.flatnonzero(owner < nobody)
    return cells, owner[cells].astype(np.int64), hidden


def _channel_planes(quads: Floats, angles: Floats, lines: Floats, layout: Layout) -> Floats:
    """(3, channels, N): within one word, each channel is `a x + b y + c`."""
    planes = np.zeros((3, 9 if layout == "quad" else 5, len(quads)))
    if layout == "quad":
        planes[0, :8:2] = planes[1, 1:8:2] = 1
        planes[2, :8] = -quads.reshape(-1, 8).T
        planes[2, 8] = 1 / np.maximum(edge_lengths(quads).min(1), 1)
        return planes
    if layout != "rbox":
        angles = (angles + np.pi / 4) % (np.pi / 2) - np.pi / 4
        lines = edge_lines(quads, angles)[:, CLOCKWISE_EDGES]
    planes[:, :4] = lines
    planes[2, 4] = angles
    return planes
