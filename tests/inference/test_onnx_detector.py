import itertools
import math

import numpy as np
import onnx
import pytest
import shapely
from inference import tiny_models
from inference.stand_ins import assert_same_objects, tilted

from tilewright.errors import DataError, UsageError
from tilewright.inference.east_head import EastHead
from tilewright.inference.onnx_detector import OnnxDetector
from tilewright.inference.suppression import suppress_oriented, suppress_upright
from tilewright.planning.profile import Profile


def tile(dtype=np.uint8):
    image = np.zeros((64, 64, 3), np.uint8)
    image[16:24, 40:48, 0] = 204
    image[48:56, 8:16, 1:] = 255  # read in the wrong channel order, this would be found
    return image if dtype == np.uint8 else image.astype(dtype) / 255


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("finished", [None, "nms", "end2end"])
@pytest.mark.parametrize("task", ["detect", "obb"])
def test_every_layout_gives_the_box(tmp_path, task, finished, dtype):
    detector = OnnxDetector(tiny_models.yolo(tmp_path / "m.onnx", task, finished))
    nothing, found = detector([np.zeros_like(tile(dtype)), tile(dtype)])
    angle = math.degrees(tiny_models.ANGLE) if task == "obb" else 0
    assert_same_objects(found, tilted((44, 20, 12, 6, angle), class_ids=1))
    assert found.scores == pytest.approx([0.8])
    assert len(nothing) == 0


@pytest.mark.parametrize("batch", [1, 2])
def test_a_fixed_batch_takes_any_number_of_tiles(tmp_path, batch):
    detector = OnnxDetector(tiny_models.yolo(tmp_path / "m.onnx", batch=batch))
    assert [len(found) for found in detector([tile(), tile() * 0, tile()])] == [1, 0, 1]


def test_confidence_and_iou_are_applied(tmp_path):
    model, image = tiny_models.yolo(tmp_path / "m.onnx"), tile()
    image[16:24, 48:56, 0] = 128  # its box overlaps the other with an IoU of 0.2
    assert len(OnnxDetector(model)([image])[0]) == 2
    assert len(OnnxDetector(model, confidence=0.6)([image])[0]) == 1
    assert OnnxDetector(model, iou=0.1)([image])[0].scores == pytest.approx([0.8])


def test_east_is_normalised_as_its_data_set_and_decoded(tmp_path):
    image = np.zeros((64, 64, 3), np.uint8)
    image[20, 32, 0], image[40, 12, 0] = 255, 220  # 220 is 0.86, but 0.73 once normalised
    (found,) = OnnxDetector(tiny_models.east(tmp_path / "east.onnx"))([image])
    assert found.xyxy.tolist() == [[24, 12, 40, 28]]


def test_east_s_eight_corner_offsets_are_decoded_too():
    score, geometry = np.zeros((1, 16, 16), np.float32), np.zeros((8, 16, 16), np.float32)
    corners = np.array([[22, 10], [45, 14], [43, 28], [20, 25]])
    score[0, 5, 8], geometry[:, 5, 8] = 1, ((32, 20) - corners).ravel()  # the point less each
    assert EastHead("rbox").decode([geometry, score], 64).quads.tolist() == [corners.tolist()]


def test_a_model_of_no_known_family_or_input_is_refused(tmp_path):
    model = onnx.load(path := tiny_models.yolo(tmp_path / "m.onnx"))
    del model.metadata_props[:]
    onnx.save(model, path)
    with pytest.raises(DataError, match="neither Ultralytics' metadata nor EAST's"):
        OnnxDetector(path)
    model.graph.input[0].type.tensor_type.shape.dim[3].dim_param = "width"
    onnx.save(model, path)
    with pytest.raises(DataError, match="one float input of"):
        OnnxDetector(path)


def test_without_a_profile_the_model_gives_side_channels_and_classes(tmp_path):
    profile = OnnxDetector(tiny_models.yolo(tmp_path / "m.onnx", channels=4)).agree_with(None)
    assert (profile.size, profile.channels, profile.classes) == (64, 4, ("ship", "small car"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 96}, "side of 64, but the profile has 96"),
        ({"size": 64, "channels": 4}, "3 channels, but the profile has 4"),
        ({"size": 64, "classes": ("ship",)}, "the classes ship, small car, but"),
        ({"size": 64, "classes": ("small car", "ship")}, "the classes ship, small car, but"),
    ],
)
def test_a_profile_that_disagrees_is_refused(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        OnnxDetector(tiny_models.yolo(tmp_path / "m.onnx")).agree_with(Profile(**settings))


def test_a_side_at_which_a_dynamic_graph_breaks_is_refused(tmp_path):
    model = onnx.load(path := tiny_models.yolo(tmp_path / "m.onnx"))
    for axis in (2, 3):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"axis{axis}"
    onnx.save(model, path)
    assert OnnxDetector(path).agree_with(None).size == 64
    with pytest.raises(UsageError, match="does not run on 3 x 72 x 72"):
        OnnxDetector(path).agree_with(Profile(size=72))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"task": "segment"}, "cannot decode a segment model"),
        ({"names": "__import__('os')"}, "metadata .* is damaged"),
        ({"names": {0: "ship"}}, "a score for each of 1 classes"),
        ({"end2end": True}, "rows of 6 numbers"),
    ],
)
def test_a_model_that_is_not_what_it_says_is_refused(tmp_path, settings, message):
    with pytest.raises(DataError, match=message):
        OnnxDetector(tiny_models.yolo(tmp_path / "m.onnx", **settings)).agree_with(None)


def test_a_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "best.pt").write_bytes(b"PK\3\4 weights")
    with pytest.raises(DataError, match="export it to ONNX"):
        OnnxDetector(tmp_path / "best.pt")
    with pytest.raises(DataError, match="no such model"):
        OnnxDetector(tmp_path / "missing.onnx")


def candidates(count):
    random = np.random.default_rng(1)
    boxes = np.hstack([random.uniform(0, 60, (count, 2)), random.uniform(8, 40, (count, 2))])
    return boxes, random.uniform(0, 3, count), random.integers(0, 2, count)


def test_upright_suppression_is_greedy_within_each_class():
    boxes, _, ids = candidates(120)
    xyxy = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    shapes, kept = shapely.box(*xyxy.T), []
    for at, shape in enumerate(shapes):
        rivals = [shapes[k] for k in kept if ids[k] == ids[at]]
        if all((shape & rival).area <= 0.4 * (shape | rival).area for rival in rivals):
            kept.append(at)
    assert suppress_upright(xyxy, ids, 0.4).tolist() == kept


@pytest.mark.parametrize("iou", [0.2, 0.7])
def test_oriented_suppression_follows_the_hellinger_distance(iou):
    boxes, angles, ids = candidates(90)
    turns = np.moveaxis([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]], 2, 0)
    spreads = [t @ np.diag(b[2:] ** 2 / 12) @ t.T for t, b in zip(turns, boxes, strict=True)]
    gone = set()
    for a, b in itertools.combinations(range(90), 2):
        mean, shift = (spreads[a] + spreads[b]) / 2, boxes[a, :2] - boxes[b, :2]
        scale = np.linalg.det(spreads[a] @ spreads[b]) ** 0.25 / np.linalg.det(mean) ** 0.5
        affinity = scale * np.exp(-shift @ np.linalg.solve(mean, shift) / 8)
        if ids[a] == ids[b] and 1 - np.sqrt(1 - affinity) >= iou:
            gone.add(b)
    assert gone
    assert set(suppress_oriented(boxes, angles, ids, iou)) == set(range(90)) - gone
