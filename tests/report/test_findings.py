"""Each finding appears when it is true, and goes when its remedy is followed."""

import json

import numpy as np
import pytest
from made_scenes import geo_scene, noise, random_boxes, run, yolo_scene
from rasterio.rio.main import main_group as rio
from report_pages import Page, text

BOXES = [[20, 20, 50, 50], [150, 160, 190, 190]]


@pytest.fixture
def src(tmp_path):
    return tmp_path / "src"


@pytest.fixture
def planned(src, tmp_path):
    def page(*flags):
        run("stats", src, "--size", 128, *flags, "--report", tmp_path / "plan.html")
        return Page(tmp_path / "plan.html")

    return page


def test_a_sound_set_is_said_to_be_so(src, planned):
    for seed, name in enumerate("abcde"):
        yolo_scene(src, name, (300, 260), random_boxes(6, 300, 260, (16, 40), seed))
    page = planned()
    assert not page.all("article[@class='finding warning']")
    assert "Nothing needs your attention" in text(page.root)


def test_too_large_objects_get_a_coarser_resolution(src, planned):
    yolo_scene(src, "a", (600, 500), [*BOXES, [100, 200, 500, 300]], [0, 0, 1])
    page = planned("--val", 0, "--downsample", 1)
    assert "1 object is too large" in text(page.findings["too_large"])
    assert page.names("too_large") == ["1 (1)"]
    assert planned("--val", 0, *page.remedy("too_large")).account("whole")[0] == 3


@pytest.mark.parametrize("which", [0, 1])
def test_objects_below_the_valid_range_are_enlarged_or_let_in(src, planned, which):
    yolo_scene(src, "a", (300, 260), [*BOXES, [100, 100, 107, 105]])
    page = planned("--val", 0, "--valid-range", 10, 100)
    assert page.account("too_small")[0] == 1
    kept = [] if which else ["--valid-range", 10, 100]
    assert planned("--val", 0, *kept, *page.remedy("too_small", which)).account("whole")[0] == 3


@pytest.mark.parametrize("side", [3, 6])
def test_objects_too_small_for_the_network_are_enlarged(src, planned, side):
    yolo_scene(src, "a", (300, 260), [*BOXES, [100, 100, 100 + side, 102]])
    page = planned("--val", 0)
    assert "1 object is too small" in text(page.findings["tiny"])
    assert "tiny" not in planned("--val", 0, *page.remedy("tiny")).findings


def test_a_named_model_says_what_is_too_small(src, planned):
    yolo_scene(src, "a", (300, 260), [*BOXES, [100, 100, 106, 102]])
    page = planned("--val", 0, "--model", "yolov8", "--valid-range", 0, 100)
    assert "too small for the network" in text(page.findings["tiny"])


def test_objects_that_a_grid_cuts_are_told_apart(src, planned):
    yolo_scene(src, "a", (256, 256), [[108, 10, 148, 40], [96, 60, 136, 90], BOXES[0]])
    grid = "--val", 0, "--placement", "grid"
    page = planned(*grid, "--overlap", 0)
    assert page.remedy("fragment_only") == page.remedy("cut") == ["--overlap"]
    assert not {"fragment_only", "cut"} & set(planned(*grid).findings)


def test_fragments_are_a_fault_unless_the_format_marks_them(src, planned):
    yolo_scene(src, "a", (256, 256), [[108, 10, 148, 40], *BOXES])
    grid = "--val", 0, "--placement", "grid", "--overlap", 0
    assert "1 unlabelled fragment, beside 2 labels" in text(planned(*grid).findings["fragments"])
    assert "fragments" not in planned(*grid, "--to", "icdar").findings


def test_objects_that_reach_no_tile_are_told_apart(src, planned):
    yolo_scene(src, "a", (200, 200), [])
    boxes = [[20, 20, 30, 30], [90, 90, 30, 30], [60, 20, 20, 20], [900, 900, 9, 9], [5, 5, 9, 9]]
    objects = [
        {"id": n, "image_id": int(n == 4), "category_id": int(n == 1), "iscrowd": int(n == 2)}
        | {"bbox": box}
        for n, box in enumerate(boxes)
    ]
    images = [{"id": n, "file_name": f"{name}.png"} for n, name in enumerate("ab")]
    names = [{"id": 0, "name": "car"}, {"id": 1, "name": "bus"}]
    content = {"images": images, "annotations": objects, "categories": names}
    (src / "coco.json").write_text(json.dumps(content))
    (src / "a.txt").unlink()
    page = planned("--val", 0, "--classes", "car")
    for fate in "class_left_out", "ignored", "invalid", "no_image":
        assert page.account(fate) == [1, 1] and "1 object is" in text(page.findings[fate])
    assert "counts as background" in text(page.findings["ignored"])
    marked = planned("--val", 0, *page.remedy("ignored"))
    assert "written with that mark" in text(marked.findings["ignored"])


