"""The structure of JPEG and PNG files, read by hand: a set may have 100,000 headers to read.

Each function takes an open file, and raises ValueError or struct.error where it is malformed.
"""

import mmap
import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from tilewright.imagery.description import GREY, RGB

ENDS = {"jpeg": b"\xff\xd9", "png": b"IEND\xaeB`\x82"}
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_APP1 = 0xE1
_JPEG_COLOURS = {1: GREY, 3: RGB, 4: RGB}
_PNG_COLOURS = {0: GREY, 2: RGB, 3: RGB, 4: (*GREY, "alpha"), 6: (*RGB, "alpha")}
_MOST_EXIF_BYTES = 2**20
_MOST_JPEG_MARKERS = 100_000


class Layout(NamedTuple):
    """The size is as stored. `transparent` means that some colour may be."""

    width: int
    height: int
    colours: tuple[str, ...]
    dtype: str = "uint8"
    exif: bytes | None = None
    transparent: bool = False


def jpeg_layout(file: BinaryIO) -> Layout:
    """Leaves the file just past the frame header, and so past any thumbnail."""
    file.seek(2)
    exif = None
    for _ in range(_MOST_JPEG_MARKERS):
        prefix, marker, length = struct.unpack(">BBH", file.read(4))
        if prefix != 0xFF or marker in (0, 0xFF):  # padding, which decoders skip too
            file.seek(-3, os.SEEK_CUR)
        elif marker in _JPEG_FRAMES:
            depth, height, width, components = struct.unpack(">BHHB", file.read(6))
            if depth != 8 or components not in _JPEG_COLOURS:
                raise ValueError(f"a JPEG with {components} components of {depth} bits")
            return Layout(width, height, _JPEG_COLOURS[components], "uint8", exif)
        elif length < 2:
            break
        elif marker == _JPEG_APP1 and exif is None:
            content = file.read(length - 2)
            exif = content if content.startswith(b"Exif\0") else None
        else:
            file.seek(length - 2, os.SEEK_CUR)
    raise ValueError("it has no frame header")


def png_layout(file: BinaryIO) -> Layout:
    file.seek(16)
    width, height, depth, kind = struct.unpack(">IIBB", file.read(10))
    if kind not in _PNG_COLOURS:
        raise ValueError(f"unknown PNG colour type {kind}")
    exif, transparent = None, False
    for name, length in _png_chunks(file):
        if name == b"IDAT":
            break
        transparent |= name == b"tRNS"
        if name == b"eXIf":
            exif = file.read(min(length, _MOST_EXIF_BYTES))
    dtype = "uint16" if depth == 16 else "uint8"
    return Layout(width, height, _PNG_COLOURS[kind], dtype, exif, transparent)


def has_end(file: BinaryIO, codec: str) -> bool:
    """Whether the end mark follows the current position. Phones append videos after it."""
    start, end = file.tell(), ENDS[codec]
    file.seek(-len(end), os.SEEK_END)
    if file.read(len(end)) == end:
        return True
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(end, start) >= 0


def check_png_chunks(file: BinaryIO) -> None:
    """Each chunk must lead to the next. Where not, GDAL returns stray memory and no error."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for _ in _png_chunks(content):
            pass


def _png_chunks(file: BinaryIO | mmap.mmap) -> Iterator[tuple[bytes, int]]:
    """The name and length of each, with the file at its content."""
    position = 8
    while True:
        file.seek(position)
        length, name = struct.unpack(">I4s", file.read(8))
        if not name.isalpha():
            raise ValueError(f"no PNG chunk at byte {position:,}")
        if name == b"IEND":
            return
        yield name, length
        position += length + 12
