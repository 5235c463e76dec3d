"""`tilewright cut` beside mmrotate's splitter, Ultralytics, SAHI and the bare codecs."""

import json
import os
import random
import shutil
import sys
from functools import partial
from pathlib import Path

from harness import TILEWRIGHT, WORKERS, figure, generate, run, take_turns, versus

SIDE, PATCH, TILE, OVERLAP, QUALITY = 4000, 1000, 1024, 200, 95
GRID = [
    *f"--placement grid --size {TILE} --overlap {OVERLAP} --downsample 1 --background all".split(),
    *f"--val 0 --no-report -j {WORKERS}".split(),
]
# The suffixes of scenes and of tiles, the target against mmrotate, and the other tools to run.
CASES = {
    "PNG to PNG": ("png", "png", 3, []),
    "PNG to JPEG": ("png", "jpg", 2, ["Ultralytics"]),
    "JPEG to JPEG": ("jpg", "jpg", 1.8, ["Ultralytics", "SAHI"]),
}

FIND_MMROTATE = "import importlib.util as u; print(u.find_spec('mmrotate').origin)"
ULTRALYTICS = f"""
import sys
from ultralytics.data.split_dota import split_images_and_labels
split_images_and_labels(sys.argv[1], sys.argv[2], "train", ({TILE},), ({OVERLAP},))
"""
# SAHI has no quality setting, so Pillow's default of 75 is raised to what the others use.
SAHI = f"""
import functools, sys
from PIL import Image
from sahi.slicing import slice_coco
Image.Image.save = functools.partialmethod(Image.Image.save, quality={QUALITY})
ratio = {OVERLAP} / {TILE}
slice_coco(sys.argv[1] + "/coco.json", sys.argv[1] + "/images/train", "tiles", sys.argv[2],
           slice_height={TILE}, slice_width={TILE}, overlap_height_ratio=ratio,
           overlap_width_ratio=ratio, out_ext=".jpg")
"""
# The quickest calls that we know, with no labels, no checks and no plan.
FLOOR = f"""
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import numpy, simplejpeg
from tilewright.export.allocator import keep_freed_memory
from tilewright.imagery.encode import encode_tile

def decode(path):
    if path.suffix == ".jpg":
        return simplejpeg.decode_jpeg(path.read_bytes())
    import rasterio
    image = numpy.empty(({SIDE}, {SIDE}, 3), "uint8")
    with rasterio.open(path) as scene:
        scene.read(out=image.transpose(2, 0, 1))
    return image

def encode(tile):
    if sys.argv[3] == "png":
        return encode_tile(tile, "png")
    return simplejpeg.encode_jpeg(tile, {QUALITY}, colorsubsampling="420")

def cut(path):
    image, origins = decode(path), [*range(0, {SIDE - TILE}, {TILE - OVERLAP}), {SIDE - TILE}]
    for y in origins:
        for x in origins:
            tile = image[y : y + {TILE}, x : x + {TILE}]
            name = f"{{path.stem}}_{{x}}_{{y}}.{{sys.argv[3]}}"
            Path(sys.argv[2], name).write_bytes(encode(tile))

keep_freed_memory()
Path(sys.argv[2]).mkdir()
list(ThreadPoolExecutor({WORKERS}).map(cut, Path(sys.argv[1]).iterdir()))
"""


def read_real_scenes(folder):
    """Return (pixels, quads, class names) of each scene that a patch fits in."""
    import cv2
    import numpy as np

    scenes = []
    for path in sorted((folder / "images").iterdir()):
        pixels = cv2.imread(str(path))
        lines = (folder / "labelTxt" / f"{path.stem}.txt").read_text().splitlines()
        rows = [row for row in map(str.split, lines) if len(row) >= 9]
        if min(pixels.shape[:2]) >= PATCH:
            quads = np.array([row[:8] for row in rows], float).reshape(-1, 4, 2)
            scenes.append((pixels, quads, np.array([row[8] for row in rows])))
    return scenes


def paste_mosaic(scenes, rng):
    import numpy as np

    mosaic, objects = np.empty((SIDE, SIDE, 3), np.uint8), []
    for top in range(0, SIDE, PATCH):
        for left in range(0, SIDE, PATCH):
            pixels, quads, names = rng.choice(scenes)
            y, x = (rng.randint(0, size - PATCH) for size in pixels.shape[:2])
            mosaic[top : top + PATCH, left : left + PATCH] = pixels[y : y + PATCH, x : x + PATCH]
            moved = quads - (x, y)
            inside = ((moved >= 0) & (moved <= PATCH)).all(axis=(1, 2))
            objects += zip(moved[inside] + (left, top), names[inside].tolist(), strict=True)
    return mosaic, objects


