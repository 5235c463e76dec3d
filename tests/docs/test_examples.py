"""Run each page's commands and snippets in order, in one folder, as a reader would."""

import doctest
import re
import shlex
import shutil
from importlib.metadata import distribution
from pathlib import PurePosixPath

import pytest
from doc_inputs import make_inputs, make_tiles
from doc_pages import PAGES, code_blocks, text_of
from made_scenes import run

# Left out: a command with one of these programs or flags, and a snippet that imports one of them.
OUTSIDE_CI = {
    *("python", "python3", "pip", "pytest"),  # they install, train, or run this test
    *("yolo", "torch", "albumentations"),
    *("dask", "srun", "--scheduler"),
}
NOT_CODE = {"text", "csv", "toml", "json"}
FOR_MAINTAINERS = {"CONTRIBUTING.md", "docs/accuracy.md", "docs/benchmarks.md", "docs/design.md"}
START_FROM_TILES = {"docs/coordinates.md", "docs/evaluate.md", "docs/predict.md"}

PROGRAMS = distribution("tilewright").entry_points


def run_command(words):
    """The exit code, or None if it is left out. `.venv/bin/tilewright` counts as `tilewright`."""
    program, arguments = PurePosixPath(words[0]).name, words[1:]
    if OUTSIDE_CI & {program, *(word for word in arguments if word.startswith("--"))}:
        return None
    assert program in PROGRAMS.names, f"{program} is neither ours nor in OUTSIDE_CI"
    return run(*arguments, program=PROGRAMS[program].load())


def run_shell(code, place, capsys):
    for command in re.split(r"\n|&&", code.replace("\\\n", " ")):
        if words := shlex.split(command, comments=True):
            assert not run_command(words), f"{place}: {command}\n{capsys.readouterr().err}"


def run_console(code, place, capsys):
    """What is shown must be printed. The exit code is free, since a fault may be the point."""
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n|\n)*)", code):
        capsys.readouterr()
        run_command(shlex.split(command))
        printed = capsys.readouterr().out
        same = doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)
        assert same, f"{place}: {command} prints\n{printed}"


def run_page(text, name, capsys):
    names = {"__name__": "__main__"}
    for language, code, line in code_blocks(text):
        place = f"{name}:{line}"
        if language == "sh":
            run_shell(code, place, capsys)
        elif language == "console":
            run_console(code, place, capsys)
        elif language == "python":
            compiled = compile("\n" * (line - 1) + code, name, "exec")
            if not OUTSIDE_CI & set(re.findall(r"(?m)^(?:import|from) (\w+)", code)):
                exec(compiled, names)
        else:
            assert language in NOT_CODE, f"{place}: mark this block sh, console, python or text"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    make_inputs(folder)
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in FOR_MAINTAINERS and code_blocks(text_of(page))]
)
def test_a_page_runs(page, inputs, tmp_path, monkeypatch, capsys):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    if page in START_FROM_TILES:
        make_tiles(tmp_path)
    monkeypatch.chdir(tmp_path)
    run_page(text_of(page), page, capsys)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("```sh\npip install . && tilewright network yolov0\n```", "network yolov0"),
        ("```sh\ntilewright convert a b \\\n  --to yolo --no-such-flag\n```", "no-such-flag"),
        ("```sh\ntilewrite --help\n```", "neither ours"),
        ("```console\n$ tilewright network east\n...\nStride 5\n...\n```", "east prints"),
        ("```python\nx = 1\n```\n\n```python\nassert x == 2, 'wrong x'\n```", "wrong x"),
        ("    tilewright --help", "mark this block"),
    ],
)
def test_a_wrong_page_fails(text, message, capsys):
    with pytest.raises(AssertionError, match=message):
        run_page(text, "page.md", capsys)
