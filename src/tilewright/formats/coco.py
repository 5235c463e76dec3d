"""COCO instances: tables of images, categories and annotations in one JSON file."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tilewright.errors import DataError, Finding
from tilewright.formats.class_lists import repeated_names
from tilewright.formats.coco_schema import Annotation, CocoFile, Image
from tilewright.formats.coco_shapes import shapes_of
from tilewright.formats.files import read_json
from tilewright.formats.names import class_name
from tilewright.formats.reading import Entry, Match, Parsed, Reader, ReadOptions
from tilewright.formats.values import DEFAULT_CLASS, refuse_shares, stated_size
from tilewright.geometry.arrays import Ints
from tilewright.geometry.labels import Flag, Labels

_TABLE = re.compile(r'"(?:images|annotations|categories|licenses)"\s*:\s*\[\s*[{\]]')
_FIELD = re.compile(r'"(?:file_name|image_id|supercategory|licenses)"|"categories"[^\]]*"id"')


def recognise(path: Path, head: str) -> Match:
    fits = not head.lstrip().startswith("[") and _TABLE.search(head) and _FIELD.search(head)
    return Match.SURE if fits else Match.NO


def read(paths: Sequence[Path], options: ReadOptions) -> Parsed:
    files = _instance_files({path: read_json(path, options.encoding, CocoFile) for path in paths})
    findings = [
        Finding("skipped-file", "not read: it adds no object instances", path, severity="note")
        for path in paths
        if path not in files
    ]
    classes: dict[str, int] = {}
    entries: list[Entry] = []
    owners: list[int] = []
    many = []
    for path, file in files.items():
        annotations = file.annotations or []
        owners += _add_entries(path, file.images, annotations, entries)
        class_ids = _class_ids(path, file, classes, findings)
        labels = shapes_of(path, annotations, findings)
        refuse_shares(labels, path)
        many.append(_described(replace(labels, class_ids=class_ids), annotations))
    labels = many[0] if len(many) == 1 else Labels.concatenate(many)
    own, lines = np.array(owners, np.int64), np.zeros(len(owners), np.int64)
    return Parsed(entries, labels, own, lines, tuple(classes), findings=tuple(findings))


def _instance_files(files: dict[Path, CocoFile]) -> dict[Path, CocoFile]:
    """A keypoints file repeats the people of the instances file beside it."""
    files = {path: file for path, file in files.items() if file.has_instances}
    posed = {path for path, file in files.items() if any(c.keypoints for c in file.categories)}
    if not posed:
        return files
    plain = {image.file_name for path in files.keys() - posed for image in files[path].images}
    return {
        path: file
        for path, file in files.items()
        if path not in posed or not all(image.file_name in plain for image in file.images)
    }


def _add_entries(
    path: Path, images: list[Image], annotations: list[Annotation], entries: list[Entry]
) -> list[int]:
    """Append an entry for each image, and return each annotation's."""
    index: dict[int | str, int] = {}
    for image in images:
        if index.setdefault(str(image.id), len(entries)) != len(entries):
            raise DataError(f"two images have the id {image.id!r}; give each its own", path)
        index[image.id] = len(entries)
        size = stated_size(image.width, image.height)
        entries.append(Entry(path, image.file_name or image.coco_url or f"<id {image.id}>", size))
    stated = [annotation.image_id for annotation in annotations]
    for image_id in dict.fromkeys(stated):
        if str(image_id) not in index:
            index[str(image_id)] = len(entries)
            entries.append(Entry(path, f"<id {image_id}, which `images` does not list>"))
        index[image_id] = index[str(image_id)]
    return [index[image_id] for image_id in stated]


def _class_ids(
    path: Path, file: CocoFile, classes: dict[str, int], findings: list[Finding]
) -> Ints:
    names: dict[str, str] = {}
    for category in sorted(file.categories, key=lambda c: (len(str(c.id)), str(c.id))):
        name = class_name(str(category.name)) or str(category.id)
        if names.setdefault(str(category.id), name) != name:
            raise DataError(f"two categories have the id {category.id!r}; give each its own", path)
        classes.setdefault(name, len(classes))
    stated = [annotation.category_id for annotation in file.annotations or ()]
    ids = {}
    for category_id in dict.fromkeys(stated):
        key = DEFAULT_CLASS if category_id is None else str(category_id)
        if key not in names:
            message = f"`categories` does not list the id {category_id}; it is kept as {key!r}"
            findings.append(Finding("unknown-class", message, path))
        ids[category_id] = classes.setdefault(names.get(key, key), len(classes))
    # Only those in use: Roboflow repeats a class's name for a parent that has no objects.
    used = set(map(str, ids))
    findings += repeated_names((name for key, name in names.items() if key in used), path)
    return np.array([ids[category_id] for category_id in stated], np.int64)


def _described(labels: Labels, annotations: list[Annotation]) -> Labels:
    """Add the flags, scores and texts, which few annotations have."""
    special = {
        row: a
        for row, a in enumerate(annotations)
        if a.iscrowd or a.ignore or a.difficult or a.truncated or a.score is not None or a.text
    }
    rows, own = list(special), special.values()
    flags = np.zeros(len(labels), np.uint8)
    flags[rows] = [
        Flag.IGNORED * bool(a.iscrowd or a.ignore)
        + Flag.DIFFICULT * bool(a.difficult)
        + Flag.TRUNCATED * bool(a.truncated)
        for a in own
    ]
    scores = texts = None
    if any(a.score is not None for a in own):
        scores = np.ones(len(labels))
        scores[rows] = [1.0 if a.score is None else a.score for a in own]
    if any(a.text for a in own):
        texts = np.array([a.text or "" for a in annotations], object)
    return replace(labels, flags=flags, scores=scores, texts=texts)


READER = Reader((".json",), recognise, read, per_image=False)
