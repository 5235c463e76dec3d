"""Deciding which format a folder holds, and which of its files are the labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tilewright.errors import DataError, Finding, UsageError
from tilewright.formats.class_lists import LIST_NAMES
from tilewright.formats.files import read_head, read_text
from tilewright.formats.reading import Match, Reader
from tilewright.formats.table import READERS, get_reader
from tilewright.scenes.discovery import LABEL_SUFFIXES, File

_HEAD_BYTES = 16 << 10
_SAMPLE = 32  # Files tried in a large folder. The reader refuses any stranger among the rest.
_NOTES = re.compile(r"readme|licen[cs]e|requirements|anchors$|stats$|(train|val|valid|test)$")
# Formats that share a reader go by the first one's name.
_NAMES = {reader: name for name, reader in reversed(READERS.items())}
_READERS = tuple(dict.fromkeys(READERS.values()))

IsNamed = Callable[[File], bool]  # Whether a file is named after one of the images.


class Recognised(NamedTuple):
    format: str
    files: list[File]
    findings: list[Finding]
    only_named: bool = False  # The labels of other images were passed over, or may be among these.


class _Verdict(NamedTuple):
    best: tuple[Reader, ...] = ()  # The readers that fit best.
    fitting: tuple[Reader, ...] = ()
    sure: bool = False
    blank: bool = False
    garbled: bool = False  # Not text in the encoding given.


_Group = dict[_Verdict, list[File]]  # The files of one folder that have one suffix.


def is_note(file: File) -> bool:
    """Whether its name is that of a list or a text that often lies among labels."""
    return file.name.lower() in LIST_NAMES or bool(_NOTES.match(file.key))


def recognise_labels(
    candidates: Sequence[File],
    is_named: IsNamed,
    format: str | None,
    encoding: str,
    only_named: bool = False,
) -> Recognised | None:
    """`only_named` drops the label files of other images, for a part of a larger set."""
    folders: dict[object, list[File]] = defaultdict(list)
    for file in candidates:
        if file.suffix in LABEL_SUFFIXES and "ImageSets" not in file.folder.parts:
            folders[file.folder, file.suffix].append(file)
    groups = [_examine(files, is_named, encoding, only_named) for files in folders.values()]
    reader = get_reader(format) if format else _only_reader(groups, is_named)
    if reader is None:
        return _without_format(groups, is_named, encoding, only_named)
    files, findings = _files_of(reader, groups, is_named)
    if not files and format:  # Let the reader say what is wrong with them.
        files = [
            file
            for file in candidates
            if file.suffix in reader.suffixes and (not reader.per_image or is_named(file))
        ]
    files.sort(key=lambda file: (file.folder.parts, file.name))
    return Recognised(format or _NAMES[reader], files, findings, only_named) if files else None


def _examine(files: list[File], is_named: IsNamed, encoding: str, only_named: bool) -> _Group:
    named: list[File] = []
    others: list[File] = []
    for file in files:
        (named if is_named(file) else others).append(file)
    verdicts = {file: _judge(file, encoding) for file in named[:: len(named) // _SAMPLE + 1]}
    told = {verdict for verdict in verdicts.values() if not verdict.blank}
    common = set(_READERS).intersection(*(verdict.fitting for verdict in told))
    usual = max(told, key=lambda v: (v.sure, -len(v.best))) if told and common else None
    group: _Group = defaultdict(list)
    for file in named:
        group[verdicts.get(file) or usual or _judge(file, encoding)].append(file)
    if only_named and len(others) > _SAMPLE and usual and usual.best[0].per_image:
        others = []
    for file in others:
        verdict = _judge(file, encoding)
        if only_named and all(reader.per_image for reader in verdict.best):
            continue
        if verdict.best or not is_note(file):
            group[verdict].append(file)
    return group


def _judge(file: File, encoding: str) -> _Verdict:
    path = file.path
    head = read_head(path, encoding, _HEAD_BYTES)
    if not head.strip():
        return _Verdict(blank=True)
    matches = {r: r.recognise(path, head) for r in _READERS if file.suffix in r.suffixes}
    fitting = tuple(reader for reader, match in matches.items() if match)
    if not fitting:
        return _Verdict(garbled="\0" in head)
    top = max(matches.values())
    return _Verdict(tuple(r for r in fitting if matches[r] == top), fitting, top == Match.SURE)


def _only_reader(groups: list[_Group], is_named: IsNamed) -> Reader | None:
    """The fewest formats that explain every file, if that is one."""
    left = [(v, files) for group in groups for v, files in group.items() if v.best]
    found: dict[Reader, list[File]] = {}
    while left:
        votes: Counter[Reader] = Counter()
        for verdict, files in [pair for pair in left if pair[0].sure] or left:
            votes.update(dict.fromkeys(verdict.best, len(files)))
        reader = max(_READERS, key=votes.__getitem__)
        found[reader] = [file for v, files in left if reader in v.best for file in files]
        left = [pair for pair in left if reader not in pair[0].best]
    # A table of numbers that is named after no image is no rival to real labels.
    found = {r: f for r, f in found.items() if not r.per_image or any(map(is_named, f))} or found
    if len(found) > 1:
        listed = "".join(
            f"\n  --from {_NAMES[reader]}: {files[0].path}"
            + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")
            for reader, files in found.items()
        )
        raise UsageError(f"found labels in {len(found)} formats; choose one with --from:{listed}")
    return next(iter(found), None)


def _files_of(
    reader: Reader, groups: list[_Group], is_named: IsNamed
) -> tuple[list[File], list[Finding]]:
    """Empty and damaged files belong to the format too, unless their folder holds another."""
    verdicts = {verdict for group in groups for verdict in group}
    ours = {v for v in verdicts if reader in v.best} or {v for v in verdicts if reader in v.fitting}
    files = [file for group in groups for v in group if v in ours for file in group[v]]
    taken = {(file.key, file.folder.split) for file in files}
    findings = []
    for group in groups:
        claimed = not ours.isdisjoint(group)
        if claimed:  # It would be ours by its neighbours, though another format fits it better.
            for verdict in (v for v in group if v not in ours and reader in v.fitting):
                files += group[verdict]
        elif any(verdict.best for verdict in group):
            continue
        for verdict, file in _unclaimed([group]):
            if file.suffix not in reader.suffixes:
                continue
            if not reader.per_image:
                belongs = verdict.garbled
            else:
                belongs = is_named(file) and (claimed or (file.key, file.folder.split) not in taken)
            if belongs:
                files.append(file)
            elif claimed and not verdict.blank:
                message = f"not read: it does not look like {_NAMES[reader]} labels"
                findings.append(Finding("skipped-file", message, file.path, severity="note"))
    return files, findings


def _unclaimed(groups: list[_Group]) -> Iterable[tuple[_Verdict, File]]:
    return ((v, file) for group in groups for v in group if not v.best for file in group[v])


def _without_format(
    groups: list[_Group], is_named: IsNamed, encoding: str, only_named: bool
) -> Recognised | None:
    """Images whose labels cannot be understood must not pass for images without labels."""
    blank = []
    for verdict, file in _unclaimed(groups):
        if verdict.garbled:
            read_text(file.path, encoding)
        if file.suffix == ".txt" and is_named(file):
            if verdict.blank:
                blank.append(file)
                continue
            names = ", ".join(name for name, r in READERS.items() if ".txt" in r.suffixes)
            message = f"cannot tell the format of these labels; name it with --from ({names})"
            raise DataError(message, file.path)
    format = "icdar" if blank and blank[0].key.startswith("gt_") else "yolo"
    return Recognised(format, blank, [], only_named) if blank else None
