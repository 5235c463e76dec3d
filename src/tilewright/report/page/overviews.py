"""Whole scenes with their windows and objects drawn on."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from affine import Affine
from msgspec.structs import replace

from tilewright.errors import DataError
from tilewright.geometry.arrays import Bools, Floats
from tilewright.geometry.labels import Labels
from tilewright.geometry.window import Rect
from tilewright.imagery.header import Header, read_header
from tilewright.imagery.histogram import Histogram
from tilewright.imagery.raster import open_raster
from tilewright.imagery.resample import render
from tilewright.imagery.survey import survey
from tilewright.parallel import run_tasks
from tilewright.report.drawing import to_picture, window_over
from tilewright.report.exposure import MOST_BANDS, Exposure, exposure_of, is_stretched
from tilewright.report.ledger import Exhibit, Ledger
from tilewright.report.page.outlines import STEPS, class_paths, evenly, path_of, within
from tilewright.report.page.thumbnails import data_address
from tilewright.report.summary import SPLITS
from tilewright.wording import counted

_SIDE = 1000
_BYTES = 170_000
_MOST_PIXELS = 130_000_000  # decoded for all scenes together
_PART_SIDE = 8192  # what is shown of a scene that has more than that
_MOST_WINDOWS, _MOST_POINTS = 500, 6000


@dataclass(frozen=True)
class Overview:
    name: str
    facts: list[str]
    remarks: list[str]
    size: tuple[int, int]  # of the drawing
    address: str | None
    windows: list[tuple[int, bool, str]]  # a position among the resolutions, turned or not, a path
    outlines: list[tuple[int, str]]
    exposure: Exposure | None


def overviews(ledger: Ledger) -> list[Overview]:
    """Reading is bounded: fewer scenes are shown if they are large, and part of a giant one."""
    tasks: list[tuple[Exhibit, Header | None, Rect]] = []
    left = _MOST_PIXELS
    for exhibit in ledger.exhibits:
        header = _header(ledger, exhibit)
        area = _area(ledger, exhibit, header)
        cost = area.width * area.height if header else 0
        if cost <= left or not tasks:
            tasks.append((exhibit, header, area))
            left = max(0, left - cost)
    return list(run_tasks(lambda task: _overview(ledger, *task), tasks))


def _header(ledger: Ledger, exhibit: Exhibit) -> Header | None:
    """None if the scene is gone, or is no longer the one that was cut."""
    with suppress(DataError):
        header = read_header(Path(exhibit.path))
        header = header if header.orientation == exhibit.orientation else header.as_stored()
        same_size = (ledger.scenes.sizes[exhibit.scene] == (header.width, header.height)).all()
        if same_size and max(exhibit.stretch.bands) <= len(header.colours):
            return header
    return None


def _area(ledger: Ledger, exhibit: Exhibit, header: Header | None) -> Rect:
    whole = Rect(0, 0, *ledger.scenes.sizes[exhibit.scene].astype(int).tolist())
    if whole.width * whole.height <= _MOST_PIXELS or not (header and header.random_access):
        return whole
    own = np.flatnonzero(ledger.tiles.scene == exhibit.scene)
    centre = ledger.tiles[own[[len(own) // 2]]].corners.mean((0, 1))
    last = np.maximum(np.array(whole[2:]) - _PART_SIDE, 0)
    x, y = (centre - _PART_SIDE / 2).clip(0, last).astype(int).tolist()
    return Rect(x, y, x + _PART_SIDE, y + _PART_SIDE).intersection(whole)


def _overview(ledger: Ledger, exhibit: Exhibit, header: Header | None, area: Rect) -> Overview:
    tiles, scale = ledger.tiles, STEPS / max(area.width, area.height)
    width, height = ledger.scenes.sizes[exhibit.scene].astype(int).tolist()
    own = np.flatnonzero(tiles.scene == exhibit.scene)
    labels = ledger.objects.labels[ledger.objects.scene == exhibit.scene]
    facts = [
        " and ".join(SPLITS[split] for split in np.unique(tiles.split[own])),
        f"{width:,} \N{MULTIPLICATION SIGN} {height:,} px",
        counted(len(labels), "object"),
        counted(len(own), "tile"),
    ]

    remarks, address, exposure = [], None, None
    if (area.width, area.height) != (width, height):
        remarks.append(f"Columns {area.x0:,} to {area.x1:,} and rows {area.y0:,} to {area.y1:,}.")
    if area.width * area.height > _MOST_PIXELS:
        remarks.append("Drawn without its pixels, which would take long to decode.")
    elif header and (pictured := _picture(ledger, exhibit, header, area)):
        address, exposure = pictured
    else:
        remarks.append("Drawn without its pixels: the file has moved, changed or cannot be read.")

    to_area = Affine.translation(-area.x0, -area.y0)
    near = own[_meets(Labels.from_quads(tiles[own].corners).xyxy, area)]
    kept = near[evenly(len(near), _MOST_WINDOWS)]
    squares = Labels.from_quads(tiles[kept].corners).transformed(to_area)
    labels = labels[_meets(labels.xyxy, area) & ~labels.ignored].transformed(to_area)
    drawn = within(labels, _MOST_POINTS)
    for noun, some, every in ("windows", kept, near), ("objects", drawn, labels):
        if len(some) < len(every):
            remarks.append(f"{len(some):,} of the {noun} are drawn.")
    ranks = np.searchsorted(np.unique(tiles.resolution), tiles.resolution[kept]).tolist()
    paths = (f"{path}z" for path in path_of(squares, scale).split("z")[:-1])
    return Overview(
        name=ledger.scenes.names[exhibit.scene],
        facts=facts,
        remarks=remarks,
        size=(max(1, round(area.width * scale)), max(1, round(area.height * scale))),
        address=address,
        windows=sorted(zip(ranks, (tiles.angle[kept] != 0).tolist(), paths, strict=True)),
        outlines=class_paths(drawn, scale),
        exposure=exposure,
    )


def _meets(xyxy: Floats, area: Rect) -> Bools:
    return np.asarray(((xyxy[:, 2:] > area[:2]) & (xyxy[:, :2] < area[2:])).all(1))


def _picture(
    ledger: Ledger, exhibit: Exhibit, header: Header, area: Rect
) -> tuple[str, Exposure | None] | None:
    """With the scene's exposure, where planning kept none."""
    name, stretch, exposure = ledger.scenes.names[exhibit.scene], exhibit.stretch, None
    known = any(kept.scene == name for kept in ledger.exposures)
    try:
        with open_raster(header, stretch) as raster:
            image, valid = render(raster, window_over(area, _SIDE))
        if not known and not is_stretched(header, stretch):
            levels = image if image.dtype == np.uint8 else np.rint(image * 255).astype(np.uint8)
            planes = levels.transpose(2, 0, 1)[:MOST_BANDS].copy()
            counts = tuple(Histogram.of_band(plane, valid) for plane in planes)
            reduced = image.shape[:2] != (header.height, header.width)
            exposure = replace(exposure_of(name, header, stretch, counts), reduced=reduced)
        elif not known and header.width * header.height <= _MOST_PIXELS:
            exposure = exposure_of(name, header, stretch, survey(header, stretch.bands).histograms)
    except DataError:
        return None
    return data_address(to_picture(image), _BYTES), exposure
