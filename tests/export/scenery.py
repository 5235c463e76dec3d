"""Small generated scenes, and ways to look at what was cut from them."""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from tilewright.export.stored import load_stored
from tilewright.export.writing import write_dataset
from tilewright.planning.planner import plan_scenes
from tilewright.planning.recipe import Recipe
from tilewright.scenes.opening import open_scenes

SIZE = 64
TILEWRIGHT = [
    sys.executable,
    "-c",
    "from tilewright.cli.main import main; raise SystemExit(main())",
]


def add_scene(root, name, seed=0, side=200, objects=6):
    """Dark noise with white boxes that never touch, and a YOLO label file beside it."""
    rng = np.random.default_rng(seed)
    pixels, rows = rng.integers(0, 100, (side, side, 3), np.uint8), []
    for cell in rng.choice((side // 25) ** 2, objects, replace=False):
        y, x = 25 * np.array(divmod(cell, side // 25)) + 2
        width, height = rng.integers(8, 21, 2)
        pixels[y : y + height, x : x + width] = 255
        box = np.array([x + width / 2, y + height / 2, width, height]) / side
        rows.append(f"{len(rows) % 2} {' '.join(map(str, box))}\n")
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    path.with_suffix(".txt").write_text("".join(rows))
    (root / "classes.txt").write_text("car\nboat\n")
    return path


def damage(path):
    """Spoil a PNG's pixels, leaving its header and its end as they were."""
    content = bytearray(path.read_bytes())
    content[60:-20] = bytes(len(content) - 80)
    path.write_bytes(content)


def plan(source, out=None, **settings):
    stored = load_stored(out) if out else None
    scenes, recipe = open_scenes(source), Recipe(**{"size": SIZE} | settings)
    return plan_scenes(scenes, recipe, previous=stored and stored.previous(scenes, recipe))


def cut(source, out, *, overwrite=False, workers=2, executor=None, progress=None, **settings):
    blueprint = plan(source, None if overwrite else out, **settings)
    return write_dataset(
        blueprint, out, overwrite=overwrite, workers=workers, executor=executor, progress=progress
    )


def contents(out):
    """The bytes of every file that a user sees, and None for every folder."""
    paths = (path for path in Path(out).rglob("*") if ".tilewright" not in path.parts)
    return {p.relative_to(out).as_posix(): p.read_bytes() if p.is_file() else None for p in paths}


def manifest(out):
    return [json.loads(line) for line in (out / "manifest.jsonl").read_text().splitlines()]


def tile_files(out, source=None):
    """The time at which each tile and label file in the manifest was written."""
    lines = [line for line in manifest(out) if source in (None, line["source"])]
    names = [line[key] for line in lines for key in ("image", "labels")]
    return {name: (out / name).stat().st_mtime_ns for name in names}
