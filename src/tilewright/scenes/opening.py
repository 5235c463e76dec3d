"""`tilewright.open`: find images, read their headers and labels, and pair them."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from typing import NamedTuple

import numpy as np

from tilewright.errors import Finding, UsageError
from tilewright.formats.collector import Collector
from tilewright.formats.files import check_encoding
from tilewright.formats.reading import NoPairsError, Parsed, ReadOptions
from tilewright.formats.table import get_reader
from tilewright.formats.values import refuse_shares
from tilewright.geometry.arrays import Ints
from tilewright.scenes.discovery import existing
from tilewright.scenes.fitting import agree_on_size, fit_labels
from tilewright.scenes.pairing import UNPAIRED, stated_split
from tilewright.scenes.recognition import Recognised
from tilewright.scenes.salvage import read_what_can_be
from tilewright.scenes.scene import Scene, SceneSet, Split
from tilewright.scenes.search import find_labels
from tilewright.scenes.source import Source
from tilewright.scenes.splits import StatedSplits
from tilewright.wording import counted


class _Paired(NamedTuple):
    """The labels of a source. By default it has none."""

    parsed: Parsed = Collector().finish()
    format: str | None = None
    images: Sequence[int] = ()  # Per entry, as in `Pairs`.
    splits: Sequence[Split | None] = ()  # Per entry, as its label file states it.
    is_part: bool = False  # They may also cover images that were not asked for.


@contextmanager
def _without_collections() -> Iterator[None]:
    """Python's cycle collector would walk the growing lists again and again, and free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collections()
def open_scenes(
    src: str | PathLike[str],
    *,
    labels: str | PathLike[str] | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    missing_labels: str = "skip",
    class_property: str | None = None,
    suffixes: Sequence[str] | None = None,
    keep_going: bool = False,
) -> SceneSet:
    """Open a folder of images, or one image, with its labels. No pixel is decoded.

    Args:
        src: A folder, which is searched to any depth, or an image.
        labels: A label file or folder, if the labels lie elsewhere or only some are wanted.
        format: The label format. By default it is recognised.
        encoding: The label files' text encoding.
        missing_labels: "skip" leaves out an image that has no label file, since it may hold
            objects; "background" keeps it. With no labels at all, every image is kept.
        class_property: The column or property that holds the class, in CSV and GIS files.
        suffixes: Take only the images with these extensions, such as ["png", "jpg"].
        keep_going: Report a broken label file in `findings` instead of raising.
    """
    if not isinstance(src, str | PathLike):
        advice = "to take some scenes of an open set, index it: scenes[[0, 2]] or scenes[mask]"
        raise UsageError(f"expected a path, not a {type(src).__name__}; {advice}")
    if missing_labels not in ("skip", "background"):
        raise UsageError(f"--missing-labels is skip or background, not {missing_labels!r}")
    if format is not None:
        get_reader(format)
    check_encoding(encoding)
    source = Source(existing(src), suffixes)
    options = ReadOptions(source.root, format, encoding, class_property, source.every_header)
    given = None if labels is None else existing(labels)
    paired = _Paired()
    if found := find_labels(source.path, source.listing, given, source.index.is_named, options):
        try:
            paired = _read_and_pair(source, found, options, keep_going)
        except NoPairsError as error:
            if keep_going:
                finding = Finding("no-pairs", error.message, error.path, error.line, "error")
            elif found.only_named and labels is None and format is None:
                message = "not used: these labels belong to other images"
                finding = Finding("no-pairs", message, found.files[0].path, severity="note")
            else:
                raise
            source.findings.append(finding)
    else:
        _note_unknown_files(source)
    return _scene_set(source, paired, missing_labels == "skip", encoding)


