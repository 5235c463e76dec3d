"""The pixels of a report: tiles and scenes, small enough to lie inside the page."""

import base64
import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from tilewright.errors import DataError
from tilewright.export.folder import MANIFEST
from tilewright.export.names import tile_stem
from tilewright.imagery.encode import encode_tile
from tilewright.imagery.header import read_header
from tilewright.imagery.raster import Raster, open_raster
from tilewright.imagery.resample import render
from tilewright.parallel import run_tasks
from tilewright.planning.blueprint import Blueprint
from tilewright.report.drawing import Picture, to_picture, window_over
from tilewright.report.ledger import Ledger
from tilewright.sampling.samples import render_samples

_TILE_SIDE = 640
_TILE_BYTES = 72_000
_MOST_PIXELS_DECODED = 400_000_000  # for the gallery of a plan


class TilePicture(NamedTuple):
    address: str
    file: str = ""  # relative to OUT


# From rows of the ledger's tiles to their pictures. One that cannot be had is left out.
TileReader = Callable[[Sequence[int]], dict[int, TilePicture]]


def data_address(picture: Picture, most_bytes: int) -> str:
    """A JPEG inside an address. Quality gives way first, then size."""
    for quality in 82, 68, 50:
        content = encode_tile(picture, "jpeg", quality)
        if len(content) <= most_bytes:
            return "data:image/jpeg;base64," + base64.b64encode(content).decode()
    longest = int(max(picture.shape) * 0.9 * math.sqrt(most_bytes / len(content)))
    return _address_of(Raster.from_array(picture), longest, most_bytes)


def written_tiles(ledger: Ledger, out: Path) -> TileReader:
    """The files in OUT, so that the gallery shows what the trainer gets."""

    def load(file: str) -> TilePicture | None:
        with suppress(DataError, OSError, ValueError):  # the user may have removed it
            if ledger.summary["codec"] == "tiff":
                return TilePicture(_address_of(_tiff(out / file)), file)
            with open_raster(read_header(out / file)) as raster:
                return TilePicture(_address_of(raster), file)
        return None

    def read(tiles: Sequence[int]) -> dict[int, TilePicture]:
        lines = (out / MANIFEST).read_text("utf-8").splitlines()
        pictures = run_tasks(load, [_file_of(tile, ledger, lines) for tile in tiles])
        return {tile: found for tile, found in zip(tiles, pictures, strict=True) if found}

    return read


def planned_tiles(ledger: Ledger, blueprint: Blueprint) -> TileReader:
    """Rendered from the scenes, the first tiles first, until enough has been decoded."""
    starts = np.searchsorted(ledger.tiles.scene, np.arange(len(blueprint.parts)))

    def draw(task: tuple[int, list[int]]) -> dict[int, TilePicture]:
        scene, tiles = task
        part = blueprint.parts[scene].subset(tile - starts[scene] for tile in tiles)
        with suppress(DataError):
            rasters = (Raster.from_array(sample.image) for sample in render_samples(part))
            return dict(zip(tiles, map(TilePicture, map(_address_of, rasters)), strict=True))
        return {}

    def read(tiles: Sequence[int]) -> dict[int, TilePicture]:
        by_scene: dict[int, list[int]] = {}
        for tile in tiles:
            by_scene.setdefault(int(ledger.tiles.scene[tile]), []).append(tile)
        tasks, left = [], _MOST_PIXELS_DECODED
        for scene, own in by_scene.items():
            header = blueprint.parts[scene].scene.header
            cost = 0 if header.random_access else header.width * header.height
            if cost <= left:
                left -= cost
                tasks.append((scene, own))
        return {tile: one for found in run_tasks(draw, tasks) for tile, one in found.items()}

    return read


def _address_of(raster: Raster, longest: int = _TILE_SIDE, most_bytes: int = _TILE_BYTES) -> str:
    image = render(raster, window_over(raster.extent, longest)).image
    return data_address(to_picture(image), most_bytes)


def _tiff(path: Path) -> Raster:
    """With its bands in one page, or in a page each."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        return Raster.from_array(np.dstack([page.asarray() for page in file.pages[:3]]))


def _file_of(tile: int, ledger: Ledger, manifest: Sequence[str]) -> str:
    """The manifest lists scene after scene, and a tile's name ends in its number in its scene."""
    scenes = ledger.tiles.scene
    first, last = np.searchsorted(scenes, (scenes[tile], scenes[tile] + 1))
    ending = tile_stem("", tile - int(first))
    files = (json.loads(line)["image"] for line in manifest[first:last] if ending in line)
    return str(next(file for file in files if PurePosixPath(file).stem.endswith(ending)))
