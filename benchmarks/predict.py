"""Slice and merge a crowded scene with a free detector, beside SAHI and supervision."""

import json
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from harness import figure, generate, run, take_turns, versus

TILE, OVERLAP, CLASSES = 640, 128, 3
LEAST_VISIBLE = 0.25  # of a cut object's area, for the detector to report its piece
WARM_UP_SIDE = 700  # lazy imports and compilation are not timed
OBJECTS_PER_PIXEL = 50_000 / 10_000**2


def rows(bench):
    side = 1500 if bench.small else 10_000
    scene = generate(bench.work / f"scene-{side}", save_scene, side) / "scene.png"

    def measure(tool, side, *file):
        python = sys.executable if tool == "tilewright" else bench.peers
        done = run([python, __file__, tool, side, *file])
        return replace(done, seconds=json.loads(done.stdout.splitlines()[-1])["seconds"])

    def beside_sahi(*file):
        tools = {tool: partial(measure, tool, side, *file) for tool in ("tilewright", "sahi")}
        return take_turns(tools, bench.rounds).values()

    case = f"{side} x {side} array, {count_for(side):,} objects"
    ours, sahi = beside_sahi()
    peers = {"SAHI": sahi, "supervision": measure("supervision", side)}  # minutes, so only once
    for name, theirs in peers.items():
        yield versus(case, ours.seconds, name, theirs.seconds, target=3)
    counts = {name: json.loads(one.stdout.splitlines()[-1]) for name, one in peers.items()}
    own = json.loads(ours.stdout.splitlines()[-1])
    for fault in ("missed", "duplicated", "found only in part"):
        against = "; ".join(f"{name}, {theirs[fault]:,}" for name, theirs in counts.items())
        least = min(theirs[fault] for theirs in counts.values())
        yield replace(figure(f"Objects {fault}", own[fault], at_most=least), against=against)

    from_file, sahi = beside_sahi(scene)
    yield versus("The same from a PNG", from_file.seconds, "SAHI", sahi.seconds, target=3)
    yield versus("Its peak memory", from_file.megabytes, "SAHI", sahi.megabytes, unit="MB")
    larger = measure("tilewright", 2 * side)
    yield figure(
        f"{2 * side} x {2 * side} array, {count_for(2 * side):,} objects", larger.seconds, "s"
    )


def count_for(side):
    return round(side**2 * OBJECTS_PER_PIXEL)


def save_scene(folder, side):
    from PIL import Image

    for name, pixels in (("scene.png", side), ("warm-up.png", WARM_UP_SIDE)):
        Image.fromarray(make_scene(pixels)).save(folder / name, compress_level=1)


def make_objects(side):
    """Rows of x0, y0, x1, y1, class and score: boxes of 8 to 36 px that do not overlap."""
    random, count = np.random.default_rng(0), count_for(side)
    across = int(np.ceil(np.sqrt(count)))
    pitch = side / across
    cells = np.column_stack(np.divmod(random.permutation(across**2)[:count], across))
    sizes = random.uniform(8, min(36, pitch - 1), (count, 2))
    low = cells * pitch + random.random((count, 2)) * (pitch - sizes)
    classes, scores = random.integers(0, CLASSES, count), random.uniform(0.5, 1, count)
    table = np.column_stack([low, low + sizes, classes, scores])
    return np.asfortranarray(table[np.argsort(table[:, 1])])  # its columns are searched


def make_scene(side):
    """Red and blue are x and y in 256s. Green is the rest: of x in even rows, of y in odd ones."""
    x, y = np.arange(side), np.arange(side)[:, None]
    image = np.empty((side, side, 3), np.uint8)
    image[..., 0], image[..., 2] = x // 256, y // 256
    image[::2, :, 1], image[1::2, :, 1] = x % 256, (y % 256)[1::2]
    image[::2, :, 0] += 128  # marks the even rows
    return image


