"""COCO instances: one JSON file for each split."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from tilewright.formats.writing import JsonWriter, Page, part_spans
from tilewright.geometry.labels import Flag


class CocoWriter(JsonWriter):
    def label_path(self, split: str | None, stem: str) -> str:
        return f"annotations/instances_{split}.json" if split else "annotations/instances.json"

    def piece(self, page: Page) -> Any:
        labels = page.labels
        corners = labels.xyxy.round(2) + 0.0
        boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]).round(2).tolist()
        flat = (labels.points.round(2) + 0.0).ravel().tolist()
        outlines, spans = part_spans(labels)
        parts = [flat[2 * start : 2 * end] for start, end in outlines]
        columns = labels.class_ids.tolist(), labels.areas.round(2).tolist(), labels.flags.tolist()
        annotations = []
        for box, (first, last), class_id, area, flags in zip(boxes, spans, *columns, strict=True):
            annotation = {
                "category_id": class_id + 1,  # An id of 0 scores as unmatched.
                "bbox": box,
                "area": area,
                "iscrowd": int(bool(flags & Flag.IGNORED)),
                "segmentation": parts[first:last],
            }
            if flags & Flag.DIFFICULT:
                annotation["difficult"] = 1
            if flags & Flag.TRUNCATED:
                annotation["truncated"] = 1
            annotations.append(annotation)
        for key, column in (("score", labels.scores), ("text", labels.texts)):
            if column is not None:
                for annotation, value in zip(annotations, column.tolist(), strict=True):
                    annotation[key] = value
        image = {"file_name": self.image_name(page), "width": page.width, "height": page.height}
        return {"image": image, "annotations": annotations}

    def chunks(self, pieces: Iterable[Any], class_names: Sequence[str]) -> Iterator[str]:
        """The annotations come before the images, so that they need not all be in memory."""
        categories = [{"id": number, "name": name} for number, name in enumerate(class_names, 1)]
        yield f'{{"info":{{}},"licenses":[],"categories":{self.encode(categories)},"annotations":['
        images, ids, separator = [], count(1), "\n"
        for image_id, piece in enumerate(pieces, 1):
            images.append({"id": image_id, **piece["image"]})
            if own := [{"id": next(ids), "image_id": image_id, **a} for a in piece["annotations"]]:
                yield separator + self.encode(own)[1:-1]
                separator = ",\n"
        yield f'\n],"images":{self.encode(images)}}}\n'
