"""Train one small detector on tiles that were cut in four ways, and score it on whole scenes.

    python benchmarks/accuracy.py NWPU_FOLDER --variants grid default --seeds 0 1 --steps 150 300

Needs the `examples` extra, and uses a GPU if there is one. Prints one line of JSON for each run.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

import tilewright as tw

SIDE = 256
SEEN = SIDE // 2  # the detector halves its input, which makes a step four times cheaper
STRIDE = 8  # in tile pixels
CELLS = SIDE // STRIDE
BATCH = 16
# As the peers cut: native resolution, a fifth of overlap, 70% visible.
GRID = {"placement": "grid", "overlap": SIDE // 5, "downsample": 1, "min_visible": 0.7}
RECIPES = {
    "grid": GRID | {"background": "all"},
    "sparse-grid": GRID,  # with as few empty tiles as the defaults
    "default": {},
    "augmented": {"placement": "shift", "rotations": 4},
}
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Detector(nn.Module):
    """ResNet-18 to its third stage. Each cell gives class scores and distances to a box's edges."""

    def __init__(self, classes):
        super().__init__()
        self.backbone = timm.create_model(
            "resnet18.a1_in1k", pretrained=True, features_only=True, out_indices=(1, 2, 3)
        )
        self.laterals = nn.ModuleList(nn.Conv2d(width, 64, 1) for width in (64, 128, 256))
        self.head = nn.Sequential(
            nn.Conv2d(64, 64, 3, padding=1),
            nn.BatchNorm2d(64),
            nn.ReLU(),
            nn.Conv2d(64, classes + 4, 1),
        )
        self.head[-1].bias.data = torch.tensor([-4.6] * classes + [3.3] * 4)

    def forward(self, images):
        images = (images.permute(0, 3, 1, 2).to(DEVICE) - 114.0) / 58
        maps = [lateral(m) for lateral, m in zip(self.laterals, self.backbone(images), strict=True)]
        merged = maps.pop()
        while maps:
            merged = functional.interpolate(merged, scale_factor=2) + maps.pop()
        output = self.head(merged)
        return output[:, :-4], output[:, -4:].clamp(max=7).exp()


def halved(image):
    return cv2.resize(image, (SEEN, SEEN), interpolation=cv2.INTER_AREA)


def targets(boxes, class_ids, classes):
    """A Gaussian on each centre; around it, distances to the edges and their weights."""
    centres = (np.arange(CELLS) + 0.5) * STRIDE
    x, y = np.meshgrid(centres, centres)
    heat, edges = np.zeros((classes, CELLS, CELLS), "f4"), np.ones((4, CELLS, CELLS), "f4")
    weights = np.zeros((CELLS, CELLS), "f4")
    for index in np.argsort(-np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)):
        x0, y0, x1, y1 = boxes[index]
        cx, cy = (centres[min(int(v / 2 / STRIDE), CELLS - 1)] for v in (x0 + x1, y0 + y1))
        bump = np.exp(-32 * (((x - cx) / (x1 - x0)) ** 2 + ((y - cy) / (y1 - y0)) ** 2))
        heat[class_ids[index]] = np.maximum(heat[class_ids[index]], bump)
        near = bump > 0.05
        edges[:, near] = np.stack([x - x0, y - y0, x1 - x, y1 - y])[:, near].clip(1)
        weights[near] = bump[near] / bump[near].sum()
    return heat, edges, weights


def loss_of(logits, distances, heat, edges, weights):
    """CenterNet's focal loss, and the IoU loss."""
    score, peak = logits.sigmoid(), heat == 1
    found = (1 - score) ** 2 * functional.logsigmoid(logits)
    spared = (1 - heat) ** 4 * score**2 * functional.logsigmoid(-logits)

    def area(sides):
        return (sides[:, 0] + sides[:, 2]) * (sides[:, 1] + sides[:, 3])

    shared = area(torch.minimum(distances, edges))
    iou = shared / (area(distances) + area(edges) - shared)
    total = -torch.where(peak, found, spared).sum() - 2 * (iou.log() * weights).sum()
    return total / peak.sum().clamp(min=4)


