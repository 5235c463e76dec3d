"""Train a compact EAST, export it, and score it on images that it did not train on.

    pip install ".[examples]"
    python examples/train_east.py SRC --steps 2000 --out east

SRC is any folder of images with word labels. Every fifth image is held out. Training uses a GPU
if there is one.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, RandomSampler

import tilewright as tw

LONGEST_DISTANCE = 512  # pixels from a cell to an edge of its word


def block(inputs, outputs, kernel):
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class East(nn.Module):
    """ResNet-18 halves five times; three merges bring its maps back to a quarter of the input."""

    def __init__(self):
        super().__init__()
        self.backbone = timm.create_model(
            "resnet18.a1_in1k", pretrained=True, features_only=True, out_indices=(1, 2, 3, 4)
        )
        widths = ((512 + 256, 128), (128 + 128, 64), (64 + 64, 32))
        self.merges = nn.ModuleList(
            nn.Sequential(block(i, o, 1), block(o, o, 3)) for i, o in widths
        )
        self.head = nn.Sequential(block(32, 32, 3), nn.Conv2d(32, 6, 1))
        # Start from few, small, level words.
        nn.init.normal_(self.head[1].weight, std=0.01)
        self.head[1].bias.data = torch.tensor([-2.0, -3.5, -3.5, -2.5, -2.5, 0])

    def forward(self, images):
        *skips, merged = self.backbone(images)
        for merge, skip in zip(self.merges, reversed(skips), strict=True):
            merged = merge(torch.cat([functional.interpolate(merged, scale_factor=2), skip], 1))
        score, distances, angle = self.head(merged).sigmoid().split([1, 4, 1], 1)
        return score, torch.cat([distances * LONGEST_DISTANCE, (angle - 0.5) * torch.pi], 1)


def east_loss(score, geometry, true_score, true_geometry, ignored):
    score = score * (1 - ignored)
    dice = 1 - (2 * (score * true_score).sum() + 1) / (score.sum() + true_score.sum() + 1)

    def area(distances):
        top, bottom, left, right = distances.unbind(1)
        return (top + bottom) * (left + right)

    found, true = geometry[:, :4], true_geometry[:, :4]
    shared = area(torch.minimum(found, true))
    iou = -torch.log((shared + 1) / (area(found) + area(true) - shared + 1))
    angle = 1 - torch.cos(geometry[:, 4] - true_geometry[:, 4])
    on_words = true_score[:, 0]
    return dice + ((iou + 10 * angle) * on_words).sum() / on_words.sum().clamp(min=1)


def train(scenes, options):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    data = tw.EastDataset(scenes, size=options.size, seed=options.seed, cache=True)
    order = RandomSampler(data, num_samples=options.steps * options.batch)
    loader = DataLoader(data, options.batch, sampler=order, num_workers=options.workers)
    model = East().to(device, memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, options.steps, pct_start=0.1)
    for step, batch in enumerate(loader, 1):
        images, *targets = (tensor.to(device) for tensor in batch)
        loss = east_loss(*model(images.contiguous(memory_format=torch.channels_last)), *targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 50 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    return model.cpu().eval()


def export(model, path):
    free = {0: "batch", 2: "height", 3: "width"}
    torch.onnx.export(
        model,
        (torch.zeros(1, 3, 256, 256),),
        path,
        input_names=["images"],
        output_names=["score", "geometry"],
        dynamic_axes={"images": free, "score": {0: "batch"}, "geometry": {0: "batch"}},
        dynamo=False,
    )


def profile_for(scenes, options):
    """Crops are reduced until a word fits, so the detector must see long words reduced too."""
    boxes = np.vstack([scene.labels.xyxy[~scene.labels.ignored] for scene in scenes])
    length = np.median((boxes[:, 2:] - boxes[:, :2]).max(1))
    return tw.Profile(size=options.tile, resolutions=(max(1, length / (0.9 * options.size)),))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("src", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    workers = 4 if torch.cuda.is_available() else 0  # a CPU's cores are better spent on the network
    numbers = {"steps": 2000, "batch": 8, "size": 512, "tile": 768, "workers": workers, "seed": 0}
    for name, default in numbers.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    options = parser.parse_args()
    torch.manual_seed(options.seed)

    scenes = tw.open(options.src)
    training = replace(scenes, scenes=[scene for index, scene in enumerate(scenes) if index % 5])
    held_out = scenes[::5]
    options.out.mkdir(parents=True, exist_ok=True)
    export(train(training, options), options.out / "east.onnx")

    detector, profile = tw.OnnxDetector(options.out / "east.onnx"), profile_for(training, options)
    (options.out / "profile.json").write_text(profile.to_json(), "utf-8")
    # A low score on both means too few steps; on the held-out images alone, too few images.
    for title, some in ("training", training[:20]), ("held-out", held_out):
        found = {s.name: tw.predict(s.header.path, detector, profile, batch=1) for s in some}
        scores = tw.evaluate(found, some, protocol="icdar")
        figures = ", ".join(f"{name} {value:.3f}" for name, value in scores.figures.items())
        print(f"{len(some)} {title} images: {figures}")


if __name__ == "__main__":
    main()
