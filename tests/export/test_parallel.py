import itertools
import threading
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest
from export.scenery import contents, cut

from tilewright.cli.main import main
from tilewright.errors import UsageError
from tilewright.export.cluster import require_shared
from tilewright.parallel import QUEUED_PER_WORKER, count_workers, run_tasks, share


def test_results_keep_the_order_of_their_tasks():
    second_is_done = threading.Event()

    def first_waits_for_second(number):
        second_is_done.set() if number else second_is_done.wait()
        return number

    assert list(run_tasks(first_waits_for_second, range(200), workers=2)) == list(range(200))


def test_endless_tasks_are_taken_only_a_bounded_way_ahead():
    tasks = itertools.count()
    results = run_tasks(abs, tasks, workers=2)
    assert list(itertools.islice(results, 5)) == [0, 1, 2, 3, 4]
    assert next(tasks) <= 5 + 2 * QUEUED_PER_WORKER


def test_an_error_cancels_the_tasks_that_have_not_started():
    started, gate, all_queued = [], threading.Event(), threading.Event()

    def tasks():
        yield from range(10)
        all_queued.set()

    def first_fails(number):
        started.append(number)
        (gate if number else all_queued).wait()
        return 1 / number

    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(ZeroDivisionError):
            list(run_tasks(first_fails, tasks(), executor=pool))
        gate.set()
    assert started in ([0], [0, 1])


def test_idle_threads_share_the_steps_of_a_lone_task():
    three_at_once, done = threading.Barrier(3, timeout=30), []

    def step(number):
        three_at_once.wait()
        done.append(number)

    list(run_tasks(lambda steps: share(step, steps), [range(9)], workers=3))
    assert sorted(done) == list(range(9))


def test_an_error_on_a_helping_thread_fails_the_task():
    both = threading.Barrier(2, timeout=30)

    def task(_):
        owner = threading.current_thread()
        share(lambda _: (both.wait(), 1 / (threading.current_thread() is owner)), range(2))

    with pytest.raises(ZeroDivisionError):
        list(run_tasks(task, [0], workers=2))


def test_a_helper_that_never_got_its_turn_keeps_no_scene_alive():
    second_runs, first_ends = threading.Event(), threading.Event()

    def task(first):
        if not first:
            second_runs.set()
            return first_ends.wait(30)
        second_runs.wait(30)
        scene = {0}
        seen = weakref.ref(scene)
        share(scene.add, range(3))
        del scene
        freed = seen() is None
        first_ends.set()
        return freed

    assert list(run_tasks(task, [True, False], workers=2)) == [True, True]


def test_no_workers_is_a_wrong_call():
    with pytest.raises(UsageError, match="1 or more"):
        list(run_tasks(abs, [1], workers=0))


def test_storage_that_a_worker_cannot_see_is_named(tmp_path):
    with ThreadPoolExecutor(1) as pool, pytest.raises(UsageError, match=r"cannot write to .*gone"):
        require_shared(pool, [tmp_path], [tmp_path / "gone"])


def test_spawned_processes_write_the_same_bytes(source, out, expected):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        cut(source, out, executor=pool)
    assert contents(out) == expected


@pytest.mark.parametrize("verb", ["cut", "check"])
def test_the_workers_flag_holds_for_the_whole_job(source, out, monkeypatch, verb):
    sizes = []

    def counted_pool(threads, *others):
        sizes.append(threads)
        return ThreadPoolExecutor(threads, *others)

    monkeypatch.setattr("tilewright.parallel.ThreadPoolExecutor", counted_pool)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    more = [str(out), "--size", "64"] if verb == "cut" else []
    assert not main([verb, str(source), *more, "-j", "1"])
    assert set(sizes) == {1}
    assert count_workers() == 8
