"""The table of label formats, by the names that --from and --to take."""

from tilewright.errors import UsageError
from tilewright.formats import (
    box_csv,
    coco,
    dota,
    geojson,
    gis,
    icdar,
    labelme,
    msra,
    nwpu,
    ppocr,
    visdrone,
    voc,
    yolo,
)
from tilewright.formats.coco_writer import CocoWriter
from tilewright.formats.geojson_writer import GeoJsonWriter
from tilewright.formats.icdar_writers import IcdarResultWriter, IcdarWriter
from tilewright.formats.reading import Reader
from tilewright.formats.voc_writer import VocWriter
from tilewright.formats.writing import Writer
from tilewright.formats.yolo_writers import BoxWriter, OrientedWriter, OutlineWriter

# Where a file fits several formats equally well, the first one wins.
READERS: dict[str, Reader] = {
    "yolo": yolo.READER,
    "yolo-obb": yolo.READER,
    "yolo-seg": yolo.READER,
    "dota": dota.READER,
    "coco": coco.READER,
    "voc": voc.READER,
    "labelme": labelme.READER,
    "visdrone": visdrone.READER,
    "nwpu": nwpu.READER,
    "csv": box_csv.READER,
    "msra": msra.READER,
    "icdar": icdar.READER,
    "ppocr": ppocr.READER,
    "geojson": geojson.READER,
    "gis": gis.READER,
}
WRITERS: dict[str, Writer] = {
    "yolo": BoxWriter(),
    "yolo-obb": OrientedWriter(),
    "yolo-seg": OutlineWriter(),
    "dota": dota.DotaWriter(),
    "coco": CocoWriter(),
    "voc": VocWriter(),
    "icdar": IcdarWriter(),
    "icdar-results": IcdarResultWriter(),
    "geojson": GeoJsonWriter(),
}


def get_reader(name: str) -> Reader:
    if name not in READERS:
        raise UsageError(f"cannot read the format {name!r}; choose from {', '.join(READERS)}")
    return READERS[name]


def get_writer(name: str) -> Writer:
    if name not in WRITERS:
        raise UsageError(f"cannot write the format {name!r}; choose from {', '.join(WRITERS)}")
    return WRITERS[name]
