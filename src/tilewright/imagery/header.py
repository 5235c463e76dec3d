"""Reading an image's header, whatever its kind."""

import os
from dataclasses import replace
from pathlib import Path

from tilewright.imagery import dicom, photo
from tilewright.imagery.codecs import IMAGE_SUFFIXES, codec_of, unreadable
from tilewright.imagery.description import Header, check_block

__all__ = ["IMAGE_SUFFIXES", "Header", "files_of", "read_header"]

_HEADER_BYTES = 2048


def read_header(path: str | os.PathLike[str]) -> Header:
    """Raises DataError for a file that is no image, is cut short, or is over the limits."""
    if not (isinstance(path, Path) and path.is_absolute()):
        path = Path(path).absolute()
    try:
        with path.open("rb", buffering=_HEADER_BYTES) as file:
            codec = codec_of(file, path)
            if codec == "dicom":
                header = dicom.read_header(path)
            elif codec in photo.CODECS:
                header = _with_sidecar(photo.read_header(path, codec, file))
            else:
                from tilewright.imagery import gdal

                header = gdal.read_header(path, codec)
    except OSError as error:
        raise unreadable(path, error) from error
    check_block(header)
    return header


def files_of(header: Header) -> list[Path]:
    """The files that hold an image's pixels: its own, its mask's, and the sources of a VRT."""
    files = [header.path]
    if header.codec == "vrt":
        from tilewright.imagery.vrt import check_local

        files += sorted(check_local(header.path, header.codec))
    masks = [Path(f"{path}.msk") for path in files if header.may_have_holes]
    return files + [mask for mask in masks if os.access(mask, os.R_OK)]


def _with_sidecar(header: Header) -> Header:
    """GIS programs keep the georeference of a PNG or JPEG in `NAME.aux.xml`."""
    if header.codec not in ("jpeg", "png") or header.orientation != 1:
        return header
    if not photo.has_sidecar(header.path):
        return header
    from tilewright.imagery import gdal

    told = gdal.read_header(header.path, header.codec)
    return replace(
        header,
        georeference=told.georeference,
        nodata=told.nodata,
        may_have_holes=told.may_have_holes,
    )
