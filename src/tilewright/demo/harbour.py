"""A made-up harbour as a satellite sees it: 16 bits, georeferenced, with oriented labels."""

from pathlib import Path

import cv2
import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray

from tilewright.atomic import write_atomic
from tilewright.demo import objects
from tilewright.demo.canvas import Canvas, Pen, shade
from tilewright.demo.objects import GROUND
from tilewright.demo.sensor import exposed
from tilewright.demo.town import CONCRETE, MARKING, town
from tilewright.seeds import generator

WIDTH, HEIGHT, GSD = 2048, 1536, 0.5
_FINER = 2  # it is painted this much finer, so that edges are smooth
_REACH = 760  # metres from the centre, past every corner
_SEA = (44, 78, 90)
_FOAM = (150, 178, 184)
_COASTS = (-24, 152, 63, -108)  # degrees, one for each scene


def write_harbour(folder: Path, number: int) -> None:
    """Write a GeoTIFF into `folder`/images, and its DOTA labels into `folder`/labelTxt."""
    rng = generator("harbour", number)
    shape = HEIGHT * _FINER, WIDTH * _FINER
    canvas = Canvas(np.zeros((*shape, 3), np.uint8), np.zeros(shape, np.uint8))
    centred = Pen(canvas, complex(WIDTH, HEIGHT) * _FINER / 2, _FINER / GSD, rng)
    centred.box((0, 0), (WIDTH * GSD + 2, HEIGHT * GSD + 2), _SEA)
    _paint(centred.at(0, 0, _COASTS[number % len(_COASTS)]).at(0, -50))
    size = WIDTH, HEIGHT
    colours = cv2.resize(canvas.colours, size, interpolation=cv2.INTER_AREA)
    heights = cv2.resize(canvas.heights, size, interpolation=cv2.INTER_AREA)

    name = f"harbour_{number + 1}"
    for part in "images", "labelTxt":
        (folder / part).mkdir(parents=True, exist_ok=True)
    _write_geotiff(folder / f"images/{name}.tif", exposed(colours, heights, GSD, rng), number)
    rows = (
        " ".join(f"{value:.1f}" for value in corners.ravel() / _FINER) + f" {kind} 0\n"
        for kind, corners in canvas.objects
    )
    write_atomic(folder / f"labelTxt/{name}.txt", "".join(rows))


def _write_geotiff(path: Path, counts: NDArray[np.uint16], number: int) -> None:
    transform = Affine(GSD, 0, 590_000 + 5_000 * number, 0, -GSD, 5_760_000)
    shape = {"width": WIDTH, "height": HEIGHT, "count": 3, "dtype": "uint16"}
    layout = {"driver": "GTiff", "tiled": True, "photometric": "RGB"}
    with rasterio.open(path, "w", crs="EPSG:32631", transform=transform, **shape, **layout) as file:
        file.write(counts)


def _paint(pen: Pen) -> None:
    """The quay runs along x, and the sea lies towards positive y."""
    side = pen.rng.choice([-1, 1])
    for x, y in (185, 290), (0, 345), (330, 240), (-330, 160), (140, 380), (-300, 270):
        vessel = pen.at(x * side, y, pen.rng.uniform(0, 360))
        length = pen.rng.uniform(11, 26)
        _wake(vessel, length)
        objects.boat(vessel, length)
    town(pen.at(0, -22), _REACH)
    pen.box((0, -11), (2 * _REACH, 22), CONCRETE, GROUND)
    pen.lines([[(-_REACH, y), (_REACH, y)] for y in (-2, -8, -9.5)], shade(CONCRETE, 0.75))
    _terminal(pen.at(-150 * side, 0, 90))
    _marina(pen.at(270 * side, 0, 90))
    _jetty(pen.at(60 * side, 0, 90))
    objects.ship(pen.at(-355 * side, 15), pen.rng.uniform(110, 150), "bulk")


