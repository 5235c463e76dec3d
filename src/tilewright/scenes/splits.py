"""The splits that a data set states in `data.yaml`, in names, or in lists of images."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any, get_args

from tilewright.errors import Finding
from tilewright.formats.class_lists import read_data_yaml
from tilewright.formats.files import numbered_lines, read_text
from tilewright.formats.names import Split, fold, split_of, subject_of
from tilewright.scenes.discovery import File, Folder, folder_at, list_files
from tilewright.scenes.source import Source
from tilewright.wording import counted

_LIST_NAME = re.compile(r"(?:\d+_)?(train|val|valid|test|trainval)(?:\d*|_list)\.txt")
_LIST_FOLDERS = ("imagesets", "main", "split", "splits", "lists")

_Parts = tuple[str, ...]  # Of an absolute path, folded.


class StatedSplits:
    """`data.yaml` beats the names of label files and folders, which beat loose lists."""

    def __init__(self, source: Source, encoding: str) -> None:
        self._source, self._encoding = source, encoding
        self._folders = {image.folder for image in source.images}
        self._of_folders: dict[Folder, Split] = {}
        self._of_images: dict[int, Split] = {}
        self._of_lists: dict[int, Split] = {}
        self._closed: set[_Parts] = set()  # Folders for which a file says what is for training.
        files = [*source.listing.others, *_files_above(source.root)] if source.is_folder else []
        lists = []
        for file in files:
            if file.suffix in (".yaml", ".yml"):
                self._read_yaml(file)
            elif found := _LIST_NAME.fullmatch(file.key + file.suffix):
                lists.append((found[1], file.path))
        # VOC's trainval.txt repeats train.txt and val.txt, so it only fills their gaps.
        for word, path in sorted(lists, key=lambda one: (one[0] == "trainval", one[0] != "train")):
            home = _parts(path.parent)
            while home[-1] in _LIST_FOLDERS:
                home = home[:-1]
            self._read_list(path, home, split_of(word) or "train", self._of_lists)

    def of(
        self, images: Iterable[int], labelled: Mapping[int, Split | None]
    ) -> dict[int, Split | None]:
        """`labelled` has each image with a label file, and the split that the file's name states.

        One that its set leaves out of training may be a test image, and so becomes one.
        """
        folders = {image: self._source.images[image].folder for image in images}
        splits = {
            image: self._of_images.get(image)
            or self._of_folders.get(folder)
            or labelled.get(image)
            or folder.split
            or self._of_lists.get(image)
            for image, folder in folders.items()
        }
        unsplit = [image for image, split in splits.items() if not split and image in labelled]
        by_name = {(folder, labelled.get(at) or folder.split) for at, folder in folders.items()}
        closed = self._closed | self._divided(by_name)
        within = {folder for folder in self._folders for home in closed if _lies_in(folder, home)}
        if "train" in splits.values() and (held := [i for i in unsplit if folders[i] in within]):
            message = (
                f"{counted(len(held), 'image')} in none of the source's splits, such as this, "
                "went to the test split; to train on them, list them or move them to training"
            )
            path = self._source.images[held[0]].path
            self._source.findings.append(Finding("no-split", message, path))
            splits.update(dict.fromkeys(held, "test"))
        return splits

    def _divided(self, stated: set[tuple[Folder, Split | None]]) -> set[_Parts]:
        """The folders that hold training and another split. A lone `train` may be a class."""
        splits = defaultdict(set)
        for folder, split in stated:
            above = tuple(takewhile(lambda part: not split_of(part), folder.parts))
            splits[() if above == folder.parts else above].add(split)
        homes = (above for above, own in splits.items() if "train" in own and own & {"val", "test"})
        return {_parts(self._source.root.joinpath(*above)) for above in homes}

    def _read_yaml(self, file: File) -> None:
        content = read_data_yaml(file.path, self._encoding)
        self._source.searched.append(file.path)
        top = content["path"] if isinstance(content.get("path"), str) else ""
        for split in get_args(Split):  # Training comes first: `val` may name the same folder.
            stated: Any = content.get(split) or content.get(split.replace("val", "valid")) or []
            for place in stated if isinstance(stated, list) else [stated]:
                if isinstance(place, str):
                    self._assign(file.folder.path, _steps(top), _steps(place), split)

    def _assign(self, home: Path, top: list[str], place: list[str], split: Split) -> None:
        """Paths are often another machine's, so the longest end of one that exists is taken."""
        steps, shortest = top + place, 2 if place[1:] else 1
        for first in range(len(steps) - shortest + 1):
            path = home.joinpath(*steps[first:])
            if path.suffix.lower() == ".txt" and os.path.isfile(path):  # noqa: PTH113 - any length
                self._read_list(path, _parts(home), split, self._of_images)
                return
            parts = _parts(path)
            inside = [folder for folder in self._folders if _lies_in(folder, parts)]
            for folder in inside:
                # `train: images` must not swallow `images/val`.
                below = map(split_of, folder.path.parts[len(parts) :])
                held_out = (
                    folder.split if folder.split != "train" and folder.split in below else None
                )
                if folder not in self._of_folders or folder.split == split:
                    self._of_folders[folder] = held_out or split
            if inside:
                if split == "train":
                    self._closed.add(_parts(home))
                return

    def _read_list(self, path: Path, home: _Parts, split: Split, splits: dict[int, Split]) -> None:
        images = self._source.images
        if not (within := {folder for folder in self._folders if _lies_in(folder, home)}):
            return
        self._source.searched.append(path)
        for line, text in numbered_lines(read_text(path, self._encoding)):
            for image in self._source.index.called(text.partition("\t")[0], within):
                if split == "train":
                    self._closed.add(home)
                if splits.setdefault(image, split) != split and "trainval" not in path.name:
                    message = f"{images[image].relative} is also listed for {splits[image]}"
                    finding = Finding("two-splits", f"{message}, and stays there", path, line)
                    self._source.findings.append(finding)


def _files_above(root: Path) -> list[File]:
    """`set/images` is split as `set` says."""
    if not root.name or subject_of(root.name):
        return []
    beside = list_files(folder_at(root.parent), recursive=False)
    return beside.others + list_files(folder_at(root.with_name("ImageSets"))).others


def _parts(path: Path) -> _Parts:
    return tuple(map(fold, path.parts))


def _lies_in(folder: Folder, home: _Parts) -> bool:
    return folder.folded[: len(home)] == home


def _steps(path: str) -> list[str]:
    steps = path.replace("\\", "/").split("/")
    return [step for step in steps if step not in ("", ".", "..") and ":" not in step]
