"""A Dask cluster as an `Executor`, and the check that workers share our storage."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, InvalidStateError, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Any

from tilewright.errors import MissingExtraError, TilewrightError, UsageError
from tilewright.parallel import Result

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 120
_DASK_LOGS = "distributed", "distributed.client"


class Cluster(Executor):
    """A Dask client as an `Executor` that can also reach each of its workers.

    Dask's own executor waits for the scheduler on every cancel, which makes Ctrl-C slow, and its
    futures never end if the scheduler dies.
    """

    def __init__(self, client: Any) -> None:
        self.client = client

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        self.require_connection()
        # Tasks write files, so Dask must not answer one from the result of an equal one.
        remote = self.client.submit(fn, *args, pure=False, **kwargs)
        local: Future[Result] = _WatchedFuture(self)

        async def fetch() -> None:
            with suppress(InvalidStateError):  # it was cancelled meanwhile
                try:
                    local.set_result(await remote)
                except Exception as error:
                    local.set_exception(error)

        local.add_done_callback(lambda _: remote.release())
        self.client.loop.add_callback(fetch)
        return local

    def require_connection(self) -> None:
        if self.client.status != "running":
            raise CancelledError


class _WatchedFuture(Future[Result]):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__()
        self._cluster = cluster

    def result(self, timeout: float | None = None) -> Result:
        while timeout is None and not wait([self], 0.25).done and not self.cancelled():
            self._cluster.require_connection()
        return super().result(timeout)


def require_shared(executor: Executor, read: Sequence[Path], write: Sequence[Path] = ()) -> None:
    """Refuse an executor whose workers cannot read the files `read` or write the folders `write`.

    Every worker of a `Cluster` is asked. Other executors offer no way to address a worker, so one
    of theirs stands for all.
    """
    paths = [str(path.absolute()) for path in read], [str(path.absolute()) for path in write]
    if isinstance(executor, Cluster):
        faults = executor.client.run(_first_fault, *paths)
    else:
        faults = {"of the executor": executor.submit(_first_fault, *paths).result()}
    for worker, fault in sorted(faults.items()):
        if fault:
            raise UsageError(
                f"the worker {worker} {fault}. Workers read the scenes and write the tiles "
                "themselves: put SRC and OUT on storage that has the same path on every machine"
            )


def _first_fault(read: Sequence[str], write: Sequence[str]) -> str | None:
    for paths, mode, verb in (read, os.R_OK, "read"), (write, os.W_OK, "write to"):
        for path in paths:
            if not os.access(path, mode):
                return f"cannot {verb} {path}"
    return None


@contextmanager
def dask_cluster(address: str, read: Sequence[Path] = ()) -> Iterator[Cluster]:
    """Connect to the Dask scheduler at `address`, whose workers must be able to read `read`."""
    try:
        import distributed
    except ImportError as error:
        raise MissingExtraError("dask", "running on a Dask scheduler") from error
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"no Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "or leave --scheduler out to work on this machine"
        ) from error
    # Dask logs tracebacks for what is explained below.
    levels = {log: log.level for log in map(logging.getLogger, _DASK_LOGS)}
    for log in levels:
        log.setLevel(logging.CRITICAL)

    def close() -> None:
        client.close()
        for log, level in levels.items():
            log.setLevel(level)

    try:
        _require_workers(client, address)
        cluster = Cluster(client)
        require_shared(cluster, read)
        yield cluster
    except dask.KilledWorker as error:
        raise TilewrightError(
            "one task took down several Dask workers, most likely for lack of memory. Give them "
            "more (`dask worker --memory-limit`) and run the same command to resume"
        ) from error
    except (CancelledError, dask.comm.CommClosedError) as error:
        raise TilewrightError(
            f"the Dask scheduler at {address} went away. Run the same command to resume"
        ) from error
    finally:
        # A busy scheduler takes seconds to answer, and Ctrl-C must not wait for it.
        closing = Thread(target=close, daemon=True)
        closing.start()
        closing.join(0.5)


def _require_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
    except TimeoutError as error:
        raise UsageError(
            f"no worker joined {address} in {FIRST_WORKER_SECONDS} s. "
            f"Start some with `dask worker {address}`"
        ) from error
    ours = client.get_versions(packages=["tilewright"])
    wanted = ours["client"]["packages"]["tilewright"]
    for worker, versions in sorted(ours["workers"].items()):
        found = versions["packages"]["tilewright"]
        if found != wanted:
            raise UsageError(
                f"the worker {worker} has {f'Tilewright {found}' if found else 'no Tilewright'}. "
                f"Install {wanted} there, as on this machine"
            )
