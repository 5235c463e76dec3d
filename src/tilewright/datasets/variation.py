"""What is drawn anew at each visit to a training tile."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tilewright.augment.colour import ColourJitter
from tilewright.augment.cutout import cut_out
from tilewright.augment.noise import add_noise
from tilewright.augment.ranges import Range, as_range
from tilewright.augment.symmetry import Symmetry
from tilewright.datasets.windows import REACH, Room
from tilewright.errors import UsageError
from tilewright.geometry.labels import Labels
from tilewright.planning.blueprint import Tile
from tilewright.sampling.samples import Sample


@dataclass(frozen=True)
class Variation:
    """`TileDataset` explains these settings."""

    shift: bool = True
    flips: bool = True
    quarter_turns: bool = True
    noise: float = 0.02
    scale: Range = (1, 1)
    mosaic: float = 0
    cutout: float = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "scale", as_range("scale", self.scale, 1 / 8, 8))
        for name in ("noise", "mosaic", "cutout"):
            if not 0 <= getattr(self, name) <= 1:
                raise UsageError(f"{name} must be from 0 to 1, not {getattr(self, name)}")

    @property
    def reach(self) -> float:
        """How far from its centre a placed tile can see, as a share of its bounds."""
        return (0.5 + 2 * REACH) / min(self.scale[0], 1)

    def place(self, tile: Tile, near: Labels, room: Room, rng: np.random.Generator) -> Tile:
        """The tile moved and zoomed. `near` are the objects within its reach."""
        window = room.moved(tile.window, near, rng) if self.shift else tile.window
        factor = math.exp(rng.uniform(math.log(self.scale[0]), math.log(self.scale[1])))
        if factor != 1 and (zoomed := room.zoomed(window, factor)):
            return replace(tile, window=zoomed, resolution=tile.resolution / factor)
        return replace(tile, window=window)

    def finish(
        self, sample: Sample, jitter: ColourJitter, min_visible: float, rng: np.random.Generator
    ) -> Sample:
        """The sample flipped, turned and recoloured, with an image of its own."""
        side, window = len(sample.image), sample.window
        mirrored, turns = divmod(int(rng.integers(8)), 4)
        symmetry = Symmetry(self.flips and bool(mirrored), turns * self.quarter_turns)
        labels = symmetry.labels(sample.labels, side)
        window = replace(window, to_sample=symmetry.transform(side) @ window.to_sample)
        image = jitter.draw(rng).apply(symmetry.image(sample.image))
        if self.noise:
            image = add_noise(image, rng.uniform(0, self.noise), rng)
        if np.may_share_memory(image, sample.image):
            image = image.copy()
        if rng.random() < self.cutout:
            cut_out(image, labels, min_visible, rng)
        return Sample(image, labels, replace(sample.tile, window=window), sample.source)
