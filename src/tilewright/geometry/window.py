"""Every sample is a window: an affine map from scene pixels to sample pixels, and a size."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from affine import Affine

from tilewright.geometry.arrays import Floats


class Rect(NamedTuple):
    """Whole pixels: columns x0 to x1 and rows y0 to y1, the ends left out."""

    x0: int
    y0: int
    x1: int
    y1: int

    @property
    def width(self) -> int:
        return self.x1 - self.x0

    @property
    def height(self) -> int:
        return self.y1 - self.y0

    @property
    def is_empty(self) -> bool:
        return self.x1 <= self.x0 or self.y1 <= self.y0

    @property
    def corners(self) -> tuple[tuple[int, int], ...]:
        return (self.x0, self.y0), (self.x1, self.y0), (self.x1, self.y1), (self.x0, self.y1)

    def intersection(self, other: "Rect") -> "Rect":
        x0, y0 = max(self.x0, other.x0), max(self.y0, other.y0)
        return Rect(x0, y0, max(x0, min(self.x1, other.x1)), max(y0, min(self.y1, other.y1)))

    def grown(self, margin: int) -> "Rect":
        return Rect(self.x0 - margin, self.y0 - margin, self.x1 + margin, self.y1 + margin)


@dataclass(frozen=True, slots=True)
class Window:
    """Where a sample comes from. Both sides of the map count from pixel corners.

    `region` is the part of the scene that the sample may show, where that is not all of it:
    one split's block of a scene that is divided between training and validation.
    """

    to_sample: Affine
    width: int
    height: int
    region: Rect | None = None

    @classmethod
    def from_origin(cls, x: float, y: float, size: int, downsample: float = 1) -> "Window":
        """An upright square whose top-left corner is the scene point (x, y)."""
        scale = 1 / downsample
        return cls(Affine(scale, 0, -x * scale, 0, scale, -y * scale), size, size)

    @classmethod
    def from_centre(
        cls, x: float, y: float, size: int, downsample: float = 1, angle: float = 0
    ) -> "Window":
        """A square around (x, y) that shows the scene turned anticlockwise by `angle` degrees."""
        centred = Affine.scale(1 / downsample) @ Affine.translation(-x, -y)
        return cls(Affine.translation(size / 2, size / 2) @ turn(angle) @ centred, size, size)

    @property
    def to_scene(self) -> Affine:
        inverse: Affine = ~self.to_sample
        return inverse

    @property
    def corners(self) -> Floats:
        """(4, 2) the sample's corners in the scene, from its top left."""
        return np.array(self._corner_rows()).T

    @property
    def box(self) -> tuple[float, float, float, float]:
        """The upright bounds of those corners: left, top, right, bottom."""
        xs, ys = self._corner_rows()
        return min(xs), min(ys), max(xs), max(ys)

    @property
    def bounds(self) -> Rect:
        """The scene pixels that the window touches."""
        # Rounded, or the inverse's last bit could add a whole pixel.
        x0, y0, x1, y1 = (round(edge, 6) for edge in self.box)
        return Rect(math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1))

    @property
    def shown_size(self) -> tuple[float, float]:
        """Less than the window's size where its region ends inside it, and padding follows."""
        if self.region is None:
            return self.width, self.height
        xs, ys = zip(*(self.to_sample @ corner for corner in self.region.corners), strict=True)
        return min(self.width, max(xs)), min(self.height, max(ys))

    def _corner_rows(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """In plain floats: for four points, numpy and Affine take ten times as long."""
        m = self.to_sample
        scale = 1 / (m.a * m.e - m.b * m.d)
        left, top, right, bottom = -m.c, -m.f, self.width - m.c, self.height - m.f
        corners = (left, top), (right, top), (right, bottom), (left, bottom)
        return (
            tuple([(m.e * x - m.b * y) * scale for x, y in corners]),
            tuple([(m.a * y - m.d * x) * scale for x, y in corners]),
        )


def turn(angle: float) -> Affine:
    """Anticlockwise on screen, in degrees, as `np.rot90` turns. Quarter turns are exact."""
    return Affine.rotation(-angle)
