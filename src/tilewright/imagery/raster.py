"""An open scene: upright, stretched, and readable anywhere at a bounded cost in memory."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

import numpy as np

from tilewright.errors import UsageError
from tilewright.geometry.window import Rect, Window
from tilewright.imagery.bands import choose_bands
from tilewright.imagery.description import Header
from tilewright.imagery.orientation import stored_rect, upright
from tilewright.imagery.pixels import Array, Mask, Pixels, assemble, fill, white
from tilewright.imagery.source import INDIVISIBLE, Source, fits_in_memory, open_source, pieces
from tilewright.imagery.stretch import Stretch, StretchRule, fit_stretch
from tilewright.imagery.survey import survey

PRELOAD_BYTES = 160 * 2**20
_PRELOAD_MARGIN = 32


class Raster:
    """Pixels are uint8 or float32. Where they are not valid, every channel is `hole_value`.

    Several threads may read at once.
    """

    def __init__(
        self,
        extent: Rect,
        channels: int,
        dtype: str,
        fetch: Callable[[Rect], Pixels],
        hole_value: float = 0,
    ) -> None:
        self.extent, self.channels, self.dtype = extent, channels, dtype
        self.hole_value = hole_value
        self._fetch = fetch
        self._held: tuple[Rect, Pixels] | None = None

    @classmethod
    def from_array(cls, array: Array, valid: Mask | None = None) -> "Raster":
        """From (height, width) or (height, width, channels), already stretched."""
        if array.dtype not in (np.uint8, np.float32) or array.ndim not in (2, 3):
            raise UsageError(
                "an image must be uint8 or float32, height x width or height x width x channels; "
                f"this is {array.dtype}, {array.shape}"
            )
        image = np.ascontiguousarray(np.atleast_3d(array))
        if valid is not None:
            image = image.copy()
            fill(image, ~valid, 0)
        return cls._holding(Pixels(image, valid))

    @classmethod
    def _holding(cls, pixels: Pixels, hole_value: float = 0) -> "Raster":
        height, width, channels = pixels.image.shape
        extent, dtype = Rect(0, 0, width, height), pixels.image.dtype.name
        raster = cls(extent, channels, dtype, lambda rect: pixels.crop(rect, extent), hole_value)
        raster._held = extent, pixels
        return raster

    @property
    def width(self) -> int:
        return self.extent.width

    @property
    def height(self) -> int:
        return self.extent.height

    def read(self, rect: Rect) -> Pixels:
        """`rect` must lie inside the scene. The result may be a view: do not change it."""
        if self._held is not None and self._holds(rect):
            return self._held[1].crop(rect, self._held[0])
        return self._fetch(rect)

    def with_effect(self, effect: Callable[[Array, int, int], Array]) -> "Raster":
        """A view whose pixels pass through `effect(image, x0, y0)`, which returns a new image."""

        def fetch(rect: Rect) -> Pixels:
            image, valid = self.read(rect)
            image = effect(image, rect.x0, rect.y0)
            if valid is not None:
                fill(image, ~valid, self.hole_value)
            return Pixels(image, valid)

        return Raster(self.extent, self.channels, self.dtype, fetch, self.hole_value)

    def preload(self, windows: Iterable[Window]) -> None:
        """Read what these windows share only once, where that is less work and fits in memory."""
        if self._holds(self.extent):
            return
        rects = [window.bounds.intersection(self.extent) for window in windows]
        if not (rects := [rect for rect in rects if not rect.is_empty]):
            return
        x0, y0, x1, y1 = zip(*rects, strict=True)
        union = Rect(min(x0), min(y0), max(x1), max(y1))
        area = union.width * union.height
        fits = area * self.channels * np.dtype(self.dtype).itemsize <= PRELOAD_BYTES
        if fits and area < sum(rect.width * rect.height for rect in rects):
            # The resampler reads a little past a window, unless it only copies.
            union = union.grown(_PRELOAD_MARGIN).intersection(self.extent)
            self._held = None
            self._held = union, self._fetch(union)

    def _holds(self, rect: Rect) -> bool:
        return self._held is not None and self._held[0].intersection(rect) == rect


def decodes_whole(header: Header) -> bool:
    """Whether every `open_raster` decodes all of the scene, so that it should be one task."""
    return header.codec in INDIVISIBLE or (not header.random_access and fits_in_memory(header))


def is_spilled(header: Header) -> bool:
    """Whether the scene is unpacked into scratch files before it can be read."""
    return not (header.random_access or decodes_whole(header))


@contextmanager
def open_raster(
    header: Header, stretch: Stretch | None = None, scratch: Path | None = None
) -> Iterator[Raster]:
    """Without `stretch`, the default bands and rule are used, after a survey if they need one.

    A large scene without random access is spilled into `scratch`, which several tasks may share
    and the caller removes. Without it, a temporary folder lasts as long as the raster.
    """
    stretch = stretch or default_stretch(header)
    hole_value = _hole_value(header, stretch)
    extent = Rect(0, 0, header.width, header.height)
    one_reader = Lock()  # neither GDAL's data sets nor our streams can be shared
    with ExitStack() as stack:

        @cache
        def source() -> Source:  # a task that finds its rows spilled never needs it
            return stack.enter_context(open_source(header, stretch.bands))

        def decode(rect: Rect) -> Pixels:
            parts = pieces(header, rect)
            return assemble(rect, ((p, _stretched(source(), p, header, stretch)) for p in parts))

        read_stored: Callable[[Rect], Pixels] = decode
        if is_spilled(header):
            from tilewright.imagery.spill import Spill

            scratch = scratch or Path(stack.enter_context(TemporaryDirectory(prefix="tilewright")))
            read_stored = Spill(header, stretch, scratch, decode).read

        def fetch(rect: Rect) -> Pixels:
            stored = stored_rect(rect, header.orientation, header.width, header.height)
            with one_reader:
                pixels = read_stored(stored)
            return upright(pixels, header.orientation)

        if decodes_whole(header):
            raster = Raster._holding(fetch(extent), hole_value)
            stack.close()
        else:
            raster = Raster(extent, len(stretch.bands), stretch.dtype, fetch, hole_value)
        yield raster


def default_stretch(header: Header) -> Stretch:
    bands, rule = choose_bands(header), StretchRule()
    histograms = survey(header, bands).histograms if rule.needs_histograms(header) else None
    return fit_stretch(header, bands, rule, "uint8", histograms)


def _hole_value(header: Header, stretch: Stretch) -> float:
    """Black, except that a photograph whose nodata is white keeps its white."""
    return white(stretch.dtype) if header.dtype == "uint8" and header.nodata == 255 else 0


def _stretched(source: Source, rect: Rect, header: Header, stretch: Stretch) -> Pixels:
    raw, valid = source.read(rect)
    image = stretch.apply(raw)
    if header.inverted:
        image = white(image.dtype) - image
    if valid is None or valid.all():
        return Pixels(image)
    if np.may_share_memory(image, raw):
        image = image.copy()
    fill(image, ~valid, _hole_value(header, stretch))
    return Pixels(image, valid)
