import os
import subprocess
import sys

import pytest
from made_scenes import run, yolo_scene

from tilewright import Recipe
from tilewright.cli.exits import exit_codes
from tilewright.errors import MissingExtraError


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("cut a b --imgsz 640", "the tile side is --size"),
        ("cut a b --format=coco", "--to the one to write"),
        ("cut a -o b", "OUT follows SRC"),
        ("cut images labels out", "go after --labels"),
        ("cut a b --overlap 0.2", "whole number. Grid overlap in pixels"),
        ("cut a b --sise 640", "--size"),
        ("slice a b", "`tilewright --help`"),
    ],
)
def test_a_wrong_call_says_what_to_type(capsys, words, advice):
    assert run(*words.split()) == 2
    assert advice in capsys.readouterr().err


@pytest.mark.parametrize("bands", [["3", "2", "1"], ["3,2,1"]])
def test_a_list_takes_spaces_or_commas(tmp_path, bands):
    src, file = yolo_scene(tmp_path / "src", "a", (64, 64), [[1, 1, 9, 9]]), tmp_path / "r.toml"
    assert run("stats", src, "--bands", *bands, "--save-recipe", file) == 0
    assert Recipe.load(file).bands == (3, 2, 1)


def test_names_reach_a_pipe_whole_on_any_code_page(tmp_path):
    src = yolo_scene(tmp_path / "src", "a", (64, 64), [[1, 1, 9, 9]])
    (src / "classes.txt").write_text("船caf\u00e9", "utf-8")
    script = "from tilewright.cli.main import main; main()"
    command = [sys.executable, "-c", script, "stats", src, "--classes", "船cafe\u0301"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "船caf\u00e9" in subprocess.check_output(command, env=environment).decode()


def test_help_imports_nothing_heavy():
    script = "import sys; from tilewright.cli.main import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, "--help"]
    words = set(subprocess.run(command, capture_output=True, check=True).stdout.split())
    assert {b"evaluate", b"cyclopts"} <= words
    assert not words & {b"numpy", b"pydantic", b"cv2"}


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (PermissionError(13, "Permission denied", "tiles"), "error: tiles: Permission denied"),
        (MemoryError(), "fewer --workers"),
    ],
)
def test_a_fault_of_the_system_is_one_message(capsys, error, message):
    with pytest.raises(SystemExit, match="1"), exit_codes():
        raise error
    assert message in capsys.readouterr().err


def test_a_missing_extra_names_its_own_packages():
    message = str(MissingExtraError("gis", "a Shapefile"))
    assert "'gis' extra" in message and 'pip install "pyogrio' in message
    assert "pydicom" not in message
