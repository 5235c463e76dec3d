"""A VRT names other data sets, which GDAL would fetch from anywhere. Ours must be local images."""

import os
from pathlib import Path
from xml.etree import ElementTree

from tilewright.errors import DataError
from tilewright.imagery.codecs import damaged, identify

MAX_BYTES = 64 * 2**20
MAX_NESTING = 8

_SOURCE_CODECS = {"tiff", "png", "jpeg", "jpeg2000", "vrt"}
_SOURCES = {"sourcefilename", "sourcedataset"}
_SUBCLASSES = {
    "vrtsourcedrasterband",
    "vrtderivedrasterband",
    "vrtwarpeddataset",
    "vrtwarpedrasterband",
    "vrtpansharpeneddataset",
    "vrtpansharpenedrasterband",
}
# These name further data sets or grids in free text.
_REFUSED = {
    "geoloctransformer",
    "rpctransformer",
    "verticalshiftgrids",
    "arraysource",
    "openoptions",
    "pixelfunctioncode",
}
_SYSTEMS = {"srs", "sourcesrs", "targetsrs"}


def check_local(path: Path, codec: str) -> set[Path]:
    """Refuse an image from which GDAL would go on to open anything but local images.

    Returns those images.
    """
    sources: set[Path] = set()
    _check(path, codec, sources, 0)
    return sources


def _check(path: Path, codec: str, checked: set[Path], depth: int) -> None:
    for suffix in (".msk", ".ovr", ".MSK", ".OVR"):  # GDAL opens these with any driver
        sidecar = path.with_name(path.name + suffix)
        if os.access(sidecar, os.R_OK) and identify(sidecar) != "tiff":
            raise DataError("a mask or overview file must be a TIFF; remove it", sidecar)
    if codec != "vrt":
        return
    if depth >= MAX_NESTING:
        raise DataError(f"VRTs nest over {MAX_NESTING} deep or in a loop; flatten them", path)
    for source in _sources(path) - checked:
        try:
            if (kind := identify(source)) not in _SOURCE_CODECS:
                raise DataError(f"is a {kind.upper()}; convert it to TIFF", source)
            _check(source, kind, checked, depth + 1)
        except DataError as error:
            if depth:
                raise
            raise DataError(f"its source {error}", path) from error
        checked.add(source)


def _sources(path: Path) -> set[Path]:
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"over the limit of {MAX_BYTES >> 20} MiB for a VRT; divide it", path)
    content = path.read_bytes()
    if b"<!DOCTYPE" in content:
        raise damaged(path, "a VRT has no DOCTYPE")
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise damaged(path, error) from error
    sources = set()
    for element in root.iter():
        # GDAL ignores case and namespaces, and takes an attribute for a child and the reverse.
        attributes = {_name(key): value for key, value in element.attrib.items()}
        for name, value in [(_name(element.tag), element.text or ""), *attributes.items()]:
            odd_kind = name == "subclass" and value.lower() not in _SUBCLASSES
            if odd_kind or name in _REFUSED:
                raise _unsupported(path, value if odd_kind else name)
            if name in _SYSTEMS and value.strip().lower().startswith(("http", "/vsi")):
                raise _not_local(path, value)
            if name in _SOURCES:
                relative = attributes.get("relativetovrt", "0")
                plain = not len(element) and len(attributes) == len(element.attrib)
                if name in attributes or not plain or relative not in ("0", "1"):
                    raise _unsupported(path, f"an unusual form of {name}")
                sources.add(_local_file(path, value.lstrip(), relative == "1"))
    return sources


def _name(tag: str) -> str:
    return tag.rpartition("}")[2].lower()


def _local_file(path: Path, name: str, relative: bool) -> Path:
    after_drive = name[2:] if name[1:3] in (":/", ":\\") else name
    prefixed = ":" in after_drive.replace("\\", "/").partition("/")[0]
    remote = name.replace("\\", "/").startswith(("/vsi", "//"))
    if prefixed or remote or "://" in name or "<" in name:
        raise _not_local(path, name)
    return path.resolve().parent / name if relative else Path(name).absolute()


def _not_local(path: Path, name: str) -> DataError:
    return DataError(
        f"names {name[:200]!r}, which is not a local file. Nothing is fetched: "
        "download it and build the VRT again",
        path,
    )


def _unsupported(path: Path, feature: str) -> DataError:
    return DataError(
        f"uses {feature[:80]}, which can open other data; convert it with gdal_translate", path
    )
