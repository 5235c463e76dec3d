import base64
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio
from made_scenes import (
    dota_scene,
    geo_scene,
    manifest,
    noise,
    random_boxes,
    run,
    tilted,
    yolo_scene,
)
from report_pages import Page, number, text

import tilewright as tw
from tilewright.report.page import comparison, overviews, rendering, thumbnails


@pytest.fixture
def src(tmp_path):
    """Large scenes and one photo, with objects for two resolutions."""
    for seed, name in enumerate("abcd"):
        boxes = [*random_boxes(24, 420, 300, (5, 60), seed), [40, 30, 160, 130]]
        yolo_scene(tmp_path / "src", name, (420, 300), boxes, np.arange(25) % 3)
    return yolo_scene(tmp_path / "src", "photo", (100, 90), [[5, 5, 90, 80], [1, 1, 3, 3]], [0, 1])


def cut(src, out, *flags):
    assert run("cut", src, out, "--size", 128, *flags) == 0
    return Page(out / "report.html") if "--no-report" not in flags else None


def assert_counts_are_those_of_the_files(page, out):
    rows = {file: file.read_text().splitlines() for file in out.glob("labels/*/*.txt")}
    labels = Counter((row.split()[0], f.parent.name) for f, own in rows.items() for row in own)
    shown = {
        (row.get("data-class"), cell.get("data-split")): number(cell)
        for row in page.all("tr[@data-class]")
        for cell in row.findall("td[@data-split]")
    }
    assert +Counter(shown) == labels and page.number("labels") == labels.total()
    for folder in out.glob("images/*"):
        assert page.number(f"tiles-{folder.name}") == len(list(folder.iterdir()))
    empty = sum(not own for file, own in rows.items() if file.parent.name == "train")
    assert page.number("backgrounds") == empty
    by_image = {line["image"]: len(rows[out / line["labels"]]) for line in manifest(out)}
    cards = page.all("figure[@data-file]")
    assert len(cards) == min(len(rows), 48)
    for card in cards:
        drawn = sum(path.get("d").count("M") for path in card.findall(".//path[@data-class]"))
        assert by_image[card.get("data-file")] == int(card.get("data-labels")) == drawn
    anchors = re.findall(r"\d+", text(page.all("p[@id='anchors']")[0]))
    assert anchors == re.findall(r"\d+", (out / "ANCHORS.txt").read_text())
    training = sum(count for (_, split), count in labels.items() if split == "train")
    for chart in page.all("div[@class='heat']"):
        assert sum(number(cell) for cell in chart.iter("rect")) == training


@pytest.mark.parametrize(
    "flags",
    ["", "--rotations 2 --weather fog", "--placement grid --overlap 9 --valid-range 9 70"],
)
def test_its_numbers_are_those_of_the_written_files(src, tmp_path, flags):
    out = tmp_path / "out"
    assert_counts_are_those_of_the_files(cut(src, out, *flags.split()), out)


def test_so_they_are_for_a_lone_scene_in_blocks(tmp_path):
    rng = np.random.default_rng(0)
    quads = [tilted(*rng.uniform(40, 560, 2), 50, 14, rng.uniform(0, 180)) for _ in range(80)]
    src, out = dota_scene(tmp_path / "src", "a", (600, 600), quads), tmp_path / "out"
    assert_counts_are_those_of_the_files(cut(src, out, "--rotations", 1), out)


def test_so_they_are_for_real_scenes(shared, tmp_path):
    assert run("cut", shared / "data/dota", tmp_path, "--codec", "jpeg") == 0
    assert_counts_are_those_of_the_files(Page(tmp_path / "report.html"), tmp_path)


def test_the_plain_grid_is_what_cutting_one_gives(src, tmp_path):
    yolo_scene(src, "e", (420, 300), [[52, 52, 178, 178]])
    page = cut(src, tmp_path / "out")
    settings = {"placement": "grid", "overlap": 26, "downsample": 1, "background": "all", "val": 0}
    grid = tw.plan(src, tw.Recipe(size=128, **settings)).summary()
    assert grid["fates"]["cut"] and grid["fates"]["fragment_only"]
    for fate in "whole", "cut", "fragment_only":
        assert page.account(fate)[1] == grid["fates"][fate]
    assert page.account("tiles")[1] == grid["tiles"]["train"]
    assert page.account("fragments")[1] == grid["fragments"]


def decoded(image):
    content = base64.b64decode(image.get("src").partition(",")[2])
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE)


