"""Placement against a grid, planning time, and anchors against plain k-means."""

import time
from functools import partial
from statistics import median

import numpy as np
from harness import figure, generate, versus

import tilewright as tw
from tilewright.planning.anchors import fit_anchors, size_histogram

SIDE = 576


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def placement_rows(data):
    scenes = tw.open(data / "dota") + tw.open(data / "yolo_dota")

    def counts(**settings):
        plan = tw.plan(scenes, tw.Recipe(size=SIDE, downsample=1, val=0, **settings))
        shown = np.concatenate([part.sightings().visible for part in plan.blueprint.parts])
        summary = plan.summary()
        fragments = int(((shown >= 0.1) & (shown <= 0.67)).sum())
        return len(plan), fragments, summary["objects"] - summary["fates"]["whole"]

    cover = counts(background=0)
    grid = counts(placement="grid", overlap=100, background="all")
    targets = {"Tiles": 1.67, "Fragments": 5, "Objects whole in no tile": 0}
    for (case, target), ours, theirs in zip(targets.items(), cover, grid, strict=True):
        yield versus(f"{case}, with `cover`", ours, "a grid", theirs, unit="", target=target)


def make_strewn_scene(folder, objects):
    """Planning reads no pixel, so the image is blank."""
    import cv2

    rng, side = np.random.default_rng(0), round(100 * objects**0.5)
    rows = np.hstack([rng.uniform(40, side - 40, (objects, 2)), rng.uniform(8, 60, (objects, 2))])
    cv2.imwrite(str(folder / "scene.png"), np.zeros((side, side), np.uint8))
    np.savetxt(folder / "scene.txt", np.insert(rows / side, 0, 0, axis=1), "%.8g")


def time_rows(work, objects, rounds):
    scenes = tw.open(generate(work / f"strewn-{objects}", make_strewn_scene, objects))
    for placement in ("cover", "shift", "grid"):
        recipe = tw.Recipe(size=SIDE, val=0, placement=placement)
        seconds = median(timed(partial(tw.plan, scenes, recipe))[1] for _ in range(rounds))
        yield figure(f"Planning {objects:,} objects, `{placement}`", seconds, "s")


def ious(sizes, anchors):
    shared = np.minimum(sizes[:, :1], anchors[:, 0]) * np.minimum(sizes[:, 1:], anchors[:, 1])
    return shared / (sizes.prod(1)[:, None] + anchors.prod(1) - shared)


def plain_k_means(sizes, rng, count=9, rounds=100):
    """On every box, with the distance 1 - IoU."""
    anchors = sizes[rng.choice(len(sizes), count, replace=False)]
    for _ in range(rounds):
        nearest = ious(sizes, anchors).argmax(1)
        before, anchors = anchors, np.array([sizes[nearest == k].mean(0) for k in range(count)])
        if np.abs(anchors - before).max() < 0.05:
            break
    return anchors


def anchor_rows(boxes):
    rng = np.random.default_rng(0)
    sizes = (rng.lognormal(3.6, 0.7, (boxes, 1)) * rng.lognormal(0, 0.35, (boxes, 2))).clip(2, 640)
    ours, seconds = timed(lambda: np.array(fit_anchors(size_histogram(sizes, 640)).sizes))
    theirs, their_seconds = timed(lambda: plain_k_means(sizes, rng))
    case = f"Anchors for {boxes:,} boxes"
    yield figure(case, seconds, "s", at_most=1)
    yield versus("The same", seconds, "plain k-means", their_seconds)
    our_loss, their_loss = (1 - ious(sizes, found).max(1).mean() for found in (ours, theirs))
    yield versus(
        "Their mean 1 - best IoU", our_loss, "plain k-means", their_loss, unit="", target=1
    )


def rows(bench):
    yield from placement_rows(bench.data)
    for objects in (100,) if bench.small else (10_000, 100_000):
        yield from time_rows(bench.work, objects, bench.rounds)
    yield from anchor_rows(1000 if bench.small else 1_000_000)
