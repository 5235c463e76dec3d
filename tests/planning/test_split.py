import shutil

import numpy as np
import pytest
import shapely
from affine import Affine
from made_scenes import geo_scene, noise, random_boxes, yolo_scene

import tilewright as tw

BOX = [[10, 10, 30, 30]]


def splits(folder, **settings):
    return dict(tw.plan(folder, tw.Recipe(size=64, **settings)).blueprint.splits)


def photos(folder, names):
    for name in names:
        yolo_scene(folder, str(name), (64, 64), BOX)
    return folder


@pytest.mark.parametrize(("share", "expected"), [(None, 4), (0, 0), (0.5, 10), (0.8, 16)])
def test_validation_gets_its_share(tmp_path, share, expected):
    assert list(splits(photos(tmp_path, range(20)), val=share).values()).count("val") == expected


def test_a_rare_class_stays_in_training_and_others_reach_validation(tmp_path):
    photos(tmp_path, range(12))
    yolo_scene(tmp_path, "only", (64, 64), BOX, [1])
    for name in ("pair1", "pair2"):
        yolo_scene(tmp_path, name, (64, 64), BOX, [2])
    for seed in range(8):
        found = splits(tmp_path, seed=seed)
        assert found["only.png"] == "train"
        assert {found["pair1.png"], found["pair2.png"]} == {"train", "val"}


def test_the_sources_splits_are_kept(tmp_path):
    for split, names in (("train", "abcdefgh"), ("valid", "i"), ("test", "j")):
        photos(tmp_path / split, names)
    assert list(splits(tmp_path).values()) == ["test", *["train"] * 8, "val"]


@pytest.mark.parametrize(
    "twins",
    [
        ("P1__1__0___0", "P1__1__824___0"),
        ("P1", f"P1_png.rf.{'a' * 32}"),
        ("original", "copy"),
    ],
)
def test_copies_and_tiles_of_one_picture_share_a_split(tmp_path, twins):
    photos(tmp_path, [*"abcd", *twins])
    if "copy" in twins:
        shutil.copy(tmp_path / "original.png", tmp_path / "copy.png")
    seen = {tuple(splits(tmp_path, val=0.5, seed=s)[f"{t}.png"] for t in twins) for s in range(12)}
    assert seen == {("train", "train"), ("val", "val")}


def test_a_leak_in_the_source_is_closed(tmp_path):
    photos(tmp_path / "train", "ab"), photos(tmp_path / "val", "a")
    assert splits(tmp_path) == {"train/a.png": "val", "train/b.png": "train", "val/a.png": "val"}


def test_overlapping_ground_shares_a_split_and_abutting_ground_need_not(tmp_path):
    for index, (name, east) in enumerate((("a", 0), ("b", 50), ("c", 114), ("d", 178))):
        geo_scene(tmp_path, name, noise(64, 64, index), BOX, Affine(1, 0, 5e5 + east, 0, -1, 5e6))
    found = [splits(tmp_path, val=0.5, seed=seed) for seed in range(12)]
    assert all(one["a.tif"] == one["b.tif"] for one in found)
    assert any(one["b.tif"] != one["c.tif"] for one in found)


def test_a_lone_scene_is_divided_into_blocks_that_share_no_pixel(tmp_path):
    boxes = np.vstack([random_boxes(60, 1200, 700, (8, 25)), [[400, 250, 800, 450]]])
    plan = tw.plan(yolo_scene(tmp_path, "a", (1200, 700), boxes), tw.Recipe(size=128))
    shown = {"train": [], "val": []}
    for sample in plan:
        rows, columns = np.nonzero((sample.image != 114).any(2))
        far = sample.window.to_scene @ (columns.max() + 0.5, rows.max() + 0.5)
        shown[sample.tile.split].append(shapely.box(*sample.window.corners[0], *far))
    train, val = (shapely.union_all(parts) for parts in shown.values())
    assert (train & val).area == 0
    held_out = shapely.contains_xy(val, *(boxes[:, :2] + 1).T).mean()
    assert held_out == pytest.approx(0.2, abs=0.06)
    assert plan.summary()["fates"]["whole"] == 61


