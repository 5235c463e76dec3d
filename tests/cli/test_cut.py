import json

import pytest
from made_scenes import manifest, random_boxes, run, yolo_scene

import tilewright as tw


@pytest.fixture
def src(tmp_path):
    for seed, name in enumerate("abcde"):
        yolo_scene(tmp_path / "src", name, (300, 260), random_boxes(6, 300, 260, seed=seed))
    return tmp_path / "src"


def test_the_summary_agrees_with_the_files(src, tmp_path, capsys):
    out = tmp_path / "my tiles"
    assert run("cut", src, out, "--size", 128, "--json") == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["objects"] == summary["fates"]["whole"] == 30
    assert summary["tiles"] == {s: len(list(out.glob(f"images/{s}/*"))) for s in ("train", "val")}
    assert summary["labels"] == sum(len(f.read_text().splitlines()) for f in out.glob("labels/*/*"))
    assert summary["command"].endswith("imgsz=128")


def test_flags_beat_the_recipe_file_which_beats_defaults(src, tmp_path):
    recipe, out = tmp_path / "r.toml", tmp_path / "out"
    assert run("stats", src, "--size", 96, "--val", 0, "--save-recipe", recipe) == 0
    assert run("cut", src, out, "--recipe", recipe, "--size", 128, "--downsample", 1, 2) == 0
    assert tw.Recipe.load(out / "recipe.toml") == tw.Recipe(size=128, val=0, downsample=(1, 2))


def test_a_dry_run_writes_nothing(src, tmp_path, capsys):
    assert run("cut", src, tmp_path / "out", "--dry-run") == 0
    assert "Planned 5 tiles" in capsys.readouterr().out and not (tmp_path / "out").exists()


def test_a_foreign_folder_is_refused_untouched(src, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/thesis.doc").write_text("mine")
    assert run("cut", src, tmp_path / "out", "--overwrite") == 2
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["thesis.doc"]


def test_a_truncated_image_is_named_and_its_objects_are_counted(src, tmp_path, capsys):
    (src / "c.png").write_bytes((src / "c.png").read_bytes()[:600])
    assert run("cut", src, tmp_path / "out", "--json") == 1
    said = capsys.readouterr()
    fates = json.loads(said.out)["fates"]
    assert "c.png" in said.err and (fates["whole"], fates["no_image"]) == (24, 6)
    assert len(manifest(tmp_path / "out")) == 4


def test_images_without_labels_need_the_whole_grid(src, tmp_path, capsys):
    for labels in src.glob("*.txt"):
        labels.unlink()
    assert run("cut", src, tmp_path / "out") == 1
    assert "--placement grid --background all" in capsys.readouterr().err
    flags = "--placement", "grid", "--background", "all", "--size", 128, "--val", 0
    assert run("cut", src / "a.png", tmp_path / "out", *flags) == 0
    assert len(manifest(tmp_path / "out")) == 9


@pytest.mark.parametrize(
    "flags", ["--gsd 0.5", "--best-range 90 20", "--overlap 640", "--stretch hard", "--colour red"]
)
def test_a_wrong_call_names_its_flag(src, tmp_path, capsys, flags):
    assert run("cut", src, tmp_path / "out", *flags.split()) == 2
    assert flags.split()[0] in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_stats_explains_its_resolutions(tmp_path, capsys):
    boxes = [[0, 0, 6, 6], [10, 10, 50, 30], [100, 100, 700, 300], [5, 5, 5, 9]]
    yolo_scene(tmp_path, "a", (1100, 900), boxes, [0, 0, 1, 1])
    assert run("stats", tmp_path, "--json") == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["scenes"], figures["objects"], figures["classes"]) == (1, 4, {"0": 2, "1": 1})
    assert figures["resolutions"] == [1, 2] and figures["in_best_range"] == pytest.approx(2 / 3)
    assert run("stats", tmp_path, "--model", "yolov8") == 0
    assert "1 of 3 objects are under 8 px" in capsys.readouterr().out


def test_a_rerun_says_when_classes_are_new(src, tmp_path, capsys):
    for name in ("cat", "kitten"):
        (src / "classes.txt").write_text(name)
        assert run("cut", src, tmp_path / "out", "--no-report") == 0
    assert "New classes (kitten)" in capsys.readouterr().err


def test_a_set_of_ignored_regions_alone_is_refused(tmp_path, capsys):
    src = yolo_scene(tmp_path / "src", "a", (99, 99), [])
    (src / "a.txt").write_text("10,10,50,10,50,50,10,50,###")
    assert run("cut", src, tmp_path / "out") == 1
    assert "ignored region" in capsys.readouterr().err


def test_other_scenes_do_not_replace_a_data_set_unasked(src, tmp_path, capsys):
    other = yolo_scene(tmp_path / "other", "z", (99, 99), [[9, 9, 30, 30]])
    assert run("cut", src, tmp_path / "out", "--no-report") == 0
    assert run("cut", other, tmp_path / "out") == 2
    assert "--overwrite" in capsys.readouterr().err and len(manifest(tmp_path / "out")) == 5


def test_a_rerun_names_a_new_resolution(src, tmp_path, capsys):
    assert run("cut", src, tmp_path / "out", "--no-report") == 0
    yolo_scene(src, "large", (900, 900), [[10, 10, 500, 500]])
    assert run("cut", src, tmp_path / "out", "--no-report") == 0
    assert "a new resolution (2)" in capsys.readouterr().err


def test_a_terminal_gets_a_progress_bar(src, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert run("cut", src, tmp_path / "out", "--no-report") == 0
    assert "Cutting" in capsys.readouterr().err
