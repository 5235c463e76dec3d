import json
import time

import numpy as np
import pytest
import rasterio
from affine import Affine
from PIL import Image

import tilewright as tw
from tilewright.api.cutting import CutJob, Listener
from tilewright.cli.main import main

GRID = "--size 128 --overlap 40 --placement grid --background all --val 0 --no-report"


@pytest.mark.parametrize(("dtype", "top", "error"), [("uint8", 255, 0.501), ("float32", 1, 1e-6)])
def test_tiff_tiles_lie_on_the_ground_and_share_the_scenes_stretch(
    geotiff, rng, tmp_path, dtype, top, error
):
    planes = (rng.integers(0, 900, (4, 300, 300)) + 9 * np.arange(300) - 2000).astype(np.int16)
    transform = Affine(0.5, 0, 5e5, 0, -0.5, 4e6)
    scene, out = geotiff(planes, crs="EPSG:32616", transform=transform), tmp_path / "out"
    flags = f"{GRID} --bands 4,1 --codec tiff --to coco --dtype {dtype}"
    main(["cut", str(scene), str(out), *flags.split()])
    expected = np.stack([np.interp(b, np.percentile(b, [2, 98]), [0, top]) for b in planes[[3, 0]]])
    rows = [json.loads(line) for line in (out / "manifest.jsonl").read_text().splitlines()]
    assert len(rows) == 9
    for row in rows:
        with rasterio.open(out / row["image"]) as tile:
            x, y = map(round, ~transform @ (tile.transform.c, tile.transform.f))
            assert np.abs(tile.read() - expected[:, y : y + 128, x : x + 128]).max() <= error


def test_a_rerun_sees_that_the_source_of_a_vrt_changed(tmp_path, monkeypatch):
    source, part, out = tmp_path / "source", tmp_path / "part.png", tmp_path / "out"
    source.mkdir()
    (source / "mosaic.vrt").write_text(
        '<VRTDataset rasterXSize="64" rasterYSize="64"><VRTRasterBand dataType="Byte" band="1">'
        f"<SimpleSource><SourceFilename>{part}</SourceFilename></SimpleSource>"
        "</VRTRasterBand></VRTDataset>"
    )
    monkeypatch.setattr(time, "time_ns", lambda: 2**62)  # so that the job is remembered
    for grey in 10, 200:
        Image.new("L", (64, 64), grey).save(part, compress_level=grey // 100)
        recipe = tw.Recipe(size=64, placement="grid", background="all", val=0)
        CutJob(source, out, recipe, report=False).run(Listener())
        assert (np.asarray(Image.open(next(out.glob("images/*/*.png")))) == grey).all()


def cut_tiles(source, out):
    main(["cut", str(source), str(out), *GRID.split()])
    return [np.asarray(Image.open(path)) for path in sorted(out.glob("images/*/*"))]


@pytest.mark.parametrize("kind", ["12 bits in a PNG", "signed", "floats with NaN"])
def test_deep_pixels_fill_the_grey_range(geotiff, tmp_path, rng, kind):
    values = rng.uniform(0.2, 0.3, (1, 128, 128))
    if kind == "floats with NaN":
        values[0, :9] = np.nan
        path = geotiff(values.astype(np.float32))
    elif kind == "signed":
        path = geotiff((values * 4000 - 1000).astype(np.int16))
    else:
        path = geotiff((values * 4095).astype(np.uint16), "scene.png", driver="PNG")
    (tile,) = cut_tiles(path, tmp_path / "out")
    assert np.allclose(np.percentile(tile[9:], [1, 50, 99]), [0, 128, 255], atol=6)


def test_the_nodata_around_a_tilted_scene_is_in_no_statistic_and_fills_no_tile(
    geotiff, tmp_path, rng
):
    y, x = np.ogrid[-320:320, -320:320]
    values = rng.integers(5000, 6000, (640, 640), np.uint16) * (abs(x) + abs(y) < 300)
    tiles = cut_tiles(geotiff(values[None], nodata=0), tmp_path / "out")
    assert all(tile.any() for tile in tiles)
    assert np.median(max(tiles, key=np.count_nonzero)) == pytest.approx(128, abs=6)


@pytest.mark.parametrize("mode", ["L", "P", "RGBA", "CMYK"])
def test_a_label_sits_on_its_object_in_a_turned_photograph(tmp_path, mode):
    upright, tags = Image.new("RGB", (96, 128)), Image.Exif()
    upright.paste("white", (8, 16, 40, 32))
    tags[0x0112] = 6
    source, out = tmp_path / "source", tmp_path / "out"
    source.mkdir()
    stored = upright.transpose(Image.Transpose.ROTATE_90).convert(mode)
    stored.save(source / ("a.png" if mode in ("P", "RGBA") else "a.jpg"), exif=tags, quality=95)
    (source / "a.txt").write_text(f"0 {24 / 96} {24 / 128} {32 / 96} {16 / 128}\n")
    (tile,) = cut_tiles(source, out)
    rows, columns = np.nonzero(np.atleast_3d(tile)[..., 0] > 200)
    x, y, width, height = 128 * np.loadtxt(next(out.glob("labels/*/*")))[1:]
    assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx((x, y), abs=0.1)
    assert len(rows) == pytest.approx(width * height)
    assert not Image.open(next(out.glob("images/*/*"))).getexif()
