import json
from pathlib import Path

import numpy as np
import pytest
from affine import Affine
from dialect_samples import SIZE, geotiff, voc, voc_object
from label_sets import build
from PIL import Image

import tilewright as tw
from tilewright.audit.check import check_folder
from tilewright.cli.main import main


def run(capsys, *words):
    try:
        main(["check", *map(str, words)])
    except SystemExit as stop:
        return stop.code, capsys.readouterr().out
    return 0, capsys.readouterr().out


def places(checked):
    return sorted((f.kind, Path(f.path).name, f.line) for f in checked.findings)


def test_every_fault_is_listed_in_one_run(tmp_path, capsys):
    boxes = [(11, 21, 50, 60), (190, 1, 210, 9), (300, 1, 310, 9), (9, 9, 9, 9), (11, 21, 50, 60)]
    files = {
        "train/a.png": SIZE,
        "train/a.xml": voc(*(voc_object(box=b) for b in boxes), voc_object("Car", (1, 1, 5, 5))),
        "train/resized.png": (100, 50),
        "train/resized.xml": voc(),
        "train/bare.png": (10, 10),
        "train/gone.xml": voc(voc_object()),
        "train/bad.png": b"not a picture",
        "train/bad.xml": voc(),
        "train/cut.png": (11, 11),
        "train/cut.xml": voc(voc_object())[:-9],
        "train/word.png": (12, 12),
        "train/word.xml": voc(voc_object(box=(1, 2, "x", 4))),
        "val/copy.png": SIZE,
        "val/copy.xml": voc(),
    }
    code, printed = run(capsys, build(tmp_path, files), "--json")
    summary = json.loads(printed)
    found = {
        kind: [(Path(one["file"]).name, one["line"], one["severity"]) for one in group]
        for kind, group in summary["findings"].items()
    }
    assert found == {
        "clipped": [("a.xml", 4, "warning")],
        "outside-image": [("a.xml", 5, "error")],
        "degenerate-shape": [("a.xml", 6, "error")],
        "duplicate-shape": [("a.xml", 7, "warning")],
        "unknown-class": [("a.xml", 8, "warning")],
        "size-mismatch": [("resized.xml", None, "error")],
        "missing-labels": [("bare.png", None, "warning")],
        "missing-image": [("gone.xml", None, "error")],
        "unreadable-image": [("bad.png", None, "error")],
        "unreadable-labels": [("cut.xml", 4, "error"), ("word.xml", 3, "error")],
        "two-splits": [("copy.png", None, "error")],
    }
    assert (code, summary["errors"], summary["warnings"]) == (1, 8, 4)
    assert summary["objects"] == 6
    assert f"{tmp_path / 'train' / 'a.xml'}:7: " in run(capsys, tmp_path)[1]


def test_warnings_fail_only_when_strict(tmp_path, capsys):
    build(tmp_path, {"a.png": SIZE, "a.xml": voc(voc_object())})
    assert run(capsys, tmp_path, "--strict") == (
        0,
        "1 image, 1 object (voc): 0 errors, 0 warnings\n",
    )
    build(tmp_path, {"b.png": (9, 9)})
    assert run(capsys, tmp_path)[0] == 0
    assert run(capsys, tmp_path, "--strict")[0] == 1
    assert run(capsys, tmp_path, "--strict", "--missing-labels", "background")[0] == 0


def test_a_duplicate_has_the_same_corners_and_not_only_the_same_bounds(tmp_path):
    rows = [
        "10 0 50 40 40 50 0 10 ship 0",
        "40 0 50 10 10 50 0 40 ship 0",
        "40 50 0 10 10 0 50 40 boat 0",
        "60 0 90 30 90 0 60 30 ship 0",
    ]
    files = {"a.png": SIZE, "a.txt": "\n".join(rows), "b.png": (99, 99), "b.txt": rows[0]}
    checked = check_folder(build(tmp_path, files))
    assert places(checked) == [("duplicate-shape", "a.txt", 3), ("repaired-shape", "a.txt", 4)]
    assert "'ship' on line 1" in checked.findings[0].message


