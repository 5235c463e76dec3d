"""Coordinate systems, through rasterio, which is imported on first use."""

from functools import lru_cache
from typing import Any

import numpy as np

from tilewright.errors import DataError
from tilewright.geometry.arrays import Floats

LON_LAT = "EPSG:4326"  # rasterio, like every GIS file, puts the longitude first.


@lru_cache(maxsize=256)
def system_of(crs: str) -> Any:
    """The system of an `AUTHORITY:CODE` or of WKT, or None if there is no such system.

    GDAL's general parser would also take the text for a file to open or an address to fetch.
    """
    import rasterio
    from rasterio.crs import CRS

    authority, _, code = crs.partition(":")
    try:
        with rasterio.Env():  # Keeps GDAL's own complaint off stderr.
            if authority.isalpha() and code.isalnum():
                return CRS.from_authority(authority, code)
            return CRS.from_wkt(crs)
    except (ValueError, OverflowError):
        return None


def is_on_earth(crs: str) -> bool:
    """False for a local system, such as that of a site plan."""
    system = system_of(crs)
    return bool(system and (system.is_geographic or system.is_projected))


def reproject(points: Floats, source: str, target: str) -> Floats:
    """(N, 2) points in another system."""
    from rasterio._err import CPLE_BaseError
    from rasterio.warp import transform

    if not len(points) or source == target or system_of(source) == system_of(target):
        return points
    try:
        moved = np.stack(transform(system_of(source), system_of(target), *points.T), axis=1)
    except CPLE_BaseError:
        moved = np.array([np.nan])
    if not np.isfinite(moved).all():
        message = "some coordinates lie outside the area of their coordinate system"
        raise DataError(f"{message}; check the systems that the labels and the rasters state")
    return moved


def bounds_in(corners: Floats, source: str, target: str) -> list[tuple[float, ...]]:
    """The bounds, in another system, of the area within these (N, 2) corners.

    There are two where it spans the 180th meridian, and none where that system does not reach.
    """
    import rasterio
    from rasterio._err import CPLE_BaseError
    from rasterio.warp import transform_bounds

    bounds = (*corners.min(0), *corners.max(0))
    if source == target or system_of(source) == system_of(target):
        return [bounds]
    try:
        with rasterio.Env():
            moved = transform_bounds(system_of(source), system_of(target), *bounds)
    except CPLE_BaseError:
        return []
    west, south, east, north = moved
    if not np.isfinite(moved).all():
        return []
    if west > east:
        return [(west, south, 180, north), (-180, south, east, north)]
    return [moved]
