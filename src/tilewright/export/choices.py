"""The label format and the codec: their defaults, their conflicts, and the command that trains."""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from tilewright.export.stored import Stored
from tilewright.formats.table import get_writer
from tilewright.geometry.georeference import Georeference
from tilewright.geometry.labels import Kind
from tilewright.imagery.bands import choose_set_bands
from tilewright.imagery.encode import check_codec, encode_tile
from tilewright.imagery.pixels import Array
from tilewright.planning.recipe import Recipe
from tilewright.scenes.scene import SceneSet

_YOLO_TASKS = {"yolo": ("detect", ""), "yolo-obb": ("obb", "-obb"), "yolo-seg": ("segment", "-seg")}


@dataclass(frozen=True)
class Output:
    format: str
    codec: str
    quality: int
    channels: int
    dtype: str

    def encode(self, image: Array, georeference: Georeference | None = None) -> bytes:
        # Ultralytics reads band counts other than 1 and 3 only from a TIFF with a page a band.
        paged = self.format in _YOLO_TASKS and self.channels not in (1, 3)
        return encode_tile(image, self.codec, self.quality, georeference, paged)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the format's usual trainer will not read. Say it before the work starts."""
        if self.format in _YOLO_TASKS and self.dtype != "uint8":
            return (
                f"Ultralytics cannot train on {self.dtype} tiles. They are written for a loader "
                "of your own; leave out --dtype to get tiles that it reads",
            )
        if self.format == "dota" and self.codec != "png":
            return (f"mmrotate's DOTA loader reads only PNG, and these tiles are {self.codec}",)
        return ()

    def following(self, stored: Stored | None) -> "Output":
        """A rerun keeps the format and the codec, or one added scene could change every tile."""
        if stored is None:
            return self
        return replace(
            self, format=stored.format, codec="tiff" if self.codec == "tiff" else stored.codec
        )


def choose_output(scenes: SceneSet, recipe: Recipe) -> Output:
    """Settle the defaults from headers and labels. Refuse a codec that cannot hold the tiles."""
    bands = choose_set_bands([scene.header for scene in scenes], recipe.bands)
    channels = max(map(len, bands), default=3)
    name = recipe.to or _default_format(scenes)
    get_writer(name)
    if recipe.codec:
        codec: str = recipe.codec
    elif recipe.dtype != "uint8" or channels not in (1, 3):
        codec = "tiff"
    elif name != "dota" and all(scene.header.codec == "jpeg" for scene in scenes):
        codec = "jpeg"
    else:
        codec = "png"
    check_codec(codec, channels, recipe.dtype)
    return Output(name, codec, recipe.quality, channels, recipe.dtype)


def _default_format(scenes: SceneSet) -> str:
    return "yolo-obb" if (scenes.all_labels.kinds == Kind.ORIENTED).any() else "yolo"


def training_command(out: Path, output: Output, size: int, model: str | None = None) -> str | None:
    """The Ultralytics command for this data set, quoted for the shell, if it can train on it."""
    if output.format not in _YOLO_TASKS or output.dtype != "uint8":
        return None
    task, suffix = _YOLO_TASKS[output.format]
    family = re.match(r"yolo(v8|11|26)[nsmlx]?", Path(model or "").name)
    weights = family[0] if family else "yolo11"
    weights += "n" if weights[-1].isdigit() else ""
    words = ["yolo", task, "train", f"data={out.absolute() / 'data.yaml'}"]
    words += [f"model={weights}{suffix}.pt", f"imgsz={size}"]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
