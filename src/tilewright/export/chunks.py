"""Divide a plan into chunks: the units of work, and of resuming. Worker counts play no part."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path

from tilewright.errors import DataError
from tilewright.export.choices import Output
from tilewright.export.names import tile_prefix, tile_stem
from tilewright.export.receipts import VERSION
from tilewright.formats.table import get_writer
from tilewright.imagery.encode import SUFFIXES
from tilewright.imagery.header import files_of
from tilewright.imagery.raster import decodes_whole
from tilewright.planning.blueprint import Blueprint, ScenePlan

CELL = 4096  # scene pixels a side: what the tiles of one cell show can be read at once
MOST_TILES = 128
# A scene without random access is decoded again for each chunk, so its chunks must be large enough
# to make that a small share of their work.
SCENE_AREAS_PER_DECODE = 6
BATCH_PIXELS = 2**22
LEAST_BATCHES = 64  # so that batching leaves no worker of a small job idle


@dataclass(frozen=True, slots=True)
class Chunk:
    """Some tiles of one scene, and the files that they go to."""

    part: ScenePlan
    images: Sequence[str]
    labels: Sequence[str]
    key: str  # changes whenever the bytes of those files might

    @property
    def files(self) -> set[str]:
        return {*self.images, *self.labels}

    @property
    def scene_area(self) -> int:
        return self.part.scene.header.width * self.part.scene.header.height


def chunks_of(blueprint: Blueprint, output: Output) -> list[Chunk]:
    writer, suffix = get_writer(output.format), SUFFIXES[output.codec]
    chunks: list[Chunk] = []
    owners: dict[str, ScenePlan] = {}
    for whole in blueprint.parts:
        prefix = tile_prefix(whole.scene)
        if (owner := owners.setdefault(prefix.casefold(), whole)) is not whole:
            message = f"its tiles would have the names of {owner.scene.name}'s; rename one of them"
            raise DataError(message, whole.scene.header.path)
        inputs = _scene_inputs(whole, blueprint.scenes.class_names, output)
        for numbers in _groups(whole):
            if len(numbers) == len(whole.tiles):
                part = replace(whole, site=None, outcome=None, histograms=None)
            else:
                part = whole.subset(numbers)
            places = [(whole.tiles[n].split, tile_stem(prefix, n)) for n in numbers]
            images = [writer.image_path(split, stem, suffix) for split, stem in places]
            labels = [writer.label_path(split, stem) for split, stem in places]
            key = blake2b(inputs + ascii((images, part.tiles)).encode(), digest_size=16)
            chunks.append(Chunk(part, images, labels, key.hexdigest()))
    return chunks


def batches_of(chunks: Sequence[Chunk]) -> Iterator[list[Chunk]]:
    """Runs of small chunks to send as one task, since a task costs a cluster as much as a photo."""
    batch: list[Chunk] = []
    pixels = 0
    for chunk in chunks:
        batch.append(chunk)
        pixels += chunk.scene_area + sum(t.window.width * t.window.height for t in chunk.part.tiles)
        if pixels >= BATCH_PIXELS or len(batch) >= len(chunks) // LEAST_BATCHES:
            yield batch
            batch, pixels = [], 0
    if batch:
        yield batch


def _groups(part: ScenePlan) -> Iterator[list[int]]:
    header, most = part.scene.header, MOST_TILES
    cells: dict[tuple[float, ...], list[int]] = defaultdict(list)
    if part.tiles and decodes_whole(header):
        tile_area = part.tiles[0].window.width * part.tiles[0].window.height
        most = max(most, SCENE_AREAS_PER_DECODE * header.width * header.height // tile_area)
        cells[()] = list(range(len(part.tiles)))
    else:
        for number, tile in enumerate(part.tiles):
            x, y = tile.window.to_scene @ (tile.window.width / 2, tile.window.height / 2)
            cells[y // CELL, x // CELL, tile.resolution].append(number)
    for _, numbers in sorted(cells.items()):
        for start in range(0, len(numbers), most):
            yield numbers[start : start + most]


def _scene_inputs(part: ScenePlan, class_names: Sequence[str], output: Output) -> bytes:
    """A digest of all that a scene's tiles depend on, but for their windows and their names."""
    header, labels, rule = part.scene.header, part.scene.labels, part.rule
    pixels: list[int] = []
    with suppress(OSError, DataError):  # its task will report it
        for status in map(Path.stat, files_of(header)):
            # The change time, which Windows lacks, catches an edit that keeps size and date.
            pixels += status.st_size, status.st_mtime_ns, status.st_ctime_ns
    names = [class_names[class_id] for class_id in sorted(set(labels.class_ids.tolist()))]
    texts = None if labels.texts is None else labels.texts.tolist()
    settings = VERSION, output, part.stretch, part.weather, rule.min_visible, rule.valid_range
    digest = blake2b(ascii((settings, header, tuple(pixels), names, texts)).encode())
    for column in labels.part_starts, labels.kinds, labels.scores, rule.homes:
        digest.update(b"" if column is None else column.tobytes())
    return digest.digest()
