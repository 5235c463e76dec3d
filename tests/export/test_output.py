import json
import shlex
from collections import Counter

import numpy as np
import pytest
import tifffile
import yaml
from export.scenery import SIZE, add_scene, contents, cut, damage, manifest, plan
from PIL import Image

from tilewright.api.cutting import CutJob, Listener
from tilewright.errors import DataError, UsageError
from tilewright.export import chunks
from tilewright.export.choices import choose_output
from tilewright.export.space import estimate_space
from tilewright.export.writing import write_dataset
from tilewright.planning.profile import Profile
from tilewright.planning.recipe import Recipe
from tilewright.scenes.opening import open_scenes


def add_bands(root, count):
    pixels = np.random.default_rng(0).integers(0, 255, (SIZE, SIZE, count), np.uint8)
    root.mkdir()
    tifffile.imwrite(root / "a.tif", pixels, photometric="minisblack", planarconfig="contig")
    (root / "a.txt").write_text("0 0.5 0.5 0.3 0.3\n")
    return pixels


def boxes_of(out, line):
    rows = (out / line["labels"]).read_text().split()
    return np.array(rows, float).reshape(-1, 5)[:, 1:] * SIZE


def test_the_manifest_places_each_tile_and_each_label_covers_its_object(source, out):
    written, seen = cut(source, out), 0
    for line in manifest(out):
        a, b, x, d, e, y = line["to_source"]
        assert (a, b, d, e) == (1, 0, 0, 1)
        tile = np.array(Image.open(out / line["image"]))
        scene = Image.open(source / line["source"]).crop((x, y, x + SIZE, y + SIZE))
        assert (tile == np.array(scene)).all()
        assert len(boxes_of(out, line)) == line["objects"]
        for cx, cy, w, h in boxes_of(out, line):
            rows, columns = (
                slice(round(c - s / 2), round(c + s / 2)) for c, s in [(cy, h), (cx, w)]
            )
            assert (tile[rows, columns] == 255).all()
            seen += 1
    assert seen >= 24
    assert written.tiles == Counter(line["split"] for line in manifest(out))
    assert {name for name in contents(out) if name.endswith(".png")} == {
        line["image"] for line in manifest(out)
    }


def test_recipe_profile_anchors_and_histogram_describe_the_written_training_boxes(source, out):
    cut(source, out, anchors=3)
    assert Recipe.load(out / "recipe.toml") == Recipe(size=SIZE, anchors=3)
    training = [boxes_of(out, line) for line in manifest(out) if line["split"] == "train"]
    sizes = Counter((round(h), round(w)) for _, _, w, h in np.concatenate(training))
    histogram = tifffile.imread(out / "HIST.tif")
    assert {(h, w): histogram[h, w] for h, w in np.argwhere(histogram)} == sizes
    anchors = Profile.load(out).anchors
    assert len(anchors) == 3
    assert (out / "ANCHORS.txt").read_text() == "{},{},  {},{},  {},{}\n".format(*np.ravel(anchors))


@pytest.mark.parametrize("to", ["yolo", "yolo-obb", "yolo-seg", "dota", "coco", "voc"])
def test_what_is_written_opens_again_with_the_same_objects_and_splits(source, out, to):
    cut(source, out, to=to)
    found = {scene.name: (scene.split, len(scene.labels)) for scene in open_scenes(out)}
    assert found == {line["image"]: (line["split"], line["objects"]) for line in manifest(out)}
    assert all((out / line["labels"]).is_file() for line in manifest(out))


def test_a_fragment_of_a_word_is_written_as_ignored(tmp_path, out):
    (source := tmp_path / "words").mkdir()
    Image.new("RGB", (2 * SIZE, SIZE)).save(source / "a.png")
    (source / "gt_a.txt").write_text("40,10,70,10,70,20,40,20,word\n")
    cut(source, out, to="icdar", placement="grid", overlap=0, background="all", val=0)
    texts = [(out / line["labels"]).read_text().strip().split(",")[8:] for line in manifest(out)]
    assert texts == [["word"], ["###"]]


def test_awkward_and_equal_stems_get_distinct_plain_names(tmp_path, out):
    names = ["a/x.png", "b/x.png", "x y.png", "x-y.png", "c/X.png", "p.1__2___3.png", "[港口].png"]
    names += ["-.png", "é" * 120 + ".png"]
    for name in names:
        add_scene(tmp_path / "source", name, objects=1)  # equal pixels, equal labels
    cut(tmp_path / "source", out, val=0, background=0)
    lines = manifest(out)
    assert sorted(line["source"] for line in lines) == sorted(names)
    stems = {line["image"].removeprefix("images/train/")[:-4].casefold() for line in lines}
    assert len(stems) == len(names) == len(list((out / "images/train").iterdir()))
    assert not any(bad in stem for stem in stems for bad in (" ", ".", "__", "["))


@pytest.mark.parametrize(
    ("suffixes", "settings", "codec"),
    [
        ("jpg jpg", {}, "jpeg"),
        ("jpg png", {}, "png"),
        ("jpg jpg", {"to": "dota"}, "png"),
        ("jpg jpg", {"dtype": "float32"}, "tiff"),
        ("jpg jpg", {"bands": "1,2"}, "tiff"),
        ("png png", {"codec": "jpeg"}, "jpeg"),
    ],
)
def test_default_codec(tmp_path, out, suffixes, settings, codec):
    for number, suffix in enumerate(suffixes.split()):
        add_scene(tmp_path / "source", f"{number}.{suffix}", objects=1)
    assert cut(tmp_path / "source", out, **settings).codec == codec
    start = {"jpeg": b"\xff\xd8", "png": b"\x89P", "tiff": b"II"}[codec]
    assert (out / manifest(out)[0]["image"]).read_bytes().startswith(start)


