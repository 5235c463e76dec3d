"""GeoJSON polygons, and the pixel boxes that xView keeps among the properties."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from tilewright.errors import DataError
from tilewright.formats.files import parse_json, read_text
from tilewright.formats.geometries import Geometry
from tilewright.formats.layers import Layer, read_layers
from tilewright.formats.projections import LON_LAT, system_of
from tilewright.formats.reading import Match, Parsed, Reader, ReadOptions
from tilewright.formats.values import lines_of
from tilewright.formats.xview import PIXEL_BOX, pixel_layer

_TYPE = re.compile(r'"type"\s*:\s*"Feature(?:Collection)?"|"features"\s*:\s*\[\s*\{')
_FEATURE = re.compile(r'"type"\s*:\s*"Feature"')
_CODE = re.compile(r"\b(EPSG|ESRI)\b.*?(\d{1,9})$", re.IGNORECASE)


class _Feature(msgspec.Struct, gc=False):
    geometry: Geometry = None
    properties: dict[str, Any] | None = None


class _File(_Feature):
    """A collection, or a lone feature."""

    features: list[_Feature] | None = None
    crs: Any = None
    images: Any = None
    classes: Any = None


def recognise(path: Path, head: str) -> Match:
    named = path.suffix.lower() == ".geojson" or '"FeatureCollection"' in head
    return Match.SURE if named or ('"geometry"' in head and _TYPE.search(head)) else Match.NO


def read(paths: Sequence[Path], options: ReadOptions) -> Parsed:
    return read_layers([_layer(path, options) for path in paths], options)


def _layer(path: Path, options: ReadOptions) -> Layer:
    text = read_text(path, options.encoding).strip(" ")
    if not text.strip():
        return Layer(path, None, (), (), ())
    content = parse_json(text, path, shape=list[_Feature] if text[0] == "[" else _File)
    if isinstance(content, list):  # QuPath leaves the collection out.
        content = _File(features=content)
    if content.features is None and content.geometry is None:
        raise DataError('the file has no "features"; save it as a FeatureCollection', path)
    features = [content] if content.features is None else content.features
    lines = lines_of(_FEATURE, text, len(features))
    properties = [feature.properties or {} for feature in features]
    if any(PIXEL_BOX in row for row in properties):
        return pixel_layer(path, properties, lines, named=not options.class_property)

    geometries = [feature.geometry for feature in features]
    images, classes = _texts(content.images), _texts(content.classes)
    crs = _stated_system(content.crs, path)
    return Layer(path, crs, geometries, properties, lines, images=images, classes=classes)


def _texts(member: Any) -> list[str]:
    """Our own list of names. Another program's member of the same name may be anything."""
    is_ours = isinstance(member, list) and all(isinstance(item, str) for item in member)
    return member if is_ours else []


def _stated_system(crs: Any, path: Path) -> str | None:
    """The `crs` member of the 2008 specification, which GDAL still writes."""
    match crs:
        case None:
            return None
        case {"properties": {"name": str(name)}} | str(name):
            pass
        case {"type": "EPSG", "properties": {"code": code}}:
            name = f"EPSG:{code}"
        case _:
            name = "a link or another form"
    if name.upper().endswith("CRS84"):
        return LON_LAT
    found = _CODE.search(name[:200])
    if not found or not system_of(system := f"{found[1].upper()}:{found[2]}"):
        message = f'the "crs" is {name[:80]!r}, which is unknown; name one such as EPSG:32616'
        raise DataError(message, path)
    return system


READER = Reader((".geojson", ".json"), recognise, read, per_image=False)
