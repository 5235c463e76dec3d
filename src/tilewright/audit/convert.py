"""Write a scene set's labels in another format, and count what that format cannot hold."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from tilewright.atomic import write_atomic
from tilewright.errors import DataError, UsageError
from tilewright.formats.names import fold
from tilewright.formats.table import get_writer
from tilewright.formats.writing import Feature, Files, Page, Writer, in_parts
from tilewright.geometry.arrays import Bools
from tilewright.geometry.labels import Flag, Kind, Labels
from tilewright.imagery.bands import choose_bands
from tilewright.scenes.scene import SceneSet
from tilewright.scenes.turning import unturned_scenes, upright_labels


@dataclass(frozen=True)
class Converted:
    files: tuple[Path, ...]
    objects: int  # Those that were written.
    losses: dict[str, int]  # What the format cannot hold, and how many objects had it.
    image_folders: tuple[str, ...]  # Where the format expects the images, relative to the output.


def write_labels(
    scenes: SceneSet, out: str | PathLike[str], format: str, overwrite: bool = False
) -> Converted:
    """Write the labels under the folder `out`, in the format's usual layout. No image is copied.

    Nothing is written if a file is in the way, unless `overwrite`, which spares the source's own.
    """
    writer, folder = get_writer(format), Path(out)
    texts = {folder / name: "".join(chunks) for name, chunks in label_files(scenes, writer)}
    try:
        _refuse_to_replace([path for path in texts if path.exists()], scenes, overwrite)
        for parent in {path.parent for path in texts}:
            parent.mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            write_atomic(path, text.encode(errors="surrogateescape"))
    except OSError as error:
        message = f"cannot write the labels: {error.strerror}; choose another folder or make room"
        raise DataError(message, folder) from None
    return Converted(
        tuple(texts),
        len(writer.written(scenes.all_labels)),
        count_losses(scenes.all_labels, writer),
        tuple(dict.fromkeys(f"{writer.image_folder(scene.split)}/" for scene in scenes)),
    )


def label_files(scenes: SceneSet, writer: Writer) -> Files:
    scenes = _upright(scenes)
    pieces: dict[str | None, list[Any]] = defaultdict(list)
    for scene, stem in zip(scenes, _stems(scenes, writer), strict=True):
        header = scene.header
        page = Page(
            writer.image_path(scene.split, stem, header.path.suffix),
            header.width,
            header.height,
            scene.labels,
            scenes.class_names,
            scene.split,
            header.georeference,
            len(choose_bands(header, "all")),
        )
        if (text := writer.text(page)) is not None:
            yield writer.label_path(scene.split, stem), [text]
        pieces[scene.split].append(writer.piece(page))
    yield from writer.set_files(pieces, scenes.class_names)


def count_losses(labels: Labels, writer: Writer) -> dict[str, int]:
    """For each feature that the writer does not hold, the objects that have it."""
    written = writer.written(labels)
    counts = {feature: int(np.sum(has)) for feature, has in _features(written).items()}
    counts[Feature.IGNORED] = len(labels) - len(written)
    return {
        feature.value: counts[feature]
        for feature in Feature
        if counts.get(feature) and feature not in writer.holds
    }


def _upright(scenes: SceneSet) -> SceneSet:
    """Labels drawn before the EXIF turn get it now: few formats could say that they lack it."""
    each = list(scenes)
    for at, header in unturned_scenes(scenes).items():
        each[at] = replace(each[at], header=header, labels=upright_labels(each[at].labels, header))
    return replace(scenes, scenes=each)


def _features(labels: Labels) -> dict[Feature, Bools]:
    if not len(labels):
        return {}
    nowhere = np.zeros(len(labels), bool)
    # A quad or an outline that fills its upright bounds loses nothing by becoming them.
    slanted = ~np.isclose(labels.areas, np.prod(labels.xyxy[:, 2:] - labels.xyxy[:, :2], axis=1))
    return {
        Feature.ORIENTED: slanted & (labels.kinds == Kind.ORIENTED),
        Feature.POLYGONS: slanted & (labels.kinds == Kind.POLYGON),
        Feature.PARTS: in_parts(labels),
        Feature.DIFFICULT: labels.has(Flag.DIFFICULT),
        Feature.TRUNCATED: labels.has(Flag.TRUNCATED),
        Feature.SCORES: nowhere | (labels.scores is not None),
        Feature.TEXTS: nowhere if labels.texts is None else labels.texts.astype(bool),
        Feature.CLASSES: nowhere | bool(np.ptp(labels.class_ids)),
    }


def _stems(scenes: SceneSet, writer: Writer) -> list[str]:
    """Each image's own stem, by which trainers pair it. Where two collide, they keep folders."""
    names = [PurePosixPath(scene.name) for scene in scenes]
    stems = [name.stem for name in names]
    one_file = writer.label_path(None, "a") == writer.label_path(None, "b")

    def colliding() -> list[int]:
        places = [
            fold(writer.image_path(scene.split, stem, name.suffix if one_file else ""))
            for scene, name, stem in zip(scenes, names, stems, strict=True)
        ]
        counts = Counter(places)
        return [at for at, place in enumerate(places) if counts[place] > 1]

    for at in colliding():
        stems[at] = (names[at].parent / names[at].stem).as_posix()
    if twins := colliding():
        message = "another image in this folder has the same stem; rename one of them"
        raise DataError(message, scenes[twins[0]].header.path)
    return stems


def _refuse_to_replace(existing: list[Path], scenes: SceneSet, overwrite: bool) -> None:
    if not existing:
        return
    read = [*scenes.searched, *(s.label_path for s in scenes), *(f.path for f in scenes.findings)]
    sources = {Path(path).resolve() for path in set(read) if path}
    for path in existing:
        if path.resolve() in sources:
            raise UsageError(f"{path} is one of the source's own files; choose another folder")
    if not overwrite:
        others = f" and {len(existing) - 1:,} more files exist" if existing[1:] else " exists"
        raise UsageError(f"{existing[0]}{others}; choose another folder, or add --overwrite")