def test_a_small_lone_scene_goes_to_training(tmp_path):
    summary = tw.plan(yolo_scene(tmp_path, "a", (200, 200), BOX), tw.Recipe(size=128)).summary()
    assert list(summary["tiles"]) == ["train"] and "no room" in summary["notes"][0]


def test_a_class_folder_named_train_is_no_split(tmp_path):
    for folder, name in zip(
        ("train/car", "train/train", "val/car", "val/train"), "abcd", strict=True
    ):
        photos(tmp_path / folder, name)
    assert list(splits(tmp_path).values()) == ["train", "train", "val", "val"]


def test_a_source_whose_training_is_all_in_validation_is_refused(tmp_path):
    photos(tmp_path / "train", "a"), photos(tmp_path / "val", "a")
    with pytest.raises(tw.DataError, match="every training scene"):
        splits(tmp_path)


def test_our_own_tiles_of_one_scene_share_a_split(tmp_path):
    for name in "ab":
        yolo_scene(tmp_path / "src", name, (256, 256), random_boxes(30, 256, 256, (8, 20)))
    tw.plan(tmp_path / "src", tw.Recipe(size=64, val=0)).write(tmp_path / "out", report=False)
    found = splits(tmp_path / "out", val=0.4)
    assert len({(name.split("/")[-1][0], split) for name, split in found.items()}) == 2


def test_validation_is_never_empty_ground_alone(tmp_path):
    yolo_scene(tmp_path, "a", (600, 64), BOX)
    assert {tile.split for tile in tw.plan(tmp_path, tw.Recipe(size=64)).tiles} == {"train"}
    yolo_scene(tmp_path, "b", (64, 64), [])
    assert set(splits(tmp_path).values()) == {"train"}


def test_a_scene_that_is_most_of_the_ground_stays_in_training(tmp_path):
    yolo_scene(photos(tmp_path, range(4)), "giant", (400, 400), BOX)
    assert {splits(tmp_path, seed=seed)["giant.png"] for seed in range(20)} == {"train"}


def test_a_class_that_a_split_lacks_is_named(tmp_path):
    (tmp_path / "classes.txt").write_text("car\nbus\nvan\n")
    yolo_scene(tmp_path / "train", "a", (64, 64), BOX * 2, [0, 1])
    yolo_scene(tmp_path / "val", "b", (64, 64), BOX * 2, [0, 2])
    training, validation = tw.plan(tmp_path).summary()["notes"]
    assert "Training" in training and "(van)" in training
    assert "Validation" in validation and "(bus)" in validation


def test_the_same_ground_in_two_systems_shares_a_split(tmp_path):
    geo_scene(tmp_path, "utm", noise(64, 64), BOX, Affine(1, 0, 500_000, 0, -1, 5e6))
    # Easting 500,000 of zone 33 is its central meridian.
    degrees = Affine(1e-5, 0, 15, 0, -1e-5, 45.1535)
    geo_scene(tmp_path, "degrees", noise(64, 64, 1), BOX, degrees, "EPSG:4326")
    for name in "ab":
        geo_scene(tmp_path, name, noise(64, 64, ord(name)), BOX, 1)
    found = [splits(tmp_path, val=0.5, seed=seed) for seed in range(10)]
    pairs = {(one["utm.tif"], one["degrees.tif"]) for one in found}
    assert pairs == {("train", "train"), ("val", "val")}


def test_a_lone_scene_without_objects_gives_validation_its_share_of_valid_pixels(tmp_path):
    pixels = noise(128, 2048)
    pixels[:, 1024:] = 0
    geo_scene(tmp_path, "a", pixels, [], 1, nodata=0)
    recipe = tw.Recipe(size=64, placement="grid", background="all", val=0.25)
    held_out = [tile.split == "val" for tile in tw.plan(tmp_path, recipe).tiles]
    assert np.mean(held_out) == pytest.approx(0.25, abs=0.05)
