"""Opening a file with GDAL, and the header of the kinds that only GDAL reads."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError  # some calls let it through, and it has no public name
from rasterio.enums import MaskFlags
from rasterio.env import set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from tilewright.errors import DataError
from tilewright.imagery.codecs import damaged
from tilewright.imagery.description import RGB, Header, check_size
from tilewright.imagery.ground import read_georeference
from tilewright.imagery.orientation import known_orientation, swaps_axes
from tilewright.imagery.vrt import check_local

_DRIVERS = {"tiff": "GTiff", "jpeg2000": "JP2OpenJPEG", "vrt": "VRT", "png": "PNG", "jpeg": "JPEG"}
_WIDEST_RANDOM_BLOCK = 4096
_LARGEST_PLAIN_STRIP = 16 * 2**20  # bytes
_warning_filters = threading.Lock()

# GDAL's default is 5% of the machine's memory. We read whole blocks once, and need little.
if "GDAL_CACHEMAX" not in os.environ:
    set_gdal_config("GDAL_CACHEMAX", 48 * 2**20)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn GDAL's errors into ours, and keep its messages off the terminal."""
    try:
        # Listing the folder for side files would cost every scene of a large set a scan.
        with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE"):
            yield
    except (RasterioError, CPLE_BaseError, UnicodeDecodeError) as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        raise damaged(path, str(cause).strip()) from error


@contextmanager
def ignoring_missing_georeference() -> Iterator[None]:
    with _warning_filters, warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        yield


def open_dataset(path: Path, codec: str) -> DatasetReader:
    """Only the driver of `codec` may open the file: some others talk to servers."""
    try:
        str(path).encode()
    except UnicodeEncodeError:
        message = "its path is not UTF-8, so GDAL cannot open it; rename it, as convmv does"
        raise DataError(message, path) from None
    check_local(path, codec)
    with blaming(path), ignoring_missing_georeference():
        return DatasetReader(path, driver=_DRIVERS[codec])


def read_header(path: Path, codec: str) -> Header:
    with open_dataset(path, codec) as dataset, blaming(path):
        width, height = dataset.width, dataset.height
        check_size(path, width, height, dataset.count)
        dtype = _pixel_type(dataset, path)
        inverted = is_inverted(dataset)
        colours = tuple(colour.name for colour in dataset.colorinterp)
        flags = dataset.mask_flag_enums
        holes = dtype.startswith("float") or any(MaskFlags.all_valid not in f for f in flags)
        holes |= "alpha" in colours
        if has_palette(dataset):
            colours, dtype = RGB, "uint8"
            holes |= any(entry[3] == 0 for entry in dataset.colormap(1).values())
        elif set(colours) == {"alpha"} or colours[0] == "palette":
            colours = ("gray", *colours[1:])
        block_height, block_width = dataset.block_shapes[0]
        one_strip = codec == "tiff" and _is_one_strip(dataset)
        strip_bytes = width * (height if one_strip else block_height) * dataset.count
        strip_bytes *= np.dtype(dataset.dtypes[0]).itemsize
        streamed = False
        if codec == "tiff" and block_width == width and strip_bytes > _LARGEST_PLAIN_STRIP:
            from tilewright.imagery.strips import can_stream

            if streamed := can_stream(path):
                block_height = 1
        sequential = one_strip or streamed
        georeference = read_georeference(dataset.transform, dataset.crs, width, height)
        orientation = _tiff_orientation(path) if codec == "tiff" and not georeference else 1
        if swaps_axes(orientation):
            width, height = height, width
        return Header(
            path,
            width,
            height,
            codec,
            colours,
            dtype,
            orientation,
            random_access=not sequential and max(block_width, block_height) <= _WIDEST_RANDOM_BLOCK,
            sequential=sequential,
            streamed=streamed,
            block=(block_width, block_height),
            may_have_holes=holes,
            nodata=None if has_palette(dataset) else dataset.nodata,
            inverted=inverted,
            georeference=georeference,
        )


def is_inverted(dataset: DatasetReader) -> bool:
    return bool(dataset.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE") == "YES")


def has_palette(dataset: DatasetReader) -> bool:
    """GDAL also makes palettes up for grey TIFFs: those where 0 is white, and 1-bit ones."""
    if dataset.colorinterp[0].name != "palette" or is_inverted(dataset):
        return False
    try:
        return dataset.dtypes[0] in ("uint8", "uint16") and bool(dataset.colormap(1))
    except ValueError:
        return False


def _tiff_orientation(path: Path) -> int:
    """GDAL ignores this tag, as is right for a map. Viewers obey it."""
    from tilewright.imagery.strips import first_page

    with first_page(path) as page:
        return known_orientation(page.tags.valueof("Orientation"))


def _pixel_type(dataset: DatasetReader, path: Path) -> str:
    types = set(dataset.dtypes)
    if any(name.startswith("complex") for name in types):
        raise DataError(
            "the pixels are complex numbers; convert them to amplitude or decibels first", path
        )
    if len(types) > 1:
        raise DataError("the bands differ in type; give them one with gdal_translate -ot", path)
    return str(types.pop())


def _is_one_strip(dataset: DatasetReader) -> bool:
    """GDAL presents one 8-bit strip as many rows, which have no offsets of their own."""
    block_height, block_width = dataset.block_shapes[0]
    if block_width != dataset.width:
        return False
    if block_height >= dataset.height:
        return True
    return block_height == 1 and dataset.get_tag_item("BLOCK_OFFSET_0_1", "TIFF", bidx=1) is None
