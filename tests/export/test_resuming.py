import errno
import itertools
import shutil
import threading
from concurrent.futures import Executor, Future
from pathlib import Path

import pytest
from export.scenery import add_scene, contents, cut, manifest, plan, tile_files

from tilewright.errors import TilewrightError
from tilewright.export.writing import write_dataset


class Inline(Executor):
    def submit(self, fn, /, *args):
        future = Future()
        future.set_result(fn(*args))
        return future


def interrupt_after(tiles):
    def progress(done, total):
        if done >= tiles:
            raise KeyboardInterrupt

    return progress


def assert_no_stale_tile(out):
    on_disk = {name for name in contents(out) if name.count("/") == 2}
    assert on_disk == tile_files(out).keys()


def test_any_number_of_workers_writes_the_same_bytes(source, out, expected):
    cut(source, out, workers=4)
    assert contents(out) == expected


@pytest.mark.parametrize("to", ["yolo", "dota", "coco", "voc"])
def test_an_interrupted_run_shows_a_trainer_nothing_and_resumes(source, out, tmp_path, to):
    with pytest.raises(KeyboardInterrupt):
        cut(source, out, to=to, executor=Inline(), progress=interrupt_after(1))
    assert {path.name for path in out.iterdir()} == {".tilewright", "unfinished"}
    written = cut(source, out, to=to)
    assert written.reused == sum(line["source"] == "s0.png" for line in manifest(out)) > 0
    cut(source, tmp_path / "fresh", to=to)
    assert contents(out) == contents(tmp_path / "fresh")


def test_running_tasks_stop_at_their_next_tile_after_an_interrupt(source, out, monkeypatch):
    write, started, ended, writers = Path.write_bytes, threading.Event(), threading.Event(), []

    def held(path, content):
        if path.suffix == ".png":
            writers.append(threading.current_thread())
            started.set()
            ended.wait()
        return write(path, content)

    def interrupted_wait(future):
        started.wait()
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", held)
    blueprint = plan(source)
    monkeypatch.setattr(Future, "result", interrupted_wait)
    with pytest.raises(KeyboardInterrupt):
        write_dataset(blueprint, out, workers=1)
    ended.set()
    writers[0].join()
    assert len(writers) == 1


def test_a_finished_job_is_left_in_place(source, out, expected, monkeypatch):
    total = sum(cut(source, out).tiles.values())
    before = tile_files(out)
    monkeypatch.delattr(Path, "rename")
    assert cut(source, out).reused == total
    assert (tile_files(out), contents(out)) == (before, expected)


def change_label(source):
    path = source / "s1.txt"
    path.write_text("1" + path.read_text()[1:])


def change_pixels(source):
    labels = (source / "s1.txt").read_text()
    add_scene(source, "s1.png", seed=9)
    (source / "s1.txt").write_text(labels)


def remove(source):
    (source / "s1.png").unlink()
    (source / "s1.txt").unlink()


@pytest.mark.parametrize("change", [change_label, change_pixels, remove])
def test_only_the_tiles_of_a_changed_scene_change(source, out, change):
    cut(source, out)
    before, own = tile_files(out), tile_files(out, "s1.png")
    old = {(out / name).read_bytes() for name in own}
    change(source)
    cut(source, out)
    now = tile_files(out, "s1.png")
    assert {name: time for name, time in tile_files(out).items() if name not in now} == {
        name: time for name, time in before.items() if name not in own
    }
    assert {(out / name).read_bytes() for name in now} != old
    assert bool(now) == (change is not remove)
    assert_no_stale_tile(out)


def test_a_corrected_label_gets_new_names_so_that_no_trainer_cache_hides_it(source, out):
    cut(source, out)
    before = tile_files(out, "s1.png")
    change_label(source)
    cut(source, out)
    assert before.keys().isdisjoint(tile_files(out, "s1.png"))


def test_added_scenes_change_no_other_tile_nor_the_codec(tmp_path, out):
    source = tmp_path / "source"
    for number in range(5):
        add_scene(source, f"s{number}.jpg", number)
    cut(source, out)
    before = tile_files(out)
    for number in range(5):
        add_scene(source, f"a{number}.png", 10 + number)
    assert cut(source, out).codec == "jpeg"
    assert before.items() < tile_files(out).items()
    assert_no_stale_tile(out)


def splits_of(out):
    return {Path(line["source"]).name: line["split"] for line in manifest(out)}


