"""Render the tiles of a scene, each with its labels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tilewright.geometry.labels import Labels
from tilewright.geometry.window import Window
from tilewright.imagery.pixels import Array
from tilewright.imagery.raster import Raster, open_raster
from tilewright.imagery.resample import render
from tilewright.planning.blueprint import ScenePlan, Tile


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """`labels` are in the image's pixels. Ignored regions are among them: see `labels.ignored`."""

    image: Array  # (height, width, channels), RGB; uint8, or float32 in 0-1
    labels: Labels
    tile: Tile
    source: str  # the scene's name

    @property
    def window(self) -> Window:
        return self.tile.window

    def __repr__(self) -> str:
        return f"Sample({self.source!r}, image {self.image.shape}, {len(self.labels)} labels)"

    def _repr_png_(self) -> bytes:
        """A notebook shows the picture, with its labels."""
        from tilewright.imagery.encode import encode_tile
        from tilewright.report.drawing import draw_labels

        return encode_tile(draw_labels(self.image, self.labels), "png")


def render_samples(part: ScenePlan, scratch: Path | None = None) -> Iterator[Sample]:
    """Every tile of `part`, in order, from one opening of the scene."""
    with open_raster(part.scene.header, part.stretch, scratch) as raster:
        yield from samples_from(raster, part)


def samples_from(raster: Raster, part: ScenePlan) -> Iterator[Sample]:
    """The same, from the scene's raster that the caller keeps open."""
    image_of, seen = renderer(raster, part), part.sightings()
    for index, tile in enumerate(part.tiles):
        yield Sample(image_of(tile), seen.in_window(index), tile, part.scene.name)


def renderer(raster: Raster, part: ScenePlan, copy: bool = True) -> Callable[[Tile], Array]:
    """Gives the pixels of any tile of `part`, on any thread. `copy` is that of `render`."""
    weathered = raster.with_effect(part.weather) if part.weather else raster
    raster.preload(tile.window for tile in part.tiles if not tile.weather)
    weathered.preload(tile.window for tile in part.tiles if tile.weather)
    return lambda tile: render(weathered if tile.weather else raster, tile.window, copy).image
