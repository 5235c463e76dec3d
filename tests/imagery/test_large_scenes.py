"""Budgets are lowered, so that small files take the paths of huge ones."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image, ImageOps

from tilewright.errors import DataError
from tilewright.geometry.window import Rect, Window
from tilewright.imagery import gdal, source, strips
from tilewright.imagery.gdal_source import GdalSource
from tilewright.imagery.header import read_header
from tilewright.imagery.raster import Raster, decodes_whole, open_raster
from tilewright.imagery.resample import render
from tilewright.imagery.survey import survey


@pytest.fixture(autouse=True)
def small_budgets(monkeypatch):
    monkeypatch.setattr(source, "MEMORY_BUDGET", 1000)
    monkeypatch.setattr(source, "_PIECE_BYTES", 20_000)
    monkeypatch.setattr(gdal, "_LARGEST_PLAIN_STRIP", 30_000)
    monkeypatch.setattr(strips, "_READ_BYTES", 5000)


@pytest.fixture
def rows_decoded(monkeypatch):
    rows, read = [], GdalSource.read
    monkeypatch.setattr(GdalSource, "read", lambda s, r: rows.append(r.height) or read(s, r))
    return rows


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "one strip.tif", "wide strips.tif"])
def test_tasks_share_one_decoding_of_a_scene_without_random_access(
    tmp_path, rng, rows_decoded, name
):
    path, width = tmp_path / name, 4200 if "wide" in name else 200
    pixels = rng.integers(0, 256, (150, width, 3), np.uint8)
    if path.suffix == ".tif":
        tifffile.imwrite(
            path, pixels, compression="zlib", rowsperstrip=2 if "wide" in name else 150
        )
    else:
        Image.fromarray(pixels).save(path, subsampling=0)
    with Image.open(path) as saved:
        whole = Raster.from_array(np.asarray(saved))
    header = read_header(path)
    assert not header.random_access and not decodes_whole(header)

    def task(index):
        window = Window.from_centre(100, 15 * index, 64, 1 + index % 3 / 2, 20 * (index % 2))
        with open_raster(header, scratch=tmp_path / "scratch") as raster:
            difference = render(raster, window).image.astype(int) - render(whole, window).image
        return np.abs(difference).max()

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(task, range(10))) <= (3 if name == "a.jpg" else 0)
    assert sum(rows_decoded) == 150


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_spilled_scene_is_upright_and_so_are_its_holes(tmp_path, rng, orientation):
    pixels = rng.integers(1, 256, (96, 160, 4), np.uint8)
    pixels[:32, :48] = 0
    tags = Image.Exif()
    tags[0x0112] = orientation
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=tags)
    with Image.open(tmp_path / "a.png") as saved:
        shown = np.asarray(ImageOps.exif_transpose(saved))
    header = read_header(tmp_path / "a.png")
    with open_raster(header) as raster:
        assert np.array_equal(raster.read(Rect(5, 20, 80, 91)).image, shown[20:91, 5:80, :3])
        assert np.array_equal(raster.read(raster.extent).valid, shown[..., 3] > 0)
    assert np.array_equal(survey(header, (1, 2, 3)).validity.share, shown[::16, ::16, 3] > 0)


@pytest.mark.parametrize("compress", ["deflate", "lzw"])
@pytest.mark.parametrize("interleave", ["pixel", "band"])
@pytest.mark.parametrize("endianness", ["little", "big"])
@pytest.mark.parametrize(
    ("dtype", "predictor"), [("uint8", 1), ("int16", 2), ("uint16", 1), ("float32", 3)]
)
def test_huge_strips_read_as_gdal_reads_them(
    geotiff, rng, compress, interleave, endianness, dtype, predictor
):
    planes = rng.uniform(0, 250, (3, 170, 150)).astype(dtype)
    planes[:, 60:120] = 7
    options = {"compress": compress, "interleave": interleave, "endianness": endianness}
    header = read_header(geotiff(planes, predictor=predictor, blockysize=100, **options))
    assert header.streamed
    with gdal.open_dataset(header.path, "tiff") as dataset:
        expected = dataset.read([3, 1]).transpose(1, 2, 0)
    with source.open_source(header, (3, 1)) as opened:
        for top, bottom in [(0, 9), (7, 130), (160, 170), (3, 170)]:
            image = opened.read(Rect(4, top, 150, bottom)).image
            assert np.array_equal(image, expected[top:bottom, 4:], equal_nan=True)


@pytest.mark.parametrize("compression", ["zlib", "lzw"])
def test_one_strip_is_never_held_whole_and_its_truncation_is_an_error(tmp_path, rng, compression):
    path, pixels = tmp_path / "a.tif", rng.integers(0, 256, (2000, 2000), np.uint8)
    tifffile.imwrite(path, pixels, compression=compression, rowsperstrip=2000)
    header = read_header(path)
    tracemalloc.start()
    try:
        assert survey(header, (1,)).histograms[0].total == pixels.size
        assert tracemalloc.get_traced_memory()[1] < pixels.nbytes / 3
    finally:
        tracemalloc.stop()
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(DataError, match="damaged"):
        survey(header, (1,))


def test_a_large_png_is_never_held_whole(tmp_path, rng):
    pixels = rng.integers(0, 256, (2000, 2000), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png", compress_level=1)
    with open_raster(read_header(tmp_path / "a.png")) as raster:
        tracemalloc.start()
        image = raster.read(Rect(1900, 1900, 2000, 2000)).image
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert np.array_equal(image[..., 0], pixels[1900:, 1900:])
    assert peak < pixels.nbytes / 3


def test_preloading_changes_no_pixel_and_reads_nothing_twice(geotiff, rng, rows_decoded):
    header = read_header(geotiff(rng.integers(0, 999, (1, 200, 200), np.uint16), tiled=True))
    windows = [Window.from_centre(70 + 9 * k, 100, 40, 1 + k / 4, 10 * k) for k in range(6)]
    with open_raster(header) as raster:
        alone = [render(raster, window).image for window in windows]
        raster.preload(windows)
        rows_decoded.clear()
        assert np.array_equal([render(raster, window).image for window in windows], alone)
    assert not rows_decoded


def test_a_tile_of_a_64_000_pixel_tiff_costs_the_memory_of_a_tile(tmp_path):
    path, patch = tmp_path / "wide.tif", np.full((1, 512, 512), 99, np.uint8)
    shape = {"width": 64_000, "height": 64_000, "count": 1, "dtype": "uint8"}
    layout = {"tiled": True, "sparse_ok": True, "transform": rasterio.Affine.scale(2)}
    with rasterio.open(path, "w", "GTiff", **shape, **layout) as scene:
        scene.write(patch, window=((60_000, 60_512), (50_000, 50_512)))
    with open_raster(read_header(path)) as raster:
        raster.read(Rect(0, 0, 1, 1))  # imports
        tracemalloc.start()
        image = raster.read(Rect(50_000, 60_000, 50_512, 60_512)).image
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert (image == 99).all()
    assert peak < 4 * patch.nbytes
