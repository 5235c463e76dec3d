"""A sheet of text samples, each beside its target maps."""

from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tilewright.atomic import write_atomic
from tilewright.datasets.text import TextCrops
from tilewright.errors import UsageError
from tilewright.geometry.labels import Labels
from tilewright.imagery.encode import encode_tile
from tilewright.report.drawing import Picture, draw_labels, to_picture
from tilewright.scenes.scene import SceneSet
from tilewright.seeds import generator
from tilewright.targets.db import db_maps
from tilewright.targets.east import east_maps
from tilewright.targets.words import Map

MAX_SAMPLES = 64

_PANEL = 256  # pixels a side
_CAPTION = 20
_GAP = 6
_FULL_ANGLE = 45  # degrees at which the angle's colours end


def write_preview(
    scenes: SceneSet,
    out: Path,
    *,
    maps: Literal["east", "db"] = "east",
    count: int = 4,
    size: int = 512,
    seed: int = 0,
) -> None:
    """Draw `count` samples of randomly chosen scenes into a PNG file, one to a row."""
    if out.suffix.lower() != ".png":
        raise UsageError(f"the preview is a PNG: give a name that ends in .png, not {out}")
    if out.exists() and any(out.samefile(scene.header.path) for scene in scenes):
        raise UsageError(f"{out} is one of the source images; give another name")
    if not 1 <= count <= MAX_SAMPLES:
        raise UsageError(f"--count must be from 1 to {MAX_SAMPLES}, not {count}")
    dataset = TextCrops(scenes, size=size, seed=seed, dtype="uint8", empty_share=0)

    worded = [i for i, scene in enumerate(dataset.scenes) if not scene.labels.ignored.all()]
    rows = []
    for index in np.resize(generator(seed, "preview").permutation(worded), count):
        crop = dataset.crop(index)
        image, thickness = crop.image.transpose(1, 2, 0), max(1, size // _PANEL)
        panels = {"east": _east_panels, "db": _db_panels}[maps](crop.labels, size)
        rows.append([(crop.source, draw_labels(image, crop.labels, thickness=thickness)), *panels])
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(out, encode_tile(_sheet(rows), "png", 0))
    except OSError as error:
        raise UsageError(f"cannot write {out}: {error.strerror}; give another place") from None


def _east_panels(words: Labels, size: int) -> list[tuple[str, Picture]]:
    sample = east_maps(words, size)
    positive = sample.score[0] > 0
    panels = [("score", to_picture(sample.score[0]))]
    for edge, distances in zip(("top", "bottom", "left", "right"), sample.geometry, strict=False):
        most = max(float(distances.max()), 1.0)
        panels.append((f"to {edge}: 0 to {most:.0f} px", _heat(distances / most, positive)))
    angles = np.degrees(sample.geometry[4])
    span = (
        f": {angles[positive].min():.0f} to {angles[positive].max():.0f}°" if positive.any() else ""
    )
    panels.append((f"angle{span}", _heat(angles / (2 * _FULL_ANGLE) + 0.5, positive)))
    return [*panels, ("ignored", to_picture(sample.ignored[0]))]


def _db_panels(words: Labels, size: int) -> list[tuple[str, Picture]]:
    maps = db_maps(words, size)._asdict()
    return [(name.replace("_", " "), to_picture(values)) for name, values in maps.items()]


def _heat(shares: Map, shown: np.ndarray) -> Picture:
    """Blue for 0 to red for 1, on black. The scale's darkest ends are left out."""
    levels = (24 + 216 * shares.clip(0, 1)).astype(np.uint8)
    return to_picture(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO)[..., ::-1] * shown[..., None])


def _sheet(rows: list[list[tuple[str, Picture]]]) -> Picture:
    across, down = _PANEL + _GAP, _PANEL + _CAPTION + _GAP
    sheet = Image.new("RGB", (len(rows[0]) * across + _GAP, len(rows) * down), "gainsboro")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for row, panels in enumerate(rows):
        for column, (caption, picture) in enumerate(panels):
            x, y = column * across + _GAP, row * down
            pen.text((x, y + 2), " ".join(caption.split())[-34:], "black", font)
            panel = Image.fromarray(picture).resize((_PANEL, _PANEL), Image.Resampling.BOX)
            sheet.paste(panel, (x, y + _CAPTION))
    return np.asarray(sheet)
