"""A tile's pixels as the bytes of a file. Every encoder releases the GIL and writes no metadata."""

import io
import struct

import numpy as np

from tilewright.errors import UsageError
from tilewright.geometry.georeference import Georeference
from tilewright.imagery.pixels import Array

SUFFIXES = {"png": ".png", "jpeg": ".jpg", "tiff": ".tif"}

_PNG_FILTER_UP = 2
_PNG_COLOUR_TYPES = {1: 0, 3: 2}


def check_codec(codec: str, channels: int, dtype: str) -> None:
    if codec not in SUFFIXES:
        raise UsageError(f"--codec {codec} is unknown: choose from {', '.join(SUFFIXES)}")
    if codec != "tiff" and dtype != "uint8":
        raise UsageError(f"--codec {codec} cannot hold {dtype} pixels: use --codec tiff")
    if codec != "tiff" and channels not in (1, 3):
        raise UsageError(f"--codec {codec} holds 1 or 3 bands, not {channels}: use --codec tiff")


def encode_tile(
    image: Array,
    codec: str,
    quality: int = 95,
    georeference: Georeference | None = None,
    paged: bool = False,
) -> bytes:
    """`image` is (height, width, channels), RGB. `georeference` is the tile's own, for a TIFF.

    `paged` writes a TIFF with one grey page per band, which is what Ultralytics reads for band
    counts other than 1 and 3. That layout has no georeference.
    """
    image = np.atleast_3d(image)
    if not image[0].flags.c_contiguous or image.strides[0] <= 0:  # rows may lie apart
        image = image.copy()
    check_codec(codec, image.shape[2], image.dtype.name)
    if codec == "png":
        return _png(image)
    if codec == "jpeg":
        import imagecodecs

        flat = image[..., 0] if image.shape[2] == 1 else image
        return bytes(imagecodecs.jpeg8_encode(flat, level=quality))
    return _paged_tiff(image) if paged else _geotiff(image, georeference)


def _png(image: Array) -> bytes:
    """Each row minus the one above, then ISA-L's deflate: far quicker than libpng with zlib."""
    from isal import isal_zlib

    height, width, channels = image.shape
    rows = image.reshape(height, -1)
    filtered = np.empty((height, 1 + width * channels), np.uint8)
    filtered[:, 0] = _PNG_FILTER_UP
    filtered[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    parts = [b"\x89PNG\r\n\x1a\n"]
    for name, content in (
        (b"IHDR", struct.pack(">IIBB3x", width, height, 8, _PNG_COLOUR_TYPES[channels])),
        (b"IDAT", isal_zlib.compress(filtered.data, 1)),
        (b"IEND", b""),
    ):
        checksum = isal_zlib.crc32(content, isal_zlib.crc32(name))
        parts += [struct.pack(">I", len(content)), name, content, struct.pack(">I", checksum)]
    return b"".join(parts)


def _paged_tiff(image: Array) -> bytes:
    import tifffile

    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        for band in image.transpose(2, 0, 1):
            writer.write(
                band,
                photometric="minisblack",
                compression="zlib",
                compressionargs={"level": 1},
                predictor=True,
                metadata=None,
                software=False,
                maxworkers=1,
            )
    return buffer.getvalue()


def _geotiff(image: Array, georeference: Georeference | None) -> bytes:
    from rasterio.io import MemoryFile

    from tilewright.imagery.gdal import ignoring_missing_georeference

    height, width, channels = image.shape
    is_bytes = image.dtype == np.uint8
    with MemoryFile() as memory:
        with ignoring_missing_georeference():
            dataset = memory.open(
                driver="GTiff",
                width=width,
                height=height,
                count=channels,
                dtype=image.dtype,
                crs=georeference and georeference.crs,
                transform=georeference and georeference.transform,
                # Left to itself, GDAL would mark a fourth band as alpha.
                photometric="RGB" if channels == 3 else "MINISBLACK",
                compress="deflate",
                zlevel=1,
                predictor=2 if is_bytes else 3,
                blockysize=64,
            )
        with dataset:
            dataset.write(image.transpose(2, 0, 1))
        return bytes(memory.read())
