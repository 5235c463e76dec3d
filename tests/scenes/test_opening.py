import gc
import json
import pickle
import unicodedata

import numpy as np
import pytest
from dialect_samples import SAMPLES, voc, voc_object
from label_sets import build, class_names, coco, kinds
from PIL import Image

from tilewright.errors import DataError, UsageError
from tilewright.scenes.opening import open_scenes

IMAGE = (200, 100)
YOLO = "0 0.5 0.5 0.2 0.2\n"
DOTA = "10 10 50 10 50 30 10 30 ship 0\n"


def test_no_image_says_where_it_looked(tmp_path):
    with pytest.raises(DataError, match=r"found no image.*\.png") as caught:
        open_scenes(build(tmp_path, {"a.txt": YOLO}))
    assert caught.value.path == tmp_path
    with pytest.raises(DataError, match="no such file"):
        open_scenes(tmp_path / "missing")
    with pytest.raises(UsageError, match="--labels"):
        open_scenes(tmp_path / "a.txt")


def test_images_alone_are_all_kept(tmp_path):
    scenes = open_scenes(build(tmp_path, {"a.png": IMAGE, "notes.txt": "hi", "a.json": {"a": 1}}))
    assert (len(scenes), scenes.labelled) == (1, False)
    assert [finding.path.name for finding in scenes.findings] == ["a.json"]
    assert "a.json" in scenes.why_unlabelled
    with pytest.raises(DataError, match="found no dota labels"):
        open_scenes(tmp_path, format="dota")


def test_labels_of_no_known_format_do_not_pass_for_none(tmp_path):
    with pytest.raises(DataError, match=r"a\.txt: cannot tell the format"):
        open_scenes(build(tmp_path, {"a.png": IMAGE, "a.txt": "a car on the left"}))
    with pytest.raises(DataError, match=r"a\.txt:1: .*a YOLO row is"):
        open_scenes(tmp_path, format="yolo")


def test_two_formats_are_listed(tmp_path):
    build(tmp_path, {"images/a.png": IMAGE, "labels/a.txt": YOLO, "labelTxt/a.txt": DOTA})
    with pytest.raises(UsageError) as caught:
        open_scenes(tmp_path)
    assert "--from yolo" in str(caught.value) and "--from dota" in str(caught.value)
    assert open_scenes(tmp_path, format="dota").class_names == ("ship",)
    assert open_scenes(tmp_path, labels=tmp_path / "labels").format == "yolo"


def test_a_table_of_numbers_is_no_second_format(tmp_path):
    build(tmp_path, {"a.png": IMAGE, "a.txt": DOTA, "notes/losses.txt": "1 0.5 0.4 0.3 0.2"})
    assert open_scenes(tmp_path).format == "dota"


def test_one_image_opens_beside_the_labels_of_others(tmp_path):
    build(tmp_path, {"a.png": IMAGE, "b.png": IMAGE, "x.json": coco({"a.png": [[1, 1, 9, 9]]})})
    assert len(open_scenes(tmp_path / "a.png")[0].labels) == 1
    scenes = open_scenes(tmp_path / "b.png")
    assert (scenes.labelled, kinds(scenes)) == (False, ["no-pairs"])


def test_a_stranger_in_a_large_folder_is_not_missed(tmp_path):
    files = {f"{n:03}.png": (20, 20) for n in range(100)}
    build(tmp_path, files | {f"{n:03}.txt": DOTA if n == 41 else YOLO for n in range(100)})
    with pytest.raises(DataError, match=r"041\.txt:1"):
        open_scenes(tmp_path)


def test_keep_going_lists_every_broken_file(tmp_path):
    files = {"a.txt": YOLO + "0 x", "b.txt": YOLO, "c.txt": b"\xff"}
    build(tmp_path, files | dict.fromkeys(["a.png", "b.png", "c.png"], IMAGE))
    scenes = open_scenes(tmp_path, keep_going=True)
    broken = [(f.path.name, f.line) for f in scenes.findings if f.kind == "unreadable-labels"]
    assert (broken, [s.name for s in scenes]) == ([("a.txt", 2), ("c.txt", 1)], ["b.png"])


def test_an_unreadable_image_does_not_stop_the_rest(tmp_path):
    scenes = open_scenes(
        build(tmp_path, {"a.jpg": b"junk", "a.txt": YOLO * 2, "b.png": IMAGE, "b.txt": YOLO})
    )
    assert [finding.path.name for finding in scenes.unreadable] == ["a.jpg"]
    assert (len(scenes), scenes.unpaired_objects) == (1, 2)


def test_our_own_output_inside_the_source_is_passed_over(tmp_path):
    tiles = {"t.png": IMAGE, "t.txt": DOTA, "HIST.tif": IMAGE, ".tilewright/x": ""}
    build(tmp_path / "out", tiles)
    assert len(open_scenes(build(tmp_path, {"a.png": IMAGE, "a.txt": YOLO}))) == 1
    assert not open_scenes(tmp_path / "out").findings


