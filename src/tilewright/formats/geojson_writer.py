"""GeoJSON: one file for each split, in longitude and latitude as RFC 7946 asks."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from tilewright.formats.projections import LON_LAT, is_on_earth, reproject
from tilewright.formats.writing import Feature, Files, Page, Pieces, Writer
from tilewright.geometry.arrays import Floats
from tilewright.geometry.labels import Flag, Kind, Labels

_encode = json.JSONEncoder(separators=(",", ":")).encode
_FLAGS = (Flag.DIFFICULT, Flag.TRUNCATED, Flag.IGNORED)
_DEGREE_DECIMALS = 10  # 0.01 mm


class GeoJsonWriter(Writer):
    """An image with no place on earth keeps its own coordinates, which are usually pixels."""

    holds = frozenset(Feature)

    def label_path(self, split: str | None, stem: str) -> str:
        return f"labels/{split}.geojson" if split else "labels.geojson"

    def piece(self, page: Page) -> Any:
        image = self.image_name(page)
        geometries = _geometries(_on_map(page)) if len(page.labels) else []
        features = [
            _encode({"type": "Feature", "properties": properties, "geometry": geometry})
            for properties, geometry in zip(_properties(page, image), geometries, strict=True)
        ]
        return {"image": image, "features": ",\n".join(features)}

    def set_files(self, pieces: Pieces, class_names: Sequence[str], channels: int = 3) -> Files:
        for split, own in pieces.items():
            yield self.label_path(split, ""), _chunks(own, class_names)


def _chunks(pieces: Iterable[Any], class_names: Sequence[str]) -> Iterator[str]:
    """The members `classes` and `images` keep the order of classes, and images without objects."""
    yield '{"type":"FeatureCollection","features":['
    images, separator = [], "\n"
    for piece in pieces:
        images.append(piece["image"])
        if piece["features"]:
            yield separator + piece["features"]
            separator = ",\n"
    yield f'\n],"classes":{_encode(list(class_names))},"images":{_encode(images)}}}\n'


def _on_map(page: Page) -> Labels:
    place = page.georeference
    labels = page.labels.transformed(place.transform) if place else page.labels
    points: Floats = labels.points.round(_DEGREE_DECIMALS if place else 3)
    if place and is_on_earth(place.crs):
        points = reproject(labels.points, place.crs, LON_LAT).round(_DEGREE_DECIMALS)
    return replace(labels, points=points + 0.0)


def _geometries(labels: Labels) -> list[dict[str, Any]]:
    points = labels.points.tolist()
    cuts = np.append(np.flatnonzero(labels.part_starts), len(points))
    rings = []
    # A ring is closed and runs anticlockwise on the map. Reversing it keeps its first corner.
    for (start, end), area in zip(pairwise(cuts.tolist()), labels.signed_part_areas(), strict=True):
        ring = [*points[start:end], points[start]]
        rings.append(ring if area >= 0 else ring[::-1])
    return [
        {"type": "Polygon", "coordinates": [rings[first]]}
        if last - first == 1
        else {"type": "MultiPolygon", "coordinates": [[ring] for ring in rings[first:last]]}
        for first, last in pairwise(np.searchsorted(cuts, labels.offsets).tolist())
    ]


def _properties(page: Page, image: str) -> list[dict[str, Any]]:
    labels = page.labels
    shapes = {kind.value: kind.name.lower() for kind in Kind}
    rows: list[dict[str, Any]] = [
        {"image": image, "class": name, "shape": shapes[kind]}
        for name, kind in zip(page.names(labels), labels.kinds.tolist(), strict=True)
    ]
    columns = {flag.name.lower(): labels.has(flag) for flag in _FLAGS if labels.has(flag).any()}
    scores = None if labels.scores is None else labels.scores.round(6)
    for key, column in {"score": scores, "text": labels.texts, **columns}.items():
        if column is not None:
            for row, value in zip(rows, column.tolist(), strict=True):
                row[key] = value
    return rows
