"""What a worker does with a chunk, be it a thread here or a process on another machine."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tilewright.errors import DataError, Finding, TilewrightError
from tilewright.export.choices import Output
from tilewright.export.chunks import Chunk
from tilewright.export.folder import STAGE, scratch_folder
from tilewright.export.receipts import Receipt, Receipts
from tilewright.formats.table import get_writer
from tilewright.formats.writing import Page
from tilewright.geometry.georeference import Georeference
from tilewright.geometry.labels import Flag, Labels
from tilewright.imagery.raster import open_raster
from tilewright.parallel import share
from tilewright.planning.blueprint import ScenePlan, Tile
from tilewright.sampling.samples import renderer
from tilewright.scenes.scene import Scene


@dataclass(frozen=True)
class Job:
    """What the chunks of one run share. Paths are absolute."""

    out: Path
    token: Path  # exists while the run may write
    output: Output
    class_names: Sequence[str]

    def write_chunks(self, chunks: Sequence[Chunk]) -> list[Finding | None]:
        return [self._write_chunk(chunk) for chunk in chunks]

    def _write_chunk(self, chunk: Chunk) -> Finding | None:
        """Write the chunk's files, then its receipt. A fault of the scene is returned."""
        source = chunk.part.scene.header.path
        try:
            receipt = Receipt(self._write_images(chunk), [], [], [])
            self._write_labels(chunk, receipt)
        except DataError as error:
            return Finding("unreadable-image", error.message, source, severity="error")
        except MemoryError:
            message = "there was not enough memory to cut it; try fewer --workers"
            return Finding("out-of-memory", message, source, severity="error")
        self._require_token()
        Receipts(self.out).save(chunk.key, receipt)
        return None

    def _write_images(self, chunk: Chunk) -> dict[str, int]:
        """Returns the size of each file."""
        self._require_token()
        part = chunk.part
        scratch = scratch_folder(self.out, part.scene.name)
        sizes = dict.fromkeys(chunk.images, 0)

        def write(number: int) -> None:
            tile, name = part.tiles[number], chunk.images[number]
            sizes[name] = self._write(name, self.output.encode(image_of(tile), _ground(part, tile)))

        with open_raster(part.scene.header, part.stretch, scratch) as raster:
            image_of = renderer(raster, part, copy=False)
            share(write, range(len(part.tiles)))
        return sizes

    def _write_labels(self, chunk: Chunk, receipt: Receipt) -> None:
        part, writer = chunk.part, get_writer(self.output.format)
        by_tile = _labels_by_tile(part, keep_fragments=self.output.format == "icdar")
        for tile, labels, image, name in zip(
            part.tiles, by_tile, chunk.images, chunk.labels, strict=True
        ):
            size = tile.window.width, tile.window.height
            page = Page(
                *(image, *size, labels, self.class_names, tile.split),
                georeference=_ground(part, tile),
                channels=self.output.channels,
            )
            if (text := writer.text(page)) is not None:
                receipt.sizes[name] = self._write(name, text.encode())
            boxes = labels.xyxy[~labels.ignored]
            receipt.manifest.append(_manifest_line(part.scene, tile, image, name, len(boxes)))
            receipt.pieces.append(writer.piece(page))
            if tile.split == "train":
                sides = np.rint(boxes[:, 2:] - boxes[:, :2])
                receipt.boxes.extend(sides.astype(int).ravel().tolist())

    def _write(self, name: str, content: bytes) -> int:
        self._require_token()
        return Path(self.out, STAGE, name).write_bytes(content)

    def _require_token(self) -> None:
        if not self.token.exists():
            raise TilewrightError(
                f"a worker cannot see the run that writes to {self.out}. Either that run has "
                "ended, or the folder is not on storage that every worker shares"
            )


def _ground(part: ScenePlan, tile: Tile) -> Georeference | None:
    ground = part.scene.header.georeference
    return ground and ground.of_window(tile.window)


def _labels_by_tile(part: ScenePlan, keep_fragments: bool) -> Iterator[Labels]:
    """Kept fragments are ignored regions: a piece of a word must not pass for background."""
    seen, numbers = part.sightings(), range(len(part.tiles))
    if not keep_fragments:
        return map(seen.in_window, numbers)
    flags = np.where(seen.labelled, 0, Flag.IGNORED).astype(np.uint8) | seen.labels.flags
    labels = replace(seen.labels, flags=flags)
    return (labels[seen.window == number] for number in numbers)


def _manifest_line(scene: Scene, tile: Tile, image: str, labels: str, objects: int) -> str:
    return json.dumps(
        {
            "image": image,
            "labels": labels,
            "source": scene.name,
            "source_size": [scene.header.width, scene.header.height],
            "split": tile.split,
            "to_source": [number + 0.0 for number in tile.window.to_scene[:6]],  # no -0.0
            "resolution": float(tile.resolution),
            "angle": float(tile.angle),
            "weather": tile.weather,
            "objects": objects,
        }
    )
