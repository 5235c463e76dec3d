import numpy as np
import pytest
from affine import Affine
from made_scenes import dota_scene, geo_scene, noise, tilted, yolo_scene

import tilewright as tw
from tilewright.imagery.header import read_header
from tilewright.planning.prediction import prediction_windows


def planned(folder, **settings):
    return tw.plan(folder, tw.Recipe(**{"size": 128, "val": 0, "background": 0} | settings))


def box_sizes(plan):
    boxes = np.vstack([sample.labels.xyxy for sample in plan])
    return boxes[:, 2:] - boxes[:, :2]


def test_only_the_steps_that_objects_belong_to_are_used(tmp_path):
    yolo_scene(tmp_path, "a", (900, 900), [[10, 10, 74, 30], [300, 300, 700, 500]])
    plan = planned(tmp_path)
    assert plan.profile.resolutions == (1, 8)
    assert plan.profile.overlaps == (64, 50)
    assert plan.summary()["fates"]["whole"] == 2


def test_a_speck_is_labelled_at_its_own_resolution_and_not_at_a_coarser_one(tmp_path):
    yolo_scene(
        tmp_path, "a", (900, 900), [[10, 10, 12, 12], [50, 50, 90, 90], [300, 300, 700, 500]]
    )
    plan = planned(tmp_path)
    assert sorted(plan[-1].labels.long_sides.round(3)) == [5, 50]
    assert plan.summary()["fates"]["whole"] == 3


def test_objects_outside_the_valid_range_are_counted(tmp_path):
    yolo_scene(
        tmp_path, "a", (400, 400), [[10, 10, 14, 14], [20, 20, 50, 50], [200, 200, 300, 300]]
    )
    plan = planned(tmp_path, downsample=1, valid_range=(8, 80))
    assert box_sizes(plan) == pytest.approx(np.array([[30, 30]]))
    assert [plan.summary()["fates"][f] for f in ("too_small", "whole", "too_large")] == [1, 1, 1]


def test_an_object_belongs_to_each_listed_resolution_that_suits_it(tmp_path):
    yolo_scene(tmp_path, "a", (900, 900), [[400, 400, 460, 420]])
    assert [tile.resolution for tile in planned(tmp_path, downsample=(1, 2, 4)).tiles] == [1, 2]
    assert [tile.resolution for tile in planned(tmp_path, downsample=(4, 6)).tiles] == [4]


def test_one_object_has_one_size_whatever_the_scenes_resolution(tmp_path):
    for name, gsd in (("a", 0.3), ("b", 0.5)):
        geo_scene(tmp_path, name, noise(500, 500), [np.array([30, 30, 60, 42]) / gsd], gsd)
    assert box_sizes(planned(tmp_path, gsd=0.6)) == pytest.approx(np.array([[50, 20]] * 2))
    assert planned(tmp_path).profile.resolutions == (0.6,)


@pytest.mark.parametrize(
    ("crs", "transform", "metres"),
    [
        ("EPSG:4326", Affine(1e-5, 0, 10, 0, -1e-5, 60), (0.558, 1.114)),
        ("EPSG:2263", Affine(2, 0, 1e6, 0, -2, 2e5), (0.6096, 0.6096)),
        ("EPSG:3857", Affine(1, 0, 0, 0, -1, 8_399_738), (0.501, 0.5)),
        ("EPSG:32633", Affine(0.25, 0, 5e5, 0, -1, 5e6), (0.25, 1)),
    ],
)
def test_degrees_feet_and_oblong_pixels_become_metres(tmp_path, crs, transform, metres):
    geo_scene(tmp_path, "a", noise(300, 300), [[100, 100, 140, 140]], transform, crs)
    assert box_sizes(planned(tmp_path, gsd=1))[0] == pytest.approx(np.multiply(metres, 40), 0.005)


