"""How long the command takes to answer when it has little to do."""

from collections.abc import Iterator
from functools import partial

from harness import TILEWRIGHT, Bench, Row, figure, run, take_turns


def rows(bench: Bench) -> Iterator[Row]:
    dota, icdar, out = bench.data / "dota", bench.data / "icdar2015", bench.work / "out"
    calls = {
        "`--help`": ["--help"],
        "`cut --help`": ["cut", "--help"],
        "`network yolov8`": ["network", "yolov8"],
        "`stats`: 14 DOTA scenes": ["stats", dota],
        "`check --quick`: the same": ["check", "--quick", dota],
        "`check`, which decodes them": ["check", dota],
        "`convert` them to COCO": ["convert", dota, out, "--to", "coco", "--overwrite"],
        "`preview`: 4 samples of ICDAR 2015": ["preview", icdar, bench.work / "east.png"],
    }
    tools = {case: partial(run, [TILEWRIGHT, *words]) for case, words in calls.items()}
    for case, result in take_turns(tools, 3 * bench.rounds).items():
        yield figure(case, result.seconds, "s", at_most=0.3 if case == "`--help`" else None)
