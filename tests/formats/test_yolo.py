import numpy as np
import pytest
from label_sets import build, class_names, kinds

from tilewright.errors import DataError, UsageError
from tilewright.geometry.labels import Kind
from tilewright.scenes.opening import open_scenes

CLEAN = "3 0.25 0.5 0.1 0.2\n0 0.5 0.25 0.5 0.1\n"
BOXES = [[40, 40, 60, 60], [50, 20, 150, 30]]


def opened(folder, text, files=(), **options):
    return open_scenes(
        build(folder, {"a.png": (200, 100), "a.txt": text, **dict(files)}), **options
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t").rstrip(),
        "\n  " + CLEAN.replace("\n", "  \n\n "),
        CLEAN.replace(" ", ",") + ",,,,\n",
        CLEAN.replace(" ", "; "),
        CLEAN.replace("3 ", "3.0 ").replace("0.25", "2.5e-1"),
        "class,x,y,w,h\n" + CLEAN.replace(" ", ","),
        "# made by a script\n" + CLEAN,
        "3 50 50 20 20\n0 100 25 100 10\n",
    ],
)
def test_every_way_of_saving_gives_the_same_boxes(tmp_path, text):
    labels = opened(tmp_path, text)[0].labels
    np.testing.assert_allclose(labels.xyxy, BOXES)
    assert labels.class_ids.tolist() == [3, 0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 0.5 0.5 0.1", "too few"),
        ("0 0.5 0.5 0.1 nan", "'nan' is not a number"),
        ("0 0.5 0.5 0.1 0.1 0.1", "6 numbers"),
        ("car 0.5 0.5 0.1 0.1", "cannot read"),
        ("-1 0.5 0.5 0.1 0.1", "class -1"),
        ("0.5 0.5 0.5 0.1 0.1", "class 0.5"),
        ("1e12 0.5 0.5 0.1 0.1", "class 1e\\+12"),
        ("0 0,5 0,5 0,1 0,1", "decimal commas"),
        ("0 50 50 10 10", "in pixels"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(tmp_path, row, cause):
    with pytest.raises(DataError, match=cause) as caught:
        opened(tmp_path, f"{CLEAN}{CLEAN}\n{row}\n")
    assert (caught.value.path, caught.value.line) == (tmp_path / "a.txt", 6)


def test_a_garbled_first_row_is_no_title(tmp_path):
    with pytest.raises(DataError, match=r"a\.txt:1: cannot read"):
        opened(tmp_path, "[0,.5,.5,.1,.1]\n" + CLEAN)


def test_pixel_and_normalised_files_do_not_mix_but_empty_files_do(tmp_path):
    assert len(opened(tmp_path, "0 50 50 20 20", {"b.png": (9, 9), "b.txt": ""})) == 2
    with pytest.raises(DataError, match=r"b\.txt is normalised"):
        opened(tmp_path, "0 50 50 20 20", {"b.txt": CLEAN})


def test_an_overshoot_is_clipped_and_rounding_is_not_reported(tmp_path):
    scenes = opened(tmp_path, "0 0.951 0.5 0.102 0.2\n0 0.950001 0.5 0.1 0.2")
    np.testing.assert_allclose(scenes[0].labels.xyxy[:, 2], 200)
    assert [(f.kind, f.line) for f in scenes.findings] == [("clipped", 1)]


def test_boxes_quads_and_polygons_keep_their_order(tmp_path):
    quad, triangle = "1 0.1 0.5 0.2 0.3 0.3 0.5 0.2 0.7\n", "2 0.1 0.1 0.5 0.1 0.1 0.5\n"
    assert opened(tmp_path, quad)[0].labels.kinds.tolist() == [Kind.ORIENTED]
    assert opened(tmp_path, quad, format="yolo-seg")[0].labels.kinds.tolist() == [Kind.POLYGON]
    labels = opened(tmp_path, triangle + CLEAN + quad)[0].labels
    assert labels.class_ids.tolist() == [2, 3, 0, 1]
    np.testing.assert_allclose(labels.areas, [1600, 400, 1000, 800])


def test_predictions_keep_their_scores(tmp_path):
    labels = opened(tmp_path, CLEAN.replace("\n", " 0.75\n"))[0].labels
    np.testing.assert_allclose(labels.xyxy, BOXES)
    assert labels.scores.tolist() == [0.75, 0.75]


def test_a_prediction_may_reach_far_outside_its_image(tmp_path):
    scenes = opened(tmp_path, "3 -2.5 0.4 3.5 0.4 3.5 0.6 -2.5 0.6 0.01\n")
    np.testing.assert_allclose(scenes[0].labels.xyxy, [[0, 40, 200, 60]])


def test_keypoints_are_not_taken_for_an_outline(tmp_path):
    pose = {"data.yaml": "kpt_shape: [2, 3]\nnames: [a, b, c, d]"}
    scenes = opened(tmp_path, CLEAN.replace("\n", " 0.3 0.5 2 0.2 0.4 1\n"), pose)
    np.testing.assert_allclose(scenes[0].labels.xyxy, BOXES)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.yaml", "names: [no, b, c, 007]"),
        ("mine.yml", "names:\n  3: 007\n  0: no\n"),
        ("classes.txt", "\ufeffno\r\nb\r\nc\r\n007\r\n\r\n"),
        ("obj.names", "no\nb\nc\n007"),
    ],
)
def test_class_names_stay_text(tmp_path, name, text):
    scenes = opened(tmp_path, CLEAN, {name: text})
    assert class_names(scenes) == {"a.png": ["007", "no"]}
    assert not scenes.findings


