"""GeoJSON: one file for each split, in longitude and latitude as RFC 7946 asks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from tilewright.formats.projections import LON_LAT, is_on_earth, reproject
from tilewright.formats.writing import JsonWriter, Page, part_spans
from tilewright.geometry.arrays import Floats
from tilewright.geometry.labels import Flag, Kind, Labels

_FLAGS = (Flag.DIFFICULT, Flag.TRUNCATED, Flag.IGNORED)
_DEGREE_DECIMALS = 10  # 0.01 mm


class GeoJsonWriter(JsonWriter):
    """An image with no place on earth keeps its own coordinates, which are usually pixels."""

    def label_path(self, split: str | None, stem: str) -> str:
        return f"labels/{split}.geojson" if split else "labels.geojson"

    def piece(self, page: Page) -> Any:
        image = self.image_name(page)
        geometries = _geometries(_on_map(page)) if len(page.labels) else []
        features = [
            self.encode({"type": "Feature", "properties": properties, "geometry": geometry})
            for properties, geometry in zip(_properties(page, image), geometries, strict=True)
        ]
        return {"image": image, "features": ",\n".join(features)}

    def chunks(self, pieces: Iterable[Any], class_names: Sequence[str]) -> Iterator[str]:
        """Two more members keep the order of the classes, and the images without objects."""
        yield '{"type":"FeatureCollection","features":['
        images, separator = [], "\n"
        for piece in pieces:
            images.append(piece["image"])
            if piece["features"]:
                yield separator + piece["features"]
                separator = ",\n"
        yield "\n]," + self.encode({"classes": list(class_names), "images": images})[1:] + "\n"


def _on_map(page: Page) -> Labels:
    place = page.georeference
    labels = page.labels.transformed(place.transform) if place else page.labels
    points: Floats = labels.points.round(_DEGREE_DECIMALS if place else 3)
    if place and is_on_earth(place.crs):
        points = reproject(labels.points, place.crs, LON_LAT).round(_DEGREE_DECIMALS)
    return replace(labels, points=points + 0.0)


def _geometries(labels: Labels) -> list[dict[str, Any]]:
    points = labels.points.tolist()
    outlines, spans = part_spans(labels)
    rings = []
    # A ring is closed and runs anticlockwise on the map. Reversing it keeps its first corner.
    for (start, end), area in zip(outlines, labels.signed_part_areas(), strict=True):
        ring = [*points[start:end], points[start]]
        rings.append(ring if area >= 0 else ring[::-1])
    return [
        {"type": "Polygon", "coordinates": [rings[first]]}
        if last - first == 1
        else {"type": "MultiPolygon", "coordinates": [[ring] for ring in rings[first:last]]}
        for first, last in spans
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
