"""The files that the manual's examples take for granted, made small."""

import json

import cv2
import numpy as np
import pydicom
import rasterio
from affine import Affine
from doc_pages import code_blocks, text_of
from inference import tiny_models
from made_scenes import dota_scene, random_boxes, run, tilted, yolo_scene
from rasterio.warp import transform

CRS = "EPSG:32633"


def make_inputs(folder):
    for number in range(3):
        _harbour(folder / "scenes", number)
    _geotiff(folder / "new.tif", 800, bands=3, place=9)
    _model(folder / "best.onnx", "obb", 640, ["boat", "ship"])
    _survey(folder / "survey")
    yolo_scene(folder / "images", "field", (900, 700), random_boxes(5, 900, 700, (30, 60)))
    for split, name in (("train", "P0001"), ("val", "P0002")):
        dota_scene(folder / "dota" / split, name, (1100, 600), [])
        _dota_labels(folder / "dota" / split / "labelTxt" / f"{name}.txt")
    _model(folder / "runs/obb/train/weights/best.onnx", "obb", 1024, ["boat", "ship"])
    _roofs(folder)
    _ct(folder / "ct")
    for split in ("train", "test"):
        _street(folder / "icdar" / split)
    (folder / "east").mkdir()
    tiny_models.east(folder / "east/east.onnx")


def make_tiles(folder):
    """What an earlier `cut` left, and what `yolo predict` found in its validation tiles."""
    assert run("cut", folder / "scenes", folder / "tiles", "--no-report") == 0
    for file in (folder / "tiles/labels/val").iterdir():
        found = file.read_text().replace("\n", " 0.9\n")
        _write(folder / "runs/obb/predict/labels" / file.name, found)


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def _model(path, task, side, names):
    path.parent.mkdir(parents=True, exist_ok=True)
    tiny_models.yolo(path, task, side=side, names=dict(enumerate(names)))


def _geotiff(path, side, bands, place):
    """16-bit and dark but for one bright corner, since a tiny model finds whatever is bright."""
    pixels = np.full((bands, side, side), 300 + place, np.uint16)
    pixels[:, :40, :40] = 2000
    grid = Affine(0.5, 0, 400_000 + 5_000 * place, 0, -0.5, 5e6)
    shape = {"width": side, "height": side, "count": bands, "dtype": "uint16"}
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(path, "w", driver="GTiff", crs=CRS, transform=grid, **shape) as file:
        file.write(pixels)
    return grid


def _harbour(folder, number):
    _geotiff(folder / "images" / f"{number}.tif", 1000, bands=3, place=number)
    _dota_labels(folder / "labelTxt" / f"{number}.txt")


def _dota_labels(path):
    quads = {"boat": tilted(420, 500, 30, 12, 0), "ship": tilted(520, 500, 90, 24, 40)}
    rows = (f"{' '.join(map(str, quad.ravel()))} {name} 0\n" for name, quad in quads.items())
    _write(path, "".join(rows))


def _roofs(folder):
    grid = _geotiff(folder / "mosaics/town.tif", 1400, bands=4, place=0)
    _geotiff(folder / "new-mosaic.tif", 700, bands=4, place=1)
    _model(folder / "runs/detect/train/weights/best.onnx", "detect", 640, ["slate", "tin"])
    features = []
    for step in range(8):
        corners = grid @ tuple(tilted(150 + 150 * step, 700, 60, 40, 10).T)
        ring = np.transpose(transform(CRS, "EPSG:4326", *corners))[[0, 1, 2, 3, 0]]
        geometry = {"type": "Polygon", "coordinates": [ring.tolist()]}
        properties = {"material": ("slate", "tin")[step % 2]}
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    collection = {"type": "FeatureCollection", "features": features}
    _write(folder / "roofs.geojson", json.dumps(collection))


def _ct(folder):
    """A slice for each row of the table that the walk-through shows."""
    blocks = code_blocks(text_of("docs/walkthroughs.md"))
    table = next(code for language, code, _ in blocks if language == "csv")
    _write(folder / "boxes.csv", table)
    for number, row in enumerate(table.splitlines()[1:]):
        tags = pydicom.Dataset()
        tags.SOPClassUID, tags.Modality = pydicom.uid.CTImageStorage, "CT"
        tags.RescaleSlope, tags.RescaleIntercept = 1, -1024
        pixels = np.random.default_rng(number).integers(900, 1200, (512, 512), np.uint16)
        tags.set_pixel_data(pixels, "MONOCHROME2", 16)
        path = folder / row.split(",")[0]
        path.parent.mkdir(exist_ok=True)
        tags.save_as(path, enforce_file_format=True)


def _street(folder):
    _write(folder / "gt/gt_img_1.txt", "300,280,420,280,420,320,300,320,EXIT\n")
    image = np.zeros((600, 800, 3), np.uint8)
    image[280:320, 300:420] = 255
    (folder / "images").mkdir()
    cv2.imencode(".jpg", image)[1].tofile(folder / "images/img_1.jpg")


def _survey(folder):
    """VOC labels with a misspelt class and an unfinished box."""
    box = "<xmin>5</xmin><ymin>5</ymin><xmax>30</xmax>"
    whole = f"{box}<ymax>30</ymax>"
    files = {"0005": ("car", whole), "0006": ("car", whole), "0007": ("Car", whole)}
    for stem, (name, edges) in (files | {"0412": ("car", box)}).items():
        thing = f"<object><name>{name}</name><bndbox>{edges}</bndbox></object>"
        _write(folder / f"{stem}.xml", f"<annotation>\n\n{thing}\n</annotation>\n")
        image = np.full((40, 40 + int(stem), 3), 90, np.uint8)
        cv2.imencode(".png", image)[1].tofile(folder / f"{stem}.png")
