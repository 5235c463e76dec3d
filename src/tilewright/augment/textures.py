"""Seamless 8-bit patterns that weather is painted with: clouds, raindrops, snowflakes and lamps.

Each is drawn once per process and repeats without end, so it has a value at every pixel of a
scene of any size. Their periods differ, so that two of them together hardly ever repeat.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tilewright.geometry.window import Rect
from tilewright.seeds import generator

Bytes = NDArray[np.uint8]

_SUBPIXEL_BITS = 4
# Sodium, halogen, LED and mercury lamps, and how common each is.
_LAMP_COLOURS = np.array([(1, 0.6, 0.22), (1, 0.8, 0.5), (0.9, 0.95, 1), (0.7, 1, 0.85)])
_LAMP_SHARES = (0.6, 0.27, 0.1, 0.03)


def cut(texture: Bytes, rect: Rect, grain: int = 1) -> Bytes:
    """The part `rect` of the endless pattern, in which one texel covers `grain` pixels each way."""
    if grain > 1:
        x0, y0 = rect.x0 // grain, rect.y0 // grain
        texels = cut(texture, Rect(x0, y0, -(-rect.x1 // grain), -(-rect.y1 // grain)))
        pixels = texels.repeat(grain, 1).repeat(grain, 0)
        return pixels[rect.y0 % grain :, rect.x0 % grain :][: rect.height, : rect.width]
    rows = [
        _join([texture[down, across] for across in _runs(rect.x0, rect.x1, len(texture))], 1)
        for down in _runs(rect.y0, rect.y1, len(texture))
    ]
    return _join(rows, 0)


def _runs(start: int, stop: int, period: int) -> Iterator[slice]:
    for base in range(start - start % period, stop, period):
        yield slice(max(start - base, 0), stop - base)


def _join(pieces: list[Bytes], axis: int) -> Bytes:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis)


@cache
def clouds() -> Bytes:
    """Soft banks and wisps around 128."""
    return _enlarge(_to_bytes(128 + 46 * _fractal("clouds", 256, longest=70, slope=1.9)), 6)


@cache
def drifts() -> Bytes:
    """Rough patches around 9, for where snow lies thicker."""
    return _enlarge(_to_bytes(9 + 2.8 * _fractal("drifts", 384, longest=60, slope=1.1)), 2)


@cache
def grains() -> Bytes:
    """RGB noise of deviation 32 around 128."""
    rng = generator("grains")
    shared, own = rng.standard_normal((448, 448, 1)), rng.standard_normal((448, 448, 3))
    return _to_bytes(128 + 32 * (0.8 * shared + 0.6 * own))


@cache
def raindrops(slant: int) -> Bytes:
    """Streaks that lean `slant` degrees: many faint far ones, and a few long near ones."""
    layers = [
        _strokes("far rain", 9000, slant, length=16, width=1, light=70, blur=(0.4, 1.5)),
        _strokes("rain", 1700, slant, length=34, width=1, light=170, blur=(0.5, 2)),
        _strokes("near rain", 150, slant, length=64, width=2, light=170, blur=(1.1, 4)),
    ]
    return _sum(layers)


@cache
def snowflakes(slant: int) -> Bytes:
    """Flakes that drift `slant` degrees: sharp specks, and near ones out of focus."""
    layers = [
        _strokes("far snow", 15000, slant, length=2, width=1, light=200, blur=(0.5, 0.5)),
        _strokes("snow", 1300, slant, length=3, width=2, light=200, blur=(0.7, 0.8)),
        _strokes("near snow", 90, slant, length=5, width=4, light=170, blur=(1.6, 1.8)),
    ]
    return _sum(layers)


@cache
def lamps() -> tuple[Bytes, Bytes]:
    """RGB: the pools of light that lamps throw, and the lamps themselves with their glare."""
    side, coarse, count = 1280, 4, 260
    rng = generator("lamps")
    # Lamps gather in districts, and leave other parts dark.
    districts = np.exp(0.6 * _fractal("districts", side // coarse, longest=120, slope=2)).ravel()
    places = rng.choice(len(districts), count, replace=False, p=districts / districts.sum())
    rows, columns = np.divmod(places, side // coarse)
    colours = _LAMP_COLOURS[rng.choice(len(_LAMP_COLOURS), count, p=_LAMP_SHARES)]
    powers = rng.uniform(0.5, 1, count) ** 2
    points = np.zeros((side // coarse, side // coarse, 3), np.float32)
    points[rows, columns] = colours * powers[:, None]

    def spread(deviation: float, peak: float) -> NDArray[Any]:
        return _blur(points * (2 * np.pi * deviation**2 * peak), (deviation, deviation))

    pools = 255 * -np.expm1(-spread(4.5, 1.3) - spread(10, 0.11))
    glare = spread(0.45, 520) + spread(1.2, 70) + spread(4, 8)
    return _enlarge(_to_bytes(pools), coarse), _enlarge(_to_bytes(glare), coarse)


def _fractal(name: str, side: int, longest: float, slope: float) -> NDArray[Any]:
    """Noise of deviation 1 whose amplitude grows with the wavelength, up to `longest`."""
    white = generator(name).standard_normal((side, side), np.float32)
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
    field = np.fft.irfft2(np.fft.rfft2(white) / np.hypot(frequency, 1 / longest) ** slope)
    return np.asarray((field - field.mean()) / field.std())


def _strokes(
    name: str,
    count: int,
    slant: float,
    *,
    length: float,
    width: int,
    light: int,
    blur: tuple[float, float],
) -> Bytes:
    side, margin, shades = 1024, int(length) + width + 2, 4
    rng = generator(name, slant)
    angles = np.radians(rng.normal(slant, 2, count))
    halves = np.stack([np.sin(angles), np.cos(angles)], 1) * rng.uniform(0.2, 0.7, (count, 1))
    centres = rng.uniform(margin, margin + side, (count, 2))
    ends = np.stack([centres - halves * length, centres + halves * length], 1)
    lines = np.rint(ends * 2**_SUBPIXEL_BITS).astype(np.int32)
    canvas = np.zeros((side + 2 * margin,) * 2, np.uint8)
    for shade, some in enumerate(np.array_split(lines, shades)):
        value = light * (shade + 2) / (shades + 1)
        cv2.polylines(canvas, list(some), False, value, width, cv2.LINE_AA, _SUBPIXEL_BITS)
    # What was drawn past one edge comes back in at the other.
    canvas[: 2 * margin] = np.maximum(canvas[: 2 * margin], canvas[side:])
    canvas[:, : 2 * margin] = np.maximum(canvas[:, : 2 * margin], canvas[:, side:])
    return _blur(canvas[:side, :side], blur)


def _blur(texture: NDArray[Any], deviations: tuple[float, float]) -> NDArray[Any]:
    margin = int(4 * max(deviations)) + 2
    blurred = cv2.GaussianBlur(_wrap(texture, margin), (0, 0), deviations[0], sigmaY=deviations[1])
    return blurred[margin:-margin, margin:-margin]


def _enlarge(texture: Bytes, factor: int) -> Bytes:
    large = cv2.resize(_wrap(texture, 2), None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
    return np.asarray(large[2 * factor : -2 * factor, 2 * factor : -2 * factor], np.uint8)


def _wrap(texture: NDArray[Any], margin: int) -> NDArray[Any]:
    return cv2.copyMakeBorder(texture, margin, margin, margin, margin, cv2.BORDER_WRAP)


def _sum(layers: list[Bytes]) -> Bytes:
    return _to_bytes(np.stack(layers).sum(0, np.uint16))


def _to_bytes(values: NDArray[Any]) -> Bytes:
    return np.asarray(values.clip(0, 255).round(), np.uint8)
