import os
import time

import pytest
from export.scenery import add_scene, cut, manifest

from tilewright.api.cutting import CutJob, Listener
from tilewright.export.rerun import recall, remember
from tilewright.planning.recipe import Recipe
from tilewright.scenes.opening import open_scenes

CALL = {"size": 64}


@pytest.fixture
def remembered(source, out):
    cut(source, out)
    later = time.time_ns() + 3 * 10**9
    remember(out, CALL, open_scenes(source).searched, {"tiles": 3}, later)


def test_an_unchanged_job_is_recalled(remembered, out):
    assert recall(out, CALL) == {"tiles": 3}
    assert recall(out, {"size": 65}) is None


def edit_keeping_size_and_date(source, out):
    path = source / "s0.txt"
    before = path.stat()
    path.write_text("1" + path.read_text()[1:])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(
            edit_keeping_size_and_date,
            marks=pytest.mark.skipif(os.name == "nt", reason="Windows gives no change time"),
        ),
        lambda source, out: add_scene(source / "more", "a.png"),
        lambda source, out: (source / "s0.png").unlink(),
        lambda source, out: (out / manifest(out)[0]["labels"]).unlink(),
        lambda source, out: (out / ".tilewright/finished.json").write_text("[]"),
        lambda source, out: (out / ".tilewright/ledger.npz").write_text(""),
    ],
)
def test_any_change_is_noticed(remembered, source, out, change):
    change(source, out)
    assert recall(out, CALL) is None


def test_a_job_whose_input_changed_while_it_ran_is_not_remembered(source, out):
    started = time.time_ns()
    cut(source, out)
    (source / "s0.txt").write_text("")
    remember(out, CALL, [source], {"tiles": 3}, started)
    assert recall(out, CALL) is None


def test_a_finished_job_is_answered_without_opening_its_scenes(source, out, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: 2**62)  # long after the scenes were written
    job = CutJob(source, out, Recipe(size=64), report=False)
    first = job.run(Listener())
    monkeypatch.setattr("tilewright.open", None)
    again = job.run(Listener())
    assert again["tiles"] == first["tiles"]
    assert again["reused"] == len(manifest(out))
