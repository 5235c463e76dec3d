"""GeoJSON's geometries. The names of the classes are the values of their "type"."""

from collections.abc import Iterator

import msgspec

Ring = tuple[tuple[float, ...], ...]


class _Typed(msgspec.Struct, tag=True, gc=False): ...


class Polygon(_Typed):
    coordinates: tuple[Ring, ...] = ()


class MultiPolygon(_Typed):
    coordinates: tuple[tuple[Ring, ...], ...] = ()


class GeometryCollection(_Typed):
    geometries: "tuple[Geometry, ...]" = ()


class Point(_Typed): ...


class MultiPoint(_Typed): ...


class LineString(_Typed): ...


class MultiLineString(_Typed): ...


_Thin = Point | MultiPoint | LineString | MultiLineString
Geometry = Polygon | MultiPolygon | GeometryCollection | _Thin | None


def polygons_of(geometry: Geometry) -> Iterator[tuple[Ring, ...]]:
    """The rings of each polygon that is not empty: its outline, then its holes."""
    waiting = [geometry]
    while waiting:
        match waiting.pop():
            case Polygon(coordinates=rings) if rings and rings[0]:
                yield rings
            case MultiPolygon(coordinates=polygons):
                waiting += map(Polygon, reversed(polygons))
            case GeometryCollection(geometries=members):
                waiting += reversed(members)


def describe(geometry: Geometry) -> str:
    """What a geometry without any polygon is."""
    is_empty = isinstance(geometry, Polygon | MultiPolygon | None)
    return "empty" if is_empty else f"a {type(geometry).__name__}"
