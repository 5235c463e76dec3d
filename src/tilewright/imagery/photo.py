"""JPEG, PNG, WebP, BMP and GIF: headers without loading GDAL, and decoding in one piece."""

import io
import os
import re
import struct
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from tilewright.errors import DataError
from tilewright.imagery import markers
from tilewright.imagery.codecs import damaged
from tilewright.imagery.description import GREY, RGB, Header, check_size
from tilewright.imagery.orientation import known_orientation, swaps_axes
from tilewright.imagery.pixels import Array

if TYPE_CHECKING:
    from PIL.Image import Image

CODECS = frozenset({"jpeg", "png", "webp", "bmp", "gif"})

_ORIENTATION_TAG = 0x0112
_JPEG_SPACES = {"Gray": "GRAY", "CMYK": "CMYK", "YCCK": "CMYK"}
_MOST_SPARE_BYTES = 16
_DECODER_ERRORS = (OSError, SyntaxError, ValueError, RuntimeError, EOFError, struct.error)
# No valid file packs more pixels into a byte: deflate's 1032 to 1 on 1-bit pixels.
_MOST_PIXELS_PER_BYTE = 1032 * 8

# Cameras write odd EXIF, of which we need one tag. Pillow's remarks on the rest name no file.
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")


def read_header(path: Path, codec: str, file: BinaryIO) -> Header:
    by_rows = codec in ("jpeg", "png")
    try:
        layout = _complete_layout(path, codec, file) if by_rows else _pillow_layout(path, codec)
    except _DECODER_ERRORS as error:
        raise damaged(path, error) from error
    width, height, colours, dtype, exif, transparent = layout
    check_size(path, width, height, len(colours))
    if by_rows and width * height > _MOST_PIXELS_PER_BYTE * file.seek(0, os.SEEK_END):
        raise damaged(path, f"too short for the {width:,} x {height:,} px that it claims")
    block, orientation = (width, 1 if by_rows else height), _orientation(exif)
    if swaps_axes(orientation):
        width, height = height, width
    holes = transparent or "alpha" in colours
    return Header(
        path, width, height, codec, colours, dtype, orientation, block=block, may_have_holes=holes
    )


def has_sidecar(path: Path) -> bool:
    return os.access(f"{path}.aux.xml", os.R_OK)


def decode(header: Header) -> Array:
    """(height, width, bands) as stored, with the bands of `header.colours`."""
    try:
        if header.codec == "jpeg":
            return _decode_jpeg(header)
        with _open(header.path, header.codec) as image:
            mode = {1: "L", 3: "RGB", 4: "RGBA"}[len(header.colours)]
            return np.atleast_3d(np.asarray(image.convert(mode)))
    except _DECODER_ERRORS as error:
        raise damaged(header.path, error) from error


def check_complete(path: Path, codec: str) -> None:
    """To be called before a JPEG or PNG is decoded."""
    try:
        with path.open("rb", buffering=0) as file:
            _complete_layout(path, codec, file)
            if codec == "png":
                markers.check_png_chunks(file)
    except struct.error as error:
        raise damaged(path, "a chunk runs past the end") from error
    except _DECODER_ERRORS as error:
        raise damaged(path, error) from error


def _complete_layout(path: Path, codec: str, file: BinaryIO) -> markers.Layout:
    """Decoders fill the missing end of a JPEG or PNG without a word, so look for the end mark."""
    try:
        layout = markers.jpeg_layout(file) if codec == "jpeg" else markers.png_layout(file)
    except struct.error:  # the file ends within its header
        layout = None
    if layout is None or not markers.has_end(file, codec):
        if layout is not None:
            check_size(path, layout.width, layout.height, 1)
        raise DataError("the file is truncated; copy or download it again", path)
    return layout


def _open(path: Path, codec: str) -> "Image":
    if codec == "jpeg":  # not through `Image.open`, whose size limit refuses large aerial scenes
        from PIL.JpegImagePlugin import JpegImageFile

        return JpegImageFile(path)
    from PIL import Image

    warnings.simplefilter("ignore", Image.DecompressionBombWarning)
    try:
        return Image.open(path, formats=[codec])
    except Image.DecompressionBombError as error:
        raise DataError(
            f"over the limit of {2 * (Image.MAX_IMAGE_PIXELS or 0):,} pixels for a "
            f"{codec.upper()}; if that is its true size, convert it to TIFF",
            path,
        ) from error


def _pillow_layout(path: Path, codec: str) -> markers.Layout:
    with _open(path, codec) as image:
        colours: tuple[str, ...] = GREY if image.mode in ("1", "L") else RGB
        if image.has_transparency_data:
            colours = (*RGB, "alpha")
        return markers.Layout(*image.size, colours, exif=image.info.get("exif"))


def _orientation(exif: bytes | None) -> int:
    if not exif:
        return 1
    from PIL.Image import Exif

    tags = Exif()
    try:
        tags.load(exif)
        value = tags.get(_ORIENTATION_TAG)
    except (SyntaxError, ValueError, struct.error):
        return 1
    return known_orientation(value)


def _decode_jpeg(header: Header) -> Array:
    import imagecodecs
    import simplejpeg

    content = header.path.read_bytes()
    if not content.endswith(markers.ENDS["jpeg"]):
        check_complete(header.path, "jpeg")
    try:
        kind = simplejpeg.decode_jpeg_header(content)[2]
        image: Array = simplejpeg.decode_jpeg(content, _JPEG_SPACES.get(kind, "RGB"))
    except ValueError as complaint:
        if _has_lost_its_place(str(complaint), content):
            raise
        # A harmless oddity, or a sampling that TurboJPEG lacks. This decoder lets warnings pass.
        image = np.atleast_3d(imagecodecs.jpeg8_decode(content))
    return _decode_cmyk(header.path) if image.shape[2] == 4 else image


def _has_lost_its_place(complaint: str, content: bytes) -> bool:
    """Whether libjpeg's warning means that the picture is shifted or grey from some row on.

    Cameras leave a few spare bytes before a marker, and padding before the end mark.
    """
    if spare := re.search(r"(\d+) extraneous bytes before marker 0xd([0-79])", complaint):
        count, end = int(spare[1]), content.rfind(markers.ENDS["jpeg"])
        return count > _MOST_SPARE_BYTES and len(set(content[end - count : end])) > 1
    return bool(
        re.search("premature end|bad Huffman|bad arithmetic|instead of RST", complaint, re.I)
    )


def _decode_cmyk(path: Path) -> Array:
    """Inks have no fixed colours: the file's ICC profile gives them, if it has one."""
    from PIL import ImageCms

    with _open(path, "jpeg") as image:
        if not (profile := image.info.get("icc_profile")):
            return np.asarray(image.convert("RGB"))
        try:
            inks = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            screen = ImageCms.createProfile("sRGB")
            return np.asarray(ImageCms.profileToProfile(image, inks, screen, outputMode="RGB"))
        except ImageCms.PyCMSError as error:
            raise damaged(path, f"its colour profile: {error}") from error
