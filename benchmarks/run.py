"""Run the speed benchmarks one after another, and print their tables."""

import argparse
import importlib
import re
from dataclasses import astuple
from pathlib import Path

from harness import Bench

NAMES = [
    "commands",
    "cut",
    "large_rasters",
    "many_scenes",
    "planning",
    "labels",
    "augment",
    "text",
    "predict",
    "report",
]
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
HEAD = "| Case | Tilewright | Against | Ratio | Target |\n|---|--:|---|--:|---|"


def measure(name: str, bench: Bench) -> str:
    """Print a benchmark's rows as they come, and return them as a table."""
    bench.work.mkdir(parents=True, exist_ok=True)
    lines = [HEAD]
    print(f"\n## {name}\n\n{HEAD}", flush=True)
    for row in importlib.import_module(name).rows(bench):
        lines.append(f"| {' | '.join(astuple(row))} |")
        print(lines[-1], flush=True)
    return "\n".join(lines)


def record(name: str, table: str) -> None:
    """Replace the table that follows the page's `<!-- name -->` line."""
    old = rf"(<!-- {name} -->\n\n)(\|.*\n)*"
    page, count = re.subn(old, lambda found: f"{found[1]}{table}\n", PAGE.read_text("utf-8"))
    if count != 1:
        raise SystemExit(f"{PAGE} needs one line <!-- {name} -->, and an empty line after it")
    PAGE.write_text(page, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("work", type=Path, help="scratch space; generated inputs are kept in it")
    parser.add_argument("--peers", type=Path, required=True, help="a Python that has the peers")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--small", action="store_true", help="toy sizes, to try the scripts")
    mode.add_argument("--record", action="store_true", help=f"write the tables into {PAGE.name}")
    options = parser.parse_args()
    data, work, peers = (path.absolute() for path in (options.data, options.work, options.peers))
    for name in options.only:
        table = measure(name, Bench(data, work / name, peers, options.small))
        if options.record:
            record(name, table)


if __name__ == "__main__":
    main()
