"""Rows of a TIFF whose strips are huge. GDAL would hold a whole strip; this holds a few rows."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
import tifffile
from isal import isal_zlib

from tilewright.geometry.window import Rect
from tilewright.imagery.codecs import damaged
from tilewright.imagery.pixels import Array

_READ_BYTES = 2**20
_LZW_CLEAR, _LZW_END = 256, 257
# After a clear code, the width of each LZW code is fixed by its place.
_LZW_WIDTHS = np.repeat([9, 10, 11, 12], [254, 512, 1024, 3400])
_LZW_STARTS = np.cumsum(_LZW_WIDTHS) - _LZW_WIDTHS
_LZW_RUN_BYTES = int(_LZW_WIDTHS.sum()) // 8 + 4

# Its remarks on odd tags name no file, and without a handler they would reach the terminal.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def _inflate(chunks: Iterator[bytes]) -> Iterator[bytes]:
    stream = isal_zlib.decompressobj()
    for chunk in chunks:
        while not stream.eof and (part := stream.decompress(chunk, _READ_BYTES)):
            yield part
            chunk = stream.unconsumed_tail


def _expand_lzw(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Runs between clear codes share no state, so each can be decoded as a stream of its own."""
    data, start = b"", 9  # in bits; a strip begins with a clear code
    while True:
        while len(data) - start // 8 < _LZW_RUN_BYTES and (chunk := next(chunks, b"")):
            skipped = min(start // 8, len(data))
            data, start = data[skipped:] + chunk, start - 8 * skipped
        run = data[start // 8 : start // 8 + _LZW_RUN_BYTES]
        words = np.ndarray(_LZW_RUN_BYTES, ">u4", run.ljust(_LZW_RUN_BYTES + 3, b"\0"), strides=1)
        places = _LZW_STARTS + start % 8
        codes = words[places >> 3] >> (32 - _LZW_WIDTHS - (places & 7)) & (1 << _LZW_WIDTHS) - 1
        last = int(np.argmax(codes >> 1 == _LZW_CLEAR >> 1))
        if codes[last] not in (_LZW_CLEAR, _LZW_END):
            raise ValueError("an LZW run has no end")
        length = int(_LZW_STARTS[last] + _LZW_WIDTHS[last])
        bits = int.from_bytes(run) >> (8 * len(run) - start % 8 - length) & (1 << length) - 1
        bits |= _LZW_CLEAR << length | _LZW_END  # a clear code before, and the last one an end
        spare = -(length + 9) % 8
        if last:
            stream = (bits << spare).to_bytes((length + 9 + spare) // 8)
            yield bytes(imagecodecs.lzw_decode(stream))
        if codes[last] == _LZW_END:
            return
        start += length


_DECOMPRESSORS: dict[int, Callable[[Iterator[bytes]], Iterator[bytes]]] = {
    1: iter,
    5: _expand_lzw,
    8: _inflate,
    32946: _inflate,
}


@contextmanager
def first_page(path: Path) -> Iterator[tifffile.TiffPage]:
    try:
        with tifffile.TiffFile(path) as tiff:
            yield tiff.pages.first
    except ValueError as error:
        raise damaged(path, error) from error


def can_stream(path: Path) -> bool:
    """Plain whole-byte samples only: GDAL converts other colour spaces and unpacks other depths."""
    with first_page(path) as page:
        return bool(
            not page.is_tiled
            and page.compression in _DECOMPRESSORS
            and page.photometric <= tifffile.PHOTOMETRIC.PALETTE
            and page.fillorder == 1
            and page.dtype is not None
            and page.dtype.name != "float16"
            and page.bitspersample == 8 * page.dtype.itemsize
            and all(page.databytecounts)
        )


class StripReader:
    """Quick for rectangles that move down the image. Going back up starts again from the top."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with first_page(path) as page:
            self._page = page
            self._dtype = np.dtype(page.dtype).newbyteorder(page.parent.byteorder)
        self._planes = page.samplesperpixel if page.planarconfig == 2 else 1
        self._samples = page.samplesperpixel // self._planes
        self._row_bytes = page.imagewidth * self._samples * self._dtype.itemsize
        self._file: BinaryIO = path.open("rb")
        # Per plane: the decoder, the first row that is still held, and the bytes from there on.
        self._streams: dict[int, tuple[Iterator[bytes], int, bytearray]] = {}

    def close(self) -> None:
        self._file.close()

    def read(self, bands: list[int], rect: Rect, out: Array) -> None:
        """Fill `out`, which is (bands, height, width)."""
        try:
            shared = self._rows(0, rect) if self._planes == 1 else None
            for plane, band in zip(out, bands, strict=True):
                rows = self._rows(band - 1, rect) if shared is None else shared
                plane[:] = rows[:, rect.x0 : rect.x1, (band - 1) % self._samples]
        # ISA-L's stubs declare its error as an instance.
        except (ValueError, RuntimeError, OSError, isal_zlib.error) as error:  # type: ignore[misc]
            raise damaged(self._path, error) from error

    def _rows(self, plane: int, rect: Rect) -> Array:
        if plane not in self._streams or rect.y0 < self._streams[plane][1]:
            self._streams[plane] = self._decoded(plane), 0, bytearray()
        stream, top, held = self._streams[plane]
        unwanted, size = (rect.y0 - top) * self._row_bytes, rect.height * self._row_bytes
        while True:
            dropped = min(unwanted, len(held))
            del held[:dropped]
            unwanted -= dropped
            if len(held) >= size:
                break
            if (part := next(stream, None)) is None:
                raise ValueError("its pixels end early")
            held += part
        self._streams[plane] = stream, rect.y0, held
        rows = np.frombuffer(held[:size], self._dtype).reshape(rect.height, -1, self._samples)
        native = self._dtype.newbyteorder("=")
        if self._page.predictor == 3:  # defined on bytes, whatever the file's order
            return np.asarray(imagecodecs.floatpred_decode(rows.view(native), axis=1))
        rows = rows.astype(native, copy=False)
        if self._page.predictor == 2:
            unsigned = rows.view(f"u{native.itemsize}")
            return np.asarray(imagecodecs.delta_decode(unsigned, axis=1)).view(native)
        return rows

    def _decoded(self, plane: int) -> Iterator[bytes]:
        page = self._page
        count = len(page.dataoffsets) // self._planes
        for strip in range(plane * count, (plane + 1) * count):
            chunks = self._chunks(page.dataoffsets[strip], page.databytecounts[strip])
            yield from _DECOMPRESSORS[page.compression](chunks)

    def _chunks(self, offset: int, length: int) -> Iterator[bytes]:
        for start in range(offset, offset + length, _READ_BYTES):
            self._file.seek(start)
            if not (chunk := self._file.read(min(_READ_BYTES, offset + length - start))):
                raise ValueError("the file is truncated")
            yield chunk
