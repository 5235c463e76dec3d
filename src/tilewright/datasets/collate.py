"""Batches for torchvision's detectors."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from tilewright.augment.colour import normalise, to_planes
from tilewright.errors import UsageError
from tilewright.sampling.samples import Sample


def collate_tiles(
    samples: Sequence[Sample], floats: bool = True
) -> tuple[list[Any], list[dict[str, Any]]]:
    """The `images, targets` that `model(images, targets)` takes, as tensors.

    Images are (channels, height, width), float32 in 0-1. With `floats=False` 8-bit ones stay so,
    and leave a worker faster. A target has `boxes` and `labels`: class ids plus 1, since 0 is the
    background. Ignored regions are left out.
    """
    if (torch := sys.modules.get("torch")) is None:  # whoever has a DataLoader has loaded it
        raise UsageError("collate_tiles makes PyTorch tensors: import torch first")
    shapes = [(sample.image.shape[2], *sample.image.shape[:2]) for sample in samples]
    sizes = [sample.image.size for sample in samples]
    pixels = np.empty(sum(sizes), np.float32 if floats else samples[0].image.dtype)
    boxes, classes = [], []
    for sample, shape, flat in zip(
        samples, shapes, np.split(pixels, np.cumsum(sizes)), strict=False
    ):
        if sample.image.dtype == np.uint8 and floats:
            normalise(to_planes(sample.image), 0, 1, flat.reshape(shape))
        else:
            to_planes(sample.image, flat.reshape(shape))
        own = sample.labels.xyxy.astype(np.float32)
        # torchvision refuses a box that rounding has left without width or height.
        kept = ~sample.labels.ignored & (own[:, 2:] > own[:, :2]).all(1)
        boxes.append(own[kept])
        classes.append(sample.labels.class_ids[kept] + 1)

    # Each is a view of one tensor, since a worker pays for every block that it hands over.
    images = torch.from_numpy(pixels).split(sizes)
    box_views, class_views = (
        torch.from_numpy(np.concatenate(arrays)).split([len(array) for array in arrays])
        for arrays in (boxes, classes)
    )
    return (
        [image.view(shape) for image, shape in zip(images, shapes, strict=True)],
        [{"boxes": b, "labels": c} for b, c in zip(box_views, class_views, strict=True)],
    )
