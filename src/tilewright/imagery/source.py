"""The chosen bands of a file, before any stretch or EXIF turn, with their validity mask."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from typing import Protocol

from tilewright.errors import DataError
from tilewright.geometry.window import Rect
from tilewright.imagery import dicom, photo
from tilewright.imagery.description import Header
from tilewright.imagery.pixels import Pixels, divide

MEMORY_BUDGET = 192 * 2**20  # bytes of one scene that a task may hold: 8,192 px square in RGB
INDIVISIBLE = frozenset(
    {"dicom", "webp", "bmp", "gif"}
)  # codecs whose decoders give all or nothing
_PIECE_BYTES = 8 * 2**20


class Source(Protocol):
    def read(self, rect: Rect) -> Pixels:
        """The image may be a view of planar memory, and must not be changed."""

    def close(self) -> None: ...


def fits_in_memory(header: Header) -> bool:
    return header.width * header.height * header.pixel_bytes <= MEMORY_BUDGET


def open_source(header: Header, bands: tuple[int, ...]) -> AbstractContextManager[Source]:
    source: Source
    if _decodes_at_once(header):
        source = _Decoded(header, bands)
    else:
        from tilewright.imagery.gdal_source import GdalSource

        source = GdalSource(header, bands)
    return closing(source)


def pieces(header: Header, rect: Rect) -> Iterator[Rect]:
    """Parts of a stored `rect` that follow the file's blocks, in the order that it holds them."""
    return divide(rect, *piece_size(header))


def piece_size(header: Header) -> tuple[int, int]:
    stored = header.as_stored()
    # Asked for all of a PNG at once, GDAL decodes it nearly twice as fast.
    if header.codec in photo.CODECS and header.dtype == "uint8" and fits_in_memory(header):
        return stored.width, stored.height
    pixels = max(1, _PIECE_BYTES // header.pixel_bytes)
    block_width, block_height = header.block
    if not header.random_access:
        block_width = stored.width
    width = min(stored.width, block_width * max(1, pixels // (block_width * block_height)))
    return width, block_height * max(1, pixels // (width * block_height))


def _decodes_at_once(header: Header) -> bool:
    if header.codec == "jpeg":
        return fits_in_memory(header) and not header.may_have_holes
    return header.codec in INDIVISIBLE


class _Decoded:
    def __init__(self, header: Header, bands: tuple[int, ...]) -> None:
        stored = header.as_stored()
        self._extent = Rect(0, 0, stored.width, stored.height)
        image, valid = (
            dicom.decode(header) if header.codec == "dicom" else (photo.decode(header), None)
        )
        if image.shape != (stored.height, stored.width, len(header.colours)):
            raise changed(header)
        if header.colours[-1] == "alpha" and len(header.colours) not in bands:
            valid = image[..., -1] != 0
        if bands != tuple(range(1, image.shape[2] + 1)):
            image = image[..., [band - 1 for band in bands]]
        self._pixels = Pixels(image, valid)

    def read(self, rect: Rect) -> Pixels:
        return self._pixels.crop(rect, self._extent)

    def close(self) -> None:
        del self._pixels


def changed(header: Header) -> DataError:
    return DataError("the image changed after its header was read; run again", header.path)
