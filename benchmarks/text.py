"""Text samples and their maps, beside PaddleOCR's, on one thread and through a DataLoader."""

import importlib.util
import itertools
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from harness import WORKERS, Bench, Row, generate, run, versus

import tilewright as tw

PAGE, DB_SIDE = 1280, 640


def rows(bench: Bench) -> Iterator[Row]:
    icdar, pages = bench.data / "icdar2015", generate(bench.work / "pages", write_pages)

    def compare(title, job, folder, targets):
        """Each tool runs in a process of its own, in turn. `targets` names ours."""

        def measure(tool):
            command = [bench.peers, __file__, job.__name__, tool, folder, int(bench.small)]
            return float(run(command).stdout)

        rounds = [list(map(measure, ["paddle", *targets])) for _ in range(bench.rounds)]
        theirs, *times = map(statistics.median, zip(*rounds, strict=True))
        for (tool, target), ours in zip(targets.items(), times, strict=True):
            yield versus(f"{title}, {tool}", ours, "PaddleOCR", theirs, unit="ms", target=target)

    yield from compare("ICDAR 2015, 1 thread", samples, icdar, {"defaults": 4, "cached": 8})
    yield from compare("Pages of 300 words", samples, pages, {"defaults": 10, "cached": 0})
    yield from compare("DB maps of 300 words", db, pages, {"defaults": 10})
    yield from compare(f"{WORKERS}-worker DataLoader", loader, icdar, {"defaults": 2, "uint8": 3})


def paddle(module, name):
    """A class from one of PaddleOCR's files, loaded without the Paddle framework."""
    package = Path(importlib.util.find_spec("paddleocr").submodule_search_locations[0])
    spec = importlib.util.spec_from_file_location(module, package / f"ppocr/data/imaug/{module}.py")
    loaded = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(loaded)
    return getattr(loaded, name)


class PaddleEast:
    """PaddleOCR's EAST pipeline. As in its own data set, a failed draw moves to another image."""

    def __init__(self, scenes):
        self.scenes, self.process = scenes, None

    def __len__(self):
        return len(self.scenes)

    def __getitem__(self, index):
        self.process = self.process or paddle("east_process", "EASTProcessTrain")()
        while True:
            scene = self.scenes[index]
            image = cv2.imdecode(np.fromfile(scene.header.path, np.uint8), cv2.IMREAD_COLOR)
            polys = scene.labels.quads.astype(np.float32)
            data = {"image": image, "polys": polys, "ignore_tags": scene.labels.ignored}
            if data := self.process(data):
                return data["image"], data["score_map"], data["geo_map"], data["training_mask"]
            index = np.random.randint(len(self))  # noqa: NPY002  (the generator PaddleOCR uses)


def dataset_for(tool, folder, small):
    scenes = tw.open(folder)[: 4 if small else None]
    if tool == "paddle":
        return PaddleEast(scenes)
    dtype = "uint8" if tool == "uint8" else "float32"
    return tw.EastDataset(scenes, cache=tool == "cached", dtype=dtype)


def per_call(step, count):
    started = time.perf_counter()
    for index in range(count):
        step(index)
    return (time.perf_counter() - started) / count * 1000


def samples(tool, folder, small):
    dataset = dataset_for(tool, folder, small)
    per_call(dataset.__getitem__, len(dataset) if tool == "cached" else 3)
    count = len(dataset) * (2 if tool == "paddle" else 5)
    return per_call(lambda index: dataset[index % len(dataset)], count)


def db(tool, _, small):
    side = DB_SIDE * 0.95
    window = tw.Window.from_centre(side / 2, side / 2, DB_SIDE, angle=2)
    words = tw.Labels.from_xyxy(word_boxes(side, np.random.default_rng(0)))
    quads = words.transformed(window.to_sample).quads.astype(np.float32)
    if tool != "paddle":
        make = tw.db_maps
        return per_call(lambda _: make(quads, DB_SIDE), 1 if small else 50)
    border = paddle("make_border_map", "MakeBorderMap")()
    shrink = paddle("make_shrink_map", "MakeShrinkMap")()
    given = {"image": np.zeros((DB_SIDE, DB_SIDE, 3), np.uint8), "ignore_tags": [False] * 300}
    return per_call(lambda _: shrink(border(given | {"polys": quads.copy()})), 1 if small else 6)


def loader(tool, folder, small):
    from torch.utils.data import DataLoader, Subset

    dataset = dataset_for(tool, folder, small)
    longer = Subset(dataset, list(range(len(dataset))) * (8 if small or tool != "paddle" else 3))
    batches = iter(DataLoader(longer, batch_size=8, shuffle=True, num_workers=WORKERS))
    next(batches), next(batches)  # both workers have started
    started = time.perf_counter()
    count = sum(len(batch[0]) for batch in batches)
    return (time.perf_counter() - started) / count * 1000


def word_boxes(side, rng):
    """300 words in 30 lines, as (left, top, right, bottom)."""
    boxes = []
    for line in range(30):
        edges = np.cumsum([0, *rng.uniform(0.6, 1.4, 10)])
        edges, top = side * (0.03 + 0.94 * edges / edges[-1]), side * (line + 1) / 32
        boxes += [(a, top, b - side / 100, top + side / 48) for a, b in itertools.pairwise(edges)]
    return np.round(boxes).astype(int)


def write_pages(folder):
    rng = np.random.default_rng(0)
    for number in range(20):
        page = rng.normal(235, 2, (PAGE, PAGE, 3)).astype(np.uint8)
        lines = []
        for x0, y0, x1, y1 in word_boxes(PAGE, rng).tolist():
            text = "".join(rng.choice(list("abcdehknorstu"), (x1 - x0) // 15))
            cv2.putText(page, text, (x0, y1 - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (30, 30, 30), 2)
            lines.append(f"{x0},{y0},{x1},{y0},{x1},{y1},{x0},{y1},{text}\n")
        cv2.imwrite(str(folder / f"{number}.jpg"), page, [cv2.IMWRITE_JPEG_QUALITY, 90])
        (folder / f"gt_{number}.txt").write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    from threadpoolctl import threadpool_limits

    job, tool, folder, small = sys.argv[1:]
    cv2.setNumThreads(0)
    threadpool_limits(1)
    print(globals()[job](tool, Path(folder), small == "1"))
