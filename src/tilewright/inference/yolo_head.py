"""The four output layouts of an Ultralytics export. Its metadata tells which; shapes cannot.

detect, raw        (4 + classes, N)       cx, cy, w, h, a score per class
OBB, raw           (4 + classes + 1, N)   the same, then the angle
detect, finished   (N, 6)                 x1, y1, x2, y2, score, class
OBB, finished      (N, 7)                 cx, cy, w, h, score, class, angle
"""

from ast import literal_eval
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from tilewright.errors import DataError
from tilewright.geometry.arrays import Floats
from tilewright.geometry.labels import Labels
from tilewright.geometry.rectangles import box_corners
from tilewright.imagery.pixels import Array
from tilewright.inference.suppression import suppress_oriented, suppress_upright

MOST_CANDIDATES = 30_000  # of one tile, best first, that go into suppression


class YoloHead:
    mean, deviation = 0.0, 1.0  # that normalise values in 0-1
    full_tiles = 0  # so far, those with as many boxes as the model can give

    def __init__(
        self, path: Path, metadata: Mapping[str, str], confidence: float = 0.25, iou: float = 0.7
    ) -> None:
        self.confidence, self.iou = confidence, iou
        task = "RT-DETR" if "RTDETR" in metadata.get("head", "") else metadata["task"]
        if task not in ("detect", "obb"):
            advice = "export a YOLO detect or obb model, or wrap this one for tilewright.predict"
            raise DataError(f"cannot decode a {task} model; {advice}", path)
        self.oriented = task == "obb"
        self.result_format = "dota-results" if self.oriented else "yolo"
        try:
            names = literal_eval(metadata["names"])
            self.class_names = tuple(str(names[number]) for number in range(len(names)))
            self.side = int(max(literal_eval(metadata["imgsz"])))  # if it takes any
            has_nms = literal_eval(metadata.get("args", "{}")).get("nms")
            self.finished = bool(has_nms or literal_eval(metadata.get("end2end", "False")))
            # The NMS in a graph is unrolled for the batch that it was exported with.
            self.batch = int(metadata.get("batch", 1)) if has_nms else None
        except (ValueError, SyntaxError, LookupError, TypeError, AttributeError, RecursionError):
            message = "its Ultralytics metadata (names, imgsz, args) is damaged; export it again"
            raise DataError(message, path) from None

    def decode(self, outputs: Sequence[Array], side: int) -> Labels:
        """One image's outputs. Raises ValueError if they do not have this head's shapes."""
        rows = self._finished_rows(outputs[0]) if self.finished else self._raw_rows(outputs[0])
        class_ids, scores = rows[:, 5].astype(np.int64), rows[:, 4]
        if ((class_ids < 0) | (class_ids >= len(self.class_names))).any():
            raise ValueError(f"a class is not among the {len(self.class_names)} that it names")
        if not self.oriented:
            return Labels.from_xyxy(rows[:, :4].clip(0, side), class_ids, scores=scores)
        return Labels.from_quads(_corners(rows[:, :4], rows[:, 6]), class_ids, scores=scores)

    def _finished_rows(self, output: Array) -> Floats:
        if output.ndim != 2 or output.shape[1] != 6 + self.oriented:
            raise ValueError(f"its metadata promises rows of {6 + self.oriented} numbers")
        kept = (output[:, 4] > self.confidence) & np.isfinite(output).all(axis=1)
        self.full_tiles += bool(kept.all() and len(kept))
        rows: Floats = output[kept].astype(np.float64)
        return rows

    def _raw_rows(self, output: Array) -> Floats:
        """The same rows as a finished export's."""
        classes = len(self.class_names)
        if output.ndim != 2 or len(output) != 4 + classes + self.oriented:
            raise ValueError(f"its metadata promises a score for each of {classes} classes")
        best = output[4 : 4 + classes].max(axis=0)
        picked = np.flatnonzero(best > self.confidence)
        self.full_tiles += len(picked) > MOST_CANDIDATES
        picked = picked[np.argsort(-best[picked], kind="stable")[:MOST_CANDIDATES]]
        fields = output[:, picked].T.astype(np.float64)
        fields = fields[np.isfinite(fields).all(axis=1)]
        boxes, scores = fields[:, :4], fields[:, 4 : 4 + classes]
        class_ids = scores.argmax(axis=1)
        if self.oriented:
            kept = suppress_oriented(boxes, fields[:, -1], class_ids, self.iou)
        else:
            centres, halves = boxes[:, :2], boxes[:, 2:] / 2
            boxes = np.hstack([centres - halves, centres + halves])
            kept = suppress_upright(boxes, class_ids, self.iou)
        rows: Floats = np.column_stack([boxes, scores.max(axis=1), class_ids, fields[:, -1]])[kept]
        return rows


def _corners(boxes: Floats, angles: Floats) -> Floats:
    """(N, 4) centres and sizes, turned clockwise on screen, as (N, 4, 2) corners."""
    x, y = box_corners(np.hstack([-boxes[:, 2:], boxes[:, 2:]]) / 2).T
    cos, sin = np.cos(angles), np.sin(angles)
    corners: Floats = np.array([x * cos - y * sin, x * sin + y * cos]).T + boxes[:, None, :2]
    return corners
