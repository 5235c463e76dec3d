"""Brightness, contrast, saturation and hue jitter, with torchvision's meaning of the numbers.

The first three are linear, and share a pass over the pixels where no clipping lies between them.
The hue is turned with a few vector operations on one plane per band, without a trip through HSV.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tilewright.augment.weather import Image
from tilewright.errors import UsageError

Step = Literal["brightness", "contrast", "saturation", "hue"]
STEPS: tuple[Step, ...] = ("brightness", "contrast", "saturation", "hue")
LUMA = np.array([0.299, 0.587, 0.114])

_IDENTITY = np.eye(3)
# OpenCV rounds 8-bit results and torchvision truncates them; this offset turns one into the other.
_TRUNCATE = -0.499


@dataclass(frozen=True)
class ColourChange:
    """One fixed change: three factors (1 keeps), a hue shift in turns, and their order.

    Saturation and hue apply to three-band images only.
    """

    brightness: float = 1.0
    contrast: float = 1.0
    saturation: float = 1.0
    hue: float = 0.0
    order: tuple[Step, ...] = STEPS

    def apply(self, image: Image) -> Image:
        """Change a (height, width, bands) image. If nothing changes, that image is returned."""
        return _interleaved(self._changed(image))

    def planes(self, image: Image) -> Image:
        """A changed copy of a (height, width, bands) image, as (bands, height, width)."""
        changed = self._changed(image)
        is_ready = changed is not image and _is_planar(changed)
        return changed.transpose(2, 0, 1) if is_ready else to_planes(changed)

    def _changed(self, image: Image) -> Image:
        """The result, laid out in memory as the last step left it."""
        coloured = image.shape[2] == 3
        waiting = _KEEP
        for step in self.order:
            amount = getattr(self, step)
            if amount == (step != "hue") or (step in ("saturation", "hue") and not coloured):
                continue
            if step == "hue":
                # A gain and an offset may wait until after a turn of hue, as they commute with it.
                if waiting.saturation != 1:
                    image, waiting = waiting.apply(image), _KEEP
                image = _turn_hue(image, amount)
                continue
            gain, offset, saturation = waiting
            if step == "saturation":
                saturation = amount
            elif step == "brightness":
                gain, offset = gain * amount, offset * amount
            else:
                level = gain * _mean_grey(image) + offset
                gain, offset = gain * amount, offset * amount + level * (1 - amount)
            truncation = _TRUNCATE if image.dtype == np.uint8 else 0.0
            waiting = _Linear(gain, offset + truncation, saturation)
            # Only a factor above 1 can leave the range, so the others share the next step's pass.
            if amount > 1:
                image, waiting = waiting.apply(image), _KEEP
        return image if waiting == _KEEP else waiting.apply(image)


@dataclass(frozen=True)
class ColourJitter:
    """Ranges to draw from: factors within 1 +- the value, and a hue shift within +- `hue` turns."""

    brightness: float = 0.5
    contrast: float = 0.5
    saturation: float = 0.5
    hue: float = 0.25

    def __post_init__(self) -> None:
        for name in STEPS[:3]:
            if not 0 <= getattr(self, name) < math.inf:
                raise UsageError(f"{name} must be 0 or more, not {getattr(self, name)}")
        if not 0 <= self.hue <= 0.5:
            raise UsageError(f"hue must be from 0 to 0.5 turns, not {self.hue}")

    def draw(self, rng: np.random.Generator) -> ColourChange:
        """Draw the four amounts and their order."""
        brightness, contrast, saturation = (
            rng.uniform(max(0.0, 1 - spread), 1 + spread)
            for spread in (self.brightness, self.contrast, self.saturation)
        )
        hue = rng.uniform(-self.hue, self.hue)
        order = tuple(STEPS[i] for i in rng.permutation(len(STEPS)))
        return ColourChange(brightness, contrast, saturation, hue, order)


def to_planes(image: Image) -> Image:
    """A (bands, height, width) copy of a (height, width, bands) image."""
    out = np.empty((image.shape[2], *image.shape[:2]), image.dtype)
    cv2.split(image, list(out))
    return out


def normalise(planes: Image, mean: ArrayLike = 0, std: ArrayLike = 1) -> Image:
    """Map 8-bit (bands, height, width) planes to float32 `(value / 255 - mean) / std`."""
    out = np.empty(planes.shape, np.float32)
    gains = np.divide(np.ones(len(planes)), std)
    offsets = np.multiply(-gains, mean)
    for plane, result, gain, offset in zip(planes, out, gains, offsets, strict=True):
        cv2.addWeighted(plane, gain / 255, plane, 0, offset, result, cv2.CV_32F)
    return out


def colour_matrix(saturation: float, gain: ArrayLike, offset: float = 0) -> Image:
    """The 3 x 4 matrix for `cv2.transform` that fades colours, scales the bands, then adds."""
    matrix = np.full((3, 4), float(offset))
    matrix[:, :3] = (saturation * _IDENTITY + (1 - saturation) * LUMA) * np.reshape(gain, (-1, 1))
    return matrix


class _Linear(NamedTuple):
    """`gain * (saturation * value + (1 - saturation) * grey) + offset`, held to the range."""

    gain: float = 1.0
    offset: float = 0.0
    saturation: float = 1.0

    def apply(self, image: Image) -> Image:
        if self.saturation != 1:
            matrix = colour_matrix(self.saturation, self.gain, self.offset)
            return _saturate(cv2.transform(_interleaved(image), matrix))
        image = image if _is_planar(image) else np.ascontiguousarray(image)
        result = np.empty_like(image)
        values, out = (array.ravel("K").reshape(len(image), -1) for array in (image, result))
        _scale(values, self.gain, self.offset, out)
        return _saturate(result)


_KEEP = _Linear()


def _is_planar(image: Image) -> bool:
    return image.transpose(2, 0, 1).flags.c_contiguous


def _interleaved(image: Image) -> Image:
    if image.flags.c_contiguous or not _is_planar(image):
        return image
    merged: Image = cv2.merge(list(image.transpose(2, 0, 1)))
    return merged


def _mean_grey(image: Image) -> float:
    if image.shape[2] != 3:
        return float(image.mean())
    if _is_planar(image):
        sums = [cv2.sumElems(plane)[0] for plane in image.transpose(2, 0, 1)]
    else:
        sums = list(cv2.sumElems(image)[:3])
    return float(LUMA @ sums) * 3 / image.size


def _turn_hue(image: Image, turns: float) -> Image:
    """Shift the HSV hue. The result lies in memory as planes.

    A third of a turn moves each band's values to the next band, which leaves at most a sixth.
    Over that, a band only moves towards the band before it, by at most `reach` (its share of the
    pixel's chroma), less its distance from the band after it where that one holds it back.
    """
    thirds = round(turns * 3)
    sixths = turns * 6 - thirds * 2
    way = 1 if sixths > 0 else -1
    planes = np.empty((3, *image.shape[:2]), image.dtype)
    cv2.split(image, [planes[(k + thirds) % 3] for k in range(3)])
    # above[k] is by how much band k exceeds the band after it; below[k] is the converse.
    above, below = [], []
    for k in range(3):
        above.append(_excess(planes[k], planes[(k + way) % 3]))
        below.append(_excess(planes[(k + way) % 3], planes[k]))
    # Round the three bands, the steps down add up to the chroma.
    reach = above[0] + above[1]
    reach += above[2]
    _scale(reach, abs(sixths), 0, reach)

    move = np.empty_like(reach)
    for k, plane in enumerate(planes):
        plane += np.minimum(_excess(reach, below[k], move), above[(k - way) % 3], out=move)
        plane -= np.minimum(_excess(reach, above[k], move), below[(k - way) % 3], out=move)
    return planes.transpose(1, 2, 0)


def _scale(values: Image, gain: float, offset: float, out: Image) -> None:
    if values.dtype == np.uint8 and offset > -0.5:  # nothing is negative, and this is quicker
        cv2.convertScaleAbs(values, out, gain, offset)
    else:
        cv2.addWeighted(values, gain, values, 0, offset, out)


def _excess(first: Image, second: Image, out: Image | None = None) -> Image:
    return _saturate(cv2.subtract(first, second, out))


def _saturate(plane: Image) -> Image:
    """Hold floats to 0-1, as OpenCV holds 8-bit results to 0-255."""
    if plane.dtype != np.uint8:
        np.clip(plane, 0, 1, out=plane)
    return plane
