"""The official ways to score: DOTA's, ICDAR 2015's and COCO's. Each takes `Labels` per image."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from tilewright.geometry.arrays import Bools, Floats, Ints
from tilewright.geometry.labels import Flag, Labels
from tilewright.geometry.overlap import overlapping_pairs
from tilewright.inference.scores import best_first, scores_of

Figures = dict[str, float | None]

# As DOTA's devkit makes them, rounding and all: a recall of exactly 0.3 falls short of the fourth.
_RECALLS = np.arange(0.0, 1.1, 0.1)
_FALSE, _TRUE, _IGNORED = range(3)
_SET_ASIDE_SHARE = 0.5  # of a detection's own area, within one region that does not count
_IOU_50, _IOU_75 = 0, 5  # among COCO's ten thresholds
_SIZES = {"small": 1, "medium": 2, "large": 3}


def to_find(truth: Labels) -> Bools:
    return ~(truth.has(Flag.DIFFICULT) | truth.ignored)


def dota_precisions(
    predicted: Sequence[Labels], truth: Sequence[Labels], classes: int, iou: float
) -> Floats:
    """Each class's 11-point AP by polygon IoU; NaN for one with no object to find."""
    predicted = [best_first(labels) for labels in predicted]
    outcomes = np.concatenate([_judge(*pair, iou) for pair in zip(predicted, truth, strict=True)])
    found, wanted = Labels.concatenate(predicted), Labels.concatenate(truth)
    order = np.argsort(-scores_of(found), kind="stable")
    order = order[outcomes[order] != _IGNORED]
    hits, class_ids = outcomes[order] == _TRUE, found.class_ids[order]
    objects = np.bincount(wanted.class_ids[to_find(wanted)], minlength=classes)
    precisions = np.full(classes, np.nan)
    for class_id in np.flatnonzero(objects):
        precisions[class_id] = _eleven_points(hits[class_ids == class_id], objects[class_id])
    return precisions


def _judge(found: Labels, truth: Labels, iou: float) -> Ints:
    """Each box claims the object that it overlaps most. The first to claim one is right."""
    outcomes = np.full(len(found), _FALSE)
    if not len(found) or not len(truth):
        return outcomes
    pairs = overlapping_pairs(
        found.to_shapely(),
        truth.to_shapely(),
        first_groups=found.class_ids,
        second_groups=truth.class_ids,
        min_ios=iou,
    )
    order = np.lexsort((-pairs.iou, pairs.first))
    order = order[pairs.iou[order] > iou]
    boxes, firsts = np.unique(pairs.first[order], return_index=True)
    claimed = pairs.second[order[firsts]]
    outcomes[boxes[np.unique(claimed, return_index=True)[1]]] = _TRUE
    outcomes[boxes[~to_find(truth)[claimed]]] = _IGNORED
    return outcomes


def _eleven_points(hits: Bools, objects: int) -> float:
    right = np.cumsum(hits)
    recall, precision = right / objects, right / np.arange(1, len(hits) + 1)
    return float(np.mean([precision[recall >= least].max(initial=0) for least in _RECALLS]))


def icdar_figures(predicted: Sequence[Labels], truth: Sequence[Labels], iou: float) -> Figures:
    """One-to-one matches in file order, pooled over all images."""
    counts = [_count(*pair, iou) for pair in zip(predicted, truth, strict=True)]
    matches, detections, words = np.sum(counts, axis=0).tolist()
    return {
        "precision": matches / max(detections, 1),
        "recall": matches / max(words, 1),
        "F-score": 2 * matches / max(detections + words, 1),
    }


def _count(found: Labels, truth: Labels, iou: float) -> tuple[int, int, int]:
    """Matches, detections that count and words that count."""
    wanted = to_find(truth)
    pairs = overlapping_pairs(truth.to_shapely(), found.to_shapely())
    aside = np.zeros(len(found), bool)
    within = pairs.shared > _SET_ASIDE_SHARE * pairs.second_area
    aside[pairs.second[within & ~wanted[pairs.first]]] = True
    fits = wanted[pairs.first] & ~aside[pairs.second] & (pairs.iou > iou)
    words: set[int] = set()
    boxes: set[int] = set()
    for word, box in zip(pairs.first[fits].tolist(), pairs.second[fits].tolist(), strict=True):
        if word not in words and box not in boxes:
            words.add(word)
            boxes.add(box)
    return len(words), int((~aside).sum()), int(wanted.sum())


def coco_figures(
    predicted: Sequence[Labels],
    truth: Sequence[Labels],
    areas: Sequence[Floats],
    classes: int,
    max_detections: int,
) -> tuple[Figures, Floats]:
    """pycocotools' figures on upright boxes, None where nothing counts; each class's AP, or NaN."""
    from pycocotools.cocoeval import COCOeval

    box_areas = [np.prod(own.xyxy[:, 2:] - own.xyxy[:, :2], axis=1) for own in predicted]
    with redirect_stdout(io.StringIO()):  # it reports every step
        scorer = COCOeval(
            _as_coco(truth, areas, classes), _as_coco(predicted, box_areas, classes), "bbox"
        )
        scorer.params.maxDets = [max_detections]
        scorer.evaluate()
        scorer.accumulate()
    precision = np.asarray(scorer.eval["precision"])[..., 0]  # IoU, recall, class, size
    every = precision[..., 0]
    figures = {"AP": _mean(every), "AP50": _mean(every[_IOU_50]), "AP75": _mean(every[_IOU_75])}
    figures |= {f"AP {name}": _mean(precision[..., size]) for name, size in _SIZES.items()}
    figures["AR"] = _mean(np.asarray(scorer.eval["recall"])[..., 0, 0])
    return figures, np.array([_mean(every[..., class_id]) for class_id in range(classes)], float)


def _mean(values: Floats) -> float | None:
    """The library writes -1 where there was nothing to find."""
    return float(values[values >= 0].mean()) if (values >= 0).any() else None


def _as_coco(images: Sequence[Labels], areas: Sequence[Floats], classes: int) -> Any:
    from pycocotools.coco import COCO

    labels = Labels.concatenate(images)
    columns = {
        "id": np.arange(len(labels)) + 1,  # an id of 0 scores as unmatched
        "image_id": np.repeat(np.arange(len(images)), [len(own) for own in images]),
        "category_id": labels.class_ids,
        "bbox": np.hstack([labels.xyxy[:, :2], labels.xyxy[:, 2:] - labels.xyxy[:, :2]]),
        "area": np.concatenate(areas),
        "iscrowd": labels.ignored.astype(int),
        "score": scores_of(labels),
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    dataset: Any = COCO()
    dataset.dataset = {
        "images": [{"id": number} for number in range(len(images))],
        "categories": [{"id": number} for number in range(classes)],
        "annotations": [dict(zip(columns, row, strict=True)) for row in rows],
    }
    dataset.createIndex()
    return dataset
