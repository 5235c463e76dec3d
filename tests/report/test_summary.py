"""What `cut` and `stats` print."""

import json

import numpy as np
import pytest
from made_scenes import geo_scene, noise, run, yolo_scene

import tilewright as tw

BOXES = [[20, 20, 50, 50], [100, 110, 140, 130]]


@pytest.fixture
def said(capsys):
    def output(*words):
        assert run(*words) == 0
        return " ".join(capsys.readouterr().out.split())

    return output


def test_a_stretch_is_named_with_the_scenes_that_it_changes(tmp_path, said):
    src = geo_scene(tmp_path / "src", "a", (noise(200, 200) // 8).astype(np.uint8), BOXES, 0.5)
    job = "cut", src, tmp_path / "out", "--dry-run"
    assert "Stretch" not in said(*job)
    assert "Stretch to uint8 by --stretch std:3 Labels" in said(*job, "--stretch", "std:3")
    geo_scene(src, "b", noise(200, 200), BOXES, 0.5)
    assert "Stretch to uint8 by --stretch percentile:2, in 1 scene" in said(*job)


@pytest.mark.parametrize("to", ["yolo", "voc"])
def test_a_data_yaml_is_mentioned_only_where_there_is_one(tmp_path, said, to):
    src, out = yolo_scene(tmp_path / "src", "a", (200, 200), BOXES), tmp_path / "out"
    summary = said("cut", src, out, "--val", 0, "--to", to, "--no-report")
    assert "no validation tiles" in summary
    assert ("validates on the training tiles" in summary) == (out / "data.yaml").exists()


def test_lost_objects_come_with_their_remedy(tmp_path):
    yolo_scene(tmp_path, "a", (400, 400), [*BOXES, [50, 200, 350, 300]])
    summary = " ".join(str(tw.plan(tmp_path, tw.Recipe(size=128, downsample=1, val=0))).split())
    assert "3 source objects whole 2 " in summary
    assert "too large 1 larger than the tile or the valid range; a coarser resolution" in summary


def test_stats_says_why_a_large_object_in_a_photo_keeps_its_resolution(tmp_path, said):
    yolo_scene(tmp_path, "photo", (600, 400), [[10, 10, 510, 300]])
    assert "every scene fits in one tile" in said("stats", tmp_path)
    yolo_scene(tmp_path, "scene", (900, 700), [[10, 10, 510, 300]])
    figures = said("stats", tmp_path)
    assert "at most 320 px, but a scene that fits in one tile" in figures
    assert "downsample 1 1 object of 500 px downsample 2 1 object of 500 px" in figures


def test_stats_measures_georeferenced_objects_in_metres(tmp_path, said):
    geo_scene(tmp_path, "a", noise(200, 200), BOXES, 0.25)
    figures = said("stats", tmp_path, "--gsd", 1, "--valid-range", 8, 100)
    assert "Native 0.25 m per pixel Long sides 7.5 to 10 m" in figures
    assert "Valid range 8 to 100 px: 50% of the objects" in figures


def test_stats_lists_the_largest_classes_and_counts_the_rest(tmp_path, said):
    yolo_scene(tmp_path, "a", (200, 200), BOXES * 22, [*range(43), 42])
    (tmp_path / "classes.txt").write_text("".join(f"kind{n}\n" for n in range(45)))
    figures = said("stats", tmp_path)
    assert "43 classes, and 2 without objects 2 kind42 1 kind0" in figures
    assert "and 3 more" in figures
    assert len(json.loads(said("stats", tmp_path, "--json"))["classes"]) == 45
