"""Read a detector's result files, whoever wrote them, and pair them with their images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from tilewright.errors import DataError, Finding, UsageError
from tilewright.formats.dota import one_word
from tilewright.formats.files import check_encoding, read_json
from tilewright.formats.names import fold
from tilewright.formats.reading import Entry, Match, Parsed, Reader, ReadOptions
from tilewright.formats.table import get_reader
from tilewright.geometry.labels import Labels
from tilewright.inference.catalogue import Catalogue
from tilewright.inference.coco_results import is_coco_result, read_coco_results
from tilewright.inference.dota_results import is_dota_result, read_dota_results
from tilewright.inference.scores import Detections
from tilewright.scenes.discovery import File, Folder, existing, file_in, list_files
from tilewright.scenes.recognition import recognise_labels
from tilewright.wording import counted

_DOTA_RESULTS = Reader((".txt",), lambda *_: Match.SURE, read_dota_results, per_image=False)


@dataclass(frozen=True)
class Results:
    labels: list[Labels]  # for each image of the catalogue
    class_names: tuple[str, ...]
    mentioned: frozenset[int]  # the images that the files speak of, with or without boxes
    findings: list[Finding]

    @property
    def has_only_ids(self) -> bool:
        return self.class_names == tuple(map(str, range(len(self.class_names))))

    def with_classes(self, names: tuple[str, ...]) -> "Results":
        """Under the ids of `names`, which any other classes follow."""
        own = self.class_names
        if len(own) == len(names) == 1 or self.has_only_ids:
            return replace(self, class_names=names + own[len(names) :])
        folded = {_folded(name): number for number, name in enumerate(names)}
        others = [name for name in own if _folded(name) not in folded]
        exact = {name: number for number, name in enumerate((*names, *others))}
        table = np.array([exact.get(name, folded.get(_folded(name))) for name in own], np.int64)
        labels = [replace(one, class_ids=table[one.class_ids]) for one in self.labels]
        return replace(self, labels=labels, class_names=(*names, *others))


def _folded(name: str) -> str:
    """DOTA's files write a space as a hyphen."""
    return one_word(fold(name))


def read_results(place: str | PathLike[str], catalogue: Catalogue, encoding: str) -> Results:
    check_encoding(encoding)
    path = existing(place)
    root = path if path.is_dir() else path.parent
    # A folder such as runs/val says nothing about the split of the images.
    top = Folder(root, (), None)
    files = list_files(top).others if path.is_dir() else [file_in(top, path.name)]
    options = ReadOptions(root, None, encoding, None, catalogue.headers)
    reader, parsed, findings = _parse(path, files, catalogue, options)
    results = _paired(parsed, catalogue, path, reader, files)
    return replace(results, findings=[*findings, *parsed.findings, *results.findings])


def results_of(
    by_image: Mapping[str, Labels], catalogue: Catalogue, classes: Sequence[str] | None
) -> Results:
    """Labels in memory. Their ids mean `classes`, or else what they themselves say."""
    labels, place = Labels.concatenate(list(by_image.values())), Path("<predicted>")
    stated = {own.class_names for own in by_image.values() if isinstance(own, Detections)}
    if (labels.class_ids < 0).any() or (len(stated) > 1 and not classes):
        raise UsageError("class ids count from 0, and must mean the same in every image")
    names = tuple(classes or next(iter(stated), ()))
    names += tuple(map(str, range(len(names), labels.class_ids.max(initial=0) + 1)))
    owners = np.repeat(np.arange(len(by_image)), [len(own) for own in by_image.values()])
    entries = [Entry(place, str(name)) for name in by_image]
    return _paired(Parsed(entries, labels, owners, np.zeros_like(owners), names), catalogue, place)


def _paired(
    parsed: Parsed,
    catalogue: Catalogue,
    path: Path,
    reader: Reader = _DOTA_RESULTS,
    files: Sequence[File] = (),
) -> Results:
    """Without `files` named after their images, entries pair by the names that they state."""
    by_path = {file.path: file for file in files} if reader.per_image else {}
    anywhere = file_in(Folder(path, (), None), "results")
    image_of = []
    for entry in parsed.entries:  # one at a time, since several files may speak of one image
        file = by_path.get(entry.path, anywhere)
        image_of += catalogue.index.pair([entry._replace(split=None)], [file], reader).images
    counts = np.bincount(parsed.owners, minlength=len(image_of))
    strays = [
        Finding(
            "missing-image",
            f"{entry.image or entry.path.stem!r} is not among the images; "
            f"that leaves out {counted(count, 'box', 'boxes')}",
            entry.path,
            entry.line,
        )
        for entry, image, count in zip(parsed.entries, image_of, counts.tolist(), strict=True)
        if image < 0
    ]
    if strays and len(strays) == len(image_of):
        first, example = parsed.entries[0], catalogue.images[0].relative
        message = (
            f"no result pairs with any image: the first is for {first.image or first.path.stem!r}, "
            f"and the images have names like {example!r}"
        )
        raise DataError(message, path)
    if reader.per_image:
        _refuse_repeats(parsed, image_of)
    labels, _, findings = catalogue.sort_out(parsed, image_of)
    mentioned = frozenset(image for image in image_of if image >= 0)
    return Results(labels, parsed.class_names, mentioned, strays + findings)


def _parse(
    path: Path, files: list[File], catalogue: Catalogue, options: ReadOptions
) -> tuple[Reader, Parsed, list[Finding]]:
    if by_class := [file.path for file in files if is_dota_result(file.path)]:
        if len({file.parent for file in by_class}) > 1:
            raise DataError("holds several sets of Task1 files; give the folder of one", path)
        return _DOTA_RESULTS, read_dota_results(by_class, options), []
    lists = [file.path for file in files if is_coco_result(file.path, options.encoding)]
    if len(lists) > 1:
        raise DataError(f"holds both {lists[0].name} and {lists[1].name}; give one file", path)
    if lists:
        parsed = read_coco_results(lists[0], catalogue.coco_tables, options.encoding)
        return get_reader("coco"), parsed, []
    is_named = catalogue.index.is_named
    found = recognise_labels(files, is_named, None, options.encoding)
    if found is None:
        if path.suffix.lower() == ".json":
            read_json(path, options.encoding)  # names the fault, if it is one of syntax
        advice = "give DOTA Task1 files, COCO results, or labels named after their images"
        raise DataError(f"found no results in a known format; {advice}", path)
    reader = get_reader(found.format)
    parsed = reader.read([file.path for file in found.files], options)
    return reader, parsed, found.findings


def _refuse_repeats(parsed: Parsed, image_of: list[int]) -> None:
    """Two runs in one folder would make every box a duplicate."""
    first: dict[int, Path] = {}
    for entry, image in zip(parsed.entries, image_of, strict=True):
        if image >= 0 and first.setdefault(image, entry.path) != entry.path:
            message = f"{first[image]} is for the same image; give the folder of one run"
            raise DataError(message, entry.path)
