import pickle

import cv2
import numpy as np
import pytest
from made_scenes import manifest, random_boxes, yolo_scene

import tilewright as tw


@pytest.fixture
def plan(tmp_path):
    for seed, name in enumerate("abc"):
        yolo_scene(tmp_path / "src", name, (300, 260), random_boxes(6, 300, 260, seed=seed))
    return tw.plan(tw.open(tmp_path / "src"), tw.Recipe(size=128))


def test_written_tiles_are_the_plans_samples(plan, tmp_path):
    written = plan.write(tmp_path / "out", format="yolo", workers=2)
    rows = {(row["source"], *row["to_source"]): row for row in manifest(tmp_path / "out")}
    assert sum(written.tiles.values()) == len(plan) == len(rows)
    for sample in plan:
        row = rows[sample.source, *sample.window.to_scene[:6]]
        assert np.array_equal(cv2.imread(tmp_path / "out" / row["image"])[..., ::-1], sample.image)
        boxes = np.array((tmp_path / "out" / row["labels"]).read_text().split(), float).reshape(
            -1, 5
        )
        assert boxes[:, 1:3] * 128 == pytest.approx(sample.labels.quads.mean(1), abs=0.01)


def test_a_plan_is_a_sequence(plan):
    assert plan[-1].tile == plan.tiles[-1]
    assert [sample.tile for sample in plan[1:3]] == plan.tiles[1:3]
    with pytest.raises(IndexError):
        plan[len(plan)]


def test_a_plan_in_use_goes_to_another_process(plan):
    first = plan[0].image
    assert np.array_equal(pickle.loads(pickle.dumps(plan))[0].image, first)


def test_changing_a_sample_leaves_the_plan_alone(plan):
    before = plan[0].labels.points.copy()
    sample = plan[0]
    sample.image[:], sample.labels.points[:] = 0, 0
    assert plan[0].image.any() and np.array_equal(plan[0].labels.points, before)


def test_every_public_name_imports():
    assert "plan" in tw.__all__
    assert all(callable(getattr(tw, name)) for name in tw.__all__)


def test_results_are_scored_by_the_profiles_class_names(tmp_path):
    yolo_scene(tmp_path, "a", (99, 99), [[5, 5, 30, 30], [50, 50, 90, 90]], [0, 1])
    plan = tw.plan(tmp_path, tw.Recipe(size=128, classes="1,0"))
    found = {"a.png": plan[0].labels}
    assert tw.evaluate(found, tw.open(tmp_path), classes=plan.profile.classes).figures[
        "mAP"
    ] == pytest.approx(1)


def test_an_array_of_another_depth_is_not_stretched_unasked(plan):
    with pytest.raises(tw.UsageError, match="pass uint8"):
        tw.predict(plan[0].image / 255, lambda images: [], plan.profile)