def test_outlines_sit_on_their_objects(tmp_path):
    src = yolo_scene(tmp_path / "src", "a", (420, 300), [[300, 40, 340, 70], [30, 200, 60, 250]])
    page = cut(src, tmp_path / "out", "--val", 0, "--background", 0, "--rotations", 1)
    for view in page.all("button[@class='view']"):
        picture = decoded(view.find(".//img"))
        painted = np.zeros_like(picture)
        for outline in view.find(".//path[@data-class]").get("d").split("z")[:-1]:
            steps = np.array(re.findall(r"-?\d+", outline), float).reshape(-1, 2)
            points = steps.cumsum(0) * max(picture.shape) / 2000 - 0.5
            cv2.fillPoly(painted, [np.rint(points * 16).astype(np.int32)], 1, shift=4)
        bright = picture > 200
        assert (bright & (painted > 0)).sum() / (bright | (painted > 0)).sum() > 0.85


@pytest.mark.parametrize("to", ["yolo", "yolo-obb"])
def test_the_gallery_draws_the_shapes_of_the_label_file(tmp_path, to):
    src = dota_scene(tmp_path / "src", "a", (128, 128), [tilted(60, 70, 80, 20, 30)])
    page = cut(src, tmp_path / "out", "--val", 0, "--to", to)
    (outline,) = page.all("figure[@data-file]//path[@data-class]")
    drawn = np.array(re.findall(r"-?\d+", outline.get("d")), float).reshape(4, 2).cumsum(0) / 2000
    row = np.loadtxt(next(tmp_path.glob("out/labels/train/*.txt")))[1:].reshape(-1, 2)
    if to == "yolo":
        row = row[0] + row[1] * [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]]
    assert drawn == pytest.approx(row, abs=1e-3)


