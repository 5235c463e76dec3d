import pytest
from label_sets import build, class_names, coco, kinds

from tilewright.errors import DataError
from tilewright.formats.names import fold
from tilewright.scenes.opening import open_scenes
from tilewright.scenes.pairing import ImageIndex

IMAGE = (200, 100)
BOX = [10, 20, 30, 40]


def row(class_id):
    return f"{class_id} 0.5 0.5 0.2 0.2\n"


def opened(folder, files, **options):
    return open_scenes(build(folder, files), **options)


@pytest.mark.parametrize(
    ("image", "label"),
    [
        ("a.png", "a.txt"),
        ("a.png", "a.png.txt"),
        ("images/a.JPG", "labels/A.TXT"),
        ("images/x/y/a.png", "labels/x/y/a.txt"),
        ("JPEGImages/a.b__c [1].png", "anything/a.b__c [1].txt"),
        ("images/caf\u00e9 图.png", "labels/cafe\u0301 图.txt"),
        ("ch4_training_images/a.png", "ch4_training_localization_gt/a.txt"),
    ],
)
def test_layouts_and_names(tmp_path, image, label):
    clutter = {"Thumbs.db": b"\0", "._a.jpg": b"\0", "README.txt": "1 2 3", "__MACOSX/a.png": b""}
    scenes = opened(tmp_path, {image: IMAGE, label: row(1), **clutter})
    assert class_names(scenes) == {image: ["1"]}
    assert not scenes.findings and not scenes.unreadable


def test_an_image_without_labels_is_left_out_and_the_rest_keep_theirs(tmp_path):
    files = dict.fromkeys(["a.png", "b.png", "c.png", "d.png"], IMAGE)
    scenes = opened(tmp_path, files | {"a.txt": row(0), "c.txt": row(2), "d.txt": ""})
    assert class_names(scenes) == {"a.png": ["0"], "c.png": ["2"], "d.png": []}
    assert [(f.kind, f.path.name) for f in scenes.findings] == [("missing-labels", "b.png")]
    assert class_names(open_scenes(tmp_path, missing_labels="background"))["b.png"] == []


@pytest.mark.parametrize("name", ["a.txt", "gt_a.txt"])
def test_empty_label_files_alone_give_backgrounds(tmp_path, name):
    scenes = opened(tmp_path, {"a.png": IMAGE, "b.png": IMAGE, name: ""})
    assert (scenes.labelled, class_names(scenes)) == (True, {"a.png": []})


def test_one_stem_in_two_folders(tmp_path):
    files = {"x/images/a.png": IMAGE, "y/images/a.png": IMAGE}
    scenes = opened(tmp_path, files | {"x/labels/a.txt": row(0), "y/labels/a.txt": row(1)})
    assert class_names(scenes) == {"x/images/a.png": ["0"], "y/images/a.png": ["1"]}


@pytest.mark.parametrize(
    ("first", "second"), [("{}/train", "{}/val"), ("x/{}", "y/{}"), ("train_{}", "test_{}")]
)
def test_an_orphan_label_takes_no_image_of_another_folder(tmp_path, first, second):
    files = {
        f"{first.format('images')}/a.png": IMAGE,
        f"{first.format('labels')}/a.txt": row(0),
        f"{first.format('labels')}/b.txt": row(1) * 2,
        f"{second.format('images')}/b.png": IMAGE,
    }
    scenes = opened(tmp_path, files)
    assert (list(class_names(scenes).values()), scenes.unpaired_objects) == ([["0"]], 2)
    assert kinds(scenes) == ["missing-image", "missing-labels"]


def test_masks_of_the_same_name_are_not_the_images(tmp_path):
    files = {"images/a.jpg": IMAGE, "masks/a.png": IMAGE, "labels/a.txt": row(0)}
    assert list(class_names(opened(tmp_path, files))) == ["images/a.jpg"]


def test_a_label_that_fits_two_images_is_an_error(tmp_path):
    with pytest.raises(DataError, match=r"a\.txt: these labels fit both a\.jpg and a\.png"):
        opened(tmp_path, {"a.jpg": IMAGE, "a.png": IMAGE, "a.txt": row(0)})
    (tmp_path / "a.txt").unlink()
    scenes = opened(tmp_path, {"a.jpg.txt": row(0), "a.png.txt": row(1)})
    assert class_names(scenes) == {"a.jpg": ["0"], "a.png": ["1"]}