def _terminal(pen: Pen) -> None:
    """A pier along x, with a container ship on each side."""
    pen.box((165, 0), (330, 116), shade(CONCRETE, 0.9), GROUND)
    pen.lines([[(0, y), (328, y)] for y in (-55, -47, -39, 39, 47, 55)], shade(MARKING, 0.85))
    for x in range(22, 312, 13):
        for y in (-22, 0, 22):
            if x % 91 > 13:
                objects.container_row(pen.at(x, y), 6, GROUND, pen.rng.choice([0.4, 0.95, 1]))
    for side, length in (1, pen.rng.uniform(255, 295)), (-1, pen.rng.uniform(170, 230)):
        berth = pen.at(20 + length / 2, side * (63 + length * 0.0625), 90 - 90 * side)
        objects.ship(berth, length, "containers")
        for x in range(30, 310, 26):
            if pen.rng.random() < 0.4:
                objects.truck(pen.at(x, side * 35.5, 90 - 90 * side))
        for x in pen.rng.choice(np.arange(70, length - 20, 34), 3, replace=False):
            _crane(pen.at(x, side * 48, 90 * side))


def _crane(pen: Pen) -> None:
    paint = (70, 116, 168)
    for x in (-8, 8):
        pen.box((x, 0), (1.6, 18), paint, 12)
    for y in (-2.5, 2.5):
        pen.box((18, y), (66, 1.2), paint, 22)
    pen.box((-9, 0), (10, 8), objects.WHITE, 22)


def _jetty(pen: Pen) -> None:
    length = pen.rng.uniform(170, 215)
    pen.box((120, 0), (240, 7), CONCRETE, GROUND + 1)
    pen.lines([[(0, y), (238, y)] for y in (-2, -1, 0)], (96, 94, 92))
    for x in (70, 145, 220):
        pen.box((x, 3), (16, 14), shade(CONCRETE, 1.1), GROUND + 1)
    objects.ship(pen.at(145, 15 + length * 0.0625), length, "oil")
    objects.ship(pen.at(110, -14, 180), pen.rng.uniform(70, 100), "oil")


def _marina(pen: Pen) -> None:
    for y, length in (-72, 9.0), (-36, 11.0), (4, 13.0), (56, 18.0):
        pen.box((62, y), (124, 2.2), (168, 156, 136), 0.75)
        for x in np.arange(10, 122, 3.2 + length * 0.27):
            for side in (-1, 1):
                if pen.rng.random() < 0.72:
                    own = length * pen.rng.uniform(0.75, 1.08)
                    heading = pen.rng.normal(90 * side, 2)
                    objects.boat(pen.at(x, y + side * (2 + own / 2), heading), own)
    # A breakwater of rocks, along the side and round the end.
    for along in np.linspace(0, 1, 700):
        x, y = (along * 330, -104) if along < 0.47 else (155, along * 330 - 259)
        dx, dy = pen.rng.normal(0, 2.2, 2)
        rock = pen.pick([(140, 136, 128), (112, 108, 102), (164, 160, 150)])
        pen.disc((x + dx, y + dy), pen.rng.uniform(1, 2), rock, pen.rng.uniform(1, 3.5))


def _wake(pen: Pen, length: float) -> None:
    """Specks of foam, in two arms and a trail, that spread and fade."""
    behind = pen.rng.random(500) ** 1.7
    arms = pen.rng.choice([-1, 0, 0, 1], len(behind)) * length * (0.14 + 0.9 * behind)
    xs, ys = length * (0.2 - 5 * behind), arms + pen.rng.normal(0, 0.5 + 1.3 * behind)
    foam = _SEA + np.outer(0.1 + 0.8 * (1 - behind) ** 2, np.subtract(_FOAM, _SEA))
    for x, y, colour in zip(xs, ys, foam.tolist(), strict=True):
        pen.box((x, y), (2.2, 0.3), colour)
