"""What the benchmarks share: their inputs, the timing of a process, and the rows of a table."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

TILEWRIGHT = Path(sys.executable).with_name("tilewright")
WORKERS = 2
# The peers stay offline, and every tool has its bytecode cache, as it does once installed.
ENVIRONMENT = {
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_VERBOSE": "false",
    "NO_ALBUMENTATIONS_UPDATE": "1",
    "PYTHONDONTWRITEBYTECODE": "",
}


@dataclass(frozen=True)
class Bench:
    """A benchmark is a module with `rows(bench) -> Iterator[Row]`."""

    data: Path  # the public data sets
    work: Path  # this benchmark's own folder; what it generates there is kept for the next run
    peers: Path  # a Python that has the peers, and Tilewright too
    small: bool  # toy sizes and one round: tries the script, measures nothing

    @property
    def rounds(self) -> int:
        return 1 if self.small else 3


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # the peak of its largest process
    stdout: str


@dataclass(frozen=True)
class Row:
    case: str
    ours: str
    against: str = ""
    ratio: str = ""
    target: str = ""


def run(command: Sequence[object]) -> Run:
    """Time a whole process. Needs `os.wait4`, so a POSIX system."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(
            words, stdout=stdout, stderr=stderr, env=os.environ | ENVIRONMENT
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        stdout.seek(0)
        stderr.seek(0)
        if status:
            raise RuntimeError(f"{words[:3]} failed:\n{stderr.read()[-2000:]}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Run(seconds, usage.ru_maxrss * unit / 1e6, stdout.read())


def take_turns(tools: Mapping[str, Callable[[], Run]], rounds: int) -> dict[str, Run]:
    """Run the tools round after round; return each one's median time and greatest memory."""
    runs = [[tool() for tool in tools.values()] for _ in range(rounds)]
    return {
        name: Run(
            statistics.median(one.seconds for one in its),
            max(one.megabytes for one in its),
            its[-1].stdout,
        )
        for name, its in zip(tools, zip(*runs, strict=True), strict=True)
    }


def generate(folder: Path, make: Callable[..., None], *arguments: object) -> Path:
    """Call `make(folder, *arguments)` unless an earlier run finished it.

    It runs in a process of its own, because a child starts with its parent's peak memory.
    """
    done = folder.with_name(f"{folder.name}.done")
    if not done.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(make, folder, *arguments).result()
        done.touch()
    return folder


def versus(
    case: str, ours: float, peer: str, theirs: float, *, unit: str = "s", target: float = 0
) -> Row:
    """Compare two costs, of which less is better. `target` is the least ratio aimed at."""
    ratio = theirs / ours
    verdict = _verdict(f"{target:g}x", ratio >= target) if target else ""
    against = f"{peer}, {_amount(theirs, unit)}"
    return Row(case, _amount(ours, unit), against, f"{_amount(ratio, '')}x", verdict)


def figure(case: str, value: float, unit: str = "", *, at_most: float | None = None) -> Row:
    """A measure that has no peer."""
    if at_most is None:
        return Row(case, _amount(value, unit))
    aim = f"at most {at_most:,g} {unit}".strip()
    return Row(case, _amount(value, unit), target=_verdict(aim, value <= at_most))


def _amount(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if value >= 99.95 or isinstance(value, int) else f"{value:#.3g}"
    return f"{number} {unit}".strip()


def _verdict(aim: str, met: bool) -> str:
    return f"{aim}: {'met' if met else '**missed**'}"
