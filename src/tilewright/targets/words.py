"""What the target makers take and give: words, as `Labels` or plain outlines, and maps."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tilewright.errors import UsageError
from tilewright.geometry.arrays import Bools
from tilewright.geometry.labels import Kind, Labels

Words = Labels | Sequence[ArrayLike] | np.ndarray
Size = int | tuple[int, int]
Map = NDArray[np.float32]


def as_labels(words: Words, ignored: ArrayLike | None) -> tuple[Labels, Bools]:
    """The words as labels, and which are ignored by their own flag or by `ignored`."""
    if not isinstance(words, Labels):
        outlines = list(words)
        kinds = [Kind.ORIENTED if np.size(outline) == 8 else Kind.POLYGON for outline in outlines]
        words = Labels.from_polygons([np.ravel(outline) for outline in outlines], kinds=kinds)
    if ignored is None:
        return words, words.ignored
    if np.shape(ignored) != (len(words),):
        raise UsageError(f"ignored must hold one value for each of {len(words)} words")
    return words, words.ignored | np.asarray(ignored, bool)


def height_and_width(size: Size) -> tuple[int, int]:
    sides = tuple(size) if isinstance(size, tuple | list) else (size, size)
    if len(sides) != 2 or not all(isinstance(n, int | np.integer) and n > 0 for n in sides):
        raise UsageError(f"size must be a positive whole number, or (height, width), not {size}")
    return int(sides[0]), int(sides[1])