@pytest.mark.parametrize("suffix", [".png", "_renamed.png"])
def test_scenes_that_are_moved_keep_their_splits(tmp_path, out, suffix):
    source = tmp_path / "source"
    images = [add_scene(source, f"s{number}.png", number) for number in range(8)]
    cut(source, out, val=0.5)
    before = splits_of(out)
    (source / "sorted").mkdir()
    for image in images:
        moved = image.rename(source / "sorted" / f"{image.stem}{suffix}")
        image.with_suffix(".txt").rename(moved.with_suffix(".txt"))
    cut(source, out, val=0.5)
    assert splits_of(out) == {name.replace(".png", suffix): before[name] for name in before}
    assert_no_stale_tile(out)


def test_a_training_scene_that_was_away_for_a_run_does_not_return_as_validation(source, out):
    cut(source, out)
    before = splits_of(out)
    trained = min(name for name in before if before[name] == "train")
    held_out = min(name for name in before if before[name] == "val")
    for name in trained, held_out:
        (source / name).rename(source.parent / name)
    cut(source, out)
    (source.parent / trained).rename(source / trained)
    cut(source, out)
    assert splits_of(out)[trained] == "train"


def test_a_renamed_class_reaches_formats_that_write_names(source, out):
    cut(source, out, to="dota")
    (source / "classes.txt").write_text("car\nship\n")
    cut(source, out, to="dota")
    words = {word for line in manifest(out) for word in (out / line["labels"]).read_text().split()}
    assert "ship" in words
    assert "boat" not in words


@pytest.mark.parametrize("harm", ["deleted tile", "short tile", "empty receipt", "no data.yaml"])
def test_a_rerun_mends_what_was_lost(source, out, expected, harm):
    total = sum(cut(source, out).tiles.values())
    tile = out / manifest(out)[0]["image"]
    path = {
        "empty receipt": min(out.glob(".tilewright/receipts/*")),
        "no data.yaml": out / "data.yaml",
    }
    path = path.get(harm, tile)
    path.unlink() if harm.startswith(("deleted", "no")) else path.write_bytes(b"")
    reused = cut(source, out).reused
    assert reused == total if harm == "no data.yaml" else 0 < reused < total
    assert contents(out) == expected


@pytest.mark.parametrize("room", [0, 5_000, 100_000])
def test_a_full_disk_is_a_clear_error_and_the_run_resumes(source, out, expected, monkeypatch, room):
    write, left = Path.write_bytes, [room]

    def filling(path, content):
        written = write(path, content[: left[0]])
        left[0] -= written
        if written < len(content):
            raise OSError(errno.ENOSPC, "No space left on device")
        return written

    with monkeypatch.context() as patch, pytest.raises(TilewrightError, match="no room left"):
        patch.setattr(Path, "write_bytes", filling)
        cut(source, out, executor=Inline())
    assert not (out / "data.yaml").exists()
    cut(source, out)
    assert contents(out) == expected


def test_an_update_can_die_at_every_step_that_changes_the_disk(tmp_path, monkeypatch):
    source, out, start = tmp_path / "source", tmp_path / "out", tmp_path / "start"
    for number in range(3):
        add_scene(source, f"s{number}.png", number, objects=1)
    cut(source, start, background=0, anchors=1)
    change_label(source)
    blueprint, old = plan(source, start, background=0, anchors=1), contents(start)
    write_dataset(blueprint, shutil.copytree(start, tmp_path / "undisturbed"))
    new = contents(tmp_path / "undisturbed")

    def dying(method, steps, last):
        def call(*args, **kwargs):
            if next(steps) >= last:  # and every later call, as a dead process cleans nothing up
                raise SystemExit
            return method(*args, **kwargs)

        return call

    for last in itertools.count():
        shutil.copytree(start, out)
        steps = itertools.count()
        with monkeypatch.context() as patch:
            for name in "rename", "replace", "unlink", "write_bytes":
                patch.setattr(Path, name, dying(getattr(Path, name), steps, last))
            try:
                write_dataset(blueprint, out, executor=Inline())
                break
            except SystemExit:
                pass
        if (out / "data.yaml").exists():
            tiles = {name: data for name, data in contents(out).items() if name.count("/") == 2}
            assert any(tiles == {n: v[n] for n in v if n.count("/") == 2} for v in (old, new))
        write_dataset(blueprint, out, executor=Inline())
        assert contents(out) == new, f"after step {last}"
        shutil.rmtree(out)
    assert last > 30