def test_a_link_back_up_is_followed_once(tmp_path):
    build(tmp_path, {"x/a.png": IMAGE, "x/a.txt": YOLO})
    try:
        (tmp_path / "x/up").symlink_to(tmp_path, target_is_directory=True)
    except OSError:
        pytest.skip("this system has no links")
    assert len(open_scenes(tmp_path)) == 1
    build(tmp_path, {"y/a.png": IMAGE, "y/a.txt": YOLO})
    assert len(open_scenes(tmp_path / "x")) == 1


@pytest.mark.parametrize(
    ("stated", "size", "found"),
    [
        ((100, 200), (100, 200), []),
        ((200, 100), (200, 100), ["orientation"]),
        ((50, 100), (100, 200), ["size-mismatch"]),
    ],
)
def test_a_stated_size_decides_the_exif_turn(tmp_path, stated, size, found):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", IMAGE).save(tmp_path / "a.jpg", exif=exif)
    scenes = open_scenes(build(tmp_path, {"x.json": coco({"a.jpg": [[1, 1, 9, 9]]}, size=stated)}))
    assert ((scenes[0].header.width, scenes[0].header.height), kinds(scenes)) == (size, found)


def test_each_scene_scales_its_own_labels_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("tilewright.scenes.fitting._AT_ONCE", 2)
    files = {"b.png": IMAGE, "b.txt": YOLO * 3, "a.png": (50, 50), "a.txt": "0 .5 .5 0 0\n" + YOLO}
    first, second = open_scenes(build(tmp_path, files))
    np.testing.assert_allclose(first.labels.xyxy, [[20, 20, 30, 30]])
    np.testing.assert_allclose(second.labels.xyxy, [[80, 40, 120, 60]] * 3)
    assert (first.invalid, second.invalid) == (1, 0)


@pytest.mark.parametrize("limit", ["MAX_OBJECTS_PER_IMAGE", "MAX_POINTS_PER_OBJECT"])
def test_limits_on_objects(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(f"tilewright.scenes.fitting.{limit}", 3)
    with pytest.raises(DataError, match=r"a\.txt:1: .*more than 3"):
        open_scenes(build(tmp_path, {"a.png": IMAGE, "a.txt": YOLO * 4}))


def test_shares_in_a_format_of_pixels_are_refused(tmp_path):
    build(tmp_path, {"a.png": IMAGE, "a.xml": voc(voc_object(box=(0.1, 0.1, 0.5, 0.6)))})
    with pytest.raises(DataError, match="pixels, not shares"):
        open_scenes(tmp_path)
    assert gc.isenabled()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(SAMPLES[case][1:] for case in ("voc", "labelme", "csv")),
        ("a.txt", DOTA.replace("ship", "car") + DOTA.replace("ship", "bus")),
        ("x.json", json.dumps(coco({"a.png": [[1, 1, 9, 9]]}, {1: "car", 2: "bus"}))),
    ],
)
def test_an_accent_composed_in_two_ways_is_one_class(tmp_path, name, text):
    text = text.replace("car", "caf\u00e9").replace("bus", unicodedata.normalize("NFD", "café"))
    assert open_scenes(build(tmp_path, {"a.png": IMAGE, name: text})).class_names == ("café",)


def test_some_scenes_are_picked_by_index(tmp_path):
    scenes = open_scenes(build(tmp_path, dict.fromkeys(["a.png", "b.png", "c.png"], IMAGE)))
    for index in (slice(None, None, 2), [0, 2], np.array([True, False, True])):
        assert [scene.name for scene in scenes[index]] == ["a.png", "c.png"]
    assert (scenes[np.int64(1)].name, len(scenes[[]])) == ("b.png", 0)
    with pytest.raises(UsageError, match="index it"):
        open_scenes([scenes[0]])


def test_sets_add_with_classes_merged_by_name(tmp_path):
    yolo = {"a.png": IMAGE, "a.txt": YOLO + "1 .2 .2 .1 .1", "classes.txt": "car\nship"}
    first = open_scenes(build(tmp_path / "x", {"a.png": IMAGE, "a.txt": DOTA}))
    both = pickle.loads(pickle.dumps(first + open_scenes(build(tmp_path / "y", yolo))))
    assert class_names(both) == {"x/a.png": ["ship"], "y/a.png": ["car", "ship"]}
    assert (both.root, both.class_names) == (tmp_path, ("ship", "car"))
    assert both.all_labels.class_ids.tolist() == [0, 1, 0]
    with pytest.raises(UsageError, match="both sets hold"):
        both + first


@pytest.mark.parametrize(
    ("folder", "format", "images", "objects"),
    [
        ("dota", None, 14, 1559),
        ("dota_tile", None, 1, 295),
        ("yolo_dota", None, 7, 3360),
        ("yolo_aerial_cars", None, 3, 76),
        ("coco", None, 50, 382),
        ("nwpu_vhr10", "coco", 520, 3210),
        ("xanylabeling", "dota", 1, 622),
        ("xanylabeling", "yolo", 1, 49),
        ("yolo_seg", "yolo", 1, 2),
    ],
)
def test_real_sets(shared, folder, format, images, objects):
    scenes = open_scenes(shared / "data" / folder, format=format)
    assert (len(scenes), sum(len(s.labels) + s.invalid for s in scenes)) == (images, objects)
