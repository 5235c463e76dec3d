"""A surface seen from above: flat shapes with a colour and a height, drawn in metres."""

import cmath
import math
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from tilewright.geometry.arrays import Floats

Colour = tuple[float, float, float]
Pair = tuple[float, float]

HEIGHT_STEP = 0.25  # metres
_FRACTION_BITS = 4  # OpenCV takes fixed-point coordinates
_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_TURNS = np.linspace(0, 2 * np.pi, 40, endpoint=False)
_CIRCLE = np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1)


@dataclass
class Canvas:
    colours: NDArray[np.uint8]  # (H, W, 3) RGB
    heights: NDArray[np.uint8]  # (H, W) in steps; 0 is water
    objects: list[tuple[str, Floats]] = field(default_factory=list)  # class, (4, 2) corners


@dataclass(frozen=True)
class Pen:
    """Draws in a frame of its own, in which x is forward. A point is the number x + iy."""

    canvas: Canvas
    origin: complex  # in pixels
    metre: complex  # one metre forward, in pixels
    rng: np.random.Generator

    def at(self, x: float, y: float, angle: float = 0) -> "Pen":
        """A pen whose origin is (x, y), turned clockwise by `angle` degrees."""
        turned = self.metre * cmath.rect(1, math.radians(angle))
        return Pen(self.canvas, self.origin + self.metre * complex(x, y), turned, self.rng)

    def pick(self, colours: list[Colour]) -> Colour:
        """One of the colours, a little lighter or darker."""
        return shade(colours[self.rng.integers(len(colours))], self.rng.uniform(0.88, 1.08))

    def sees(self, reach: float) -> bool:
        """Whether anything within `reach` metres of the origin could be on the canvas."""
        x, y = self.origin.real, self.origin.imag
        margin = reach * (abs(self.metre.real) + abs(self.metre.imag))
        height, width = self.canvas.heights.shape
        return bool(-margin < x < width + margin and -margin < y < height + margin)

    def claim(self, name: str, length: float, width: float) -> bool:
        """Label an object at the origin, unless the scene's edge would cut it."""
        corners = self._pixels(np.roll(_SQUARE, -1, axis=0) * (length, width))
        if corners.min() < 0 or (corners > self.canvas.heights.shape[::-1]).any():
            return False
        self.canvas.objects.append((name, corners))
        return True

    def polygon(self, points: ArrayLike, colour: Colour, height: float | None = None) -> None:
        """Without a `height`, it is paint on what lies there."""
        fixed = [self._fixed(points)]
        cv2.fillPoly(self.canvas.colours, fixed, colour, cv2.LINE_8, _FRACTION_BITS)
        if height is not None:
            steps = (height / HEIGHT_STEP,)
            cv2.fillPoly(self.canvas.heights, fixed, steps, cv2.LINE_8, _FRACTION_BITS)

    def box(self, centre: Pair, size: Pair, colour: Colour, height: float | None = None) -> None:
        self.polygon(_SQUARE * size + centre, colour, height)

    def disc(
        self, centre: Pair, radius: float, colour: Colour, height: float | None = None
    ) -> None:
        self.polygon(_CIRCLE * radius + centre, colour, height)

    def lines(self, paths: ArrayLike, colour: Colour) -> None:
        """Hairlines along (N, K, 2) paths."""
        fixed = list(self._fixed(paths))
        cv2.polylines(self.canvas.colours, fixed, False, colour, 1, cv2.LINE_8, _FRACTION_BITS)

    def _pixels(self, points: ArrayLike) -> Floats:
        own = np.ascontiguousarray(points, np.float64).view(np.complex128)
        return (own * self.metre + self.origin).view(np.float64)

    def _fixed(self, points: ArrayLike) -> NDArray[np.int32]:
        """For OpenCV, which counts from pixel centres."""
        return np.rint((self._pixels(points) - 0.5) * (1 << _FRACTION_BITS)).astype(np.int32)


def shade(colour: Colour, factor: float) -> Colour:
    red, green, blue = colour
    return min(red * factor, 255), min(green * factor, 255), min(blue * factor, 255)
