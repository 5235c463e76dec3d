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


def written_tiles(ledger: Ledger, out: Path, tiles: Sequence[int]) -> dict[int, TilePicture]:
    """The files in OUT, so that the gallery shows what the trainer gets."""

    def load(file: str) -> TilePicture | None:
        with suppress(DataError, OSError, ValueError):  # the user may have removed it
            if ledger.summary["codec"] == "tiff":
                return TilePicture(_address_of(_tiff(out / file)), file)
            with open_raster(read_header(out / file)) as raster:
                return TilePicture(_address_of(raster), file)
        return None

    lines = (out / MANIFEST).read_text("utf-8").splitlines()
    pictures = run_tasks(load, [_file_of(tile, ledger, lines) for tile in tiles])
    return {tile: found for tile, found in zip(tiles, pictures, strict=True) if found}


def planned_tiles(ledger: Ledger, plan: Blueprint, tiles: Sequence[int]) -> dict[int, TilePicture]:
    """Rendered from the scenes, the first tiles first, until enough has been decoded."""

    def draw(scene: int) -> dict[int, TilePicture]:
        own = [tile for tile in tiles if ledger.tiles.scene[tile] == scene]
        first = int(np.searchsorted(ledger.tiles.scene, scene))
        with suppress(DataError):
            samples = render_samples(plan.parts[scene].subset(tile - first for tile in own))
            addresses = (_address_of(Raster.from_array(sample.image)) for sample in samples)
            return dict(zip(own, map(TilePicture, addresses), strict=True))
        return {}

    scenes, left = [], _MOST_PIXELS_DECODED
    for scene in dict.fromkeys(int(ledger.tiles.scene[tile]) for tile in tiles):
        header = plan.parts[scene].scene.header
        if (cost := 0 if header.random_access else header.width * header.height) <= left:
            left -= cost
            scenes.append(scene)
    return {tile: one for found in run_tasks(draw, scenes) for tile, one in found.items()}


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
