import json

import numpy as np
import pytest
from label_sets import build, class_names, coco, kinds

from tilewright.errors import DataError
from tilewright.formats.masks import run_outlines
from tilewright.geometry.labels import Kind
from tilewright.scenes.opening import open_scenes

BOX = [10, 20, 30, 40]


def opened(folder, content, files=()):
    return open_scenes(build(folder, {"a.png": (200, 100), "x.json": content, **dict(files)}))


def runs_of(mask):
    flat = np.concatenate([[0], mask.T.ravel()])
    return np.diff([0, *np.flatnonzero(np.diff(flat)), mask.size]).tolist()


def test_category_ids_go_through_the_table(tmp_path):
    annotations = [{"bbox": BOX, "category_id": n, "id": 2**40 + n} for n in (90, 0, 3, 7)]
    scenes = opened(tmp_path, coco({"a.png": annotations}, {90: "c", 3: "b", 0: "a"}))
    assert scenes.class_names == ("a", "b", "c", "7")
    assert class_names(scenes) == {"a.png": ["c", "a", "b", "7"]}
    assert scenes[0].labels.xyxy[0].tolist() == [10, 20, 40, 60]
    assert kinds(scenes) == ["unknown-class"]


def test_an_object_in_two_parts_is_one_object(tmp_path):
    parts = [[0, 0, 10, 0, 0, 10], [1, 2], [20, 0, 30, 0, 30, 10, 20, 10]]
    annotations = [
        {"bbox": [0, 0, 30, 10], "segmentation": parts},
        {"bbox": BOX, "segmentation": []},
    ]
    labels = opened(tmp_path, coco({"a.png": annotations}))[0].labels
    assert labels.areas.tolist() == [150, 1200]
    assert labels.kinds.tolist() == [Kind.POLYGON, Kind.BOX]


def test_a_mask_gives_its_outline_and_a_crowd_is_ignored(tmp_path):
    mask = np.zeros((100, 200), int)
    mask[20:60, 10:20] = mask[50:60, 10:40] = mask[30:32, 30:33] = 1
    stated = {"bbox": BOX, "segmentation": {"counts": runs_of(mask), "size": [100, 200]}}
    labels = opened(tmp_path, coco({"a.png": [stated, stated | {"iscrowd": 1}]}))[0].labels
    assert labels.areas.tolist() == [mask.sum(), 1200]
    assert labels.xyxy.tolist() == [[10, 20, 40, 60]] * 2
    assert labels.ignored.tolist() == [False, True]


def test_packed_runs_equal_plain_ones():
    mask = np.zeros((40, 30), int)
    mask[5:35, 4:8] = mask[5:9, 8:12] = 1
    packed = "U5n0:000000VOj000000[f0"  # pycocotools.mask.encode of this mask
    assert run_outlines(packed, 40, 30) == run_outlines(runs_of(mask), 40, 30)


def test_a_dummy_outline_does_not_replace_the_box(tmp_path):
    scenes = opened(tmp_path, coco({"a.png": [{"bbox": BOX, "segmentation": [[0] * 8]}]}))
    assert scenes[0].labels.xyxy.tolist() == [[10, 20, 40, 60]]
    assert kinds(scenes) == ["outline-mismatch"]


def test_captions_and_keypoints_beside_the_instances_are_passed_over(tmp_path):
    instances = coco({"a.png": [BOX, BOX]})
    captions = {"images": instances["images"], "annotations": [{"image_id": 0, "caption": "a"}]}
    keypoints = coco({"a.png": [BOX]})
    keypoints["categories"][0]["keypoints"] = ["nose"]
    scenes = opened(tmp_path, instances, {"captions.json": captions, "people.json": keypoints})
    assert len(scenes[0].labels) == 2


def test_numbers_saved_as_text_are_read(tmp_path):
    annotation = {"bbox": list(map(str, BOX)), "image_id": "0", "category_id": "1", "iscrowd": "0"}
    assert class_names(opened(tmp_path, coco({"a.png": [annotation]}))) == {"a.png": ["car"]}


def test_objects_of_an_unlisted_image_are_counted(tmp_path):
    scenes = opened(tmp_path, coco({"a.png": [BOX, {"bbox": BOX, "image_id": 9}]}))
    assert (len(scenes[0].labels), scenes.unpaired_objects) == (1, 1)


@pytest.mark.parametrize(
    ("annotation", "cause"),
    [
        ({"bbox": [1, 2, 3]}, "annotation 0: its bbox"),
        ({"bbox": [1, 2, 3, None]}, r"annotations\[0\]\.bbox\[3\]"),
        ({"segmentation": [[1, 2, 3, 4, 5, 6, 7]]}, "pairs of x and y"),
        ({"segmentation": {"counts": [1, 2], "size": [100, 200]}}, "do not add up"),
        ({"segmentation": {"counts": [0, 10**12], "size": [10**6, 10**6]}}, "more than"),
    ],
)
def test_a_bad_annotation_is_named(tmp_path, annotation, cause):
    with pytest.raises(DataError, match=cause):
        opened(tmp_path, coco({"a.png": [annotation]}))


def test_broken_json_is_refused(tmp_path):
    text = json.dumps(coco({"a.png": [BOX]}), indent=1)
    line = text[: text.index('"car"')].count("\n") + 1
    with pytest.raises(DataError, match=rf"x\.json:{line}: JSON is malformed"):
        opened(tmp_path, text.replace('"car"', "car"))
    with pytest.raises(DataError, match=r"x\.json:1: .*// mine"):
        opened(tmp_path, "// mine\n" + text)
    with pytest.raises(DataError, match="nested too deeply"):
        opened(tmp_path, text[:-1] + ',"x":' + "[" * 2_000_000)
    with pytest.raises(DataError, match="--encoding"):
        opened(tmp_path, text.encode("utf-16"))


def test_shares_of_the_image_are_refused_even_beside_pixels(tmp_path):
    shares = {"b.png": (200, 100), "y.json": coco({"b.png": [[0.5, 0.5, 0.51, 0.2]]})}
    with pytest.raises(DataError, match=r"y\.json: .*pixels, not shares"):
        opened(tmp_path, coco({"a.png": [BOX]}), shares)


def test_a_name_that_two_classes_in_use_share_is_reported(tmp_path):
    names = {0: "car", 1: "car", 2: "bus"}
    assert kinds(opened(tmp_path, coco({"a.png": [BOX]}, names))) == []
    scenes = opened(tmp_path, coco({"a.png": [BOX, {"bbox": BOX, "category_id": 0}]}, names))
    assert (kinds(scenes), scenes.class_names) == (["duplicate-class"], ("car", "bus"))


def test_two_images_may_not_share_an_id(tmp_path):
    content = coco({"a.png": [BOX], "b.png": []})
    content["images"][1]["id"] = 0
    with pytest.raises(DataError, match="two images have the id 0"):
        opened(tmp_path, content)
