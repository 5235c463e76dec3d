"""Pascal VOC, with the turned boxes of roLabelImg and DIOR-R, and HRSC2016."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from xml.etree.ElementTree import Element

from tilewright.errors import DataError, Finding
from tilewright.formats.class_lists import in_listed_order
from tilewright.formats.collector import Collector
from tilewright.formats.files import read_text, to_numbers
from tilewright.formats.limits import MAX_IMAGE_FILE_BYTES
from tilewright.formats.reading import Entry, Match, Parsed, Reader, ReadOptions
from tilewright.formats.values import flags_of, lines_of, stated_size, turned_corners
from tilewright.formats.xml_files import parse_xml
from tilewright.geometry.labels import Flag, Kind

_ROOT = re.compile(
    r"(?>[^<]+|<!--.*?-->|<[?!][^>]*>)*+<(?:annotation|hrsc_image)[\s>/]", re.IGNORECASE | re.DOTALL
)
_OBJECT = re.compile(r"<(?:object|Object|HRSC_Object)[\s>/]")
_BOX = ("xmin", "ymin", "xmax", "ymax")
_ROLABELIMG = ("cx", "cy", "w", "h", "angle")
_HRSC = ("mbox_cx", "mbox_cy", "mbox_w", "mbox_h", "mbox_ang")
_DIOR = tuple(
    f"{axis}_{corner}"
    for corner in ("left_top", "right_top", "right_bottom", "left_bottom")
    for axis in "xy"
)


def recognise(path: Path, head: str) -> Match:
    return Match.SURE if _ROOT.match(head) else Match.NO


def read(paths: Sequence[Path], options: ReadOptions) -> Parsed:
    collector = Collector()
    for path in paths:
        text = read_text(path, options.encoding, MAX_IMAGE_FILE_BYTES)
        root = parse_xml(text if text.strip() else "<annotation/>", path)
        if root.tag not in ("annotation", "hrsc_image"):
            raise DataError(f"a VOC file starts with <annotation>, not <{root.tag[:40]}>", path)
        collector.begin(Entry(path, *_image_of(root)))
        objects = list(root.iter("object" if root.tag == "annotation" else "hrsc_object"))
        for element, line in zip(objects, lines_of(_OBJECT, text, len(objects)), strict=True):
            _add_object(collector, element, path, line)
    return in_listed_order(collector.finish(), options)


def _image_of(root: Element) -> tuple[str | None, tuple[int, int] | None]:
    name = root.findtext("filename") or root.findtext("img_filename") or ""
    size = root.find("size")
    holder, prefix = (root, "img_size") if size is None else (size, "")
    width, height = holder.findtext(f"{prefix}width"), holder.findtext(f"{prefix}height")
    return name.strip() or None, stated_size(width, height)


def _add_object(collector: Collector, element: Element, path: Path, line: int) -> None:
    text_of = element.findtext
    name = (text_of("name") or text_of("class_id") or "").strip()
    if not name:
        raise DataError("the object has no <name>; give it a class or remove it", path, line)
    flags = _flags(text_of("difficult"), text_of("truncated"))
    stated = (text_of("score") or text_of("confidence") or "").strip()
    score = to_numbers([stated], path, line)[0] if stated else None

    kind = Kind.ORIENTED
    if (turned := element.find("robndbox")) is not None and turned.find(_DIOR[0]) is not None:
        corners = _numbers(turned, _DIOR, path, line)
    elif turned is not None:
        corners = turned_corners(*_numbers(turned, _ROLABELIMG, path, line))
    elif element.tag == "hrsc_object":
        corners = turned_corners(*_numbers(element, _HRSC, path, line))
    elif (upright := element.find("bndbox")) is not None:
        left, top, right, bottom = _numbers(upright, _BOX, path, line)
        if left == right and top == bottom:
            message = "the box is one point, as a stray click leaves; it is ignored"
            collector.findings.append(Finding("degenerate-shape", message, path, line or None))
            flags |= Flag.IGNORED
        (x0, x1), (y0, y1) = _edges(left, right), _edges(top, bottom)
        kind, corners = Kind.BOX, [x0, y0, x1, y1]
    else:
        message = "the object has no <bndbox> or <robndbox>; add one or remove it"
        raise DataError(message, path, line)
    collector.add(name, kind, corners, line=line, flags=flags, score=score)


@lru_cache(maxsize=64)
def _flags(difficult: str | None, truncated: str | None) -> int:
    return flags_of({"difficult": difficult, "truncated": truncated})


def _numbers(box: Element, tags: Sequence[str], path: Path, line: int) -> list[float]:
    texts = list(map(box.findtext, tags))
    if None in texts:
        message = f"the box has no <{tags[texts.index(None)]}>; complete or remove it"
        raise DataError(message, path, line)
    return to_numbers(texts, path, line)


def _edges(first: float, last: float) -> tuple[float, float]:
    """From inclusive pixels that count from 1. Tools that count from 0 mean the edge by a 0."""
    if first - 1 > last:
        first, last = last, first
    return first - 1 if first >= 1 else min(first, 0), last


READER = Reader((".xml",), recognise, read)
