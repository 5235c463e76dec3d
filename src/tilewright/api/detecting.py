"""The whole jobs of `tilewright predict` and `tilewright merge`: find, detect, write and draw."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.api.cutting import Listener
from tilewright.errors import DataError, Finding, UsageError
from tilewright.geometry.labels import Kind, Labels
from tilewright.imagery.header import read_header
from tilewright.inference.destination import Destination
from tilewright.inference.onnx_detector import Head
from tilewright.inference.predicting import Predictor
from tilewright.inference.tile_results import Merged
from tilewright.inference.viewing import view_file
from tilewright.report.detections import CODECS, save_detections
from tilewright.report.summary import group_findings
from tilewright.scenes.discovery import existing, folder_at, list_files
from tilewright.scenes.scene import Scene, SceneSet
from tilewright.wording import counted


@dataclass(frozen=True)
class Outputs:
    """What the user asked to have written."""

    out: Path
    to: str | None
    picture: Path | None  # a file for one scene, or a folder
    overwrite: bool

    def prepare(self, scenes: SceneSet, usual: str) -> tuple[Destination | None, list[Path]]:
        """The results' place and each scene's picture. Refuses to replace a file unasked."""
        if self.out.suffix.lower() not in CODECS:
            destination = Destination.of(self.out, self.to, usual)
            pictures = _picture_paths(self.picture, scenes)
        elif self.to or self.picture:
            raise UsageError(f"-o {self.out} is a picture; give it to --picture, and results to -o")
        else:
            destination, pictures = None, _picture_paths(self.out, scenes)
        images = {scene.header.path.resolve() for scene in scenes}
        for path in [*(destination.targets(scenes) if destination else ()), *pictures]:
            if path.resolve() in images:
                raise UsageError(f"{path} is one of the images; choose another name")
            if path.exists() and not self.overwrite:
                raise UsageError(f"{path} exists; choose another name, or add --overwrite")
            folder = next(parent for parent in path.absolute().parents if parent.exists())
            if not folder.is_dir() or not os.access(folder, os.W_OK):
                raise UsageError(f"cannot write in {folder}; choose another place")
        return destination, pictures


def _picture_paths(place: Path | None, scenes: SceneSet) -> list[Path]:
    if place is None:
        return []
    if place.suffix.lower() not in CODECS:
        return [place / f"{scene.name}.jpg" for scene in scenes]
    if len(scenes) > 1:
        raise UsageError(f"{place} holds one picture; for {len(scenes):,}, give --picture a folder")
    return [place]


def predict_files(
    images: Sequence[Path], predictor: Predictor, head: Head, outputs: Outputs, listener: Listener
) -> dict[str, Any]:
    """Returns the summary. An image that cannot be used is left out and named there."""
    scenes = _find_scenes(images, predictor.profile.classes)
    destination, pictures = outputs.prepare(scenes, head.result_format)
    done, failures = [], list(scenes.unreadable)
    for number, scene in enumerate(scenes):
        try:
            with view_file(scene.header, predictor.profile) as view:
                found = predictor.run(view, listener.stage(f"Scene {number + 1} of {len(scenes)}"))
                if pictures:
                    save_detections(view.raster, found, scenes.class_names, pictures[number])
        except DataError as error:
            if error.path != scene.header.path:
                raise
            failures.append(_failure(error))
        else:
            done.append(replace(scene, labels=found))
    _require_some(done, failures)
    summary = _finish(
        replace(scenes, scenes=done, unreadable=tuple(failures)), destination, outputs
    )
    if head.full_tiles:
        summary["notes"].append(
            f"{counted(head.full_tiles, 'tile')} filled the model's output, and may hold more "
            "objects; export it without NMS or with a larger max_det, or raise --confidence"
        )
    return summary


def write_merged(merged: Merged, outputs: Outputs) -> dict[str, Any]:
    scenes = merged.scenes
    oriented = (scenes.all_labels.kinds != Kind.BOX).any()
    destination, pictures = outputs.prepare(scenes, "dota-results" if oriented else "yolo")
    needs_scenes = pictures or (destination and destination.format == "geojson")
    if needs_scenes and not scenes[0].header.codec:
        raise UsageError(
            "pictures and GeoJSON need the scenes: add --source with the SRC of the cut"
        )
    for scene, path in zip(scenes, pictures, strict=False):
        with view_file(scene.header, merged.profile) as view:
            save_detections(view.raster, scene.labels, scenes.class_names, path)
    return _finish(scenes, destination, outputs) | {"tiles": merged.tiles, "boxes": merged.boxes}


def _find_scenes(places: Sequence[Path], class_names: tuple[str, ...]) -> SceneSet:
    paths: list[Path] = []
    findings: list[Finding] = []
    for place in map(existing, places):
        if not place.is_dir():
            paths.append(place)
            continue
        listing = list_files(folder_at(place))
        if not listing.images:
            raise DataError(f"found no image in {counted(len(listing.folders), 'folder')}", place)
        paths += [image.path for image in listing.images]
        findings += listing.findings
    if len({path.drive.lower() for path in paths}) > 1:
        raise UsageError("the images lie on different drives; run once for each")
    root = Path(os.path.commonpath([path.parent for path in paths]))
    scenes, failures = [], []
    for path in sorted(set(paths)):
        try:
            scenes.append(
                Scene(path.relative_to(root).as_posix(), read_header(path), Labels.empty())
            )
        except DataError as error:
            failures.append(_failure(error))
    _require_some(scenes, failures)
    return SceneSet(scenes, root, class_names, None, tuple(findings), unreadable=tuple(failures))


def _failure(error: DataError) -> Finding:
    return Finding("unreadable-image", error.message, error.path, severity="error")


def _require_some(scenes: Sequence[Scene], failures: Sequence[Finding]) -> None:
    if not scenes:
        others = (
            f" (nor can the other {len(failures) - 1:,} images be used)" if failures[1:] else ""
        )
        raise DataError(failures[0].message + others, failures[0].path)


def _finish(scenes: SceneSet, destination: Destination | None, outputs: Outputs) -> dict[str, Any]:
    notes = destination.write(scenes) if destination else []
    counts = np.bincount(scenes.all_labels.class_ids, minlength=len(scenes.class_names)).tolist()
    return {
        "scenes": len(scenes),
        "objects": sum(counts),
        "classes": {name: n for name, n in zip(scenes.class_names, counts, strict=True) if n},
        "out": str(outputs.out),
        "format": destination.format if destination else "picture",
        "findings": group_findings(scenes.findings),
        "notes": notes,
        "failures": [str(failure) for failure in scenes.unreadable],
    }


def detections_text(summary: dict[str, Any]) -> str:
    lines = [f"  {count:>9,}  {name}" for name, count in summary["classes"].items()]
    head = f"Objects: {summary['objects']:,} in {counted(summary['scenes'], 'scene')}"
    if "tiles" in summary:
        boxes, tiles = counted(summary["boxes"], "box", "boxes"), counted(summary["tiles"], "tile")
        head += f", from {boxes} in {tiles}"
    return "\n".join([head, *lines, f"Wrote {summary['out']} ({summary['format']})"])
