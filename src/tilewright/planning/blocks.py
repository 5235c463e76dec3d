"""Divide a lone scene into a training block and a validation block that share no pixel."""

import numpy as np

from tilewright.geometry.arrays import Floats
from tilewright.geometry.labels import Labels
from tilewright.geometry.window import Rect
from tilewright.imagery.survey import Validity
from tilewright.planning.blueprint import SceneSplit, Site
from tilewright.scenes.scene import Split

# What a border costs, against missing the validation share by all of the scene.
COST_OF_A_CROSSED_OBJECT = 0.05
COST_OF_A_STARVED_CLASS = 2.0
MOST_CROSSED = 0.05  # of the objects; validation is not worth more
BORDER_STEP = 8  # pixels; reductions by 2, 4 and 8 then start on their grid


def blocks_of(site: Site, split: SceneSplit, side: int, share: float) -> dict[Split, Rect]:
    """The part of a scene that each split may show. Each block has room for a tile of `side`."""
    whole = Rect(0, 0, site.scene.header.width, site.scene.header.height)
    if split != "blocks":
        return {split: whole}
    in_use = site.assignment.resolutions[site.assignment.belongs.any(0)]
    finest = in_use[0] if len(in_use) else site.assignment.starts[0]
    least_side = int(np.ceil(side * finest / min(site.pixel)))
    blocks = divide(whole, site.scene.labels, share, least_side, site.validity)
    return {"train": blocks[0], "val": blocks[1]} if blocks else {"train": whole}


def blocks_note(site: Site) -> str:
    if "val" not in site.blocks:
        return f"{site.scene.name} is the only scene and has no room for a validation block."
    x0, y0, x1, y1 = site.blocks["val"]
    return (
        f"{site.scene.name} is the only scene, so a block of it is held out for validation: "
        f"columns {x0} to {x1}, rows {y0} to {y1}."
    )


def divide(
    whole: Rect, labels: Labels, share: float, least_side: int, validity: Validity | None
) -> tuple[Rect, Rect] | None:
    """The training and the validation block, or None if there is no room for a border.

    The border is the straight line that best gives validation its share of the objects (of the
    valid pixels, if there are no objects), crosses few, and leaves each class mostly in training.
    """
    labels = labels[~labels.ignored]
    options = []
    for axis, length in enumerate((whole.width, whole.height)):
        first = -(-least_side // BORDER_STEP) * BORDER_STEP
        borders = np.arange(first, length - least_side + 1, BORDER_STEP).astype(float)
        if not len(borders):
            continue
        ground = _ground_before(borders, axis, length, validity)
        for val_first in (False, True):
            cost = _costs(borders, ground, labels, axis, val_first, share)
            options.append((cost.min(), val_first, axis, int(borders[cost.argmin()])))
    if not options or np.isinf(min(options)[0]):
        return None
    _, val_first, axis, border = min(options)
    before = whole._replace(y1=border) if axis else whole._replace(x1=border)
    after = whole._replace(y0=border) if axis else whole._replace(x0=border)
    return (after, before) if val_first else (before, after)


def _ground_before(borders: Floats, axis: int, length: int, validity: Validity | None) -> Floats:
    if validity is None:
        return borders / length
    totals = np.concatenate([[0], validity.share.sum(axis).cumsum()])
    before: Floats = np.interp(borders, np.arange(len(totals)) * validity.cell, totals) / totals[-1]
    return before


def _costs(
    borders: Floats, ground: Floats, labels: Labels, axis: int, val_first: bool, share: float
) -> Floats:
    ground = ground if val_first else 1 - ground
    if not len(labels):
        return np.abs(ground - share)
    starved, in_val, in_train = np.zeros((3, len(borders)))
    for class_id in np.unique(labels.class_ids):
        boxes = labels.xyxy[labels.class_ids == class_id]
        before = np.searchsorted(np.sort(boxes[:, axis + 2]), borders, "right")
        after = len(boxes) - np.searchsorted(np.sort(boxes[:, axis]), borders)
        val, train = (before, after) if val_first else (after, before)
        starved += train < len(boxes) / 2
        in_val += val
        in_train += train
    crossed = len(labels) - in_val - in_train
    cost: Floats = (
        np.abs(in_val / len(labels) - share)
        + 0.1 * np.abs(ground - share)
        + COST_OF_A_CROSSED_OBJECT * crossed
        + COST_OF_A_STARVED_CLASS * starved
        + np.where((in_train * in_val == 0) | (crossed > MOST_CROSSED * len(labels)), np.inf, 0)
    )
    return cost
