import pickle

import numpy as np
import pytest
import tifffile
from PIL import Image

from tilewright.datasets.pixels import ScenePixels, Wanted
from tilewright.errors import DataError
from tilewright.imagery.header import read_header
from tilewright.imagery.raster import default_stretch


def scenes(folder, count, suffix=".png", channels=3):
    arrays = np.random.default_rng(0).integers(0, 256, (count, 16, 20, channels), dtype=np.uint8)
    headers = []
    for number, array in enumerate(arrays):
        if suffix == ".tif":  # tiled, so that it stays open
            tifffile.imwrite(folder / f"{number}.tif", array, tile=(16, 16))
        else:
            Image.fromarray(array).save(folder / f"{number}{suffix}")
        headers.append(read_header(folder / f"{number}{suffix}"))
    return arrays, [Wanted(header, default_stretch(header)) for header in headers]


def whole(pixels, index):
    raster = pixels.raster(index)
    return raster.read(raster.extent)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("kept", [{}, {"cache": True}, {"cache": 5000}, {"memory": 5000}])
def test_every_scene_reads_right_twice_over(tmp_path, suffix, kept):
    arrays, wanted = scenes(tmp_path, 40, suffix)
    pixels = ScenePixels(wanted, **kept)
    for index in list(range(40)) * 2:
        assert np.array_equal(whole(pixels, index).image, arrays[index])
    assert np.array_equal(whole(pickle.loads(pickle.dumps(pixels)), 39).image, arrays[39])


def test_a_copy_reads_what_another_decoded_within_the_budget(tmp_path):
    arrays, wanted = scenes(tmp_path, 2)
    pixels = ScenePixels(wanted, cache=1000)
    copy = pickle.loads(pickle.dumps(pixels))
    for index, scene in enumerate(wanted):
        whole(pixels, index)
        scene.header.path.unlink()
    assert np.array_equal(whole(copy, 0).image, arrays[0])
    with pytest.raises(DataError):
        whole(copy, 1)


def test_the_cache_keeps_holes(tmp_path):
    arrays, wanted = scenes(tmp_path, 3, channels=4)
    pixels = ScenePixels(wanted, cache=True)
    holed = np.flatnonzero((arrays[..., 3] == 0).any((1, 2)))[0]
    for _ in range(2):
        assert np.array_equal(whole(pixels, holed).valid, arrays[holed, ..., 3] > 0)


def test_held_scenes_do_not_travel_to_workers(tmp_path):
    arrays, wanted = scenes(tmp_path, 20)
    pixels = ScenePixels(wanted, memory=10**6)
    before = len(pickle.dumps(pixels))
    for index, scene in enumerate(wanted):
        whole(pixels, index)
        scene.header.path.unlink()
    assert np.array_equal(whole(pixels, 7).image, arrays[7])
    assert len(pickle.dumps(pixels)) < before + arrays.nbytes / 4
