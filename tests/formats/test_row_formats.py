"""VisDrone, NWPU VHR-10, MSRA-TD500 and PPOCRLabel."""

import json

import numpy as np
import pytest
from dialect_samples import SIZE, ring
from label_sets import build, class_names

from tilewright.errors import DataError
from tilewright.geometry.labels import Flag, Kind
from tilewright.scenes.opening import open_scenes


def opened(root, name, text):
    return open_scenes(build(root, {"a.png": SIZE, name: text}))


def test_visdrone_ignores_what_its_benchmark_does(tmp_path):
    rows = ["1,2,3,4,1,4,1,0,", "1,2,3,4,0,4,0,0", "1,2,3,4,0,0,0,0", "1,2,3,4,1,11,0,0"]
    scenes = opened(tmp_path, "a.txt", "\n".join(rows))
    labels = scenes[0].labels
    assert labels.flags.tolist() == [Flag.TRUNCATED, *[Flag.IGNORED] * 3]
    assert (len(scenes.class_names), class_names(scenes)["a.png"][0]) == (10, "car")
    assert labels.scores is None


def test_visdrone_results_keep_their_scores(tmp_path):
    labels = opened(tmp_path, "a.txt", "1,2,3,4,0.75,10,-1,-1")[0].labels
    assert (labels.scores.tolist(), labels.flags.tolist()) == ([0.75], [0])


def test_visdrone_without_its_last_column_is_not_taken_for_triangles(tmp_path):
    with pytest.raises(DataError, match="cannot tell the format"):
        opened(tmp_path, "a.txt", "68,8,27,11,1,4,0,\n40,30,11,15,1,4,1,\n")


def test_nwpu_classes_count_from_one(tmp_path):
    scenes = opened(tmp_path, "a.txt", "\uff081\uff0c2\uff09,(3,4),1\n(1,2),(3,4),10")
    assert class_names(scenes) == {"a.png": ["airplane", "vehicle"]}


def test_msra_turns_about_the_centre(tmp_path):
    labels = opened(tmp_path, "a.gt", "0 1 80 40 40 20 1.5707963")[0].labels
    np.testing.assert_allclose(labels.points, [[110, 30], [110, 70], [90, 70], [90, 30]], atol=1e-5)
    assert labels.flags.tolist() == [Flag.DIFFICULT]


def test_ppocr_lines_find_their_images(tmp_path):
    quad = ring(1, 2, 30, 40)[:4]
    words = [
        {"transcription": "型号 [1]", "points": quad, "difficult": True},
        {"transcription": "###", "points": quad, "difficult": "false"},
        {"transcription": "bent", "points": [*quad, [0, 20]]},
    ]
    text = f"set/a [1].png\t{json.dumps(words)}\nset/b.png\t[]\n"
    files = {"set/a [1].png": SIZE, "set/b.png": SIZE, "set/Label.txt": text}
    first, second = open_scenes(build(tmp_path, files | {"set/fileState.txt": "C:\\b.png\t1\n"}))
    assert first.labels.texts.tolist() == ["型号 [1]", "###", "bent"]
    assert first.labels.flags.tolist() == [Flag.DIFFICULT, Flag.IGNORED, 0]
    assert first.labels.kinds.tolist() == [Kind.ORIENTED, Kind.ORIENTED, Kind.POLYGON]
    assert len(second.labels) == 0


WORD = 'a.png\t[{"transcription": "x", "points": [[1, 1], [9, 1], [9, 9], [1, 9]]}]\n'


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "1,2,3,4,1,4,0,0\n1,2,3,4,1,4", "6 numbers, not 8"),
        ("a.txt", "1,2,3,4,1,4,0,0\n1,2,3,4,1,12,0,0", "class must be 0 to 11"),
        ("a.txt", "(1,2),(3,4),1\n(1,2),(3,4),0", "class must be 1 to 10"),
        ("a.txt", "(1,2),(3,4),1\n(1,2),(3,nan),1", "'nan' is not a number"),
        ("a.gt", "0 0 1 2 3 4 0.1\n1 0 1 2 3 4 45", "radians"),
        ("a.gt", "0 0 1 2 3 4 0\n1 0 1 2 3 4 0,25", "decimal commas"),
        ("Label.txt", WORD + "b.png", "a tab"),
        ("Label.txt", WORD + WORD[:-9], "truncated"),
    ],
)
def test_refusals_name_the_cause_and_line(tmp_path, name, text, cause):
    with pytest.raises(DataError, match=cause) as caught:
        opened(tmp_path, name, text)
    assert (caught.value.path.name, caught.value.line) == (name, 2)
