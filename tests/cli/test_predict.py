"""predict, merge and evaluate, as a user chains them."""

import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
from affine import Affine
from inference import tiny_models
from PIL import Image
from rasterio.warp import transform

from tilewright.cli.main import main

CELLS = {"a b.1": [(16, 24), (48, 96), (120, 56)], "empty": []}  # top-left corners of red squares


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command among two scenes with their labels, and a model that finds red squares."""
    monkeypatch.chdir(tmp_path)
    for folder in ("images", "labelTxt"):
        (tmp_path / "set" / folder).mkdir(parents=True)
    for name, cells in CELLS.items():
        bands, rows = np.zeros((3, 128, 160), np.uint8), ""
        for x, y in cells:
            bands[0, y : y + 8, x : x + 8] = 255
            rows += (
                f"{x - 2} {y + 1} {x + 10} {y + 1} {x + 10} {y + 7} {x - 2} {y + 7} small-car 0\n"
            )
        place = {"crs": "EPSG:32631", "transform": Affine(0.5, 0, 500_000, 0, -0.5, 4_000_000)}
        shape = {"width": 160, "height": 128, "count": 3, "dtype": "uint8"}
        with rasterio.open(f"set/images/{name}.tif", "w", **shape, **place) as file:
            file.write(bands)
        (tmp_path / "set" / "labelTxt" / f"{name}.txt").write_text(rows)
    tiny_models.yolo(tmp_path / "m.onnx")

    def run(command, *more, code=0):
        try:
            main([*command.split(), *more])
            status = 0
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        assert status == code, printed.err
        return printed

    return run


def figures(run, results, *flags):
    return json.loads(run(f"evaluate {results} set --json", *flags).out)["figures"]


FORMATS = "yolo yolo-obb yolo-seg dota dota-results coco voc geojson".split()  # noqa: SIM905


@pytest.mark.parametrize("out", [*(f"out --to {name}" for name in FORMATS), "x.json", "x.geojson"])
def test_every_format_scores_one(run, out):
    summary = json.loads(run(f"predict set/images --model m.onnx --json -o {out}").out)
    assert (summary["scenes"], summary["classes"]) == (2, {"small car": 3})
    assert figures(run, out.split()[0]) == {"mAP": 1}


@pytest.mark.parametrize("format", ["icdar", "icdar-results"])
def test_text_formats_score_one(run, tmp_path, format):
    run(f"predict set/images --model m.onnx -o out --to {format}")
    assert figures(run, "out", "--protocol", "icdar")["F-score"] == 1


@pytest.mark.parametrize("out", ["x.json", "x.geojson", "x.txt", "x.xml", "out --to dota-results"])
def test_a_scene_with_no_detection_gives_a_valid_empty_file(run, tmp_path, out):
    run(f"predict set/images/empty.tif --model m.onnx -o {out}")
    if out == "x.txt":
        assert (tmp_path / out).read_text() == ""
    else:
        assert figures(run, out.split()[0]) == {"mAP": 0}


def test_geojson_is_in_longitude_and_latitude_and_yolo_rows_end_in_the_score(run, tmp_path):
    run("predict --model m.onnx -o x.geojson", "set/images/a b.1.tif")
    first = json.loads((tmp_path / "x.geojson").read_text())["features"][0]
    centre = np.mean(first["geometry"]["coordinates"][0][:4], axis=0)
    expected = transform("EPSG:32631", "EPSG:4326", [500_010], [3_999_986])
    assert centre == pytest.approx(np.ravel(expected), abs=1e-8)
    assert first["properties"]["score"] == 1
    run("predict --model m.onnx -o x.txt", "set/images/a b.1.tif")
    assert np.loadtxt("x.txt")[0] == pytest.approx(
        [1, 20 / 160, 28 / 128, 12 / 160, 6 / 128, 1], abs=1e-5
    )


def test_a_picture_shows_the_boxes_on_the_scene(run, tmp_path):
    run("predict --model m.onnx -o boxes.png", "set/images/a b.1.tif")
    picture = np.asarray(Image.open("boxes.png"))
    assert picture.shape == (128, 160, 3)
    assert picture[28, 20].tolist() == [255, 0, 0]
    assert picture[28, 14].any()
    run("predict set/images --model m.onnx -o x.json --picture drawn")
    assert len(list((tmp_path / "drawn").iterdir())) == 2


def test_a_class_name_stays_text_in_a_file_name(run, tmp_path):
    tiny_models.yolo(tmp_path / "m.onnx", "obb", names={0: "../x", 1: "<b>船</b>"})
    run("predict set/images --model m.onnx -o out")
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {"Task1_..%2Fx.txt", "Task1_%3Cb%3E船%3C%2Fb%3E.txt"}


def test_classes_that_windows_would_take_for_one_file_get_a_file_each(run, tmp_path):
    tiny_models.yolo(tmp_path / "m.onnx", "obb", names={0: "Small car", 1: "small-car"})
    run("predict set/images --model m.onnx -o out")
    assert len({path.name.lower() for path in (tmp_path / "out").iterdir()}) == 2
    classes = json.loads(run("evaluate out set --json").out)["classes"]
    assert classes["small-car"]["detections"] == 3


def test_a_broken_image_is_named_and_the_rest_is_done(run, tmp_path):
    (tmp_path / "set" / "images" / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    whole = (tmp_path / "set" / "images" / "empty.tif").read_bytes()
    (tmp_path / "set" / "images" / "cut-short.tif").write_bytes(whole[: len(whole) // 2])
    printed = run("predict set/images --model m.onnx -o x.json", code=1).err
    assert "broken.jpg" in printed
    assert "cut-short.tif" in printed
    assert "broken.jpg" in run("predict set/images/broken.jpg --model m.onnx -o y.json", code=1).err
    assert not (tmp_path / "y.json").exists()
    assert figures(run, "x.json") == {"mAP": 1}


def test_nothing_is_replaced_unasked_and_an_image_never(run, tmp_path):
    before = (tmp_path / "set" / "labelTxt" / "empty.txt").stat().st_mtime_ns
    assert "--overwrite" in run("predict set/images --model m.onnx -o set --to dota", code=2).err
    assert (tmp_path / "set" / "labelTxt" / "empty.txt").stat().st_mtime_ns == before
    run("predict set/images/empty.tif --model m.onnx -o x.png")
    run("predict set/images/empty.tif --model m.onnx -o x.png --overwrite")
    assert (
        "one of the images" in run("predict x.png --model m.onnx -o x.png --overwrite", code=2).err
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o x.txt", "a file for each image"),
        ("-o x.csv", "cannot write a .csv"),
        ("-o x.png", "one picture"),
        ("-o x.txt --to dota-results", "name a folder"),
        ("-o out --to pascal", "no format"),
        ("-o m.onnx/x.json", "cannot write in"),
        ("-o out --size 96", "side of 64"),
        ("-o out --size 64 --profile tiles", "leave --size out"),
        ("-o x.png --to coco", "is a picture"),
        ("-o out --confidence 25", "between 0 and 1"),
    ],
)
def test_a_wrong_call_writes_nothing(run, tmp_path, flags, message):
    assert message in run(f"predict set/images --model m.onnx {flags}", code=2).err
    assert {path.name for path in tmp_path.iterdir()} == {"set", "m.onnx"}


CUT = "cut set tiles --size 64 --placement grid --background all --val 0 --no-report"


def test_the_profile_of_a_cut_is_checked_and_used(run, tmp_path):
    run(f"{CUT} --overlap 16 --bands 2,1,3")
    assert "classes" in run("predict set --model m.onnx --profile tiles -o x.json", code=2).err
    tiny_models.yolo(tmp_path / "m.onnx", names={0: "other", 1: "small-car"})
    profile = json.loads((tmp_path / "tiles" / "profile.json").read_text())
    (tmp_path / "p.json").write_text(json.dumps(profile | {"classes": ["other", "small-car"]}))
    # Red is now the second channel, where this model does not look.
    assert "Objects: 0 " in run("predict set --model m.onnx --profile p.json -o x.json").out


@pytest.mark.parametrize("format", ["yolo", "yolo-obb", "dota", "coco"])
def test_a_cut_s_own_labels_merge_back_into_the_scenes(run, format):
    run(f"{CUT} --overlap 30 --downsample 1 2 --rotations 1 --turn-boxes --to {format}")
    printed = run("merge tiles tiles -o x.json --json")
    summary = json.loads(printed.out)
    assert summary["objects"] == 3 < summary["boxes"]
    assert "turned training tiles are left out" in printed.err
    assert figures(run, "x.json") == {"mAP": 1}


def test_coco_results_by_id_merge_back_and_geojson_needs_the_source(run, tmp_path):
    run(f"{CUT} --to coco")
    (table,) = (tmp_path / "tiles" / "annotations").iterdir()
    results = [row | {"score": 0.5} for row in json.loads(table.read_text())["annotations"]]
    (tmp_path / "results.json").write_text(json.dumps(results))
    assert "--source" in run("merge results.json tiles -o x.geojson", code=2).err
    run("merge results.json tiles -o x.geojson --source set --picture drawn")
    assert figures(run, "x.geojson") == {"mAP": 1}
    assert len(list((tmp_path / "drawn").rglob("*.jpg"))) == 2
    assert "has only train" in run("merge results.json tiles -o y.json --split val", code=2).err
    Image.new("RGB", (99, 99)).save("set/images/empty.tif")
    assert "that was cut" in run("merge results.json tiles -o y.json --source set", code=1).err


def test_merging_drops_specks_at_a_coarse_resolution_as_predict_does(run, tmp_path):
    run(f"{CUT} --downsample 1 2")
    tiles = map(json.loads, (tmp_path / "tiles" / "manifest.jsonl").read_text().splitlines())
    (tmp_path / "run").mkdir()
    for tile in {tile["to_source"][0]: tile for tile in tiles}.values():
        (tmp_path / "run" / f"{Path(tile['image']).stem}.txt").write_text("0 .5 .5 .03 .03 .9")
    summary = json.loads(run("merge run tiles -o x.json --json").out)
    assert (summary["boxes"], summary["objects"]) == (2, 1)


def test_the_profile_names_the_ids_of_results_to_evaluate(run, tmp_path):
    (tmp_path / "set" / "labelTxt" / "empty.txt").write_text("0 0 9 0 9 9 0 9 bus 1\n")
    run("predict --model m.onnx -o", "a b.1.txt", "set/images/a b.1.tif")
    assert "--profile" in run("evaluate", "a b.1.txt", "set", code=2).err
    (tmp_path / "p.json").write_text(json.dumps({"size": 64, "classes": ["x", "small car"]}))
    assert "mAP        1.0000" in run("evaluate --profile p.json", "a b.1.txt", "set").out


def test_a_damaged_manifest_is_refused_with_its_line(run, tmp_path):
    run(CUT)
    manifest = tmp_path / "tiles" / "manifest.jsonl"
    first, second, *_ = manifest.read_text().splitlines()
    for line in (second[:40], json.dumps(json.loads(second) | {"source": "../x.png"})):
        manifest.write_text(f"{first}\n{line}\n")
        assert "manifest.jsonl:2" in run("merge tiles/labels tiles -o x.json", code=1).err


def test_evaluate_prints_a_table(run):
    run("predict set/images --model m.onnx -o x.json")
    assert run("evaluate x.json set").out.splitlines()[-2:] == [
        "small-car  1.0000         3           3",
        "mAP        1.0000",
    ]


def test_tiles_that_fill_the_model_s_output_are_counted(run, tmp_path):
    tiny_models.yolo(tmp_path / "m.onnx", finished="nms")
    Image.new("RGB", (64, 64), "red").save("red.png")
    assert "1 tile filled" in run("predict red.png --model m.onnx -o x.json").err
    assert not run("predict set --model m.onnx -o y.json").err
