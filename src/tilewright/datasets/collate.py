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
    tensor, images, targets = torch.from_numpy, [], []
    for sample in samples:
        planes, boxes = to_planes(sample.image), sample.labels.xyxy.astype(np.float32)
        images.append(tensor(normalise(planes) if floats and planes.dtype == np.uint8 else planes))
        # torchvision refuses a box that rounding has left without width or height.
        kept = ~sample.labels.ignored & (boxes[:, 2:] > boxes[:, :2]).all(1)
        class_ids = sample.labels.class_ids[kept]
        targets.append({"boxes": tensor(boxes[kept]), "labels": tensor(class_ids + 1)})
    return images, targets