def test_ids_beyond_the_names_keep_their_numbers(tmp_path):
    scenes = opened(tmp_path, CLEAN, {"data.yaml": "names: [car]"})
    assert class_names(scenes) == {"a.png": ["3", "car"]}
    assert kinds(scenes) == ["unknown-class"]


def test_folders_with_their_own_lists_merge_by_name(tmp_path):
    for folder, names in (("x", "car\nbus"), ("y", "van\ncar")):
        text = "0 0.5 0.5 0.1 0.1\n1 0.2 0.2 0.1 0.1"
        build(tmp_path / folder, {"a.png": (90, 90), "a.txt": text, "classes.txt": names})
    scenes = open_scenes(tmp_path)
    assert class_names(scenes) == {"x/a.png": ["car", "bus"], "y/a.png": ["van", "car"]}
    assert scenes.class_names == ("car", "bus", "van")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("names: [a", "cannot read the YAML"),
        ("names: " + "[" * 5000, "nested"),
        ("names: {99999999: a}", "ids below"),
        ("names: [[a]]", "must be a list"),
    ],
)
def test_a_bad_data_file_is_refused(tmp_path, text, cause):
    with pytest.raises(DataError, match=cause):
        opened(tmp_path, CLEAN, {"data.yaml": text})


def test_yaml_tags_build_nothing(tmp_path):
    scenes = opened(tmp_path, CLEAN, {"data.yaml": "names: !!python/object/apply:len [abc]"})
    assert scenes.class_names[0] == "abc"


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_other_encodings_are_named_not_guessed(tmp_path, encoding):
    files = {"classes.txt": "飞机\n船\n车\n港口".encode(encoding)}
    with pytest.raises(DataError, match=r"\.txt.*--encoding"):
        opened(tmp_path, CLEAN.encode(encoding), files)
    assert class_names(open_scenes(tmp_path, encoding=encoding)) == {"a.png": ["港口", "飞机"]}
    with pytest.raises(UsageError, match="--encoding"):
        open_scenes(tmp_path, encoding="hex")


def test_a_file_over_the_limit_is_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr("tilewright.formats.rows.MAX_IMAGE_FILE_BYTES", 20)
    with pytest.raises(DataError, match="the limit is 20"):
        opened(tmp_path, CLEAN)
