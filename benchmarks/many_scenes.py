"""`tilewright cut` on many small scenes, a second run of the finished job, and a task on Dask."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from cut import TILE, afresh, counted_mosaics
from harness import TILEWRIGHT, WORKERS, figure, generate, run, take_turns, versus

SIDE = 256
IMPORTS = "import tilewright.cli.main, tilewright.cli.cut"


def make_scenes(root, photo, count):
    import cv2

    pixels, rng = cv2.imread(str(photo)), random.Random(0)
    for folder in "images", "labels":
        (root / folder).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        y, x = (rng.randint(0, size - SIDE) for size in pixels.shape[:2])
        cv2.imwrite(str(root / f"images/{number:06}.jpg"), pixels[y : y + SIDE, x : x + SIDE])
        centres = [(rng.uniform(0.1, 0.9), rng.uniform(0.1, 0.9)) for _ in range(4)]
        rows = [f"{rng.randrange(3)} {x:.4f} {y:.4f} 0.15 0.1\n" for x, y in centres]
        (root / f"labels/{number:06}.txt").write_text("".join(rows))
    (root / "classes.txt").write_text("a\nb\nc\n")
    time.sleep(3)  # a source that changed a moment ago is always read again


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def measure_dask(source, out, side):
    """Print the CPU seconds of the client, the scheduler and the workers while writing."""
    import psutil

    import tilewright as tw
    from tilewright.export.cluster import dask_cluster
    from tilewright.export.writing import write_dataset

    dask, address_file = [sys.executable, "-m", "dask"], out.with_name("scheduler.json")
    address_file.unlink(missing_ok=True)
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", address_file]
    commands = [[*dask, "scheduler", "--port", "0", *local]]
    commands += [[*dask, "worker", "--nthreads", "1", "--no-nanny", *local]] * WORKERS
    processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    try:
        plan = tw.plan(tw.open(source), tw.Recipe(size=side))
        while not (address_file.exists() and address_file.stat().st_size):
            time.sleep(0.1)
        with dask_cluster(json.loads(address_file.read_text())["address"]) as cluster:
            cluster.client.wait_for_workers(WORKERS)
            watched = [psutil.Process(pid) for pid in [os.getpid(), *(p.pid for p in processes)]]
            for _ in range(2):  # the first round pays for the workers' imports
                shutil.rmtree(out, ignore_errors=True)
                before = [cpu_seconds(process) for process in watched]
                write_dataset(plan.blueprint, out, executor=cluster)
                used = [cpu_seconds(p) - start for p, start in zip(watched, before, strict=True)]
    finally:
        for process in processes:
            process.kill()
            process.wait()
    print(json.dumps({"client": used[0], "scheduler": used[1], "workers": sum(used[2:])}))


def rows(bench):
    photo, out = bench.data / "dota/images/P0000.jpg", bench.work / "out"
    few, many = (20, 40) if bench.small else (2000, 20_000)
    sources = {n: generate(bench.work / f"scenes-{n}", make_scenes, photo, n) for n in (few, many)}

    def twice(count):
        command = [TILEWRIGHT, "cut", sources[count], out, "--size", SIDE, "-j", WORKERS]
        first = take_turns({"first": partial(afresh, command, out, count)}, bench.rounds)["first"]
        tools = {
            "again": lambda: run(command),
            "start": lambda: run([sys.executable, "-c", IMPORTS]),
        }
        return first, *take_turns(tools, bench.rounds).values()

    costs = {}
    for count in few, many:
        first, again, start = twice(count)
        case, costs[count] = f"{count:,} scenes", 1000 * first.seconds / count
        share = 100 * again.seconds / first.seconds
        yield figure(f"{case}, each", costs[count], "ms")
        yield figure(f"{case}, peak memory", first.megabytes, "MB", at_most=1000)
        yield figure(f"{case}, a second run over the first", share, "%", at_most=5)
        yield versus(
            f"{case}, a second run", again.seconds, "only importing the command", start.seconds
        )
    yield figure(f"A scene of {many:,} over one of {few:,}", costs[many] / costs[few], at_most=1)

    count, mosaics = counted_mosaics(bench)
    jobs = {"photo": (sources[few], few, SIDE), "mosaic": (mosaics / "jpg/dota", count, TILE)}
    for kind, (source, count, side) in jobs.items():
        seconds = json.loads(run([sys.executable, __file__, source, out, side]).stdout)
        for name, used in seconds.items():
            yield figure(f"Dask, CPU time of the {name} for a {kind}", 1000 * used / count, "ms")
        slowest = max(seconds["client"], seconds["scheduler"])
        yield figure("Workers that this could keep busy", round(seconds["workers"] / slowest))
    shutil.rmtree(out)


if __name__ == "__main__":
    measure_dask(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
