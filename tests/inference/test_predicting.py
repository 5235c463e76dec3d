import threading

import cv2
import numpy as np
import pytest
import rasterio
from affine import Affine
from inference.stand_ins import assert_same_objects, sight
from PIL import Image

import tilewright as tw
from tilewright.planning.prediction import prediction_windows


def blobs(images):
    """A detector that reads pixels: each bright patch of the first channel is an object."""
    found = []
    for image in images:
        stats = cv2.connectedComponentsWithStats((image[..., 0] > 127).astype(np.uint8))[2][1:]
        xyxy = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
        found.append(tw.Labels.from_xyxy(xyxy, scores=np.full(len(xyxy), 0.9)))
    return found


class Recorder:
    def __init__(self):
        self.batches = []

    def __call__(self, images):
        self.batches.append(images)
        return [tw.Labels.empty()] * len(images)

    @property
    def images(self):
        return [image for batch in self.batches for image in batch]


BOXES = [[3, 0, 20, 11], [91, 45, 112, 70], [187, 181, 203, 199], [221, 33, 381, 163]]


def painted():
    image = np.zeros((300, 400, 3), np.uint8)
    for x0, y0, x1, y1 in BOXES:
        image[y0:y1, x0:x1] = 255
    return image


def write_tiff(path, bands, pixel=0.5, **options):
    count, height, width = bands.shape
    transform = Affine(pixel, 0, 500_000, 0, -pixel, 4_000_000)
    shape = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    with rasterio.open(path, "w", crs="EPSG:32631", transform=transform, **shape, **options) as out:
        out.write(bands)
    return path


@pytest.mark.parametrize("as_file", [False, True])
def test_each_painted_object_is_found_once_and_small_ones_to_the_pixel(tmp_path, as_file):
    image = painted()
    if as_file:
        Image.fromarray(image).save(image := tmp_path / "scene.png")
    profile = tw.Profile(size=100, resolutions=(1, 2, 4), overlaps=(30, 40, 50))
    found = np.array(sorted(tw.predict(image, blobs, profile).xyxy.tolist()))
    assert found[:3].tolist() == BOXES[:3]
    assert np.abs(found[3:] - BOXES[3:]).max() <= 2


def test_with_one_resolution_a_large_object_is_joined():
    assert sorted(tw.predict(painted(), blobs, tw.Profile(size=100)).xyxy.tolist()) == BOXES


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_the_detector_sees_the_pixels_of_the_tiles_that_were_cut(tmp_path, dtype):
    bands = np.random.default_rng(0).integers(200, 3000, (4, 150, 200), np.uint16)
    scene = write_tiff(tmp_path / "scene.tif", bands)
    settings = {"bands": (4, 1, 2), "stretch": "std:2", "gsd": (0.5, 1), "dtype": dtype}
    recipe = tw.Recipe(size=64, placement="grid", background="all", val=0, overlap=16, **settings)
    plan, recorder = tw.plan(tw.open(scene), recipe), Recorder()
    tw.predict(scene, recorder, plan.profile, batch=5)
    assert sorted(image.tobytes() for image in recorder.images) == sorted(
        sample.image.tobytes() for sample in plan
    )
    assert max(map(len, recorder.batches)) == 5


def test_an_array_gets_the_same_bands_and_stretch_as_its_file(tmp_path):
    bands = np.random.default_rng(0).integers(200, 3000, (4, 90, 70), np.uint16)
    profile, of_file, of_array = tw.Profile(size=64, bands=(4, 2)), Recorder(), Recorder()
    tw.predict(write_tiff(tmp_path / "scene.tif", bands), of_file, profile)
    tw.predict(bands.transpose(1, 2, 0), of_array, profile)
    assert np.array_equal(of_file.images, of_array.images)


def test_tiles_of_nodata_are_skipped(tmp_path):
    bands = np.zeros((1, 256, 256), np.uint16)
    bands[0, :50, :50] = np.arange(1, 51)
    recorder = Recorder()
    scene = write_tiff(tmp_path / "scene.tif", bands, nodata=0)
    tw.predict(scene, recorder, tw.Profile(size=64), overlap=0)
    assert len(recorder.images) == 1


def test_a_grey_photograph_is_repeated_but_missing_bands_are_refused(tmp_path):
    recorder = Recorder()
    tw.predict(np.zeros((40, 40), np.uint8), recorder, tw.Profile(size=64, channels=3))
    assert recorder.images[0].shape == (64, 64, 3)
    for bands in ("all", (4, 3, 2, 1)):
        with pytest.raises(tw.DataError, match="has 3 bands, but the detector"):
            tw.predict(painted(), recorder, tw.Profile(size=64, bands=bands, channels=4))


def test_a_profile_in_metres_needs_the_scene_s_resolution():
    profile = tw.Profile(size=100, unit="metres", resolutions=(0.5,), ladder_base=0.5)
    with pytest.raises(tw.DataError, match="--native"):
        tw.predict(painted(), blobs, profile)
    recorder = Recorder()
    tw.predict(painted(), recorder, profile, native=0.125)
    assert len(recorder.images) == 1


def test_specks_count_only_at_the_finest_resolution():
    def speck(images):
        return [tw.Labels.from_xyxy([[40, 40, 42, 42]])] * len(images)

    profile = tw.Profile(size=100, resolutions=(1, 2), overlaps=(0, 0))
    assert len(tw.predict(np.zeros((200, 200, 3), np.uint8), speck, profile)) == 4


def test_progress_ends_at_the_total_and_a_failing_detector_leaves_no_thread():
    steps = []
    tw.predict(painted(), blobs, tw.Profile(size=100), progress=lambda *step: steps.append(step))
    assert steps == [(8, 20), (16, 20), (20, 20)]
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        tw.predict(painted(), lambda images: 1 / 0, tw.Profile(size=100))
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"detector": lambda images: []}, "one Labels for each"),
        ({"detector": lambda images: tw.Labels.empty()}, "one Labels for each"),
        ({"detector": lambda images: [np.zeros((0, 4))] * len(images)}, "one Labels for each"),
        ({"detector": "model.onnx"}, "OnnxDetector"),
        ({"profile": None}, "profile"),
        ({"overlap": 100}, "--overlap"),
        ({"batch": 0}, "--batch"),
        ({"native": 0.5}, "--native"),
        ({"merge_iou": 50}, "--merge-iou"),
        ({"image": [painted()]}, "not list"),
        ({"image": np.zeros((0, 9))}, "height x width x bands"),
        (
            {"image": painted() / 255, "profile": tw.Profile(size=64, source_dtypes=["uint8"])},
            "8-bit",
        ),
        ({"image": np.zeros((3, 300, 400), np.uint8)}, "bands .* last"),
    ],
)
def test_a_wrong_call_is_explained(change, message):
    call = {"image": painted(), "detector": blobs, "profile": tw.Profile(size=100)}
    with pytest.raises(tw.UsageError, match=message):
        tw.predict(**call | change)


def test_a_perfect_detector_returns_every_dota_object_once_and_scores_one(shared):
    scenes = tw.open(shared / "data" / "dota")
    profile = tw.plan(scenes, tw.Recipe(size=640)).profile
    assert len(profile.resolutions) >= 3
    results = {}
    for scene in scenes:
        windows = iter(prediction_windows(scene.header, profile))

        def perfect(images, scene=scene, windows=windows):
            return [sight(scene.labels, next(windows), "quad") for _ in images]

        results[scene.name] = tw.predict(scene.header.path, perfect, profile)
        assert_same_objects(results[scene.name], scene.labels)
    assert tw.evaluate(results, shared / "data" / "dota").figures == {"mAP": 1}