def _read_and_pair(
    source: Source, found: Recognised, options: ReadOptions, keep_going: bool
) -> _Paired:
    reader = get_reader(found.format)
    paths = [file.path for file in found.files]
    parsed = (partial(read_what_can_be, reader) if keep_going else reader.read)(paths, options)
    by_path = dict(zip(map(str, paths), found.files, strict=True))
    files = [by_path[str(entry.path)] for entry in parsed.entries]
    pairs = source.index.pair(parsed.entries, files, reader)
    source.findings += [*found.findings, *parsed.findings, *pairs.findings]
    source.searched += parsed.side_files
    if max(pairs.images, default=UNPAIRED) < 0:
        stated = next((f", which names {e.image!r}" for e in parsed.entries if e.image), "")
        message = (
            f"no label pairs with any image. Looked at {counted(len(source.images), 'image')} "
            f"such as {source.images[0].relative}, and "
            f"{counted(len(paths), f'{found.format} file')} such as {paths[0]}{stated}; "
            "give labels and images the same names, or choose others with --labels"
        )
        raise NoPairsError(message, source.path)
    if not parsed.normalised:
        refuse_shares(parsed.labels, paths[0])
    splits = [stated_split(*both, reader) for both in zip(parsed.entries, files, strict=True)]
    return _Paired(
        parsed, found.format, pairs.images, splits, found.only_named or not source.is_folder
    )


def _note_unknown_files(source: Source) -> None:
    unknown = [
        file
        for file in source.listing.others
        if file.suffix in (".json", ".xml", ".csv")
        and not file.name.endswith(".aux.xml")
        and (source.is_folder or source.index.is_named(file))
    ]
    if unknown:
        others = f" and {len(unknown) - 1:,} more" if unknown[1:] else ""
        message = (
            f"no known format fits this file{others}; --from names one, and says what is amiss"
        )
        source.findings.append(Finding("skipped-file", message, unknown[0].path))


def _scene_set(source: Source, paired: _Paired, skip_unlabelled: bool, encoding: str) -> SceneSet:
    parsed = paired.parsed
    entry_of = {image: number for number, image in enumerate(paired.images) if image >= 0}
    wanted: Sequence[int] = range(len(source.images))
    if entry_of and skip_unlabelled:
        message = "has no labels, so it is left out; --missing-labels background keeps it"
        left_out = (source.images[image].path for image in wanted if image not in entry_of)
        source.findings += [Finding("missing-labels", message, path) for path in left_out]
        wanted = sorted(entry_of)
    headers = source.headers(wanted)
    entries = {image: parsed.entries[entry_of[image]] for image in headers if image in entry_of}
    for image, entry in entries.items():
        headers[image] = agree_on_size(headers[image], entry, source.findings)
    by_label_file = {image: paired.splits[entry_of[image]] for image in entries}
    splits = StatedSplits(source, encoding).of(headers, by_label_file)

    position = {image: number for number, image in enumerate(headers)}
    scene_of_entry = np.array([position.get(image, -1) for image in paired.images], np.int64)
    labels, lines, offsets, invalid, findings = fit_labels(
        parsed, scene_of_entry, [*headers.values()]
    )
    source.findings += findings
    scenes = []
    for number, (image, header) in enumerate(headers.items()):
        own, name = slice(offsets[number], offsets[number + 1]), source.images[image].relative
        path, gsd = (entries[image].path, entries[image].gsd) if image in entries else (None, None)
        scenes.append(
            Scene(name, header, labels[own], splits[image], invalid[number], path, lines[own], gsd)
        )
    unpaired = _count_unpaired(source, paired, np.flatnonzero(scene_of_entry < 0))
    return SceneSet(
        tuple(scenes),
        source.root,
        parsed.class_names,
        paired.format,
        tuple(source.findings),
        unpaired,
        tuple(source.unreadable),
        tuple(dict.fromkeys(source.searched)),
    )


def _count_unpaired(source: Source, paired: _Paired, unused: Ints) -> int:
    """The objects of these entries whose image is missing or unreadable."""
    counts = np.bincount(paired.parsed.owners, minlength=len(paired.images))
    total = 0
    for number in unused.tolist():
        entry, image = paired.parsed.entries[number], paired.images[number]
        if is_missing := image == UNPAIRED and not paired.is_part:
            sought = f"called {entry.image!r}" if entry.image else "for these labels"
            message = (
                f"found no image {sought}, which leaves out {counted(counts[number], 'object')}"
            )
            source.findings.append(Finding("missing-image", message, entry.path, entry.line))
        if is_missing or image >= 0:
            total += int(counts[number])
    return total