def test_objects_on_nodata_are_named(src, planned):
    pixels = noise(300, 300)
    pixels[100:] = 0
    geo_scene(src, "a", pixels, BOXES, 0.5, nodata=0)
    assert "1 object is on nodata" in text(planned("--val", 0).findings["on_nodata"])


def test_classes_missing_from_a_split_are_named(src, planned):
    yolo_scene(src / "train", "a", (200, 200), BOXES, [0, 1])
    yolo_scene(src / "val", "b", (200, 200), BOXES, [0, 2])
    (src / "classes.txt").write_text("car\nbus\ntram\nship\n")
    page = planned()
    assert page.names("missing_from_validation") == ["bus"]
    assert "one scene only" in text(page.findings["missing_from_validation"])
    assert page.names("missing_from_training") == ["tram"]
    assert page.names("unused") == ["ship"]


def test_a_class_that_validation_lacks_is_put_into_the_sources_own_split(src, planned):
    for name in "ab":
        yolo_scene(src / "train", name, (200, 200), BOXES, [0, 1])
    yolo_scene(src / "val", "c", (200, 200), BOXES, [0, 0])
    assert "Add a scene that holds each" in text(planned().findings["missing_from_validation"])
    yolo_scene(src / "val", "d", (200, 200), BOXES, [1, 1])
    assert "missing_from_validation" not in planned().findings


def test_a_crowded_tile_names_the_detectors_limit(src, planned):
    yolo_scene(src / "train", "a", (128, 128), random_boxes(300, 128, 128, (8, 12)))
    yolo_scene(src / "val", "b", (128, 128), random_boxes(301, 128, 128, (8, 12)))
    page = planned()
    assert "1 tile has" in text(page.findings["crowded"])
    assert int(page.remedy("crowded")[0].removeprefix("max_det=")) > 301


def _cloudy():
    pixels = noise(200, 200)
    pixels[:6] += 50_000
    return pixels


@pytest.mark.parametrize(
    ("pixels", "flags", "kind"),
    [
        (noise(200, 200), "--stretch none", "flat"),
        (noise(200, 200), "--stretch limits:0,900", "burnt"),
        (noise(200, 200), "--stretch percentile:20", "burnt"),
        (_cloudy(), "", "flat"),
        ((noise(200, 200) // 100).astype(np.uint8), "", "dull"),
    ],
)
def test_a_poor_stretch_is_mended(src, planned, pixels, flags, kind):
    geo_scene(src, "a", pixels, BOXES, 0.5)
    page = planned(*flags.split())
    assert page.names(kind) == ["a.tif"]
    assert not {"flat", "burnt", "dull", "nodata"} & set(planned(*page.remedy(kind)).findings)


def test_fill_that_is_not_declared_is_found(src, planned):
    pixels = noise(200, 200) + 9000
    pixels[:, 100:140] = 0
    geo_scene(src, "a", pixels, BOXES, 0.5)
    page = planned()
    assert "20% of the pixels have the value 0" in text(page.findings["nodata"])
    _, *words, _ = page.remedy("nodata")
    rio([*words, str(src / "a.tif")], standalone_mode=False)
    assert not {"flat", "burnt", "nodata"} & set(planned().findings)


def test_a_scene_that_fails_is_named_and_its_objects_are_counted(src, tmp_path):
    for name in "abc":
        yolo_scene(src, name, (300, 260), BOXES)
    damaged = bytearray((src / "b.png").read_bytes())
    damaged[60:-20] = bytes(len(damaged) - 80)
    (src / "b.png").write_bytes(damaged)
    assert run("cut", src, tmp_path / "out", "--size", 128) == 1
    page = Page(tmp_path / "out/report.html")
    assert text(page.findings["unreadable"].find(".//li")).startswith("b.png: ")
    assert (page.account("whole"), page.account("no_image")) == ([4, 4], [2, 2])


def test_scenes_without_objects_bring_the_background_that_was_asked_for(src, planned):
    yolo_scene(src, "a", (700, 700), random_boxes(500, 700, 700, (10, 20)))
    assert "Only 0% of the training" in text(planned("--val", 0).findings["few_backgrounds"])
    yolo_scene(src, "empty", (700, 700), [])
    assert "few_backgrounds" not in planned("--val", 0).findings
