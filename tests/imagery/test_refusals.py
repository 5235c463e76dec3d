import os
import socket
import struct
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image

from tilewright.errors import DataError
from tilewright.imagery.header import read_header
from tilewright.imagery.survey import survey


def vrt(path, source, size=8, relative=1):
    path.write_text(
        f'<VRTDataset rasterXSize="{size}" rasterYSize="{size}">'
        '<VRTRasterBand dataType="Byte" band="1"><SimpleSource>'
        f'<SourceFilename relativeToVRT="{relative}">{source}</SourceFilename>'
        "<SourceBand>1</SourceBand></SimpleSource></VRTRasterBand></VRTDataset>"
    )
    return path


@pytest.mark.parametrize(("side", "cause"), [(10**6, "over the limit"), (90_000, "too short")])
def test_a_tiny_png_that_claims_to_be_huge(tmp_path, side, cause):
    path = tmp_path / "a.png"
    Image.new("RGB", (4, 4)).save(path)
    content = path.read_bytes()
    path.write_bytes(content[:16] + struct.pack(">II", side, side) + content[24:])
    with pytest.raises(DataError, match=cause):
        read_header(path)


def test_a_tiny_jpeg_that_claims_to_be_huge(tmp_path):
    path = tmp_path / "a.jpg"
    Image.new("RGB", (4, 4)).save(path)
    path.write_bytes(path.read_bytes().replace(b"\x08\0\x04\0\x04", b"\x08\xff\0\xff\0"))
    with pytest.raises(DataError, match="too short"):
        read_header(path)


@pytest.mark.parametrize("side", [10**6, 200_000])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_tiny_tiff_that_claims_to_be_huge(tmp_path, side, compression):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.ones((4, 4), np.uint8), compression=compression)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            tiff.pages[0].tags[tag].overwrite(side, dtype=4)
    with pytest.raises(DataError, match=r"over the limit|damaged"):
        survey(read_header(path), (1,))


def test_a_vrt_that_claims_to_be_huge(tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / "a.png")
    with pytest.raises(DataError, match="1,000,000 x 1,000,000 pixels, over the limit"):
        read_header(vrt(tmp_path / "a.vrt", "a.png", 10**6))


def test_too_many_bands(geotiff):
    with pytest.raises(DataError, match="1,025 bands"):
        read_header(geotiff(np.ones((1025, 2, 2), np.uint8)))


def test_complex_pixels(geotiff):
    with pytest.raises(DataError, match="complex"):
        read_header(geotiff(np.ones((1, 4, 4), np.complex64)))


@pytest.mark.parametrize(("value", "nodata"), [(0, 0), (np.nan, None), (np.inf, None)])
def test_nothing_but_nodata(geotiff, value, nodata):
    path = geotiff(np.full((1, 4, 4), value, np.float32), nodata=nodata)
    with pytest.raises(DataError, match="every pixel is nodata"):
        survey(read_header(path), (1,))


@pytest.mark.parametrize(
    "content",
    [b"", b"<html>", b"II*\0junk", b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n", b"BM", b"<VRTDataset"],
)
def test_a_file_that_is_no_image(tmp_path, content):
    (tmp_path / "a.tif").write_bytes(content)
    with pytest.raises(DataError, match=r"a\.tif"):
        read_header(tmp_path / "a.tif")


def test_a_truncated_tiff(geotiff, rng, read_all):
    path = geotiff(rng.integers(0, 256, (1, 600, 600), np.uint8), tiled=True, compress="deflate")
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(DataError, match="damaged"):
        read_all(path)


def test_a_vrt_of_local_images_is_read(tmp_path, read_all):
    Image.new("L", (8, 8), 77).save(tmp_path / "a.png")
    vrt(tmp_path / "inner.vrt", tmp_path / "a.png", relative=0)
    assert (read_all(vrt(tmp_path / "outer.vrt", "inner.vrt")).image == 77).all()


@pytest.mark.parametrize("source", ["/vsicurl/{}", "{}", "WMS:{}", "vrt://{}", "service.xml"])
@pytest.mark.parametrize("nested", [False, True])
def test_a_vrt_fetches_nothing(tmp_path, source, nested):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.tif"
        (tmp_path / "service.xml").write_text(
            f"<GDAL_WMTS><GetCapabilitiesUrl>{url}</GetCapabilitiesUrl></GDAL_WMTS>"
        )
        path = vrt(tmp_path / "a.vrt", source.format(url))
        with pytest.raises(DataError, match=r"not a local file|not a JPEG"):
            read_header(vrt(tmp_path / "outer.vrt", "a.vrt") if nested else path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(("source", "cause"), [("a.vrt", "loop"), ("gone.tif", "gone.tif")])
def test_a_vrt_with_a_loop_or_a_missing_source(tmp_path, source, cause):
    with pytest.raises(DataError, match=cause):
        read_header(vrt(tmp_path / "a.vrt", source))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_that_gdal_cannot_spell_is_the_named_cause(geotiff, tmp_path):
    path = geotiff(np.ones((1, 4, 4), np.uint8)).rename(tmp_path / os.fsdecode(b"\xb8\xdb.tif"))
    with pytest.raises(DataError, match="not UTF-8"):
        read_header(path)


def test_a_tiff_whose_strip_offsets_are_text(tmp_path, read_all):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.ones((80, 96), np.float32))
    offsets = struct.pack("<HH", 273, 4)
    path.write_bytes(path.read_bytes().replace(offsets, struct.pack("<HH", 273, 2)))
    with pytest.raises(DataError, match="damaged"):
        read_all(path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<VRTDataset", "<!DOCTYPE a><VRTDataset", "DOCTYPE"),
        ("<SourceBand>", "<OpenOptions/><SourceBand>", "openoptions"),
        ('band="1"', 'band="1" subClass="VRTRawRasterBand"', "VRTRawRasterBand"),
        ("a.png", "a.bmp", "convert it to TIFF"),
    ],
)
def test_a_vrt_that_could_open_other_data(tmp_path, old, new, cause):
    for name in "a.png", "a.bmp":
        Image.new("L", (8, 8)).save(tmp_path / name)
    path = vrt(tmp_path / "a.vrt", "a.png")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(DataError, match=cause):
        read_header(path)
