"""How much disk a plan needs, judged from a few of its tiles."""

import shutil
from bisect import bisect_right
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np

from tilewright.errors import DataError
from tilewright.export.choices import Output
from tilewright.imagery.raster import is_spilled
from tilewright.parallel import run_tasks
from tilewright.planning.blueprint import Blueprint, ScenePlan
from tilewright.sampling.samples import render_samples

SAMPLED_TILES = 24
_OVERHEAD_PER_TILE = 8192  # a label file, a manifest line, a receipt, and part-filled disk blocks


@dataclass(frozen=True)
class Space:
    """In bytes."""

    needed: int  # by the finished data set
    scratch: int  # more, for a while, to unpack the largest scene that has no random access
    free: int


def estimate_space(blueprint: Blueprint, output: Output, out: Path, workers: int | None) -> Space:
    """Nothing is written. Where no tile can be had without unpacking a scene, assume raw pixels."""
    pixel_bytes = output.channels * np.dtype(output.dtype).itemsize
    cheap = [part for part in blueprint.parts if not is_spilled(part.scene.header)]
    measured = run_tasks(partial(_encoded_sizes, output), _spread(cheap), workers)
    sizes = [size for own in measured for size in own] or [blueprint.profile.size**2 * pixel_bytes]
    tiles = sum(len(part.tiles) for part in blueprint.parts)
    headers = [part.scene.header for part in blueprint.parts if part.tiles]
    unpacked = max((h.width * h.height for h in headers if is_spilled(h)), default=0)
    place = out.absolute()
    existing = next(path for path in (place, *place.parents) if path.exists())
    return Space(
        needed=tiles * (sum(sizes) // len(sizes) + _OVERHEAD_PER_TILE),
        scratch=unpacked * pixel_bytes,
        free=shutil.disk_usage(existing).free,
    )


def _spread(parts: list[ScenePlan]) -> list[ScenePlan]:
    """Tiles at even steps through the plan, by scene."""
    starts = [0, *accumulate(len(part.tiles) for part in parts)]
    count = min(SAMPLED_TILES, starts[-1])
    chosen: dict[int, list[int]] = {}
    for step in range(count):
        number = (2 * step + 1) * starts[-1] // (2 * count)
        index = bisect_right(starts, number) - 1
        chosen.setdefault(index, []).append(number - starts[index])
    return [parts[index].subset(numbers) for index, numbers in chosen.items()]


def _encoded_sizes(output: Output, part: ScenePlan) -> list[int]:
    try:
        return [len(output.encode(sample.image)) for sample in render_samples(part)]
    except DataError:
        return []  # the real run will name it