def detect(tile, objects):
    """The rows of `objects` that show in the tile, whose pixels spell out where it lies."""
    (red, green, blue), (_, next_green, next_blue) = tile[:2, 0].astype(int)
    if red >= 128:
        x, y = (red - 128) * 256 + green, next_blue * 256 + next_green - 1
    else:
        x, y = red * 256 + next_green, blue * 256 + green
    first, last = np.searchsorted(objects[:, 1], (y - 36, y + len(tile)))
    rows = objects[first:last]
    rows = rows[(rows[:, 2] > x) & (rows[:, 0] < x + tile.shape[1])]
    cut = (rows[:, :4] - (x, y, x, y)).clip(0, tile.shape[1::-1] * 2)
    shown = _areas(cut) > LEAST_VISIBLE * _areas(rows)
    return cut[shown], rows[shown, 4].astype(int), rows[shown, 5]


def _areas(boxes):
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def with_tilewright(objects):
    from tilewright import Labels, Profile, predict

    def detector(images):
        found = (detect(image, objects) for image in images)
        return [Labels.from_xyxy(xyxy, ids, scores=scores) for xyxy, ids, scores in found]

    return lambda image: predict(image, detector, Profile(size=TILE), overlap=OVERLAP).xyxy


def with_sahi(objects):
    from sahi.models.base import DetectionModel
    from sahi.predict import get_sliced_prediction
    from sahi.prediction import ObjectPrediction

    class Model(DetectionModel):
        def load_model(self):
            self.model = objects

        def perform_inference(self, image):
            self._original_predictions = detect(image, objects)

        def _create_object_prediction_list_from_original_predictions(
            self, shift_amount_list, full_shape_list
        ):
            shift = np.ravel(shift_amount_list).tolist()
            shape = np.ravel(full_shape_list).tolist()
            rows = zip(*(column.tolist() for column in self._original_predictions), strict=True)
            self._object_prediction_list_per_image = [
                [
                    ObjectPrediction(box, class_id, str(class_id), None, score, shift, shape)
                    for box, class_id, score in rows
                ]
            ]

    model, ratio = Model(device="cpu"), OVERLAP / TILE

    def find(image):
        result = get_sliced_prediction(
            image, model, TILE, TILE, ratio, ratio, perform_standard_pred=False, verbose=0
        )
        return np.array([found.bbox.to_xyxy() for found in result.object_prediction_list])

    return find


def with_supervision(objects):
    import supervision

    def detector(image):
        xyxy, ids, scores = detect(image, objects)
        return supervision.Detections(xyxy, confidence=scores, class_id=ids)

    # Intersection over the smaller box, since its default, IoU, leaves most fragments.
    slicer = supervision.InferenceSlicer(detector, TILE, OVERLAP, overlap_metric="IOS")
    return lambda image: slicer(image).xyxy


def faults(boxes, objects):
    """Objects with no box above IoU 0.5, boxes beyond one each, and objects found only in part."""
    import shapely

    found, truth = shapely.box(*boxes.T), shapely.box(*objects[:, :4].T)
    box, owner = shapely.STRtree(truth).query(found)
    shared = shapely.area(shapely.intersection(found[box], truth[owner]))
    best = np.zeros(len(truth))
    np.maximum.at(best, owner, shared / (_areas(boxes)[box] + _areas(objects)[owner] - shared))
    matched = int((best > 0.5).sum())
    return {
        "missed": len(truth) - matched,
        "duplicated": len(found) - matched,
        "found only in part": matched - int((best > 0.95).sum()),
    }


def time_one(tool, side, file=None):
    objects = make_objects(int(side))
    find = globals()[f"with_{tool}"](objects)
    find(str(Path(file).with_name("warm-up.png")) if file else make_scene(WARM_UP_SIDE))
    scene = file or make_scene(int(side))
    started = time.perf_counter()
    boxes = find(scene)
    print(json.dumps({"seconds": time.perf_counter() - started} | faults(boxes, objects)))


if __name__ == "__main__":
    time_one(*sys.argv[1:])
