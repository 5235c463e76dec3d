"""Which kind of image a file is. Its first bytes decide, since names are often wrong."""

import re
from pathlib import Path
from typing import BinaryIO

from tilewright.errors import DataError

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp"}
    | {".tif", ".tiff", ".btf", ".svs", ".vrt", ".jp2", ".j2k", ".dcm", ".dicom"}
)

_SIGNATURES = {
    "dicom": re.compile(rb".{128}DICM", re.DOTALL),  # first: its preamble may imitate a TIFF
    "jpeg": re.compile(rb"\xff\xd8\xff"),
    "png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "tiff": re.compile(rb"II[*+]\0|MM\0[*+]"),
    "jpeg2000": re.compile(rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51"),
    "webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    "bmp": re.compile(rb"BM"),
    "gif": re.compile(rb"GIF8[79]a"),
    "vrt": re.compile(rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<VRTDataset"),
}


def identify(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return codec_of(file, path)
    except OSError as error:
        raise unreadable(path, error) from error


def codec_of(file: BinaryIO, path: Path) -> str:
    start = file.read(256)
    for codec, signature in _SIGNATURES.items():
        if signature.match(start):
            return codec
    if not start:
        raise DataError("the file is empty; copy or download it again", path)
    raise DataError(
        "not a JPEG, PNG, TIFF, JPEG 2000, WebP, BMP, VRT or DICOM image; convert it to one", path
    )


def unreadable(path: Path, error: OSError) -> DataError:
    return DataError(f"cannot be read: {error.strerror}", path)


def damaged(path: Path, cause: object) -> DataError:
    return DataError(f"the image is damaged ({cause}); replace or remove it", path)
