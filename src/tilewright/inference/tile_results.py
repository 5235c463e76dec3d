"""Results that another framework gave for the tiles of a cut, merged back into its scenes."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import msgspec
from affine import Affine

from tilewright.errors import DataError, Finding, UsageError
from tilewright.export.folder import MANIFEST
from tilewright.formats.files import numbered_lines, parse_json, read_text
from tilewright.geometry.window import Window
from tilewright.imagery.header import Header, read_header
from tilewright.inference.catalogue import Catalogue
from tilewright.inference.merging import MERGE_IOU, merge_tiles, without_specks
from tilewright.inference.results import read_results
from tilewright.inference.scores import check_threshold
from tilewright.planning.profile import Profile
from tilewright.scenes.discovery import existing
from tilewright.scenes.scene import Scene, SceneSet

_Side = Annotated[int, msgspec.Meta(ge=1)]


class _Tile(msgspec.Struct, gc=False):
    """A line of the manifest."""

    image: str
    source: str
    split: str
    to_source: tuple[float, float, float, float, float, float]
    source_size: tuple[_Side, _Side]
    labels: str = ""

    @property
    def is_upright(self) -> bool:
        a, b, _, d, e, _ = self.to_source
        return b == d == 0 and min(a, e) > 0 and all(map(math.isfinite, self.to_source))


@dataclass(frozen=True)
class Merged:
    scenes: SceneSet
    profile: Profile
    tiles: int
    boxes: int  # before merging


def merge_results(
    results: Path,
    folder: Path,
    *,
    source: Path | None = None,
    split: str | None = None,
    iou: float = MERGE_IOU,
    encoding: str = "utf-8",
) -> Merged:
    """`folder` is what `cut` wrote. With its `source`, the scenes get their real headers.

    Without `split`, every split that the results speak of is merged.
    """
    check_threshold("--merge-iou", iou)
    profile, tiles = Profile.load(existing(folder)), _read_manifest(folder, split)
    catalogue = Catalogue.of_names([tile.image for tile in tiles], folder)
    tables = dict.fromkeys(tile.labels for tile in tiles if tile.labels.endswith(".json"))
    catalogue = replace(catalogue, side=profile.size, coco_tables=[folder / t for t in tables])
    found = read_results(results, catalogue, encoding).with_classes(profile.classes)

    splits = {tiles[at].split for at in found.mentioned} or {tile.split for tile in tiles}
    used = [at for at, tile in enumerate(tiles) if tile.split in splits]
    findings = list(found.findings)
    if turned := sum(not tiles[at].is_upright for at in used):
        message = f"{turned:,} turned training tiles are left out; upright ones show their objects"
        findings.append(Finding("turned-tiles", message))
    by_scene: dict[str, list[int]] = defaultdict(list)
    for at in used:
        if tiles[at].is_upright:
            by_scene[tiles[at].source].append(at)

    def scene(name: str) -> Scene:
        own = [tiles[at] for at in by_scene[name]]
        windows = [Window(~Affine(*tile.to_source), profile.size, profile.size) for tile in own]
        boxes = without_specks([found.labels[at] for at in by_scene[name]], windows, profile)
        header = _header(name, own[0].source_size, source)
        return Scene(name, header, merge_tiles(boxes, windows, *own[0].source_size, iou))

    if not by_scene:
        raise DataError("it lists no upright tile to merge", folder / MANIFEST)
    scenes = SceneSet(
        [scene(name) for name in sorted(by_scene)],
        source or folder,
        found.class_names,
        findings=tuple(findings),
    )
    return Merged(scenes, profile, len(used) - turned, sum(map(len, found.labels)))


def _read_manifest(folder: Path, split: str | None) -> list[_Tile]:
    path = folder / MANIFEST
    if not path.is_file():
        raise DataError(
            f"holds no {MANIFEST}; give a folder that `tilewright cut` finished", folder
        )
    tiles: list[_Tile] = []
    for line, text in numbered_lines(read_text(path)):
        tiles.append(tile := parse_json(text, path, line, _Tile))
        if not _stays_inside(tile.source):
            raise DataError("a path leads out of its folder; cut again to restore it", path, line)
    if not tiles:
        raise DataError("it lists no tile", path)
    splits = dict.fromkeys(tile.split for tile in tiles)
    if split is not None and split not in splits:
        raise UsageError(f"--split {split}: {folder} has only {', '.join(splits)}")
    return [tile for tile in tiles if split in (None, tile.split)]


def _header(name: str, size: tuple[int, int], source: Path | None) -> Header:
    if source is None:
        return Header(Path(name), *size, codec="")
    header = read_header(source if existing(source).is_file() else source / name)
    for candidate in (header, header.as_stored()):
        if (candidate.width, candidate.height) == size:
            return candidate
    message = f"its size is not the {size[0]} x {size[1]} that was cut; check --source"
    raise DataError(message, header.path)


@lru_cache(1)  # a scene's tiles follow each other
def _stays_inside(name: str) -> bool:
    """Results are named after the scenes, and must not land outside their folder."""
    path = Path(name)
    return bool(path.name) and not path.anchor and ".." not in path.parts
