"""Features of a GIS file become objects: their class, their flags, and the image they name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.errors import DataError, Finding
from tilewright.formats.collector import Collector
from tilewright.formats.files import is_number
from tilewright.formats.geometries import Geometry, Ring, describe, polygons_of
from tilewright.formats.grounding import Group, ground
from tilewright.formats.reading import Entry, NoPairsError, Parsed, ReadOptions
from tilewright.formats.values import CLASS_KEYS, DEFAULT_CLASS, flags_of
from tilewright.geometry.labels import Kind

_FARTHEST = 1e12  # No system of coordinates reaches so far, even in millimetres.
_IMAGE_KEYS = ("image", "image_path", "image_id")
_KINDS = {"box": Kind.BOX, "oriented": Kind.ORIENTED}


@dataclass(frozen=True)
class Layer:
    """Features in one coordinate system."""

    path: Path
    crs: str | None  # `AUTHORITY:CODE`, WKT or `grounding.PIXELS`; None where the file has none.
    geometries: Sequence[Geometry]
    properties: Sequence[Mapping[str, Any]]
    lines: Sequence[int]
    name: str | None = None  # The class of features without one, in a file of several layers.
    images: Sequence[str] = ()  # Images that are labelled even if no feature names them.
    classes: Sequence[str] = ()
    findings: Sequence[Finding] = ()


def read_layers(layers: Sequence[Layer], options: ReadOptions) -> Parsed:
    listed = dict.fromkeys(name for layer in layers for name in layer.classes)
    collector = Collector(tuple(listed))
    groups = [group for one in layers for group in _gather(one, options.class_property, collector)]
    on_map = collector.finish()
    if not groups and on_map.findings:
        message = "it holds no polygon, and lines and points are skipped; buffer them in a GIS"
        raise NoPairsError(message, on_map.findings[0].path)
    if not (sane := (np.abs(on_map.labels.xyxy) < _FARTHEST).all(1)).all():
        message = f"a coordinate is not a number, or beyond {_FARTHEST:,.0f}; correct it"
        raise DataError(message, *on_map.place(np.argmin(sane)))
    return ground(on_map, groups, options)


def _gather(layer: Layer, class_property: str | None, collector: Collector) -> list[Group]:
    """Add the layer's objects, and group them by the image that they name."""
    path, findings = layer.path, collector.findings
    collector.begin(Entry(path))
    findings += layer.findings
    keys = {key.strip().lower(): key for key in dict.fromkeys(chain(*layer.properties))}
    has_area = any(any(polygons_of(geometry)) for geometry in layer.geometries)
    class_key = _class_key(layer, keys, class_property, findings) if has_area else None
    image_key = next((keys[key] for key in _IMAGE_KEYS if key in keys), "")
    wanted = {"difficult", "truncated", "ignored", "score", "text", "shape"} & keys.keys()
    members: dict[str | None, list[int]] = {image: [] for image in layer.images}
    holes = 0

    features = zip(layer.geometries, layer.properties, layer.lines, strict=True)
    for number, (geometry, row, line) in enumerate(features, 1):
        if not (polygons := list(polygons_of(geometry))):
            message = f"feature {number} is {describe(geometry)}, not an area; it is skipped"
            findings.append(Finding("skipped-shape", message, path, line or None))
            continue
        holes += sum(map(len, polygons)) - len(polygons)
        try:
            outlines = [_outline(rings[0]) for rings in polygons]
        except IndexError:
            message = f"feature {number} has a position without x and y; correct it"
            raise DataError(message, path, line) from None
        name = _as_text(row.get(class_key)) if class_key else layer.name or DEFAULT_CLASS
        if not name:
            message = f"feature {number} has no {class_key!r}; its class is {DEFAULT_CLASS!r}"
            findings.append(Finding("unknown-class", message, path, line or None))
        members.setdefault(_as_text(row.get(image_key)) or None, []).append(len(collector))
        fields = {key: row.get(keys[key]) for key in wanted}
        _add(collector, name or DEFAULT_CLASS, outlines, fields, line)

    if holes:
        message = f"{holes} holes in polygons are filled, as an outline cannot have any"
        findings.append(Finding("filled-holes", message, path, severity="note"))
    if not layer.geometries and not members:
        members[None] = []
    return [
        Group(path, layer.crs, image, np.array(objects, np.int64))
        for image, objects in members.items()
    ]


def _add(
    collector: Collector, name: str, outlines: list[list[float]], fields: dict[str, Any], line: int
) -> None:
    is_quad = len(outlines) == 1 and len(outlines[0]) == 8
    kind = _KINDS.get(str(fields.get("shape")) if is_quad else "", Kind.POLYGON)
    score = float(fields["score"]) if "score" in fields and is_number(fields["score"]) else None
    text = text if isinstance(text := fields.get("text"), str) else None
    collector.add(name, kind, *outlines, line=line, flags=flags_of(fields), score=score, text=text)


def _class_key(
    layer: Layer, keys: Mapping[str, str], asked: str | None, findings: list[Finding]
) -> str | None:
    if asked is not None:
        if asked.lower() not in keys:
            present = ", ".join(list(keys.values())[:80]) or "none"
            message = f"no feature has the property {asked!r}; the properties are: {present}"
            raise DataError(message, layer.path)
        return keys[asked.lower()]
    found = [keys[key] for key in CLASS_KEYS if key in keys]
    if len(found) != 1:
        choice = (
            f"the class is taken from {found[0]!r}, not {found[1]!r}"
            if found
            else f"no property looks like a class, so all are {layer.name or DEFAULT_CLASS!r}"
        )
        message = f"{choice}; --class-property chooses another"
        findings.append(Finding("class-property", message, layer.path, severity="note"))
    return found[0] if found else None


def _as_text(value: Any) -> str:
    if isinstance(value, dict):  # QuPath's classification.
        value = value.get("name")
    if isinstance(value, float) and not (value % 1 > 0):  # A whole number, or a table's NaN.
        return str(int(value)) if is_number(value) else ""
    return "" if value is None else str(value).strip()


def _outline(ring: Ring) -> list[float]:
    """x, y without the closing point. One that is too short is padded, to be reported as flat."""
    flat = [at for point in ring for at in (point[0], point[1])]
    if len(flat) > 2 and flat[:2] == flat[-2:]:
        del flat[-2:]
    return flat if len(flat) >= 6 else (flat + flat[-2:] * 2)[:6]
