"""Shapefiles and GeoPackages, through pyogrio."""

import shutil
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import shapely

from tilewright.errors import DataError, MissingExtraError
from tilewright.formats.files import check_file_size
from tilewright.formats.geometries import Geometry
from tilewright.formats.layers import Layer, read_layers
from tilewright.formats.reading import Match, Parsed, Reader, ReadOptions

_SIGNATURES = {".shp": b"\0\0\x27\x0a", ".gpkg": b"SQLite format 3\0"}
_DAMAGE = RuntimeError, ValueError, LookupError, shapely.errors.ShapelyError, msgspec.DecodeError
_SIDE_FILES = (".shx", ".dbf", ".prj", ".cpg")  # The other parts of a Shapefile.


def read(paths: Sequence[Path], options: ReadOptions) -> Parsed:
    parsed = read_layers([layer for path in paths for layer in _layers(path, options)], options)
    # A class is edited in the .dbf alone, and a rerun has to notice that.
    parts = (path.with_suffix(suffix) for path in paths for suffix in _SIDE_FILES)
    return replace(parsed, side_files=tuple(filter(Path.is_file, parts)))


def _layers(path: Path, options: ReadOptions) -> list[Layer]:
    try:
        import pyogrio
    except ImportError:
        raise MissingExtraError("gis", f"reading {path.name}") from None

    _check_signature(path)
    try:
        # The warnings are GDAL's remarks on Z values and the like.
        with warnings.catch_warnings(action="ignore"), _plainly_named(path) as file:
            names = [name for name, geometry in pyogrio.list_layers(file) if geometry]
            layers = [_layer(file, name, len(names) > 1, options.encoding) for name in names]
            return [replace(layer, path=path) for layer in layers]
    except UnicodeError:
        message = "cannot decode the attributes; name their encoding with --encoding (gbk, cp1252)"
        raise DataError(message, path) from None
    except _DAMAGE as error:
        advice = "a Shapefile needs its .shx and .dbf beside it; otherwise export it again"
        raise DataError(f"cannot read the file ({str(error)[:200]}); {advice}", path) from None


def _check_signature(path: Path) -> None:
    """GDAL goes by content, and some of the formats that it knows point at other files."""
    signature = _SIGNATURES.get(path.suffix.lower(), b"")
    try:
        with path.open("rb") as file:
            start, size = file.read(len(signature)), file.seek(0, 2)
    except OSError as error:
        raise DataError(f"cannot read the file: {error.strerror}", path) from None
    if not signature or start != signature:
        raise DataError("this is not a Shapefile or a GeoPackage; export it again", path)
    check_file_size(path, size)


@contextmanager
def _plainly_named(path: Path) -> Iterator[Path]:
    """The file, or a copy if pyogrio would take a `!` or `;` in its path for part of a URL."""
    if {"!", ";"}.isdisjoint(str(path)):
        yield path
        return
    with TemporaryDirectory() as folder:
        for part in path.parent.iterdir():
            if part.stem == path.stem and part.suffix.lower() in (*_SIGNATURES, *_SIDE_FILES):
                shutil.copyfile(part, Path(folder, "labels" + part.suffix))
        yield Path(folder, "labels" + path.suffix)


def _layer(path: Path, name: str, one_of_many: bool, encoding: str) -> Layer:
    from pyogrio.raw import read as read_layer

    # A Shapefile usually states its encoding in a .cpg file, and a GeoPackage is always UTF-8.
    stated = path.suffix.lower() == ".gpkg" or path.with_suffix(".cpg").exists()
    about, _, shapes, columns = read_layer(
        path, name, None if stated else encoding, force_2d=True, datetime_as_string=True
    )
    texts = shapely.to_geojson(shapely.from_wkb(shapes, on_invalid="fix"))
    decode = msgspec.json.Decoder(Geometry).decode
    geometries = [decode(text or "null") for text in texts]
    cells = zip(*(column.tolist() for column in columns), strict=True)
    properties = [dict(zip(about["fields"], row, strict=True)) for row in cells]
    properties, lines = properties or [{}] * len(geometries), [0] * len(geometries)
    return Layer(path, about["crs"], geometries, properties, lines, name if one_of_many else None)


READER = Reader(tuple(_SIGNATURES), lambda *_: Match.SURE, read, per_image=False)
