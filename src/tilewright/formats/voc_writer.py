"""Pascal VOC: upright boxes in the layout of the VOC devkit."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import PurePosixPath
from typing import Any

from tilewright.formats.writing import Feature, Files, Page, Pieces, Writer
from tilewright.geometry.labels import Flag

_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_HEAD = """<annotation>
  <folder>JPEGImages</folder>
  <filename>{}</filename>
  <size>
    <width>{}</width>
    <height>{}</height>
    <depth>{}</depth>
  </size>
  <segmented>0</segmented>
"""
_OBJECT = """  <object>
    <name>{}</name>
    <pose>Unspecified</pose>
    <truncated>{:d}</truncated>
    <difficult>{:d}</difficult>{}
    <bndbox>
      <xmin>{:.12g}</xmin>
      <ymin>{:.12g}</ymin>
      <xmax>{:.12g}</xmax>
      <ymax>{:.12g}</ymax>
    </bndbox>
  </object>
"""


class VocWriter(Writer):
    """The splits share two folders; the lists in `ImageSets/Main` tell them apart."""

    holds = frozenset({Feature.CLASSES, Feature.DIFFICULT, Feature.TRUNCATED, Feature.SCORES})

    def image_folder(self, split: str | None) -> str:
        return "JPEGImages"

    def label_path(self, split: str | None, stem: str) -> str:
        return f"Annotations/{stem}.xml"

    def text(self, page: Page) -> str:
        labels = self.written(page.labels)
        names = map(_as_xml, page.names(labels))
        truncated = (labels.has(Flag.TRUNCATED) | labels.has(Flag.CUT)).tolist()
        difficult = labels.has(Flag.DIFFICULT).tolist()
        scores = [""] * len(labels)
        if labels.scores is not None:
            scores = [f"\n    <score>{score:.6g}</score>" for score in labels.scores.tolist()]
        # The minima name the first pixel inside the box, counting from 1.
        boxes = (labels.xyxy + (1, 1, 0, 0)).round(2).T.tolist()  # noqa: RUF005 - an array sum
        head = _HEAD.format(_as_xml(self.image_name(page)), page.width, page.height, page.channels)
        objects = map(_OBJECT.format, names, truncated, difficult, scores, *boxes)
        return f"{head}{''.join(objects)}</annotation>\n"

    def piece(self, page: Page) -> Any:
        return PurePosixPath(self.image_name(page)).with_suffix("").as_posix()

    def set_files(self, pieces: Pieces, class_names: Sequence[str], channels: int = 3) -> Files:
        yield "classes.txt", [f"{name}\n" for name in class_names]
        for split, stems in pieces.items():
            if split:
                yield f"ImageSets/Main/{split}.txt", (f"{stem}\n" for stem in stems)


def _as_xml(text: str) -> str:
    return escape(_NOT_IN_XML.sub("\ufffd", text), quote=False)