def test_two_label_folders_need_a_choice_unless_one_is_nearer(tmp_path):
    files = {"images/a.png": IMAGE, "labels-v1/a.txt": row(1), "labels-v2/a.txt": row(2)}
    with pytest.raises(DataError, match="--labels"):
        opened(tmp_path, files)
    chosen = open_scenes(tmp_path, labels=tmp_path / "labels-v2")
    assert class_names(chosen) == {"images/a.png": ["2"]}
    nearer = opened(tmp_path, {"labels/a.txt": row(0)})
    assert class_names(nearer) == {"images/a.png": ["0"]}
    assert kinds(nearer) == ["second-label-file"] * 2


def test_stated_paths_tell_images_apart(tmp_path):
    content = coco({"C:\\data\\x\\a.png": [BOX], "y/a.png": [BOX] * 2, "y/b.png": [BOX] * 4})
    files = dict.fromkeys(["x/a.png", "y/a.png", "x/b.png"], IMAGE)
    scenes = opened(tmp_path, files | {"all.json": content})
    assert {s.name: len(s.labels) for s in scenes} == {"x/a.png": 1, "y/a.png": 2}
    assert scenes.unpaired_objects == 4


@pytest.mark.parametrize("name", ["{}.json", "instances_{}.json", "{}_train.json"])
def test_a_label_file_may_be_named_after_its_folder_of_images(tmp_path, name):
    files = dict.fromkeys(["images/day/a.png", "images/night/a.png", "images/night/b.png"], IMAGE)
    files[f"annotations/{name.format('day')}"] = coco({"a.png": [BOX], "b.png": [BOX] * 4})
    files[f"annotations/{name.format('night')}"] = coco({"a.png": [BOX] * 2})
    scenes = opened(tmp_path, files)
    counts = {"images/day/a.png": 1, "images/night/a.png": 2}
    assert ({s.name: len(s.labels) for s in scenes}, scenes.unpaired_objects) == (counts, 4)


def test_frames_of_one_name_are_not_compared_with_every_folder(tmp_path, monkeypatch):
    compared, measure = [], ImageIndex._measure
    monkeypatch.setattr(ImageIndex, "_measure", lambda *a: compared.append(a) or measure(*a))
    files = {f"images/v{n}/0.png": (9, 9) for n in range(20)}
    scenes = opened(tmp_path, files | {f"labels/v{n}/0.txt": row(n) for n in range(20)})
    assert class_names(scenes) == {f"images/v{n}/0.png": [str(n)] for n in range(20)}
    assert len(compared) == 20


def test_folders_pair_however_their_accents_are_composed(tmp_path):
    files = {"images/caf\u00e9/a.png": IMAGE, "images/bar/a.png": IMAGE}
    scenes = opened(tmp_path, files | {"labels/cafe\u0301/a.txt": row(0)})
    assert [fold(scene.name) for scene in scenes] == ["images/caf\u00e9/a.png"]


def test_names_in_a_label_file_reach_nothing_outside(tmp_path):
    build(tmp_path, {"outside.png": IMAGE})
    names = ["a.png", "../outside.png", str(tmp_path / "outside.png"), "https://x.invalid/b.png"]
    content = coco({name: [BOX] for name in names})
    scenes = opened(tmp_path / "set", {"a.png": IMAGE, "all.json": content})
    assert ([s.name for s in scenes], scenes.unpaired_objects) == (["a.png"], 3)


def test_nothing_pairs(tmp_path):
    with pytest.raises(DataError, match=r"no label pairs.*a\.png.*b\.txt"):
        opened(tmp_path, {"a.png": IMAGE, "b.txt": row(0)})


@pytest.mark.parametrize(
    ("images", "labels"),
    [("images", "labels"), ("images/val", "labels/val"), ("val/images", "val/labels")],
)
def test_a_folder_of_images_or_one_image_finds_its_labels(tmp_path, images, labels):
    files = {f"{images}/a.png": IMAGE, f"{images}/b.png": IMAGE, "data.yaml": "names: [car, bus]"}
    build(tmp_path, files | {f"{labels}/a.txt": row(0), f"{labels}/b.txt": row(1)})
    assert class_names(open_scenes(tmp_path / images)) == {"a.png": ["car"], "b.png": ["bus"]}
    one = open_scenes(tmp_path / images / "b.png")
    assert (class_names(one), one.unpaired_objects, one.findings) == ({"b.png": ["bus"]}, 0, ())


def test_other_images_do_not_borrow_the_labels_of_a_neighbour(tmp_path):
    build(tmp_path, {"images/a.png": IMAGE, "labels/a.txt": row(0), "new/a.png": IMAGE})
    assert not open_scenes(tmp_path / "new").labelled
