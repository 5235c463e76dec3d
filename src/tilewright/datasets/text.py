"""Data sets for text detectors: each access draws a new crop and makes its target maps."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import Any, Literal, NamedTuple

import numpy as np

from tilewright.augment.colour import ColourJitter, normalise
from tilewright.augment.weather import Image
from tilewright.datasets.arguments import Source, as_scenes, chosen, refuse_unknown, scenes_of_split
from tilewright.datasets.draws import Draws
from tilewright.datasets.pixels import ScenePixels, Wanted
from tilewright.errors import DataError, UsageError
from tilewright.geometry.labels import Labels
from tilewright.geometry.window import Window
from tilewright.imagery.description import Header
from tilewright.imagery.raster import default_stretch
from tilewright.imagery.resample import render
from tilewright.imagery.stretch import Stretch
from tilewright.planning.crops import CropPolicy, words_in
from tilewright.targets.db import check_db_settings, db_maps
from tilewright.targets.east import Layout, check_east_settings, east_maps
from tilewright.targets.words import Map
from tilewright.wording import counted

_MANY_LONG_WORDS = 0.05


@dataclass(frozen=True)
class TextCrop:
    """A sample before its maps are made. `labels` are in its pixels; cut words are ignored."""

    image: Image  # (3, size, size) RGB
    labels: Labels
    window: Window
    source: str  # the scene's name


class EastSample(NamedTuple):
    image: Image
    score: Map
    geometry: Map
    ignored: Map

    @property
    def training_mask(self) -> Map:
        """1 where the maps train, as PaddleOCR and argman's EAST expect. Works on a batch too."""
        return 1 - self.ignored


class DbSample(NamedTuple):
    image: Image
    shrunk: Map
    shrunk_mask: Map
    threshold: Map
    threshold_mask: Map


@dataclass(frozen=True)
class _Output:
    mean: float | Sequence[float] = 0.5
    std: float | Sequence[float] = 0.5
    dtype: Literal["float32", "uint8"] = "float32"

    def __post_init__(self) -> None:
        if self.dtype not in ("float32", "uint8"):
            raise UsageError(f'dtype must be "float32" or "uint8", not {self.dtype!r}')
        for name, value in (("mean", self.mean), ("std", self.std)):
            if np.shape(value) not in ((), (3,)) or not np.isfinite(value).all():
                raise UsageError(f"{name} must be one number or three, not {value}")
        if np.min(self.std) <= 0:
            raise UsageError(f"std must be above 0, not {self.std}")

    def of(self, planes: Image) -> Image:
        return planes if self.dtype == "uint8" else normalise(planes, self.mean, self.std)