def test_scenes_with_and_without_georeference_are_cut_in_pixels(tmp_path):
    geo_scene(tmp_path, "a", noise(300, 300), [[9, 9, 50, 50]], 0.3)
    geo_scene(tmp_path, "b", noise(300, 300, 1), [[9, 9, 50, 50]], Affine.scale(2), None)
    plan = planned(tmp_path)
    assert plan.profile.unit == "pixels" and "cut in pixels" in plan.summary()["notes"][0]
    with pytest.raises(tw.UsageError, match=r"--gsd is in metres, but b\.tif"):
        planned(tmp_path, gsd=1)
    assert box_sizes(planned(tmp_path, gsd=1, native=0.5)) == pytest.approx(np.full((2, 2), 20.5))


def test_dotas_gsd_line_is_used_only_on_request(tmp_path):
    dota_scene(tmp_path, "a", (400, 400), [tilted(99, 99, 40, 9, 0)], "gsd:0.25\n")
    assert planned(tmp_path).profile.resolutions == (1,)
    assert planned(tmp_path, native="labels").profile.resolutions == (0.25,)


def test_prediction_sees_a_scene_as_validation_did(tmp_path):
    for name in "ab":
        yolo_scene(tmp_path, name, (700, 500), [[10, 10, 50, 30], [300, 200, 500, 400]])
    plan = planned(tmp_path, val=0.5)
    (held,) = (part for part in plan.blueprint.parts if part.tiles[0].split == "val")
    windows = prediction_windows(read_header(held.scene.header.path), plan.profile)
    assert windows == [tile.window for tile in held.tiles]
    assert {tile.resolution for tile in held.tiles} == {1, 4}


def test_limits_for_the_data_set_come_from_training_scenes(tmp_path):
    train, val = noise(200, 200), noise(200, 200) * 20
    geo_scene(tmp_path / "train", "a", train, [[9, 9, 50, 50]], 0.5)
    geo_scene(tmp_path / "val", "b", val, [[9, 9, 50, 50]], 0.5)
    plan = planned(tmp_path, stretch_scope="dataset")
    limits = [float(number) for number in plan.profile.stretch.removeprefix("limits:").split(",")]
    assert limits == pytest.approx(np.percentile(train, (2, 98)), abs=1)
    assert plan[-1].image.min() == 255


def test_a_resolution_that_shrinks_objects_to_specks_is_pointed_out(tmp_path):
    geo_scene(tmp_path, "a", noise(200, 200), [[10, 10, 50, 50], [90, 90, 92, 92]], 0.3)
    (note,) = tw.plan(tmp_path, tw.Recipe(gsd=30, val=0)).summary()["notes"]
    assert "1 object below 4 px" in note and "0.3" in note
    assert not tw.plan(tmp_path, tw.Recipe(gsd=0.3, val=0)).summary()["notes"]


def test_a_rerun_adds_the_resolution_that_a_new_object_needs_to_the_profile(tmp_path):
    src, out, recipe = tmp_path / "src", tmp_path / "out", tw.Recipe(size=64, val=0)
    yolo_scene(src, "a", (256, 256), [[10, 10, 30, 30]])
    tw.plan(src, recipe).write(out, report=False)
    yolo_scene(src, "b", (256, 256), [[10, 10, 110, 110]])
    tw.plan(src, recipe, resume=out).write(out, report=False)
    profile = tw.Profile.load(out)
    assert (profile.resolutions, profile.overlaps) == ((1, 4), (20, 25))


@pytest.mark.parametrize(
    ("given", "best", "valid"),
    [
        ({"valid_range": (10, 100)}, (16, 100), (10, 100)),
        ({"valid_range": (400, 900)}, (400, 640), (400, 900)),
        ({"best_range": (30, 60)}, (30, 60), (0, None)),
    ],
)
def test_the_range_that_was_not_given_bends_to_the_other(tmp_path, given, best, valid):
    profile = tw.plan(
        yolo_scene(tmp_path, "a", (64, 64), [[1, 1, 9, 9]]), tw.Recipe(**given)
    ).profile
    assert (profile.best_range, profile.valid_range) == (best, valid)
