"""From a painted surface to a sensor's counts: sunlight, grime, waves, haze and noise."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tilewright.demo.canvas import HEIGHT_STEP

Layer = NDArray[np.float32]

_SHADOW_PER_HEIGHT = 0.7
_SKYLIGHT = (0.36, 0.4, 0.47)  # the share of red, green and blue that reaches a shadow
_SATURATION = 0.76  # the stretch brings the rest back
_SILT = (7, 9, 4)
# Like a real product, it fills only a small part of its 16 bits, and each band a different one.
_GAINS, _HAZE = (5.6, 6.4, 4.9), (140, 230, 310)


def exposed(
    colours: NDArray[Any], heights: NDArray[Any], gsd: float, rng: np.random.Generator
) -> NDArray[np.uint16]:
    """(3, H, W) counts, from a canvas's colours and heights at `gsd` metres per pixel."""
    shape = heights.shape
    grime = 0.03 * _noise(shape, 90, rng) + 0.022 * _noise(shape, 14, rng)
    grime += 0.022 * _noise(shape, 2.5, rng)
    ripples = _noise(shape, 2.5, rng, 2.5) + 0.6 * _noise(shape, 7, rng, 3)
    waves = ripples * (0.028 + 0.009 * _noise(shape, 260, rng))
    water = heights == 0
    light = 1 + np.where(water, waves, grime)
    silt, dark = _noise(shape, 420, rng) * water * np.float32(0.45), _shadows(heights, gsd)
    grain = rng.standard_normal(shape, np.float32) * 7

    planes = [plane.astype(np.float32) for plane in cv2.split(colours)]
    grey = sum(planes) * ((1 - _SATURATION) / 3)
    bands = []
    for band, level in enumerate(planes):
        level *= _SATURATION
        level += grey + silt * _SILT[band]
        level *= light * (_GAINS[band] - dark * (_GAINS[band] * (1 - _SKYLIGHT[band])))
        bands.append(cv2.GaussianBlur(level, (3, 3), 0.45) + grain + _HAZE[band])
    return np.array(bands, np.uint16)


def _noise(
    shape: tuple[int, ...], cell: float, rng: np.random.Generator, wider: float = 1
) -> Layer:
    """Smooth, about as strong as a standard normal, with features `cell` pixels high."""
    coarse = rng.standard_normal((int(shape[0] / cell) + 2, int(shape[1] / cell / wider) + 2))
    smooth = cv2.resize(coarse.astype(np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray(smooth, np.float32)


def _shadows(heights: NDArray[Any], gsd: float) -> Layer:
    """1 in shadow. The sun stands in the south-east, so each pixel shades those up and left."""
    metres = heights.astype(np.float32) * HEIGHT_STEP
    ceiling = metres.copy()
    for step in (1, 2, 4, 8, 16):  # doubling steps reach every distance
        drop = np.float32(step * gsd * 2**0.5 / _SHADOW_PER_HEIGHT)
        shaded = ceiling[:-step, :-step]
        np.maximum(shaded, ceiling[step:, step:] - drop, out=shaded)
    shadows: Layer = np.clip((ceiling - metres) * 1.5, 0, 1)
    return shadows
