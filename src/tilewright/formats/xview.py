"""xView: a GeoJSON file whose properties hold each object's image, pixel box and class number."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tilewright.errors import DataError, Finding
from tilewright.formats.files import to_numbers
from tilewright.formats.geometries import Polygon
from tilewright.formats.grounding import PIXELS
from tilewright.formats.layers import Layer

PIXEL_BOX = "bounds_imcoords"

_CLASSES = {
    11: "Fixed-wing Aircraft", 12: "Small Aircraft", 13: "Cargo Plane", 15: "Helicopter",
    17: "Passenger Vehicle", 18: "Small Car", 19: "Bus", 20: "Pickup Truck", 21: "Utility Truck",
    23: "Truck", 24: "Cargo Truck", 25: "Truck w/Box", 26: "Truck Tractor", 27: "Trailer",
    28: "Truck w/Flatbed", 29: "Truck w/Liquid", 32: "Crane Truck", 33: "Railway Vehicle",
    34: "Passenger Car", 35: "Cargo Car", 36: "Flat Car", 37: "Tank car", 38: "Locomotive",
    40: "Maritime Vessel", 41: "Motorboat", 42: "Sailboat", 44: "Tugboat", 45: "Barge",
    47: "Fishing Vessel", 49: "Ferry", 50: "Yacht", 51: "Container Ship", 52: "Oil Tanker",
    53: "Engineering Vehicle", 54: "Tower crane", 55: "Container Crane", 56: "Reach Stacker",
    57: "Straddle Carrier", 59: "Mobile Crane", 60: "Dump Truck", 61: "Haul Truck",
    62: "Scraper/Tractor", 63: "Front loader/Bulldozer", 64: "Excavator", 65: "Cement Mixer",
    66: "Ground Grader", 71: "Hut/Tent", 72: "Shed", 73: "Building", 74: "Aircraft Hangar",
    76: "Damaged Building", 77: "Facility", 79: "Construction Site", 83: "Vehicle Lot",
    84: "Helipad", 86: "Storage Tank", 89: "Shipping container lot", 91: "Shipping Container",
    93: "Pylon", 94: "Tower",
}  # fmt: skip
_NAMES = {f"{number}{point}": name for number, name in _CLASSES.items() for point in ("", ".0")}


def pixel_layer(
    path: Path, properties: Sequence[Mapping[str, Any]], lines: Sequence[int], named: bool
) -> Layer:
    """With `named`, each `type_id` gives way to xView's name for it."""
    boxes, rows = [], []
    for row, line in zip(properties, lines, strict=True):
        boxes.append(_box(row.get(PIXEL_BOX), path, line))
        kept = {**row, "shape": "box"}
        if named and "type_id" in kept:
            kept["type_id"] = _NAMES.get(str(row["type_id"]), row["type_id"])
        rows.append(kept)
    classes = tuple(_CLASSES.values()) if named and "type_id" in properties[0] else ()
    # The published file uses a few numbers that have no name.
    line_of = {str(row.get("type_id")): line for row, line in zip(rows, lines, strict=True)}
    findings = [
        Finding("unknown-class", f"xView has no class {name[:40]}; it is kept", path, line or None)
        for name, line in line_of.items()
        if classes and name not in (*classes, "None")
    ]
    return Layer(path, PIXELS, boxes, rows, lines, classes=classes, findings=findings)


def _box(bounds: Any, path: Path, line: int) -> Polygon:
    if not bounds:
        return Polygon()
    fields = bounds if isinstance(bounds, list) else str(bounds).split(",")
    if len(fields) != 4:
        raise DataError(f'{PIXEL_BOX} must be "xmin,ymin,xmax,ymax"; correct it', path, line)
    x0, y0, x1, y1 = to_numbers(fields, path, line)
    return Polygon((((x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)),))
