import multiprocessing
import pickle
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from painted_scenes import GROUND, PAINT, offsets, paint, save, ships

from tilewright.datasets import pixels
from tilewright.datasets.tiles import TileDataset
from tilewright.errors import UsageError
from tilewright.geometry.labels import Flag, Labels
from tilewright.imagery.raster import open_raster
from tilewright.planning.planner import plan_scenes
from tilewright.planning.recipe import Recipe
from tilewright.sampling.samples import render_samples
from tilewright.scenes.opening import open_scenes

RECIPE = Recipe(size=160, val=0)
GEOMETRY_ONLY = {"noise": 0, "brightness": 0, "contrast": 0, "saturation": 0, "hue": 0}
QUADS = ships(460, 280)  # the lower part of each scene is empty

pytestmark = pytest.mark.filterwarnings("ignore:.*validation")


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder, image = tmp_path_factory.mktemp("scenes"), paint(460, 500, QUADS)
    save(folder, "a.png", image, QUADS)
    save(folder, "b.png", image[:-10], QUADS)
    return open_scenes(folder)


def epochs(dataset, count):
    return [sample for _ in range(count) for sample in dataset]


def whole_in_scene(sample):
    """Indices into QUADS."""
    labels = sample.labels[~sample.labels.has(Flag.CUT)].transformed(sample.window.to_scene)
    distances = np.abs(labels.quads.mean(1)[:, None] - QUADS.mean(1)).max(2)
    assert (distances.min(1) < 1e-6).all()
    return set(distances.argmin(1).tolist())


@pytest.mark.parametrize("options", [{"augment": False}, {"split": "val"}])
def test_without_augmentation_the_samples_are_those_of_the_plan(scenes, options):
    recipe = RECIPE.with_changes(val=0.5, rotations=2, weather="snow", weather_share=1)
    planned = [s for part in plan_scenes(scenes, recipe).parts for s in render_samples(part)]
    planned = [s for s in planned if s.tile.split == options.get("split", "train")]
    for ours, theirs in zip(
        epochs(TileDataset(scenes, recipe, **options), 2), planned * 2, strict=True
    ):
        assert (ours.tile, ours.source) == (theirs.tile, theirs.source)
        assert np.array_equal(ours.image, theirs.image)
        assert np.array_equal(ours.labels.points, theirs.labels.points)


@pytest.mark.parametrize("options", [{}, {"scale": (0.6, 1.5)}])
def test_varied_samples_hold_no_fill_and_labels_sit_on_objects(scenes, options):
    dataset = TileDataset(scenes, RECIPE.with_changes(rotations=3), **GEOMETRY_ONLY, **options)
    samples = epochs(dataset, 2)
    assert all(s.image.min() >= GROUND and s.image.max() <= PAINT for s in samples)
    assert max(offset for sample in samples for offset in offsets(sample)) < 0.1
    assert all((sample.labels.signed_part_areas() > 0).all() for sample in samples if sample.labels)
    zooms = {round(abs(sample.window.to_sample.determinant) ** 0.5, 6) for sample in samples}
    assert (min(zooms) < 0.7 and max(zooms) > 1.4) if options else zooms == {1}


def test_every_object_is_whole_in_every_epoch_and_backgrounds_stay_empty(scenes):
    recipe = RECIPE.with_changes(background=0.3)
    planned = list(TileDataset(scenes[:1], recipe, augment=False))
    assert any(not sample.labels for sample in planned)
    dataset, places, turns = TileDataset(scenes[:1], recipe, **GEOMETRY_ONLY), set(), set()
    for _ in range(8):
        samples = list(dataset)
        assert set().union(*map(whole_in_scene, samples)) == set(range(len(QUADS)))
        for sample, plain in zip(samples, planned, strict=True):
            assert plain.labels or sample.image.max() == GROUND
            places.add(sample.window.bounds)
            turns.add(tuple(np.array(sample.window.to_sample)[[0, 1, 3, 4]]))
    assert len(places) > 6 * len(dataset)
    assert len(turns) == 8


def test_varied_windows_keep_off_nodata_and_the_validation_block(tmp_path):
    image = paint(460, 500, QUADS)
    image[340:] = 0
    folder = save(tmp_path, "a.tif", image, QUADS, nodata=0, tiled=True)
    recipe = RECIPE.with_changes(val=0.3, rotations=3, size=96)
    (held_out,) = {s.window.region for s in TileDataset(folder, recipe, split="val")}
    for sample in epochs(TileDataset(folder, recipe, scale=(0.7, 1), **GEOMETRY_ONLY), 3):
        assert sample.window.bounds.intersection(held_out).is_empty
        assert not sample.tile.angle or sample.image.min() >= GROUND


