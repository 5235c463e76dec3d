"""The time and size of the report, what it adds to a cut, and the demo."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import TILEWRIGHT, Bench, Row, Run, figure, generate, run, take_turns

GRID = "--placement", "grid", "--overlap", 0, "--background", "all", "--codec", "jpeg"
# Planning so many photographs is not what is measured, so a few are planned and repeated.
PLAN_OF_PHOTOS = """
import dataclasses, itertools, sys, tilewright as tw
few = tw.plan(sys.argv[1]).blueprint
parts = list(itertools.islice(itertools.cycle(few.parts), int(sys.argv[2])))
tw.Plan(dataclasses.replace(few, parts=parts)).write_report(sys.argv[3])
"""


def make_tiles(folder: Path, scenes: int, side: int, objects: int, tile: int) -> None:
    """Cut scenes of random pixels, which compress worst, with oriented boxes of 20 classes."""
    import cv2
    import numpy as np

    rng, src = np.random.default_rng(0), folder / "scenes"
    src.mkdir(exist_ok=True)
    for number in range(scenes):
        cv2.imwrite(str(src / f"{number}.jpg"), rng.integers(0, 256, (side, side, 3), np.uint8))
        centres = rng.uniform(20, side - 20, (objects, 2)) @ (1, 1j)
        turns = np.exp(2j * np.pi * rng.random(objects)) * rng.uniform(4, 12, objects)
        corners = centres[:, None] + turns[:, None] * [-1 - 0.4j, 1 - 0.4j, 1 + 0.4j, -1 + 0.4j]
        lines = np.column_stack([rng.integers(0, 20, objects), corners.view(float) / side])
        np.savetxt(src / f"{number}.txt", lines, ["%d"] + ["%.6f"] * 8)
    run([TILEWRIGHT, "cut", src, folder / "tiles", "--size", tile, *GRID, "--no-report"])


def page_rows(case: str, command: list[object], page: Path, rounds: int) -> Iterator[Row]:
    (timed,) = take_turns({case: lambda: run(command)}, rounds).values()
    yield figure(case, timed.seconds, "s", at_most=10)
    yield figure("Its page", page.stat().st_size / 1e6, "MB", at_most=10)


def rows(bench: Bench) -> Iterator[Row]:
    sets = {"many": (40, 3200, 10_000, 64), "crowded": (6, 2000, 12_000, 640)}
    for name, (scenes, side, objects, tile) in sets.items():
        sizes = (2, 700, 300, tile) if bench.small else (scenes, side, objects, tile)
        out = generate(bench.work / f"{name}-{sizes[0]}", make_tiles, *sizes) / "tiles"
        tiles = (out / "manifest.jsonl").read_bytes().count(b"\n")
        case = f"`report`: {tiles:,} tiles of {tile} px, {sizes[0] * sizes[2]:,} objects"
        yield from page_rows(case, [TILEWRIGHT, "report", out], out / "report.html", bench.rounds)

    photos, page = 100 if bench.small else 100_000, bench.work / "photos.html"
    command = [sys.executable, "-c", PLAN_OF_PHOTOS, bench.data / "coco", photos, page]
    yield from page_rows(f"`plan.write_report`: {photos:,} photos", command, page, bench.rounds)

    def afresh(*words: object) -> Run:
        shutil.rmtree(bench.work / "out", ignore_errors=True)
        return run([TILEWRIGHT, *words, bench.work / "out"])

    jobs = {
        "bare": lambda: afresh("cut", "--no-report", bench.data / "dota"),
        "reported": lambda: afresh("cut", bench.data / "dota"),
        "demo": lambda: afresh("demo"),
    }
    bare, reported, demo = (one.seconds for one in take_turns(jobs, bench.rounds).values())
    yield figure("`cut --no-report`: 14 DOTA scenes", bare, "s")
    yield figure("What its report adds", reported - bare, "s", at_most=3)
    yield figure("`demo`", demo, "s", at_most=15)
