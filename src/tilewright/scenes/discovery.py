"""Walking a folder for images and for files that may hold labels."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from tilewright.errors import DataError, Finding
from tilewright.formats.names import Split, fold, is_layout, split_of, splits_within, subject_of
from tilewright.formats.table import READERS
from tilewright.imagery.header import IMAGE_SUFFIXES

LABEL_SUFFIXES = {suffix for reader in READERS.values() for suffix in reader.suffixes}
_OTHER_SUFFIXES = {".yaml", ".yml", *LABEL_SUFFIXES}
_SKIPPED_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir"}
_NOT_DATA_IN_OUR_OUTPUT = {"HIST.tif", "ANCHORS.txt", "STATS.txt", "profile.json", "unfinished"}


@dataclass(frozen=True, eq=False)
class Folder:
    path: Path
    parts: tuple[str, ...]  # From the folder that was opened.
    split: Split | None  # By the innermost folder name that states one.

    @cached_property
    def subject(self) -> tuple[str, ...]:
        """Equal for a folder of images and the folder of their labels."""
        return tuple(subject for part in self.parts if (subject := subject_of(part)))

    @cached_property
    def folded(self) -> tuple[str, ...]:
        """The parts of its whole path, as `fold` gives them."""
        return tuple(map(fold, self.path.parts))


class File(NamedTuple):
    folder: Folder
    name: str
    key: str  # The stem, as `fold` gives it.
    suffix: str  # Lower case, with the dot.

    @property
    def path(self) -> Path:
        return self.folder.path / self.name

    @property
    def relative(self) -> str:
        return "/".join((*self.folder.parts, self.name))


def existing(place: str | PathLike[str]) -> Path:
    # Resolving a link would lose its neighbours.
    path = Path(os.path.abspath(os.path.expanduser(place)))  # noqa: PTH100, PTH111
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long
        raise DataError("there is no such file or folder", path)
    return path


def file_in(folder: Folder, name: str) -> File:
    stem, dot, suffix = name.rpartition(".")
    return File(folder, name, fold(stem or name), (dot + suffix).lower() if stem else "")


def folder_at(path: Path, root: Path | None = None) -> Folder:
    """A place to start walking. Opening `set/val/images` still gives validation images."""
    parts = path.relative_to(root).parts if root and path.is_relative_to(root) else ()
    above = path
    while is_layout(above.name) and split_of(above.name) is None:
        above = above.parent
    return Folder(path, parts, split_of(above.name))


@dataclass
class Listing:
    images: list[File] = field(default_factory=list)
    others: list[File] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def visit(self, folder: Folder, recursive: bool = True) -> list[File]:
        """The files of another folder that may hold labels. Only the visit is recorded here."""
        found = list_files(folder, recursive=recursive)
        self.folders += [folder.path.parent, *found.folders]
        self.findings += found.findings
        return found.others


def list_place(path: Path) -> Listing:
    """A folder's files, or a label file alone, or one image with the files beside it."""
    if path.is_dir():
        return list_files(folder_at(path))
    file = file_in(folder_at(path.parent), path.name)
    if file.suffix in _OTHER_SUFFIXES:
        return Listing(others=[file])
    return replace(list_files(file.folder, recursive=False), images=[file])


def list_files(top: Folder, *, recursive: bool = True) -> Listing:
    """Hidden files and Tilewright's own nested output are left out. Links are followed once."""
    listing = Listing()
    seen = set(map(str, Path(os.path.realpath(top.path)).parents))  # No link leads up and out.
    pending = [top]
    while pending:
        folder = pending.pop()
        try:
            if (real := os.path.realpath(folder.path)) in seen:
                continue
            seen.add(real)
            with os.scandir(folder.path) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError as error:
            message = f"cannot list the folder: {error.strerror}"
            listing.findings.append(
                Finding("unreadable-folder", message, folder.path, None, "error")
            )
            continue
        if ".tilewright" in entries or entries.keys() >= {"manifest.jsonl", "recipe.toml"}:
            if folder is not top:
                continue
            entries = {k: v for k, v in entries.items() if k not in _NOT_DATA_IN_OUR_OUTPUT}
        listing.folders.append(folder.path)
        inner = _sort_entries(folder, entries, listing)
        pending += reversed(inner) if recursive else ()
    return listing


def _sort_entries(
    folder: Folder, entries: dict[str, os.DirEntry[str]], listing: Listing
) -> list[Folder]:
    """Add the files to the listing, and return the folders."""
    inner = []
    for name in sorted(entries):
        if name.startswith("."):
            continue
        entry = entries[name]
        linked = entry.is_symlink()
        if os.path.isdir(entry) if linked else entry.is_dir():  # noqa: PTH112 - false for a loop
            if name not in _SKIPPED_FOLDERS:
                inner.append(name)
        elif linked or entry.is_file():  # A broken link is kept, so that it is reported.
            file = file_in(folder, name)
            if file.suffix in IMAGE_SUFFIXES:
                listing.images.append(file)
            elif file.suffix in _OTHER_SUFFIXES:
                listing.others.append(file)
    return [
        Folder(folder.path / name, (*folder.parts, name), split)
        for name, split in zip(inner, splits_within(folder.split, inner), strict=True)
    ]
