"""Where results go: one file, or a folder in a format's usual layout."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tilewright.atomic import write_atomic
from tilewright.audit.convert import count_losses, label_files
from tilewright.errors import UsageError
from tilewright.formats.table import WRITERS
from tilewright.formats.writing import Feature, Page, Writer
from tilewright.formats.yolo_writers import BoxWriter, OrientedWriter, OutlineWriter
from tilewright.geometry.labels import Labels
from tilewright.inference.dota_results import DotaResultWriter
from tilewright.inference.scores import scores_of
from tilewright.scenes.scene import SceneSet


class _Scored(Writer):
    """Ends each YOLO row with its score, as Ultralytics' `save_conf` does."""

    def __init__(self) -> None:
        self.holds |= {Feature.SCORES}

    def text(self, page: Page) -> str:
        rows = zip((super().text(page) or "").splitlines(), scores_of(page.labels), strict=True)
        return "".join(f"{row} {score:.6f}\n" for row, score in rows)


class _ScoredBoxes(_Scored, BoxWriter): ...


class _ScoredQuads(_Scored, OrientedWriter): ...


class _ScoredOutlines(_Scored, OutlineWriter): ...


RESULT_WRITERS: dict[str, Writer] = WRITERS | {
    "yolo": _ScoredBoxes(),
    "yolo-obb": _ScoredQuads(),
    "yolo-seg": _ScoredOutlines(),
    "dota-results": DotaResultWriter(),
}
_BY_SUFFIX = {".json": "coco", ".geojson": "geojson", ".xml": "voc", ".txt": None}
_FOR_MANY_IMAGES = ("coco", "geojson")


@dataclass(frozen=True)
class Destination:
    path: Path
    format: str
    is_file: bool

    @classmethod
    def of(cls, path: Path, format: str | None, usual: str) -> "Destination":
        """`usual` is the format that suits the results, for when the name does not tell."""
        if format is not None and format not in RESULT_WRITERS:
            raise UsageError(f"--to {format} is no format; choose from {', '.join(RESULT_WRITERS)}")
        suffix = path.suffix.lower()
        if path.is_dir() or not suffix[1:].isalpha():
            return cls(path, format or usual, is_file=False)
        if suffix not in _BY_SUFFIX:
            endings = ", ".join(_BY_SUFFIX)
            raise UsageError(f"cannot write a {suffix} file; name a folder, or a file in {endings}")
        if format == "dota-results":
            raise UsageError("dota-results is a file for each class; name a folder with -o")
        in_one_file = "yolo-obb" if usual == "dota-results" else usual
        return cls(path, format or _BY_SUFFIX[suffix] or in_one_file, is_file=True)

    @property
    def writer(self) -> Writer:
        return RESULT_WRITERS[self.format]

    def targets(self, scenes: SceneSet) -> list[Path]:
        """The files that results for these scenes will be written to."""
        blank = [replace(scene, labels=Labels.empty()) for scene in scenes]
        return [path for path, _ in self._files(replace(scenes, scenes=blank))]

    def write(self, scenes: SceneSet) -> list[str]:
        """Returns a remark for each thing that the format could not hold."""
        for path, chunks in self._files(scenes):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(path, "".join(chunks).encode(errors="surrogateescape"))
        losses = count_losses(scenes.all_labels, self.writer)
        remarks = [f"{self.format} cannot hold {feature}; they are not kept" for feature in losses]
        if self.format == "geojson" and not all(scene.header.georeference for scene in scenes):
            remarks.append("boxes of an image without georeference are written in its pixels")
        return remarks

    def _files(self, scenes: SceneSet) -> Iterator[tuple[Path, Iterable[str]]]:
        files = label_files(scenes, self.writer)
        if not self.is_file:
            return ((self.path / name, chunks) for name, chunks in files)
        if len(scenes) > 1 and self.format not in _FOR_MANY_IMAGES:
            raise UsageError(
                f"{self.format} has a file for each image, and there are {len(scenes):,}; "
                "name a folder, or a .json or .geojson file"
            )
        _, chunks = next(files)  # the labels come before any list of classes
        return iter([(self.path, chunks)])
