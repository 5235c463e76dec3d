"""The search for a text crop: one stretched, turned window inside the image that cuts no word."""

import math
from dataclasses import dataclass, replace

import numpy as np
from affine import Affine

from tilewright.augment.ranges import Range, as_range
from tilewright.errors import UsageError
from tilewright.geometry.arrays import EDGE_TOLERANCE, Bools, Floats
from tilewright.geometry.clip import visible_shares
from tilewright.geometry.labels import Flag, Labels
from tilewright.geometry.window import Window

# Draws of scale, stretch and angle before the best crop so far is taken, and the share of the
# rotation that each may use: only a level window reaches the image's edges.
_POSES = (1, 1, 1, 0.5, 0.2, 0)
_PLACES = 64  # positions tried for each
_SPAN = 0.9  # of a crop's side: a word that would be longer is reduced to this
_WHOLE = 0.99  # a word with this share of its area inside is not cut; nor is one with the rest


@dataclass(frozen=True)
class CropPolicy:
    """How crops are drawn.

    `height_stretch` and `scale` are factors: one, or a range. Without a `scale`, each crop is
    sized for a random word: native, or reduced as far as that word needs to fit. `rotation` is in
    degrees either way. `empty_share` is the chance of looking for a crop without a valid word;
    with None, crops are uniform among those that cut no word.
    """

    size: int = 512
    height_stretch: Range = (0.8, 1.2)
    rotation: float = 10.0
    scale: Range | None = None
    empty_share: float | None = 0.125

    def __post_init__(self) -> None:
        if not isinstance(self.size, int) or not 1 <= self.size <= 8192:
            raise UsageError(f"size must be a whole number from 1 to 8192, not {self.size!r}")
        for name in ("height_stretch",) if self.scale is None else ("height_stretch", "scale"):
            object.__setattr__(self, name, as_range(name, getattr(self, name), 0.01, 100))
        if not 0 <= self.rotation <= 180:
            raise UsageError(f"rotation must be from 0 to 180 degrees, not {self.rotation}")
        if self.empty_share is not None and not 0 <= self.empty_share <= 1:
            raise UsageError(f"empty_share must be from 0 to 1, or None, not {self.empty_share}")

    def longest_word(self, width: int, height: int) -> float:
        """The length, in an image's pixels, beyond which no level word is whole in a crop."""
        widest = min(width, height * self.height_stretch[1])
        return widest if self.scale is None else min(widest, self.size / self.scale[0])

    def draw(self, words: Labels, width: int, height: int, rng: np.random.Generator) -> Window:
        """A window inside a width x height image. `words` are the ones that should not be cut."""
        wants_text = None if self.empty_share is None else rng.random() >= self.empty_share
        least, best = math.inf, (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
        for turning in _POSES if len(words) else _POSES[:1]:
            aims = rng.integers(max(len(words), 1), size=_PLACES // 2)
            length = words.long_sides[aims[0]] if len(words) and wants_text is not False else 0
            pose, inverse, slack = self._pose(width, height, length, turning, rng)
            posed, starts = words.points @ pose, words.offsets[:-1]
            low, high = np.minimum.reduceat(posed, starts), np.maximum.reduceat(posed, starts)

            # Positions to try: uniform ones, then ones at which a word is whole.
            shares = rng.random((_PLACES, 2))
            places = slack[0] + shares * (slack[1] - slack[0])
            if len(words) and wants_text is not None:
                earliest = high[aims] - self.size
                around = earliest + shares[len(aims) :] * (low[aims] - earliest)
                places[len(aims) :] = np.minimum(np.maximum(around @ inverse, slack[0]), slack[1])
            (a, d), (b, e) = pose.tolist()
            if (a, b, d, e) == (1, 0, 0, 1):
                places = places.round()  # a plain slice of the image, with no interpolation
            origins = places @ pose

            # The cost is the share of words cut, by their bounds, and a wrong kind of crop.
            whole, shown = np.sum(in_view(np.hstack([low, high]), origins, self.size), axis=2)
            costs = (shown - whole) / np.maximum(shown, 1)
            if wants_text is not None:
                costs += (whole == 0) if wants_text else 1e-6 * (whole > 0)
            choice = costs.argmin()
            if costs[choice] < least:
                x, y = origins[choice].tolist()
                least, best = costs[choice], (a, b, -x, d, e, -y)
            if least == 0:
                break
        return Window(Affine(*best), self.size, self.size)

    def _pose(
        self, width: int, height: int, length: float, turning: float, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        """A linear map of rows of points, its inverse, and where the window's top left may lie.

        The last is the least and the greatest scene position that keep the window in the image.
        `length` is that of the word that should fit.
        """
        size, stretch = self.size, rng.uniform(*self.height_stretch)
        if self.scale:
            across = rng.uniform(*self.scale)
        else:
            across = min(1.0, _SPAN * size / max(length * max(stretch, 1), 1))
        angle = math.radians(turning * rng.uniform(-self.rotation, self.rotation))
        cos, sin = math.cos(angle), math.sin(angle)
        span = size * (abs(cos) + abs(sin))
        across = max(across, span / width, span / (stretch * height))
        down = across * stretch

        xs = [size * step / across for step in (0, cos, -sin, cos - sin)]
        ys = [size * step / down for step in (0, sin, cos, cos + sin)]
        pose, inverse, slack = np.array(
            [
                [[across * cos, -across * sin], [down * sin, down * cos]],
                [[cos / across, sin / down], [-sin / across, cos / down]],
                [[-min(xs), -min(ys)], [width - max(xs), height - max(ys)]],
            ]
        )
        return pose, inverse, slack


def words_in(window: Window, words: Labels) -> Labels:
    """The words that reach into a window, in its pixels and with their whole outlines.

    A valid word that the edge cuts becomes IGNORED and CUT. One with under 1% inside is left out.
    """
    words = words.transformed(window.to_sample)
    x0, y0, x1, y1 = words.xyxy.T
    shown = (np.minimum(x1, y1) > 0) & (x0 < window.width) & (y0 < window.height)
    sticks_out = (np.minimum(x0, y0) < 0) | (x1 > window.width) | (y1 > window.height)
    crossing = np.flatnonzero(shown & sticks_out & ~words.ignored)
    if len(crossing):
        limits = np.full((len(crossing), 2), (window.width, window.height), float)
        visible = visible_shares(words[crossing], limits)
        flags = words.flags.copy()
        flags[crossing[visible < _WHOLE]] |= np.uint8(Flag.IGNORED | Flag.CUT)
        shown[crossing[visible <= 1 - _WHOLE]] = False
        words = replace(words, flags=flags)
    return words[shown]


def in_view(boxes: Floats, origins: Floats, side: int) -> tuple[Bools, Bools]:
    """(origins, boxes): which are whole in the square at each origin, and which show at all."""
    starts = origins.T[..., None]  # axis, origin, box
    low, high = np.ascontiguousarray(boxes.T).reshape(2, 2, 1, -1)
    whole = (starts <= low + EDGE_TOLERANCE) & (starts >= high - (side + EDGE_TOLERANCE))
    shown = (starts < high - EDGE_TOLERANCE) & (starts > low - (side - EDGE_TOLERANCE))
    return whole[0] & whole[1], shown[0] & shown[1]