def make_mosaics(work, dota, count):
    """Write each mosaic as PNG and as JPEG, in the layout and label format that each tool wants."""
    import cv2

    shutil.rmtree(work)  # what an interrupted run left
    scenes, rng = read_real_scenes(dota), random.Random(0)
    classes = sorted({name for _, _, names in scenes for name in names.tolist()})
    annotations = []
    for number in range(count):
        mosaic, objects = paste_mosaic(scenes, rng)
        dota_rows, yolo_rows = [], []
        for quad, name in objects:
            corners, category = quad.ravel().tolist(), classes.index(name)
            dota_rows.append(" ".join(f"{v:.1f}" for v in corners) + f" {name} 0\n")
            yolo_rows.append(f"{category} " + " ".join(f"{v / SIDE:.6f}" for v in corners) + "\n")
            box = [*quad.min(0).tolist(), *(quad.max(0) - quad.min(0)).tolist()]
            annotations.append(
                {"id": len(annotations) + 1, "image_id": number + 1, "category_id": category + 1}
                | {"bbox": box, "area": box[2] * box[3], "segmentation": [corners], "iscrowd": 0}
            )
        for suffix in "png", "jpg":
            stem, root = f"M{number:03}", work / suffix
            for folder in "dota/images", "dota/labelTxt", "yolo/images/train", "yolo/labels/train":
                (root / folder).mkdir(parents=True, exist_ok=True)
            image = root / "dota/images" / f"{stem}.{suffix}"
            cv2.imwrite(str(image), mosaic)
            shutil.copy(image, root / "yolo/images/train" / image.name)
            (root / "dota/labelTxt" / f"{stem}.txt").write_text("".join(dota_rows))
            (root / "yolo/labels/train" / f"{stem}.txt").write_text("".join(yolo_rows))
    for suffix in "png", "jpg":
        images = [
            {"id": n + 1, "file_name": f"M{n:03}.{suffix}", "width": SIDE, "height": SIDE}
            for n in range(count)
        ]
        categories = [{"id": n + 1, "name": name} for n, name in enumerate(classes)]
        coco = {"images": images, "annotations": annotations, "categories": categories}
        (work / suffix / "yolo/coco.json").write_text(json.dumps(coco))


def commands(peers, root, out, suffix):
    """Each tool's command for the mosaics in `root`."""
    package = Path(run([peers, "-c", FIND_MMROTATE]).stdout.strip()).parent
    codec = ["--codec", "jpeg", "--quality", QUALITY] if suffix == "jpg" else ["--codec", "png"]
    return {
        "ours": [TILEWRIGHT, "cut", root / "dota", out, *GRID, *codec],
        "mmrotate": [
            *(peers, package / ".mim/tools/data/dota/split/img_split.py"),
            *f"--nproc {WORKERS} --sizes {TILE} --gaps {OVERLAP} --save-ext .{suffix}".split(),
            *("--img-dirs", root / "dota/images", "--ann-dirs", root / "dota/labelTxt"),
            *("--save-dir", out),
        ],
        "floor": [sys.executable, "-c", FLOOR, root / "dota/images", out, suffix],
        "Ultralytics": [peers, "-c", ULTRALYTICS, root / "yolo", out],
        "SAHI": [peers, "-c", SAHI, root / "yolo", out],
    }


def afresh(command, out, tiles=None):
    """Time a command that fills `out`, and check that it wrote as many tiles as the others."""
    shutil.rmtree(out, ignore_errors=True)
    os.sync()
    result = run(command)
    written = sum(path.suffix in (".png", ".jpg") for path in out.rglob("*"))
    if tiles not in (None, written):
        raise RuntimeError(f"{command[:2]} wrote {written} tiles, not {tiles}")
    return result


def grid_side(side):
    """How many tiles the grid has along a side."""
    return len(range(0, side - TILE, TILE - OVERLAP)) + 1


def counted_mosaics(bench):
    """They lie beside the benchmarks' own folders, since two use them."""
    count = 1 if bench.small else 24
    folder = bench.work.with_name(f"mosaics-{count}")
    return count, generate(folder, make_mosaics, bench.data / "dota", count)


def rows(bench):
    (count, mosaics), out = counted_mosaics(bench), bench.work / "out"
    for case, (source, suffix, target, slow) in CASES.items():
        tools = {
            name: partial(afresh, command, out, count * grid_side(SIDE) ** 2)
            for name, command in commands(bench.peers, mosaics / source, out, suffix).items()
        }
        quick = "ours", "mmrotate", "floor"
        runs = take_turns({name: tools[name] for name in quick}, bench.rounds)
        ours, mmrotate, floor = (runs[name].seconds for name in quick)
        yield versus(case, ours, "mmrotate", mmrotate, target=target)
        bare = f"the bare codecs ({mmrotate / floor:.2f}x mmrotate)"
        yield versus(f"{case}, against its floor", ours, bare, floor)
        for name in slow:
            yield versus(case, ours, name, tools[name]().seconds)
        yield figure(f"{case}, peak memory", runs["ours"].megabytes, "MB", at_most=400)

    for name in "dota", "yolo_dota":
        command = [TILEWRIGHT, "cut", bench.data / name, out, "-j", WORKERS]
        ways = {"defaults": command, "no report": [*command, "--no-report"]}
        tools = {way: partial(afresh, words, out) for way, words in ways.items()}
        for way, result in take_turns(tools, bench.rounds).items():
            yield figure(f"Real scenes ({name}), {way}", result.seconds, "s")
    shutil.rmtree(out)
