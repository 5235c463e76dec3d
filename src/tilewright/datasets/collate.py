"""Batches for torchvision's detectors."""

import sys
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tilewright.augment.colour import normalise, to_planes
from tilewright.errors import UsageError
from tilewright.geometry.arrays import offsets_from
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
    if not samples:
        return [], []
    images, boxes, labels = [], [], []
    for sample in samples:
        planes, xyxy = to_planes(sample.image), sample.labels.xyxy.astype(np.float32)
        images.append(normalise(planes) if floats and planes.dtype == np.uint8 else planes)
        # torchvision refuses a box that rounding has left without width or height.
        kept = ~sample.labels.ignored & (xyxy[:, 2:] > xyxy[:, :2]).all(1)
        boxes.append(xyxy[kept])
        labels.append(sample.labels.class_ids[kept] + 1)
    # Views of two tensors, since each storage that leaves a worker costs a connection.
    all_boxes, all_labels = (torch.from_numpy(np.concatenate(parts)) for parts in (boxes, labels))
    spans = pairwise(offsets_from(np.array([len(own) for own in labels])))
    targets = [{"boxes": all_boxes[a:b], "labels": all_labels[a:b]} for a, b in spans]
    return [torch.from_numpy(image) for image in images], targets