def test_the_recipes_command_cuts_the_same_tiles(src, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    (command,) = cut(src, first, "--rotations", 1).all("section[@id='recipe']//code")
    places = {"SRC": src, "NEW_OUT": second, "OUT/recipe.toml": first / "recipe.toml"}
    assert run(*(places.get(word, word) for word in command.text.split()[1:]), "--no-report") == 0
    assert manifest(second) == manifest(first)


def test_a_data_set_of_the_first_release_still_has_a_report(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("cut_by_0.1.0.zip"), tmp_path)
    page = Page(tw.write_report(tmp_path))
    assert page.number("tiles") == len(manifest(tmp_path))
    assert page.number("labels") == sum(line["objects"] for line in manifest(tmp_path)) > 0
    assert page.account("whole")[0] == 12 and "uint16, stretched" in text(page.root)


def test_past_their_limits_classes_share_a_row_and_the_grid_is_left_out(src, tmp_path, monkeypatch):
    monkeypatch.setattr(rendering, "_MOST_CLASSES", 1)
    monkeypatch.setattr(comparison, "_MOST_TILES", 10)
    page = cut(src, tmp_path / "out")
    _, first, rest, total = page.all("section[@id='classes']//tr")
    assert text(rest[0]) == "2 other classes"
    assert [number(row[1]) for row in (first, rest, total)] == [37, 65, 102]
    assert page.account("whole") == [102]


def test_the_verb_writes_the_same_bytes_later_and_elsewhere(src, tmp_path):
    cut(src, tmp_path / "first", "-j", 1)
    cut(src, tmp_path / "second", "--no-report")
    moved = (tmp_path / "second").rename(tmp_path / "moved")
    assert not (moved / "report.html").exists() and run("report", moved) == 0
    page = (moved / "report.html").read_text("utf-8")
    assert page == (tmp_path / "first/report.html").read_text("utf-8")
    assert str(tmp_path) not in page


def test_the_verb_needs_neither_the_scenes_nor_every_tile(src, tmp_path):
    out = tmp_path / "out"
    before = cut(src, out)
    shutil.rmtree(src)
    (out / before.all("figure[@data-file]")[0].get("data-file")).unlink()
    after = Page(tw.write_report(out))
    assert after.account("whole") == before.account("whole")
    assert len(after.all("figure[@data-file]")) == len(before.all("figure[@data-file]")) - 1
    assert "the file has moved" in text(after.root)


@pytest.mark.parametrize("name", ["manifest.jsonl", ".tilewright/ledger.npz"])
def test_the_verb_refuses_a_record_that_is_stale_or_damaged(src, tmp_path, capsys, name):
    cut(src, tmp_path / "out", "--no-report")
    file = tmp_path / "out" / name
    file.write_bytes(file.read_bytes()[:-200])
    assert run("report", tmp_path / "out") == 1
    assert "`tilewright cut` again" in capsys.readouterr().err
    cut(src, tmp_path / "out", "--no-report")
    assert run("report", tmp_path / "out") == 0


def test_wrong_places_are_refused(src, capsys):
    before = (src / "a.txt").read_bytes()
    assert run("report", src) == 2 and "stats SRC --report" in capsys.readouterr().err
    assert run("stats", src, "--report", src / "a.txt") == 2
    assert run("stats", src, "--save-recipe", src / "a.txt") == 2
    assert (src / "a.txt").read_bytes() == before


def test_a_rerun_brings_back_a_report_that_was_left_out_or_deleted(src, tmp_path, capsys):
    out = tmp_path / "out"
    cut(src, out, "--no-report")
    cut(src, out)
    (out / "report.html").unlink()
    capsys.readouterr()
    cut(src, out, "--json")
    assert json.loads(capsys.readouterr().out)["report"] == str(out / "report.html")


def test_a_plan_has_the_figures_of_its_cut(src, tmp_path):
    written = cut(src, tmp_path / "out")
    assert run("stats", src, "--size", 128, "--report", tmp_path / "new/plan.html") == 0
    planned = Page(tmp_path / "new/plan.html")
    for name in "account", "classes", "sizes":
        own, other = (page.all(f"section[@id='{name}']")[0] for page in (planned, written))
        assert text(own) == text(other)
    assert [i.get("src") for i in planned.all("img")] == [i.get("src") for i in written.all("img")]


@pytest.mark.parametrize("flags", ["--bands all", "--bands all --to coco", "--dtype float32"])
def test_tiles_of_any_bands_and_type_are_shown(tmp_path, flags):
    src = geo_scene(tmp_path / "src", "a", noise(200, 200), [[20, 20, 50, 50]], 0.5)
    with rasterio.open(src / "a.tif") as file:
        profile = file.profile | {"count": 5}
    with rasterio.open(src / "a.tif", "w", **profile) as file:
        file.write(np.tile(np.arange(200, dtype=np.uint16)[:, None], (5, 1, 200)))
    page = cut(src, tmp_path / "out", *flags.split())
    assert len(page.all("img")) == 1 + len(manifest(tmp_path / "out"))
    assert all(decoded(image).std() > 30 for image in page.all("img"))


def test_a_set_without_labels_has_a_report(src, tmp_path):
    for labels in src.glob("*.txt"):
        labels.unlink()
    page = cut(src, tmp_path / "out", "--placement", "grid", "--background", "all")
    assert page.number("labels") == 0 and page.all("figure[@data-file]")


def test_a_plan_without_tiles_has_a_report(tmp_path):
    src = yolo_scene(tmp_path / "src", "a", (100, 100), [])
    tw.plan(src, tw.Recipe(val=0, background=0)).write_report(tmp_path / "plan.html")
    assert Page(tmp_path / "plan.html").number("tiles") == 0


def test_a_giant_scene_is_not_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(overviews, "_MOST_PIXELS", 200 * 200)
    monkeypatch.setattr(overviews, "_PART_SIDE", 150)
    src = geo_scene(tmp_path / "src", "a", noise(400, 400), [[300, 300, 340, 340]], 0.5)
    scene = cut(src, tmp_path / "out", "--val", 0).all("section[@id='scenes']")[0]
    assert decoded(scene.find(".//img")).shape == (150, 150) and "Columns" in text(scene)


def test_a_giant_png_is_drawn_without_its_pixels(src, tmp_path, monkeypatch):
    monkeypatch.setattr(overviews, "_MOST_PIXELS", 200 * 200)
    monkeypatch.setattr(overviews, "_MOST_WINDOWS", 2)
    monkeypatch.setattr(overviews, "_MOST_POINTS", 40)
    scene = cut(src, tmp_path / "out").all("section[@id='scenes']//figure")[0]
    assert scene.find(".//img") is None and len(scene.findall(".//g/path")) == 2
    assert sum(path.get("d").count("M") for path in scene.findall(".//path[@data-class]")) == 10
    assert "2 of the windows are drawn" in text(scene) and "10 of the objects" in text(scene)


def test_a_picture_keeps_to_its_bytes():
    static = np.random.default_rng(0).integers(0, 256, (640, 640, 3), np.uint8)
    assert len(thumbnails.data_address(static, 30_000)) < 40_100


def test_a_notebook_shows_a_plan_and_a_sample(src):
    (src / "&lt;$x$.png").write_bytes((src / "a.png").read_bytes()[:-9] + b"different")
    plan = tw.plan(src, tw.Recipe(size=128))
    assert f"{len(plan)} tiles of 128 px" in plan._repr_html_()
    assert "&amp;lt;$x$.png" in plan._repr_html_()
    picture = cv2.imdecode(np.frombuffer(plan[0]._repr_png_(), np.uint8), cv2.IMREAD_COLOR)
    assert picture.shape == (128, 128, 3) and np.ptp(picture, axis=2).max() > 100
