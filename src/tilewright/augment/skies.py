"""Night, fog, rain and snow. Each is a few saturating vector operations with a texture."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tilewright.augment import textures
from tilewright.augment.colour import LUMA, colour_matrix
from tilewright.augment.weather import Image, Levels, Weather
from tilewright.geometry.window import Rect

Cut = Callable[[textures.Bytes], Image]  # the part of a texture that lies on the pixels in hand

_LEVELS = np.arange(256)
_STRIP_PIXELS = 1 << 18  # a strip and its layers stay in the processor's cache


@dataclass(frozen=True)
class Sky(Weather):
    """One weather over one scene."""

    strength: float  # up to 1
    median: float  # of the scene's grey levels
    white: float  # the level that 2% of its pixels exceed
    origin: tuple[int, int]  # where the scene lies in the textures
    slant: int  # of what falls, in degrees
    grain: int  # scene pixels per texture pixel

    @classmethod
    def fit(cls, levels: Levels, strength: float, rng: np.random.Generator, grain: int = 1) -> Self:
        """`levels` are those of the whole scene, in RGB or grey."""
        shares = (levels if len(levels) == 1 else LUMA[:, None] * levels).sum(0).cumsum()
        median, white = np.searchsorted(shares, shares[-1] * np.array([0.5, 0.98])).tolist()
        x, y = rng.integers(1 << 20, size=2).tolist()
        return cls(strength, median, white, (x, y), 8 * int(rng.integers(-2, 3)), grain)

    def paint(self, image: Image, x0: int, y0: int) -> Image:
        height, width, bands = image.shape
        if bands == 1:
            coloured = self.paint(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB), x0, y0)
            return cv2.cvtColor(coloured, cv2.COLOR_RGB2GRAY)[..., None]
        out = np.empty(image.shape, np.uint8)
        left, top = x0 + self.origin[0], y0 + self.origin[1]
        step = max(_STRIP_PIXELS // width, 1)
        for row in range(0, height, step):
            rect = Rect(left, top + row, left + width, top + min(row + step, height))
            cut = partial(textures.cut, rect=rect, grain=self.grain)
            self._paint(image[row : row + step], cut, out[row : row + step])
        return out

    @abstractmethod
    def _paint(self, image: Image, cut: Cut, out: Image) -> None: ...

    @property
    def _weight(self) -> float:
        """The first steps of strength count most, so that a light weather is still a weather."""
        return float(self.strength**0.6)

    def _between(self, clear: ArrayLike, heavy: ArrayLike) -> Any:
        return np.add(clear, np.subtract(heavy, clear) * self._weight)


class Night(Sky):
    """Dim blue light, pools of warm light under lamps, and a sensor's noise."""

    name = "night"

    @cached_property
    def _tones(self) -> Image:
        # The median goes to mid-grey in every scene; sunlit parts and the sky lose most.
        # Shadows keep their contrast, or dark cars would vanish on asphalt.
        median = np.clip(self.median, 70, 220)
        knots = 0, median / 2, median, (median + 255) / 2, 255
        dimmed = np.interp(_LEVELS, knots, (0, 62, 110, 160, 189))
        return _table(self._between(_LEVELS, dimmed))

    @cached_property
    def _moonlight(self) -> Image:
        return colour_matrix(self._between(1, 0.2), np.array([0.075, 0.1, 0.16]) ** self._weight)

    def _paint(self, image: Image, cut: Cut, out: Image) -> None:
        pools, glare = textures.lamps()
        surface = cv2.LUT(image, self._tones)
        cv2.transform(surface, self._moonlight, out)
        cv2.add(out, cv2.multiply(surface, cut(pools), surface, 1.55 * self._weight / 255), out)
        cv2.addWeighted(out, 1, cut(glare), 1.3 * self._weight, 0, out)
        noise = 3 * self._weight / 32
        cv2.addWeighted(out, 1, cut(textures.grains()), noise, -128 * noise, out)


class Fog(Sky):
    """Scattering: each pixel fades towards the light of the air, most where the fog is thick."""

    name = "fog"

    @cached_property
    def _transmission(self) -> Image:
        return _table(255 * np.exp(-self._weight * (0.4 + 1.9 * _LEVELS / 255)))

    @cached_property
    def _airlight(self) -> Image:
        air = np.clip(self.white, 190, 220) * np.array([0.985, 1, 1.015])
        return np.column_stack([np.diag(-air / 255), air])

    def _paint(self, image: Image, cut: Cut, out: Image) -> None:
        clear = _three(cv2.LUT(cut(textures.clouds()), self._transmission))
        cv2.multiply(image, clear, out, 1 / 255)
        cv2.add(out, cv2.transform(clear, self._airlight), out)


class Rain(Sky):
    """Dull, cool light and wet, darker ground, behind streaks and drifting veils."""

    name = "rain"

    @cached_property
    def _overcast(self) -> Image:
        gain = np.clip(52 / max(self.median, 1), 0.45, 0.8) * np.array([0.92, 1, 1.07])
        return colour_matrix(self._between(1, 0.45), self._between(1, gain))

    def _paint(self, image: Image, cut: Cut, out: Image) -> None:
        drops, veils = cut(textures.raindrops(self.slant)), cut(textures.clouds())
        water = cv2.addWeighted(drops, 0.62 * self._weight, veils, 0.2 * self._weight, 0)
        cv2.transform(image, self._overcast, out)
        cv2.add(out, _three(water), out)


class Snow(Sky):
    """Snow that lies on plants, soil and pale surfaces, and flakes that fall in front."""

    name = "snow"

    @cached_property
    def _bare(self) -> Image:
        """How much of a pixel shows through the snow, by how well it holds snow."""
        start = np.clip(self.median, 60, 170) * 0.5 + self._between(59, -9)
        cover = np.interp(_LEVELS, start + np.array([0, 45, 110]), (0, 0.8, 0.92))
        return _table(255 * (1 - self._weight**0.4 * cover))

    @cached_property
    def _negative(self) -> Image:
        """The faded, hazy picture as its distance from white, which snow then shortens."""
        haze = 44 * self._weight
        gain = self._between(1, np.array([0.97, 0.99, 1.07])) * (1 - haze / 255)
        return colour_matrix(self._between(1, 0.15), -gain, 255 - haze)

    def _paint(self, image: Image, cut: Cut, out: Image) -> None:
        _, green, blue = cv2.split(image)
        hold: Image = cv2.LUT(cv2.subtract(green, blue), _EARTHY)
        hold += cut(textures.drifts())
        hold += green // 2
        bare = cv2.subtract(cv2.LUT(hold, self._bare), cut(_flakes(self.slant, self._weight)))
        cv2.transform(image, self._negative, out)
        cv2.multiply(out, _three(bare), out, 1 / 255)
        cv2.bitwise_not(out, out)


@lru_cache(maxsize=16)
def _flakes(slant: int, weight: float) -> Image:
    return cv2.convertScaleAbs(textures.snowflakes(slant), alpha=1.6 * weight)


def _three(plane: Image) -> Image:
    return cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB)


def _table(values: ArrayLike) -> Image:
    return np.clip(values, 0, 255).round().astype(np.uint8)


# By how much green exceeds blue: a little in plants and soil, not at all in water, asphalt and
# shadows, and a lot in yellow paint.
_EARTHY = _table(np.interp(_LEVELS, (2, 22, 70, 130), (0, 40, 40, 0)))

SKIES: dict[str, type[Sky]] = {sky.name: sky for sky in (Night, Fog, Rain, Snow)}
