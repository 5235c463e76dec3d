"""Check that the real Ultralytics loader and pycocotools take what `tilewright cut` writes.

    PEERS_PYTHON checks/trainers.py TILEWRIGHT_COMMAND WORK SRC [SRC ...]

Run it with the Python of an environment that has ultralytics and pycocotools. For each SRC it cuts
the same tiles in several formats, and compares what each reader returns with the COCO or DOTA
file of the same tile, which hold pixels and are written by other code. It ends with one epoch of
the training command that `cut` printed, from random weights.
"""

import argparse
import contextlib
import io
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

TOLERANCE = 0.02  # pixels; COCO and DOTA files hold two decimals


def cut(tilewright, source, out, *flags):
    shutil.rmtree(out, ignore_errors=True)
    command = [tilewright, "cut", source, out, "--no-report", *flags]
    subprocess.run(command, check=True, capture_output=True)
    return [json.loads(line) for line in (out / "manifest.jsonl").read_text().splitlines()]


def ultralytics_sets(out, task):
    from ultralytics.data.dataset import YOLODataset
    from ultralytics.data.utils import check_det_dataset

    data = check_det_dataset(str(out / "data.yaml"), autodownload=False)
    side = json.loads((out / "profile.json").read_text())["size"]
    for folder in dict.fromkeys(data[split] for split in ("train", "val")):
        yield YOLODataset(img_path=folder, data=data, task=task, imgsz=side, augment=False)


def ultralytics_labels(out, task, lines):
    """Each tile's classes and its boxes or corners in pixels, by stem, as the loader holds them."""
    found = {}
    for dataset in ultralytics_sets(out, task):
        for index, label in enumerate(dataset.labels):
            height, width = label["shape"]
            assert len(dataset[index]["cls"]) == len(label["cls"]), label["im_file"]
            if task == "obb":
                shapes = np.reshape(label["segments"], (-1, 4, 2)) * (width, height)
            else:
                centres, sizes = np.split(label["bboxes"] * ((width, height) * 2), 2, axis=1)
                shapes = np.hstack([centres - sizes / 2, sizes])
            found[Path(label["im_file"]).stem] = label["cls"].ravel(), shapes
    assert found.keys() == {Path(line["image"]).stem for line in lines}, "a file was rejected"
    return found


def coco_labels(out, lines):
    """The same from pycocotools, which must also score the labels against themselves as perfect."""
    found = {}
    for name in {line["labels"] for line in lines}:
        with contextlib.redirect_stdout(io.StringIO()):
            coco = COCO(out / name)
            for image_id, image in coco.imgs.items():
                own = [a for a in coco.imgToAnns[image_id] if not a["iscrowd"]]
                classes, boxes = [a["category_id"] - 1 for a in own], [a["bbox"] for a in own]
                found[Path(image["file_name"]).stem] = classes, np.reshape(boxes, (-1, 4))
                assert all(coco.annToRLE(annotation) for annotation in own)
            keys = "image_id", "category_id", "bbox"
            objects = [a for a in coco.anns.values() if not a["iscrowd"]]
            results = coco.loadRes([{key: a[key] for key in keys} | {"score": 1} for a in objects])
            scoring = COCOeval(coco, results, "bbox")
            scoring.params.maxDets = [10_000]
            scoring.evaluate()
            scoring.accumulate()
        precision = scoring.eval["precision"][..., 0, 0]
        assert precision[precision >= 0].min() > 0.999, name
    return found


def dota_labels(out, lines):
    names, found = (out / "classes.txt").read_text().split(), {}
    for line in lines:
        rows = [row.split() for row in (out / line["labels"]).read_text().splitlines()]
        corners = np.array([row[:8] for row in rows], float).reshape(-1, 4, 2)
        found[Path(line["image"]).stem] = [names.index(row[8]) for row in rows], corners
    return found


def compare(title, loaded, reference):
    """Ultralytics drops a row that repeats another and may reorder the rest, so match by value."""
    assert loaded.keys() == reference.keys()
    worst, objects = 0.0, 0
    for stem, pair in reference.items():
        if not len(pair[0]) and not len(loaded[stem][0]):
            continue
        ours, theirs = (
            np.column_stack([classes, shapes.reshape(len(shapes), -1)])
            for classes, shapes in (pair, loaded[stem])
        )
        gaps = np.abs(ours[:, None] - theirs[None]).max(axis=2)
        worst, objects = max(worst, gaps.min(0).max(), gaps.min(1).max()), objects + len(ours)
    assert worst <= TOLERANCE, f"{title}: a label is {worst} px off"
    print(f"{title}: {len(loaded)} tiles, none rejected; {objects} labels within {worst:.3f} px")


def check_bands(tilewright, source, work):
    """Five bands must reach the network as those bands, in order."""
    colour, five = work / "colour", work / "five"
    cut(tilewright, source, colour, "--codec", "png", "--to", "yolo")
    cut(tilewright, source, five, "--bands", "3,1,2,2,1", "--to", "yolo")
    first, second = (next(ultralytics_sets(out, "detect"))[0]["img"] for out in (colour, five))
    assert (second == first[[2, 0, 1, 1, 0]]).all()
    print("five bands: decoded to the same values, in order")


def check_training(tilewright, source, work):
    out = work / "it's a set"
    shutil.rmtree(out, ignore_errors=True)
    flags = "--no-report", "--size", "160", "--downsample", "8", "--json"
    printed = subprocess.check_output([tilewright, "cut", source, out, *flags], text=True)
    _, *words = shlex.split(json.loads(printed)["command"])
    words = [word.replace(".pt", ".yaml") if word.startswith("model=") else word for word in words]
    brief = "epochs=1", "workers=0", "plots=False", "amp=False", f"project={work / 'runs'}"
    subprocess.run([Path(sys.executable).with_name("yolo"), *words, *brief], check=True, cwd=work)
    print("the printed command trained for one epoch")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tilewright")
    parser.add_argument("work", type=Path)
    parser.add_argument("sources", type=Path, nargs="+")
    args = parser.parse_args()
    work = args.work.absolute()
    (work / "settings").mkdir(parents=True, exist_ok=True)
    os.environ["YOLO_CONFIG_DIR"] = str(work / "settings")
    from ultralytics import settings

    settings.update({"sync": False})

    for source in args.sources:
        formats = "yolo", "yolo-obb", "yolo-seg", "coco", "dota"
        sets = {to: cut(args.tilewright, source, work / to, "--to", to) for to in formats}
        boxes = coco_labels(work / "coco", sets["coco"])
        print(f"{source.name}, pycocotools: {len(boxes)} tiles; the labels score AP 1.0")
        for to, task, reference in (
            ("yolo", "detect", boxes),
            ("yolo-obb", "obb", dota_labels(work / "dota", sets["dota"])),
            ("yolo-seg", "segment", boxes),
        ):
            loaded = ultralytics_labels(work / to, task, sets[to])
            compare(f"{source.name}, {task}", loaded, reference)
    check_bands(args.tilewright, args.sources[0], work)
    check_training(args.tilewright, args.sources[0], work)


if __name__ == "__main__":
    main()