def test_classes_are_held_against_a_list(tmp_path):
    text = voc(voc_object("car"), voc_object("cra", (1, 1, 9, 9)))
    assert places(check_folder(build(tmp_path, {"a.png": SIZE, "a.xml": text}))) == []
    asked = check_folder(tmp_path, classes=["cra"])
    assert (places(asked), asked.count("error")) == ([("unknown-class", "a.xml", 3)], 1)
    listed = check_folder(build(tmp_path, {"classes.txt": "car\nbus\n"}))
    assert places(listed) == [("unknown-class", "a.xml", 4)]


def test_a_list_that_names_a_class_twice(tmp_path):
    files = {"a.png": SIZE, "a.txt": "2 .5 .5 .2 .2", "data.yaml": "names: [car, car, bus]"}
    checked = check_folder(build(tmp_path, files))
    assert places(checked) == [("duplicate-class", "data.yaml", None)]
    assert checked.scenes.class_names[checked.scenes[0].labels.class_ids[0]] == "bus"


def test_a_label_file_that_names_another_image(tmp_path):
    files = {"a.png": SIZE, "b.jpg": SIZE}
    for name, stated in (("a.xml", "b.jpg"), ("b.xml", "renamed.jpg")):
        files[name] = voc(f"<filename>{stated}</filename>")
    assert places(check_folder(build(tmp_path, files))) == [("other-image", "a.xml", None)]


def test_damage_behind_a_sound_header_needs_decoding(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (100, 200), np.uint8)
    Image.fromarray(noise).save(path := tmp_path / "a.tif", compression="tiff_adobe_deflate")
    data = path.read_bytes()
    path.write_bytes(data[:8] + bytes(5000) + data[5008:])
    build(tmp_path, {"a.xml": voc()})
    assert places(check_folder(tmp_path, decode=False)) == []
    assert places(check_folder(tmp_path)) == [("unreadable-image", "a.tif", None)]


def test_ground_shared_by_two_splits(tmp_path):
    geotiff(tmp_path / "train/a.tif")
    geotiff(tmp_path / "val/b.tif", Affine(0.5, 0, 500_050, 0, -0.5, 4_000_000))
    geotiff(tmp_path / "val/far.tif", Affine(0.5, 0, 600_000, 0, -0.5, 4_000_000))
    expected = [("no-labels", tmp_path.name, None), ("related-images", "b.tif", None)]
    assert places(check_folder(tmp_path)) == expected


def test_the_blocks_of_a_lone_scene_are_no_leak_until_a_tile_is_moved(tmp_path):
    source, out = tmp_path / "source", tmp_path / "out"
    source.mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (64, 640), np.uint8)
    Image.fromarray(noise).save(source / "a.png")
    (source / "a.txt").write_text("".join(f"0 {x} 32 16 16\n" for x in range(32, 640, 64)))
    written = tw.plan(source, tw.Recipe(size=64)).write(out, report=False)
    assert set(written.tiles) == {"train", "val"}
    assert not check_folder(out).findings

    for kind in "images", "labels":
        moved = min((out / kind / "train").iterdir())
        moved.rename(out / kind / "val" / moved.name)
    assert set(check_folder(out).by_kind()) == {"related-images"}


@pytest.mark.parametrize(("flags", "shown"), [((), 20), (("--all",), 30)])
def test_long_lists_are_cut_short_unless_asked(tmp_path, capsys, flags, shown):
    build(tmp_path, {"a.png": SIZE, "a.xml": voc(*[voc_object()] * 31)})
    printed = run(capsys, tmp_path, *flags)[1]
    assert (printed.count("a.xml:"), "duplicate-shape (30)" in printed) == (shown, True)