def test_a_mosaic_labels_the_objects_that_it_shows(scenes):
    samples = epochs(TileDataset(scenes, RECIPE, mosaic=1, **GEOMETRY_ONLY), 3)
    assert sum(len(sample.labels) for sample in samples) > len(samples)
    for sample in samples:
        assert sample.image.shape == (160, 160, 3)
        for x, y in sample.labels.quads.mean(1).astype(int):
            assert sample.image[y, x, 0] == PAINT
        # A blob that has the area and the width of a whole object must hold a label's centre.
        count, blobs = cv2.connectedComponents((sample.image[..., 0] > 70).astype(np.uint8))
        labelled = {blobs[y, x] for x, y in sample.labels.quads.mean(1).astype(int)}
        for blob in set(range(1, count)) - labelled:
            _, sides, _ = cv2.minAreaRect(np.argwhere(blobs == blob))
            assert (blobs == blob).sum() < 320 or sorted(sides) != pytest.approx([12, 28], abs=1)


def test_mosaic_and_cutout_are_off_by_default(scenes):
    def blanked(**options):
        return np.mean([s.image.max() == 114 for s in TileDataset(scenes, RECIPE, **options)])

    assert blanked(**GEOMETRY_ONLY) == 0
    assert blanked(cutout=1, **GEOMETRY_ONLY) > 0.8


def test_weather_is_drawn_for_each_scene_and_epoch(scenes):
    dataset = TileDataset(scenes, RECIPE.with_changes(weather="fog,night"), **GEOMETRY_ONLY)
    drawn = []
    for _ in range(12):
        samples = [sample for sample in dataset if sample.source.endswith("a.png")]
        (weather,) = {sample.tile.weather for sample in samples}
        assert (np.median(samples[0].image) == GROUND) == (weather is None)
        drawn.append(weather)
    assert set(drawn) == {None, "fog", "night"}


def pixels_of(dataset, indices):
    return [dataset[index].image for index in indices]


def test_an_epoch_is_the_same_in_any_process_and_the_next_is_new(scenes):
    dataset = TileDataset(scenes, RECIPE, cache=True)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        first = [sample.image for sample in pool.map(dataset.__getitem__, [3, 0])]
    second = pixels_of(dataset, [3, 0])
    assert (np.array(first) != second).mean() > 0.5
    again = TileDataset(scenes, RECIPE)
    assert np.array_equal(pixels_of(again, [0, 3]), first[::-1])
    dataset.set_epoch(1)
    assert np.array_equal(pixels_of(pickle.loads(pickle.dumps(dataset)), [3, 0]), second)
    assert not np.array_equal(pixels_of(TileDataset(scenes, RECIPE, seed=5), [3, 0]), first)


def test_scenes_are_held_as_far_as_memory_allows_and_give_the_same_samples(scenes, monkeypatch):
    opened = []
    monkeypatch.setattr(
        pixels, "open_raster", lambda *a: opened.append(a[0].path.name) or open_raster(*a)
    )
    unheld = [sample.image for sample in TileDataset(scenes, RECIPE, memory=0)]
    opened.clear()
    held = [sample.image for sample in TileDataset(scenes, RECIPE, memory=460 * 500 * 3)]
    assert np.array_equal(held, unheld)
    once, often = sorted(map(opened.count, ("a.png", "b.png")))
    assert once == 1 < often


@pytest.mark.parametrize(("bands", "dtype"), [(1, "uint8"), (2, "float32"), (6, "uint8")])
def test_any_bands_and_a_scene_smaller_than_the_tile(tmp_path, bands, dtype):
    image = paint(120, 100, QUADS[:1], bands).astype(np.uint16)
    recipe = RECIPE.with_changes(bands="all", dtype=dtype)
    options = {"mosaic": 0.5, "cutout": 0.5, "scale": (0.5, 2)}
    dataset = TileDataset(save(tmp_path, "a.tif", image, QUADS[:1]), recipe, **options)
    for sample in epochs(dataset, 20):
        assert (sample.image.shape, sample.image.dtype) == ((160, 160, bands), dtype)
        assert ((sample.labels.points >= -1e-9) & (sample.labels.points <= 160 + 1e-9)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "val"}, "no 'val' tile; its splits are: train"),
        ({"mosaic": 2}, "mosaic must be from 0 to 1"),
        ({"scale": (1, 9)}, r"scale must be a number or \(least, greatest\)"),
        ({"scale": "big"}, "scale must be a number"),
        ({"flip": False}, "no setting 'flip'; it has shift, flips, .* memory"),
        ({"memory": "1GB"}, "memory must be a number of bytes"),
        ({"hue": 3}, "hue must be"),
        ({"transform": print}, "albumentations.Compose"),
    ],
)
def test_a_wrong_option_is_named(scenes, options, message):
    with pytest.raises(UsageError, match=message):
        TileDataset(scenes, RECIPE, **options)


@pytest.mark.parametrize("options", [{"augment": False}, {"flips": False, "quarter_turns": False}])
def test_changing_a_sample_leaves_the_held_scene_alone(scenes, options):
    dataset = TileDataset(scenes[:1], RECIPE, **GEOMETRY_ONLY, **options)
    for sample in epochs(dataset, 2):
        sample.image[:] = 0
    assert min(sample.image.min() for sample in dataset) == GROUND
    assert repr(dataset) == f"TileDataset({len(dataset)} train tiles of 160 px)"


