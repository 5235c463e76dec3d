"""Loading labels, beside globox, supervision and Ultralytics' label scan."""

import io
import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import TILEWRIGHT, Bench, Row, generate, run, versus

SIDE = 1024
CLASSES = [f"class-{number}" for number in range(15)]

# Each tool's imports, and an expression that loads the folder `root` and counts its objects.
TIMED = """
import json, sys, time
{}
root, start = sys.argv[1], time.perf_counter()
objects = {}
print(json.dumps({{"objects": objects, "seconds": time.perf_counter() - start}}))
"""
OURS = "from tilewright import open", "sum(len(scene.labels) for scene in open(root))"
GLOBOX, SUPERVISION = "from globox import AnnotationSet", "from supervision import DetectionDataset"
GLOBOX_COCO = GLOBOX, "AnnotationSet.from_coco(root + '/instances.json').nb_boxes()"
GLOBOX_VOC = GLOBOX, "AnnotationSet.from_pascal_voc(root + '/Annotations').nb_boxes()"
SUPERVISION_COCO = (
    SUPERVISION,
    "sum(map(len, DetectionDataset.from_coco(root + '/images', root + '/instances.json')"
    ".annotations.values()))",
)
SUPERVISION_QUADS = (
    SUPERVISION,
    "sum(map(len, DetectionDataset.from_yolo(root + '/images', root + '-obb', "
    "root + '-obb/data.yaml', is_obb=True).annotations.values()))",
)
ULTRALYTICS = (
    "from ultralytics.data.dataset import YOLODataset",
    "sum(len(image['cls']) for image in YOLODataset(root + '/images', augment=False, "
    f"data={{'names': {dict(enumerate(CLASSES))}}}).labels)",
)
COCO_PEERS = {"globox": GLOBOX_COCO, "supervision": SUPERVISION_COCO}
# The format, its title, images, objects in each, the peers and the target.
CASES = [
    ("coco", "COCO boxes", 10_000, 100, COCO_PEERS, 2),
    ("polygons", "COCO polygons", 10_000, 100, {"globox": GLOBOX_COCO}, 2),
    ("dota", "DOTA quads", 2_000, 500, {"supervision": SUPERVISION_QUADS}, 2),
    ("voc", "VOC boxes", 10_000, 7, {"globox": GLOBOX_VOC}, 0),
    ("yolo", "YOLO boxes", 100_000, 7, {"Ultralytics": ULTRALYTICS}, 2),
]


def rows(bench: Bench) -> Iterator[Row]:
    for format, title, images, each, peers, target in CASES:
        images = 20 if bench.small else images
        root = generate(bench.work / f"{format}-{images}", make, format, images, each)
        objects = images * each
        case = f"{objects:,} {title} of {images:,} images"
        if format == "yolo":
            case, ours = f"`stats` on {case}", [TILEWRIGHT, "stats", "--json"]
        else:
            case, ours = f"`tw.open` on {case}", [sys.executable, "-c", TIMED.format(*OURS)]
        seconds = statistics.median(load(ours, root, objects) for _ in range(bench.rounds))
        for peer, script in peers.items():
            theirs = load([bench.peers, "-c", TIMED.format(*script)], root, objects)
            (root / "labels.cache").unlink(missing_ok=True)
            yield versus(case, seconds, peer, theirs, target=target)


def load(command: list, root: Path, objects: int) -> float:
    """The seconds that a script reports, or those of the whole process."""
    done = run([*command, root])
    result = json.loads(done.stdout[done.stdout.index("{") :])
    if result["objects"] != objects:
        raise RuntimeError(f"expected {objects} objects in {root}, but got {result['objects']}")
    return result.get("seconds", done.seconds)


def make(root: Path, format: str, images: int, each: int) -> None:
    """Blank pictures, whose objects have their corners on random ellipses."""
    import numpy as np
    from PIL import Image

    random = np.random.default_rng(0)
    picture = io.BytesIO()
    Image.new("L", (SIDE, SIDE)).save(picture, "JPEG", optimize=True)
    annotations = []
    for image in range(images):
        name = f"{image:06}"
        write(root / "images" / f"{name}.jpg", picture.getvalue())
        ids = random.integers(len(CLASSES), size=each).tolist()
        centres, sides = random.uniform(80, SIDE - 80, (each, 2)), random.uniform(8, 90, (each, 2))
        corners, turns = (4, random.uniform(0, 7, (each, 1))) if format == "dota" else (12, 0)
        angles = turns + np.arange(corners) * 2 * np.pi / corners
        rings = np.stack([np.cos(angles), np.sin(angles)], -1) * sides[:, None] / 2
        rings = (centres[:, None] + rings).reshape(each, -1)
        if format == "yolo":
            write(root / "labels" / f"{name}.txt", yolo(ids, np.hstack([centres, sides]).tolist()))
        elif format == "dota":
            quads = rings.round(1).tolist()
            write(root / "labelTxt" / f"{name}.txt", dota(ids, quads))
            write(Path(f"{root}-obb") / f"{name}.txt", yolo(ids, quads))
        elif format == "voc":
            boxes = np.hstack([centres - sides / 2, centres + sides / 2]).astype(int).tolist()
            write(root / "Annotations" / f"{name}.xml", voc(name, ids, boxes))
        else:
            boxes = np.hstack([centres - sides / 2, sides]).round(2).tolist()
            for box, class_id, ring in zip(boxes, ids, rings.round(2).tolist(), strict=True):
                annotation = {"id": len(annotations) + 1, "image_id": image, "bbox": box}
                annotation |= {"category_id": class_id + 1, "area": round(box[2] * box[3], 2)}
                annotation |= {"iscrowd": 0, "segmentation": [] if format == "coco" else [ring]}
                annotations.append(annotation)
    if format == "dota":
        write(Path(f"{root}-obb/data.yaml"), json.dumps({"names": CLASSES}))
    elif annotations:
        size = {"width": SIDE, "height": SIDE}
        content = {
            "images": [{"id": n, "file_name": f"{n:06}.jpg", **size} for n in range(images)],
            "categories": [{"id": n, "name": name} for n, name in enumerate(CLASSES, 1)],
            "annotations": annotations,
        }
        write(root / "instances.json", json.dumps(content))


def write(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def yolo(ids: list[int], pixels: list[list[float]]) -> str:
    rows = zip(ids, pixels, strict=True)
    return "".join(f"{i} {' '.join(f'{v / SIDE:.6f}' for v in row)}\n" for i, row in rows)


def dota(ids: list[int], quads: list[list[float]]) -> str:
    rows = (f"{' '.join(map(str, q))} {CLASSES[i]} 0\n" for i, q in zip(ids, quads, strict=True))
    return "imagesource:made\ngsd:0.3\n" + "".join(rows)


def voc(name: str, ids: list[int], boxes: list[list[int]]) -> str:
    size = f"<size><width>{SIDE}</width><height>{SIDE}</height></size>"
    box = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    objects = "".join(
        f"<object><name>{CLASSES[i]}</name><difficult>0</difficult>{box.format(*edges)}</object>\n"
        for i, edges in zip(ids, boxes, strict=True)
    )
    return f"<annotation><filename>{name}.jpg</filename>{size}\n{objects}</annotation>\n"
