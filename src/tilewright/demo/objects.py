"""The objects that get a label. Each is drawn at its pen's origin, heading along x."""

import numpy as np

from tilewright.demo.canvas import Colour, Pen, shade
from tilewright.geometry.arrays import Floats

GROUND = 1.5  # metres above the water
WHITE: Colour = (232, 232, 228)
GLASS: Colour = (38, 46, 56)
CAR_PAINTS: list[Colour] = [
    *(WHITE, WHITE, WHITE, (190, 194, 200), (176, 180, 186)),
    *((36, 38, 44), (165, 45, 42), (48, 76, 140)),
]
BOX_PAINTS: list[Colour] = [
    *((150, 62, 48), (132, 58, 50), (128, 66, 56), (46, 80, 134), (62, 112, 150), (44, 62, 100)),
    *((200, 202, 200), (164, 168, 170), (196, 118, 56), (62, 112, 90)),
]
_DECKS: list[Colour] = [(138, 70, 58), (126, 66, 56), (72, 112, 92)]


def car(pen: Pen) -> None:
    length, paint = pen.rng.uniform(4.1, 5.0), pen.pick(CAR_PAINTS)
    if pen.claim("car", length + 0.4, 2.3):
        pen.box((0, 0), (length - 0.2, 1.65), paint, GROUND + 1)
        pen.box((-0.2, 0), (length * 0.56, 1.25), GLASS)
        pen.box((-0.35, 0), (length * 0.3, 1.25), paint)


def truck(pen: Pen) -> None:
    length = pen.rng.choice([10.0, 16.5, 16.5])
    if pen.claim("truck", length + 0.4, 3.0):
        pen.box((length / 2 - 1.2, 0), (2.2, 2.1), pen.pick(CAR_PAINTS), GROUND + 3)
        load = pen.pick([WHITE] * 6 + BOX_PAINTS)
        pen.box((-1.5, 0), (length - 3.1, 2.3), load, GROUND + 3.8)


def tank(pen: Pen, radius: float) -> None:
    if not pen.claim("tank", 2 * radius + 0.5, 2 * radius + 0.5):
        return
    paint, top = pen.pick([(216, 216, 210), (208, 204, 194)]), GROUND + radius * 0.7
    pen.disc((0, 0), radius, paint, top)
    if pen.rng.random() < 0.45:  # a floating roof, as low as the oil
        roof = pen.pick([(168, 158, 146), (180, 180, 176)])
        pen.disc((0, 0), radius - 1, roof, top * pen.rng.uniform(0.4, 0.9))
        pen.disc((0, 0), radius * 0.72, shade(roof, 0.93))
    else:
        turns = np.linspace(0, 2 * np.pi, 25)
        rim = np.stack([np.cos(turns), np.sin(turns)], axis=1) * (radius - 0.6)
        for index, turn in enumerate(turns[:-1]):
            lit = shade(paint, 0.96 + 0.06 * np.cos(turn - 1.2))
            pen.polygon([(0, 0), rim[index], rim[index + 1]], lit)
    pen.disc((0, 0), 0.9, (120, 118, 114))
    pen.at(0, 0, pen.rng.uniform(0, 360)).box((radius / 2, 0), (radius, 0.6), (140, 138, 132))


def boat(pen: Pen, length: float) -> None:
    beam = 1.2 + length * 0.21
    if not pen.claim("boat", length + 0.4, beam + 0.4):
        return
    hull = _hull(length, beam, bow=0.55)
    pen.polygon(hull, pen.pick([WHITE]), 1.25)
    if pen.rng.random() < 0.5:
        pen.polygon(hull * (0.86, 0.66), pen.pick([(186, 160, 124), (196, 200, 202)]))
    pen.box((-length * 0.04, 0), (length * 0.38, beam * 0.55), GLASS, 2.5)
    roof = pen.pick([WHITE, WHITE, WHITE, (56, 84, 140)])
    pen.box((-length * 0.09, 0), (length * 0.3, beam * 0.52), roof)


def ship(pen: Pen, length: float, cargo: str) -> None:
    """`cargo` is containers, oil or bulk."""
    beam = 6 + length * 0.125
    if not pen.claim("ship", length + 1, beam + 1):
        return
    deck = pen.pick([(96, 92, 92), (112, 72, 64)] if cargo == "containers" else _DECKS)
    pen.polygon(_hull(length, beam, bow=0.17), (176, 172, 166), 7)
    pen.polygon(_hull(length - 1.6, beam - 1.4, bow=0.17), deck)
    bridge = -length * 0.36
    first, last = bridge + 10, length * 0.37
    if cargo == "containers":
        for x in np.arange(first + 7, last, 14.2):
            container_row(pen.at(x, 0), int((beam - 2) / 2.6), 12, 0.95)
        container_row(pen.at(bridge - 23, 0), int((beam - 7) / 2.6), 12, 0.95)
    elif cargo == "bulk":
        pitch = (last - first) / 6
        for x in first + pitch * (np.arange(6) + 0.5):
            pen.box((x, 0), (pitch * 0.7, beam * 0.62), shade(deck, 1.22), 9)
            pen.lines([[(x, -beam * 0.31), (x, beam * 0.31)]], shade(deck, 0.7))
            pen.disc((x + pitch / 2, 0), 1.4, (208, 196, 150), 16)
    else:
        ribs = [[(x, -beam * 0.45), (x, beam * 0.45)] for x in np.arange(first, last, 7)]
        pen.lines(ribs, shade(deck, 0.8))
        pen.box(((first + last) / 2, 0), (last - first, 2.6), shade(deck, 1.35), 8.5)
        for x in (-2.5, 0, 2.5):
            pen.box((x, 0), (0.8, beam * 0.85), (196, 190, 180), 8.5)
    pen.box((bridge, 0), (3 + length * 0.035, beam * 0.72), (212, 212, 208), 8 + length * 0.06)
    pen.box((bridge + 2, 0), (3.5, beam), WHITE, 10 + length * 0.06)
    pen.box((bridge - 9, 0), (4.5, 4), (44, 52, 70), 9 + length * 0.06)
    for side in (-1, 1):
        pen.box((bridge - 3, side * beam * 0.42), (5, 1.6), (214, 110, 44))
        pen.box((length * 0.43, side * beam * 0.12), (2.6, 2.2), (52, 54, 56), 8.5)


def container_row(pen: Pen, count: int, base: float, filled: float) -> None:
    """Stacks side by side, of which the share `filled` is there. They are scenery: no label."""
    paint = pen.pick(BOX_PAINTS)
    for y in (np.arange(count) - (count - 1) / 2) * 2.6:
        paint = paint if pen.rng.random() < 0.4 else pen.pick(BOX_PAINTS)
        if pen.rng.random() < filled:
            pen.box((0, y), (12, 2.1), paint, base + 2.6 * pen.rng.integers(1, 4))


def _hull(length: float, beam: float, bow: float) -> Floats:
    """`bow` is the share of the length over which it narrows to the stem."""
    along = np.linspace(0, 1, 10)
    xs = np.r_[-0.5, -0.45, 0.5 - bow + bow * along] * length
    ys = np.r_[0.4, 0.5, 0.5 * (1 - along**2.2)] * beam
    return np.stack([np.r_[xs, xs[::-1]], np.r_[ys, -ys[::-1]]], axis=1)
