"""Run tasks on local threads, or on any `Executor`, through one function."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import NamedTuple, TypeVar

from tilewright.errors import UsageError

Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]  # steps done, and their total

# Results come back in order, so the queue must be deep enough to outlast one slow task.
QUEUED_PER_WORKER = 32
QUEUED_ON_A_FOREIGN_POOL = 2048


class Work(NamedTuple):
    """Where tasks run, and who hears of them."""

    workers: int | None = None
    executor: Executor | None = None
    progress: Progress | None = None


class _Thread(threading.local):
    """The pool of `run_tasks` that this thread belongs to, and its number of other threads."""

    pool: Executor
    others = 0


_thread = _Thread()
_default_workers: ContextVar[int | None] = ContextVar("workers", default=None)


@contextmanager
def using_workers(workers: int | None) -> Iterator[None]:
    """Set the default for the steps of a job that take no `workers` of their own."""
    token = _default_workers.set(count_workers(workers))
    try:
        yield
    finally:
        _default_workers.reset(token)


def count_workers(workers: int | None = None) -> int:
    """Return `workers`, or the job's default, or the number of cores that this process may use."""
    if workers is None:
        if default := _default_workers.get():
            return default
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if workers < 1:
        raise UsageError(f"workers must be 1 or more, not {workers}")
    return workers


def run_tasks(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    workers: int | None = None,
    executor: Executor | None = None,
) -> Generator[Result, None, None]:
    """Yield `function(task)` for each task, in the order of `tasks`.

    `tasks` is consumed only a bounded way ahead of the results. Without an `executor` the tasks
    run on `workers` threads. When a task raises, or the generator is closed or interrupted, the
    tasks that have not started are cancelled; the running ones are not waited for.
    """
    threads = count_workers(workers)
    if executor is not None:
        depth = QUEUED_PER_WORKER * workers if workers else QUEUED_ON_A_FOREIGN_POOL
        yield from _run_on(executor, function, tasks, depth)
        return

    def join() -> None:
        _thread.pool, _thread.others = pool, threads - 1

    # Even one worker gets a thread: only a main thread outside the codecs can answer Ctrl-C.
    pool = ThreadPoolExecutor(threads, "tilewright", join)
    try:
        yield from _run_on(pool, function, tasks, QUEUED_PER_WORKER * threads)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def share(function: Callable[[Task], object], steps: Iterable[Task]) -> None:
    """Call `function(step)` for each step, in no set order.

    Within a task of `run_tasks`, threads that find no task left take some of the steps. So one
    large task, or the last of many, still uses every core.
    """
    # A helper may stay queued long after this returns, and must then keep nothing alive.
    left = deque(partial(function, step) for step in steps)
    helpers = [_thread.pool.submit(_drain, left) for _ in range(min(_thread.others, len(left) - 1))]
    try:
        _drain(left)
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()


def _drain(calls: deque[partial[object]]) -> None:
    try:
        while True:
            try:
                call = calls.popleft()
            except IndexError:
                return
            call()
    finally:
        calls.clear()  # after an error, the other threads stop too


def _run_on(
    executor: Executor, function: Callable[[Task], Result], tasks: Iterable[Task], depth: int
) -> Iterator[Result]:
    queued: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            queued.append(executor.submit(function, task))
            while queued and (len(queued) >= depth or queued[0].done()):
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        for future in queued:
            future.cancel()