def batches(plan, steps, rng):
    """Shuffled passes over the plan's tiles, each flipped at random."""
    passes = [rng.permutation(len(plan)) for _ in range(steps * BATCH // len(plan) + 1)]
    order = np.concatenate(passes)[: steps * BATCH]
    tiles = {}
    for index in np.unique(order).tolist():
        sample = plan[index]
        tiles[index] = halved(sample.image), sample.labels.xyxy, sample.labels.class_ids
    for indices in order.reshape(steps, BATCH).tolist():
        items = []
        for image, boxes, class_ids in map(tiles.get, indices):
            for axis in np.flatnonzero(rng.random(2) < 0.5):
                image, boxes = np.flip(image, 1 - axis), boxes.copy()
                boxes[:, [axis, axis + 2]] = SIDE - boxes[:, [axis + 2, axis]]
            items.append((image, *targets(boxes, class_ids, len(plan.profile.classes))))
        yield [torch.from_numpy(np.stack(column)).to(DEVICE) for column in zip(*items, strict=True)]


def as_callable(model):
    @torch.no_grad()
    def detect(images):
        logits, distances = model(torch.from_numpy(np.stack([halved(i) for i in images])))
        scores = logits.sigmoid()
        scores = (scores * (scores == functional.max_pool2d(scores, 3, 1, 1))).cpu().numpy()
        found = []
        for score, edges in zip(scores, distances.cpu().numpy(), strict=True):
            class_ids, rows, columns = np.nonzero(score > 0.05)
            centres = (np.stack([columns, rows] * 2, axis=1) + 0.5) * STRIDE
            boxes = centres + edges[:, rows, columns].T * (-1, -1, 1, 1)
            found.append(
                tw.Labels.from_xyxy(boxes, class_ids, scores=score[class_ids, rows, columns])
            )
        return found

    return detect


def score(model, profile, scenes):
    detect = as_callable(model.eval())
    found = {
        scene.name: tw.predict(scene.header.path, detect, profile, batch=32) for scene in scenes
    }
    scores = tw.evaluate(found, scenes, protocol="dota")
    classes = {name: round(own.ap, 3) for name, own in scores.classes.items() if own.ap is not None}
    return {"mAP": round(scores.figures["mAP"], 3), "classes": classes}


def run(training, held_out, variant, seed, scored_steps):
    torch.manual_seed(seed)
    plan = tw.plan(training, tw.Recipe(size=SIDE, val=0, seed=seed, **RECIPES[variant]))
    model = Detector(len(plan.profile.classes)).to(DEVICE, memory_format=torch.channels_last)
    # A constant rate with averaged weights, so that each scored step ends a fair shorter run.
    averaged = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(0.97), use_buffers=True)
    optimiser = torch.optim.AdamW(model.parameters(), 1.5e-3, weight_decay=0.01)
    warm_up = torch.optim.lr_scheduler.LinearLR(optimiser, 0.05, total_iters=20)
    result = {"variant": variant, "seed": seed, "tiles": len(plan)}
    stream = batches(plan, max(scored_steps), np.random.default_rng(seed))
    for step, (images, *wanted) in enumerate(stream, 1):
        optimiser.zero_grad()
        loss_of(*model(images), *wanted).backward()
        optimiser.step()
        warm_up.step()
        averaged.update_parameters(model)
        if step in scored_steps:
            result[step] = score(averaged.module, plan.profile, held_out)
    return result


def as_boxes(scene):
    return replace(scene, labels=tw.Labels.from_xyxy(scene.labels.xyxy, scene.labels.class_ids))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("src", type=Path, help="scenes with COCO polygons")
    parser.add_argument("--variants", nargs="+", choices=RECIPES, default=list(RECIPES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--steps", nargs="+", type=int, default=[150, 300], help="when to score")
    options = parser.parse_args()

    scenes = tw.open(options.src, format="coco")
    training = replace(scenes, scenes=[scene for index, scene in enumerate(scenes) if index % 6])
    held_out = replace(scenes, scenes=[as_boxes(scene) for scene in scenes[::6]])
    for seed in options.seeds:
        for variant in options.variants:
            print(json.dumps(run(training, held_out, variant, seed, options.steps)), flush=True)


if __name__ == "__main__":
    main()