def test_oriented_labels_give_oriented_output(source, tmp_path, out):
    assert cut(source, tmp_path / "upright").format == "yolo"
    for path in source.glob("s*.txt"):
        path.write_text("20 10 40 20 35 30 15 20 ship 0\n")
    assert cut(source, out).command.startswith("yolo obb train ")


@pytest.mark.parametrize("count", [4, 8])
def test_yolo_gets_a_page_for_each_band(tmp_path, out, count):
    pixels = add_bands(tmp_path / "source", count)
    cut(tmp_path / "source", out, bands="all")
    with tifffile.TiffFile(out / manifest(out)[0]["image"]) as tiff:
        assert (np.dstack([page.asarray() for page in tiff.pages]) == pixels).all()
    assert yaml.safe_load((out / "data.yaml").read_text())["channels"] == count


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bands": "all", "codec": "png"}, "not 4"),
        ({"dtype": "float32", "codec": "jpeg"}, "float32"),
        ({"to": "yollo"}, "yolo-obb"),
    ],
)
def test_a_conflict_is_refused_before_out_is_made(tmp_path, out, settings, message):
    add_bands(tmp_path / "source", 4)
    with pytest.raises(UsageError, match=message):
        cut(tmp_path / "source", out, **settings)
    assert not out.exists()


def test_float_tiles_come_with_a_warning_and_no_training_command(source, out):
    written = cut(source, out, dtype="float32")
    assert written.command is None
    assert "Ultralytics cannot train on float32" in written.notes[0]


def test_the_training_command_survives_the_shell(source, tmp_path):
    out = tmp_path / "it's $HOME; (1)"
    words = shlex.split(cut(source, out).command)
    assert words[:3] == ["yolo", "detect", "train"]
    assert words[3:] == [f"data={out / 'data.yaml'}", "model=yolo11n.pt", f"imgsz={SIZE}"]


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_tiles_do_not_depend_on_how_a_scene_is_divided(tmp_path, monkeypatch, suffix):
    path = add_scene(tmp_path / "source", f"a.{suffix}", side=400, objects=60)
    if suffix == "tif":
        tifffile.imwrite(path, tifffile.imread(path), tile=(64, 64))
    results, receipts = [], []
    for name in "whole", "divided":
        cut(tmp_path / "source", tmp_path / name, val=0, downsample="1,1.5")
        results.append(contents(tmp_path / name))
        results[-1]["manifest.jsonl"] = sorted(map(json.dumps, manifest(tmp_path / name)))
        receipts.append(len(list((tmp_path / name / ".tilewright/receipts").iterdir())))
        for setting, value in ("CELL", 150), ("MOST_TILES", 5), ("SCENE_AREAS_PER_DECODE", 0):
            monkeypatch.setattr(chunks, setting, value)
    assert results[0] == results[1]
    assert receipts[0] <= 2 < receipts[1]


def test_a_bad_scene_is_named_and_the_rest_is_cut(source, out):
    good = (source / "s1.png").read_bytes()
    damage(source / "s1.png")
    written = cut(source, out)
    assert written.failed_scenes == {"s1.png"}
    assert [failure.path.name for failure in written.failures] == ["s1.png"]
    assert {line["source"] for line in manifest(out)} == {"s0.png", "s2.png", "s3.png"}
    (source / "s1.png").write_bytes(good)
    mended = cut(source, out)
    assert not mended.failures
    assert mended.reused == sum(written.tiles.values()) < sum(mended.tiles.values())


def test_a_bad_scene_does_not_harm_the_others_in_its_task(source, out, tmp_path, monkeypatch):
    damage(source / "s1.png")
    cut(source, tmp_path / "alone")
    monkeypatch.setattr(chunks, "LEAST_BATCHES", 1)
    assert cut(source, out).failed_scenes == {"s1.png"}
    assert contents(out) == contents(tmp_path / "alone")


def test_a_scene_that_vanishes_after_planning_is_a_bad_scene(source, out):
    blueprint = plan(source)
    (source / "s1.png").unlink()
    assert write_dataset(blueprint, out).failed_scenes == {"s1.png"}


def test_no_data_set_appears_when_every_scene_is_bad(source, out):
    for path in source.glob("*.png"):
        damage(path)
    with pytest.raises(DataError, match="no scene could be cut"):
        cut(source, out)
    assert not (out / "data.yaml").exists()


@pytest.mark.parametrize("codec", ["png", "jpeg"])
def test_the_space_estimate_is_close_and_writes_nothing(tmp_path, out, codec):
    add_scene(tmp_path / "source", "a.png", side=1000, objects=100)
    blueprint = plan(tmp_path / "source", size=400, codec=codec, val=0)
    space = estimate_space(
        blueprint, choose_output(blueprint.scenes, blueprint.recipe), out / "deeper", 2
    )
    assert not out.exists()
    assert space.needed == pytest.approx(write_dataset(blueprint, out).bytes, rel=0.2)


def test_the_note_on_float_tiles_comes_before_any_work(source, out):
    heard = []

    class Recorder(Listener):
        note = stage = staticmethod(heard.append)

    CutJob(source, out, Recipe(size=64, dtype="float32"), dry_run=True).run(Recorder())
    assert "cannot train on float32" in heard[heard.index("Planning") - 1]