def test_collating_never_loads_torch(scenes, monkeypatch):
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    with pytest.raises(UsageError, match="import torch first"):
        TileDataset.collate([TileDataset(scenes[:1], RECIPE)[0]])
    assert "torch" not in sys.modules


def test_a_batch_suits_torchvision(scenes, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(from_numpy=np.asarray))
    boxes = [(1, 2, 30, 40), (5, 5, 9, 9), (100, 7, 100 + 1e-7, 20)]
    labels = Labels.from_xyxy(boxes, [4, 0, 0], flags=[0, Flag.IGNORED, 0])
    sample = replace(TileDataset(scenes[:1], RECIPE)[0], labels=labels)
    images, targets = TileDataset.collate([sample, replace(sample, labels=Labels.empty())])
    assert np.allclose(images[0] * 255, sample.image.transpose(2, 0, 1), atol=1e-4)
    assert (targets[0]["boxes"].tolist(), targets[0]["labels"].tolist()) == ([[1, 2, 30, 40]], [5])
    assert (targets[1]["boxes"].shape, targets[1]["labels"].dtype) == ((0, 4), np.int64)
    assert TileDataset.collate([sample], floats=False)[0][0].dtype == np.uint8
    other = replace(sample, labels=Labels.from_xyxy([(0, 0, 3, 3), (4, 4, 8, 8)], [1, 2]))
    _, targets = TileDataset.collate([other, sample, other])
    assert [target["labels"].tolist() for target in targets] == [[2, 3], [5], [2, 3]]
    assert targets[2]["boxes"].tolist() == [[0, 0, 3, 3], [4, 4, 8, 8]]
    assert TileDataset.collate([]) == ([], [])


@pytest.mark.parametrize(
    "step",
    [
        lambda a: a.HorizontalFlip(p=1),
        lambda a: a.RandomRotate90(p=1),
        lambda a: a.RandomCrop(120, 120),
        lambda a: a.Affine(rotate=(-40, 40), scale=(0.8, 1.2), fill=(GROUND,) * 3, p=1),
    ],
)
def test_labels_follow_an_albumentations_pipeline(scenes, step, monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    albumentations = pytest.importorskip("albumentations")
    pipeline = albumentations.Compose([step(albumentations)])
    samples = list(TileDataset(scenes, RECIPE, transform=pipeline, **GEOMETRY_ONLY))
    assert np.median([offset for sample in samples for offset in offsets(sample)]) < 0.1
    assert all((sample.labels.signed_part_areas() > 0).all() for sample in samples if sample.labels)
    again = TileDataset(scenes, RECIPE, transform=pipeline, **GEOMETRY_ONLY)
    assert np.array_equal(again[2].image, samples[2].image)


def test_a_pipeline_that_repeats_objects_is_refused(scenes, monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    albumentations = pytest.importorskip("albumentations")
    step = albumentations.Affine(scale=0.6, border_mode=cv2.BORDER_REFLECT_101, p=1)
    with pytest.raises(UsageError, match="BORDER_CONSTANT"):
        TileDataset(scenes, RECIPE, transform=albumentations.Compose([step]))[0]


class Steps:
    """What we use of `albumentations.Compose`. A step takes and gives (image, keypoints)."""

    processors = to_dict_private = None

    def __init__(self, transforms, keypoint_params=None, p=1):
        self.transforms, self.p = transforms, p

    def set_random_seed(self, seed):
        pass

    def __call__(self, image, keypoints):
        for step in self.transforms:
            image, keypoints = step(image, keypoints)
        return {"image": image, "keypoints": keypoints}


def test_labels_are_mirrored_and_clipped_with_the_pixels_of_a_pipeline(scenes):
    steps = Steps(
        [
            lambda image, points: (image[:, ::-1], points * (-1, 1) + (159, 0)),
            lambda image, points: (image[30:, 30:], points - 30),
        ]
    )
    samples = list(TileDataset(scenes, RECIPE, transform=steps, **GEOMETRY_ONLY))
    assert max(offset for sample in samples for offset in offsets(sample)) < 0.1
    labels = Labels.concatenate([sample.labels for sample in samples])
    assert (labels.signed_part_areas() > 0).all()
    assert labels.points.min() >= 0
    assert labels.areas.min() > 0.5 * 12 * 28


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda image, points: (image.tolist(), points), "ToTensorV2"),
        (lambda image, points: (image, [*points, (0, 0)]), "BORDER_CONSTANT"),
    ],
)
def test_a_pipeline_that_labels_cannot_follow_is_refused(scenes, step, cause):
    with pytest.raises(UsageError, match=cause):
        TileDataset(scenes[:1], RECIPE, transform=Steps([step]))[0]