class TextCrops:
    """Random crops with their words, one for each scene, and new at each access.

    `images` is a folder, an image or what `tilewright.open` returns.

    split    "train", "val", "test" or "all"; by default, training scenes only
    cache    share decoded images in a temporary file; a number limits its bytes
    seed     makes the run repeatable

    The further `settings`, with their defaults:

    size=512                    the side of a crop
    height_stretch=(0.8, 1.2)   the range of the height's factor
    rotation=10                 degrees either way
    scale=None                  a factor or a range; by default 1, or less where a word needs it
    empty_share=0.125           of crops without a valid word; None places them uniformly
    brightness=0.5, contrast=0.5, saturation=0.5, hue=0.25    as in torchvision's ColorJitter
    mean=0.5, std=0.5           one number or three: an image is `(value / 255 - mean) / std`
    dtype="float32"             "uint8" images are not normalised
    """

    def __init__(
        self,
        images: Source,
        labels: str | PathLike[str] | None = None,
        *,
        split: str | None = None,
        cache: bool | int = False,
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        refuse_unknown(self, settings, CropPolicy, ColourJitter, _Output)
        policy = chosen(CropPolicy(), settings)
        self._jitter, self._output = chosen(ColourJitter(), settings), chosen(_Output(), settings)
        self.size = policy.size

        opened = as_scenes(images, labels)
        self.scenes = scenes_of_split(opened, split)
        headers = [scene.header for scene in self.scenes]
        self._valid = [scene.labels[~scene.labels.ignored] for scene in self.scenes]
        wordless = float(np.mean([not len(words) for words in self._valid]))
        if wordless == 1:
            raise DataError(
                f"no word to train on in the labels of {counted(len(self), 'image')}: "
                "every word is ### or the files are empty",
                labels or opened.root,
            )
        _warn_of_long_words(self._valid, headers, policy)
        if policy.empty_share:  # scenes without a valid word already supply some empty crops
            rest = (policy.empty_share - wordless) / (1 - wordless)
            policy = replace(policy, empty_share=max(0.0, rest))
        self._policy = policy
        self._pixels = ScenePixels([Wanted(h, _rgb_stretch(h)) for h in headers], cache)
        self._draws = Draws(len(self), seed)

    def __len__(self) -> int:
        return len(self.scenes)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(crops of {self.size} px from {counted(len(self), 'image')})"

    def crop(self, index: int) -> TextCrop:
        """Draw the next crop of a scene."""
        index, visit = self._draws.visit(index)
        scene = self.scenes[index]
        rng = self._draws.generator(scene.name, "text crop", visit)
        window = self._policy.draw(self._valid[index], scene.header.width, scene.header.height, rng)
        words, change = words_in(window, scene.labels), self._jitter.draw(rng)
        image = render(self._pixels.raster(index), window, copy=False).image
        return TextCrop(self._output.of(change.planes(image)), words, window, scene.name)

    def set_epoch(self, epoch: int) -> None:
        """Make the next samples those of `epoch`, to resume a seeded run."""
        self._draws.set_epoch(epoch)


class EastDataset(TextCrops):
    """Samples for EAST: the keywords of `east_maps`, then those of `TextCrops`."""

    def __init__(
        self,
        images: Source,
        labels: str | PathLike[str] | None = None,
        *,
        stride: int = 4,
        shrink: float = 0.3,
        layout: Layout = "rbox",
        min_side: float = 2.0,
        **settings: Any,
    ) -> None:
        check_east_settings(settings.get("size", CropPolicy.size), stride, shrink, layout)
        super().__init__(images, labels, **settings)
        self._maps = partial(
            east_maps, stride=stride, shrink=shrink, layout=layout, min_side=min_side
        )

    def __getitem__(self, index: int) -> EastSample:
        crop = self.crop(index)
        return EastSample(crop.image, *self._maps(crop.labels, self.size))


class DbDataset(TextCrops):
    """Samples for DB: the keywords of `db_maps`, then those of `TextCrops`."""

    def __init__(
        self,
        images: Source,
        labels: str | PathLike[str] | None = None,
        *,
        shrink: float = 0.4,
        threshold_range: tuple[float, float] = (0.3, 0.7),
        min_side: float = 8.0,
        **settings: Any,
    ) -> None:
        check_db_settings(settings.get("size", CropPolicy.size), shrink, threshold_range)
        super().__init__(images, labels, **settings)
        self._maps = partial(
            db_maps, shrink=shrink, threshold_range=threshold_range, min_side=min_side
        )

    def __getitem__(self, index: int) -> DbSample:
        crop = self.crop(index)
        return DbSample(crop.image, *self._maps(crop.labels, self.size))


def _warn_of_long_words(
    words: Sequence[Labels], headers: Sequence[Header], policy: CropPolicy
) -> None:
    limits = [policy.longest_word(header.width, header.height) for header in headers]
    lengths = Labels.concatenate(words).long_sides
    if (share := np.mean(lengths > np.repeat(limits, list(map(len, words))))) > _MANY_LONG_WORDS:
        advice = "leave `scale` out" if policy.scale else "pad their images to squares"
        warnings.warn(
            f"{share:.0%} of the words are too long to be whole in a crop, and cannot be trained "
            f"on; {advice}",
            stacklevel=4,
        )


def _rgb_stretch(header: Header) -> Stretch:
    """The default stretch to three channels; a grey band fills all three."""
    own = default_stretch(header)
    return Stretch((own.bands * 3)[:3], (own.low * 3)[:3], (own.high * 3)[:3])
