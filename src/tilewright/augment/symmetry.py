"""The eight flips and quarter turns, for pixels and labels alike."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
from affine import Affine

from tilewright.augment.weather import Image
from tilewright.geometry.labels import Labels

_MOST_CHANNELS = 4  # that every OpenCV can transpose


@dataclass(frozen=True)
class Symmetry:
    """Of a square: `np.fliplr` if `mirrored`, then `np.rot90` as many times as `turns`."""

    mirrored: bool = False
    turns: int = 0

    @lru_cache  # noqa: B019  (there are only eight)
    def transform(self, side: int) -> Affine:
        mirror = Affine(-1, 0, side, 0, 1, 0) if self.mirrored else Affine.identity()
        return Affine.rotation(-90 * self.turns, (side / 2, side / 2)) @ mirror

    def image(self, image: Image) -> Image:
        """The result may be `image` itself."""
        if image.shape[2] > _MOST_CHANNELS:
            return np.ascontiguousarray(np.rot90(image[:, :: 1 - 2 * self.mirrored], self.turns))
        # OpenCV does this over ten times faster than numpy.
        a, b, _, d, e, _ = self.transform(1)[:6]
        moved = cv2.transpose(image) if b else image
        across, down = a + b < 0, d + e < 0
        if across or down:
            moved = cv2.flip(moved, -1 if across and down else int(across))
        return moved.reshape(image.shape)

    def labels(self, labels: Labels, side: int) -> Labels:
        moved = labels.transformed(self.transform(side))
        return reverse_outlines(moved) if self.mirrored else moved


def reverse_outlines(labels: Labels) -> Labels:
    """Turn mirrored outlines clockwise again. Each keeps its first edge, which is its front."""
    firsts = np.flatnonzero(labels.part_starts)
    sizes = np.diff(firsts, append=len(labels.points))
    first, size = np.repeat(firsts, sizes), np.repeat(sizes, sizes)
    order = first + (1 + first - np.arange(len(first))) % size
    return replace(labels, points=labels.points[order])
