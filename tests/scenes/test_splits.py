import pytest
from label_sets import build, coco, kinds

from tilewright.formats.names import split_of
from tilewright.scenes.opening import open_scenes

ROW = "0 0.5 0.5 0.2 0.2"


def splits(folder, images, files=()):
    labelled = {f"{n}.png": (20, 20) for n in images} | {f"{n}.txt": ROW for n in images}
    scenes = open_scenes(build(folder, labelled | dict(files)))
    return {scene.name.removesuffix(".png"): scene.split for scene in scenes}


@pytest.mark.parametrize(
    ("split", "names"),
    [
        ("train", "train Training train2017 VisDrone2019-DET-train instances_train trainval"),
        ("val", "val valid validation val_images val_set"),
        ("test", "test test-dev2017 ch4_test_images"),
        (None, "images test_site contest valley interval trains"),
    ],
)
def test_names_that_state_a_split(split, names):
    assert {split_of(name) for name in names.split()} == {split}


def test_folders(tmp_path):
    wanted = {"train/x/a": "train", "valid/a": "val", "x/test/a": "test", "x/b": "test"}
    assert splits(tmp_path, wanted) == wanted
    assert open_scenes(tmp_path / "valid")[0].split == "val"


@pytest.mark.parametrize(
    "text",
    [
        "train: x/one\nval: [x/two]",
        "path: /elsewhere/set\ntrain: ./x/one/\nval: ../x/two",
        "train: C:\\sets\\x\\one\nval: lists/held.txt",
    ],
)
def test_the_data_file(tmp_path, text):
    wanted = {"x/one/a": "train", "x/two/a": "val"}
    assert splits(tmp_path, wanted, {"data.yaml": text, "lists/held.txt": "x/two/a.png"}) == wanted


def test_a_class_called_train_is_no_split(tmp_path):
    wanted = {"val/train/a": "val", "val/bus/a": "val", "train/x_test/a": "train"}
    assert splits(tmp_path / "x", wanted) == wanted
    assert splits(tmp_path / "y", wanted, {"data.yaml": "train: train\nval: val"}) == wanted
    assert splits(tmp_path / "z", ["train/a", "bus/a"])["bus/a"] is None


def test_a_held_out_folder_inside_the_training_folder_stays_held_out(tmp_path):
    wanted = {"x/a": "train", "x/val/day/a": "val", "x/test/a": "test"}
    assert splits(tmp_path, wanted, {"data.yaml": "train: x"}) == wanted


@pytest.mark.parametrize(
    ("files", "others"),
    [
        ({"x/train.txt": "a", "x/val.txt": "b"}, "test"),
        ({"x/splits/2007_train.txt": "C:\\set\\a.png"}, "test"),
        ({"x/data.yaml": "train: own.txt", "x/own.txt": "./a.png"}, "test"),
        ({"x/val.txt": "b"}, None),
        ({"x/train.txt": "no such image"}, None),
    ],
)
def test_images_that_their_set_leaves_out_of_training_do_not_train(tmp_path, files, others):
    found = splits(tmp_path, ["x/a", "x/b", "x/c", "y/c"], files)
    assert (found["x/c"], found["y/c"]) == (others, None)


def test_the_folder_of_images_is_split_as_its_set_says(tmp_path):
    files = {f"JPEGImages/{n}.png": (20, 20) for n in "ab"}
    files |= {f"labels/{n}.txt": ROW for n in "ab"}
    build(tmp_path, files | {"ImageSets/Main/trainval.txt": "a", "ImageSets/Main/test.txt": "b"})
    assert [scene.split for scene in open_scenes(tmp_path / "JPEGImages")] == ["train", "test"]


def test_validating_on_the_training_folder_holds_nothing_out(tmp_path):
    assert splits(tmp_path, ["x/a"], {"data.yaml": "train: x\nval: x"}) == {"x/a": "train"}


def test_lists_of_images(tmp_path):
    lists = {"trainval": "a\nb\nc", "train": "a\nd", "val": "b\r\nd"}
    files = {f"ImageSets/Main/{name}.txt": text for name, text in lists.items()}
    wanted = {"a": "train", "b": "val", "c": "train", "d": "train", "e": "test"}
    assert splits(tmp_path, wanted, files) == wanted
    assert kinds(open_scenes(tmp_path)) == ["no-split", "two-splits"]


@pytest.mark.parametrize("folder", ["images", "train2017"])
def test_coco_file_names(tmp_path, folder):
    files = {f"{folder}/a.png": (200, 100), f"{folder}/b.png": (200, 100)}
    files["annotations/instances_train2017.json"] = coco({"a.png": []})
    files["annotations/instances_val2017.json"] = coco({"b.png": []})
    assert [scene.split for scene in open_scenes(build(tmp_path, files))] == ["train", "val"]
