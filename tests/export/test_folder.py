import json

import pytest
from export.scenery import add_scene, contents, cut, plan

from tilewright.errors import TilewrightError, UsageError
from tilewright.export.folder import explained_disk_errors
from tilewright.export.writing import write_dataset


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_foreign_folder_is_refused_untouched(source, out, overwrite):
    out.mkdir()
    (out / "data.yaml").write_text("mine")
    with pytest.raises(UsageError, match=r"did not write, such as data\.yaml"):
        write_dataset(plan(source), out, overwrite=overwrite)
    assert [(path.name, path.read_text()) for path in out.iterdir()] == [("data.yaml", "mine")]


def test_a_file_is_no_out(source, out):
    out.write_text("mine")
    with pytest.raises(UsageError, match="is a file"):
        cut(source, out)


def test_the_folder_that_holds_the_stats_may_be_used(source, out):
    out.mkdir()
    (out / "STATS.txt").write_text("1.0")
    cut(source, out)
    assert (out / "STATS.txt").read_text() == "1.0"


def test_out_cannot_be_cut_into_itself(source, out):
    cut(source, out)
    before = contents(out)
    with pytest.raises(UsageError, match="inside OUT"):
        cut(out, out, overwrite=True)
    assert contents(out) == before


def test_out_may_lie_inside_the_source(source, expected):
    for _ in range(2):
        cut(source, source / "tiles")
        assert contents(source / "tiles") == expected


def test_another_recipe_is_refused_by_name(source, out, expected):
    cut(source, out)
    with pytest.raises(UsageError, match=r"--min-visible was 0\.67 and is now 0\.5.*--overwrite"):
        cut(source, out, min_visible=0.5)
    assert contents(out) == expected


def test_overwrite_removes_our_files_and_no_others(source, out, tmp_path):
    cut(source, out)
    mine = {"notes.txt": b"a", "images/train/mine.png": b"b"}
    for name, content in mine.items():
        (out / name).write_bytes(content)
    cut(source, out, to="dota", size=96, overwrite=True)
    cut(source, tmp_path / "fresh", to="dota", size=96)
    folders = {"images": None, "images/train": None}
    assert contents(out) == contents(tmp_path / "fresh") | mine | folders


def test_overwrite_never_replaces_a_file_of_the_users(source, out):
    cut(source, out, to="dota")
    (out / "data.yaml").write_text("mine")
    before = contents(out)
    with pytest.raises(UsageError, match=r"data\.yaml was not written by Tilewright"):
        cut(source, out, to="yolo", overwrite=True)
    assert contents(out) == before


@pytest.mark.parametrize("name", ["../keep.png", "images/../../keep.png", None])
def test_a_damaged_state_deletes_nothing(source, out, tmp_path, name):
    keep = add_scene(tmp_path, "keep.png")
    cut(source, out)
    path = out / ".tilewright/state.json"
    state = json.loads(path.read_text())
    path.write_text(json.dumps(state | {"files": [name]}) if name else "")
    with pytest.raises(UsageError, match="damaged"):
        cut(source, out, overwrite=True)
    assert keep.exists()


def test_two_runs_cannot_share_one_out(source, out, expected):
    refusals = []

    def start_another(done, total):
        with pytest.raises(UsageError, match="another run") as refusal:
            cut(source, out)
        refusals.append(refusal)

    cut(source, out, progress=start_another)
    assert refusals
    assert contents(out) == expected


def test_a_file_that_windows_finds_in_use_comes_with_advice(out):
    error = PermissionError(13, "Sharing violation", "tile.png")
    error.winerror = 32
    with pytest.raises(TilewrightError, match=r"tile\.png.*Close any"), explained_disk_errors(out):
        raise error
