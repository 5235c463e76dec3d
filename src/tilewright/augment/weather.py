"""What every weather is: fitted once on a whole scene, then painted on any block of its pixels.

A painted pixel depends on its own value and its place in the scene, and on nothing else. So
cutting a weathered scene and weathering the pixels under one window give the same tile.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]  # (height, width, bands); uint8, or float32 in 0-1
Levels = NDArray[Any]  # (bands, 256): how many of a picture's valid pixels have each grey level


class Weather(ABC):
    """Frozen and small, with a stable repr: it travels with a plan and is part of its receipts."""

    name: str  # what the manifest calls it

    def __call__(self, image: Image, x0: int = 0, y0: int = 0) -> Image:
        """A weathered copy of stretched pixels whose top-left corner is the scene's (x0, y0).

        Floats, from 0 to 1, are painted as 256 levels.
        """
        if image.dtype == np.uint8:
            return self.paint(image, x0, y0)
        painted = self.paint(np.rint(image * 255).astype(np.uint8), x0, y0)
        return np.divide(painted, 255, dtype=image.dtype)

    @abstractmethod
    def paint(self, image: Image, x0: int, y0: int) -> Image:
        """The same, for 8-bit pixels."""
