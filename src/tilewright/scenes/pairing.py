"""Pairing what label files say with the images that were found.

A name in a label file is only ever compared with those images, so it cannot reach another file.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tilewright.errors import DataError, Finding
from tilewright.formats.names import Split, fold, split_of, subject_of, words_of
from tilewright.formats.reading import Entry, Reader
from tilewright.formats.table import READERS
from tilewright.imagery.header import IMAGE_SUFFIXES
from tilewright.scenes.discovery import File, Folder

UNPAIRED, SUPERSEDED = -1, -2
_PREFIXES = tuple({prefix for reader in READERS.values() for prefix in reader.prefixes})
# Shared folders of a stated path, its exact suffix, `_Nearness`, any other sign of the suffix.
_Rank = tuple[int, bool, tuple[int, ...], bool]


class Pairs(NamedTuple):
    images: list[int]  # Per entry: its image, UNPAIRED, or SUPERSEDED by a nearer label file.
    findings: list[Finding]


class _Nearness(NamedTuple):
    """How well a label folder goes with an image folder. Greater is nearer."""

    same_subject: bool
    same_split: bool
    shared_subject: int
    same_folder: bool
    shared_words: int


class _Home(NamedTuple):
    """Where a label file's images are expected."""

    folder: Folder
    subject: tuple[str, ...]
    split: Split | None
    per_image: bool


def stated_split(entry: Entry, file: File, reader: Reader) -> Split | None:
    """A file for many images may state their split in its name: `instances_val2017.json`."""
    return entry.split or (None if reader.per_image else split_of(file.key)) or file.folder.split


class ImageIndex:
    def __init__(self, images: Sequence[File]) -> None:
        self.images = images
        self._by_key: dict[str, list[int]] = defaultdict(list)
        for index, image in enumerate(images):
            self._by_key[image.key].append(index)
        # Frames of videos repeat their names in every folder, too often to compare them all.
        self._by_place: dict[tuple[str, object], list[int]] = defaultdict(list)
        for index, (folder, _, key, _) in enumerate(images):
            if len(self._by_key[key]) > 1:
                for place in (folder.subject, folder.folded[-1], "/".join(folder.folded[-2:])):
                    self._by_place[key, place].append(index)
        folders = {image.folder for image in images}
        self._subjects = {f.subject[:n] for f in folders for n in range(len(f.subject) + 1)}
        self._folder_names = {folder.folded[-1] for folder in folders if folder.parts}
        self._subject_of: dict[File, tuple[str, ...]] = {}
        self._splits = {folder.split for folder in folders}
        self._nearness: dict[tuple[_Home, Folder], _Nearness | None] = {}

    def is_named(self, file: File) -> bool:
        """Whether the file is named after any image."""
        if file.key in self._by_key:
            return True
        return any(key in self._by_key for key, _ in _keys(file.key, _PREFIXES))

    def called(self, stated: str, within: Container[Folder]) -> list[int]:
        """The images in these folders whose paths end most like the stated one."""
        *folders, name = _steps(stated)
        likeness = {
            index: self._shared_folders(folders, self.images[index].folder)
            for key, suffix in _keys(name, ())
            for index in self._candidates(key, suffix, "/".join(folders[-2:]))
            if self.images[index].folder in within and suffix in ("", self.images[index].suffix)
        }
        best = max([0, *likeness.values()])
        return [index for index, like in likeness.items() if like == best]

    def pair(self, entries: Sequence[Entry], files: Sequence[File], reader: Reader) -> Pairs:
        """`files` has each entry's label file."""
        pairs = Pairs([UNPAIRED] * len(entries), [])
        by_path: dict[Path, int] = {}
        claims: dict[int, list[tuple[tuple[int, ...], int]]] = defaultdict(list)
        for number, (entry, file) in enumerate(zip(entries, files, strict=True)):
            if entry.header is not None:
                by_path = by_path or {image.path: n for n, image in enumerate(self.images)}
                pairs.images[number] = by_path[entry.header.path]
            elif found := self._find(entry, file, reader):
                pairs.images[number] = found[0]
                claims[found[0]].append((found[1], number))
                if reader.per_image and entry.image:
                    pairs.findings.extend(self._other_image(entry, self.images[found[0]]))
        for image, rivals in claims.items():
            if len(rivals) > 1:
                self._settle(self.images[image], rivals, entries, pairs)
        return pairs

    def _find(self, entry: Entry, file: File, reader: Reader) -> tuple[int, tuple[int, ...]] | None:
        """The entry's image, and the strength of its claim."""
        *folders, name = _steps(entry.image or "")
        folders = [] if reader.per_image else folders
        subject = file.folder.subject if reader.per_image else self._subject(file)
        home = _Home(file.folder, subject, stated_split(entry, file, reader), reader.per_image)
        # A file's own name comes first, since a name inside it is often stale.
        for attempt, (key, suffix) in enumerate(_attempts(file, name, reader)):
            ranked: list[tuple[_Rank, int]] = []
            for index in self._candidates(key, suffix, "/".join(folders[-2:]) or subject):
                image = self.images[index]
                shared = self._shared_folders(folders, image.folder)
                near = self._near(home, image.folder)
                if shared > 0 or (near and shared == 0):
                    exact = image.suffix == suffix or name == key + image.suffix
                    rank: _Rank = shared, exact and not reader.per_image, near or (), exact
                    ranked.append((rank, index))
            if ranked:
                rank, index = ranked[0] if len(ranked) == 1 else self._best(ranked, entry, file)
                return index, (-attempt, *rank[:2], *rank[2][:3])
        return None

    def _candidates(self, key: str, suffix: str, place: object) -> Sequence[int]:
        """The images of this stem; only those in the likeliest place, if it has the right one."""
        there = self._by_place.get((key, place))
        if there and any(suffix in ("", self.images[index].suffix) for index in there):
            return there
        return self._by_key.get(key, ())

    def _subject(self, file: File) -> tuple[str, ...]:
        """A file for many images may be named after their folder: `instances_day.json`."""
        if file not in self._subject_of:
            words = [word for word in words_of(file.key) if not split_of(word)]
            named = ((*file.folder.subject, name) for name in (subject_of(file.key), *words))
            found = (subject for subject in named if words and subject in self._subjects)
            self._subject_of[file] = next(found, file.folder.subject)
        return self._subject_of[file]

    def _other_image(self, entry: Entry, image: File) -> Iterator[Finding]:
        """A stale name is common and harmless, but that of another image may mean a mix-up."""
        keys = [key for key, _ in _keys(_steps(entry.image or "")[-1], ())]
        if image.key not in keys and any(key in self._by_key for key in keys):
            message = f"it names {entry.image!r}, but is used for {image.name} by its own name"
            yield Finding("other-image", f"{message}; check which is right", entry.path)

    def _best(self, ranked: list[tuple[_Rank, int]], entry: Entry, file: File) -> tuple[_Rank, int]:
        top = max(rank for rank, _ in ranked)
        tied = [index for rank, index in ranked if rank == top]
        spelled = f"{file.name} {entry.image}"
        if len(tied) > 1:
            tied = [i for i in tied if Path(self.images[i].name).stem in spelled] or tied
        if len(tied) > 1:
            names = " and ".join(self.images[index].relative for index in tied[:2])
            message = f"these labels fit both {names}; rename or move one of the images"
            raise DataError(message, entry.path, entry.line)
        return top, tied[0]

    def _shared_folders(self, stated: list[str], folder: Folder) -> int:
        """How many folders at the end of a stated path are the image's; -1 if it names another."""
        if not stated:
            return 0
        shared = _shared(stated[::-1], folder.folded[::-1])
        if not shared and stated[-1] in self._folder_names:
            return -1
        return shared

    def _near(self, labels: _Home, images: Folder) -> _Nearness | None:
        if (labels, images) not in self._nearness:
            self._nearness[labels, images] = self._measure(labels, images)
        return self._nearness[labels, images]

    def _measure(self, labels: _Home, images: Folder) -> _Nearness | None:
        if labels.split and images.split and labels.split != images.split:
            # The one exception: val.json may hold out some images of the only folder, "train".
            held_out = not labels.per_image and images.split == "train"
            if not held_out or labels.split in self._splits:
                return None
        shared = _shared(labels.subject, images.subject)
        if shared < len(labels.subject) and labels.subject[: shared + 1] in self._subjects:
            return None  # These labels have images of their own, nearer than this folder.
        words = [set("-".join(subject).split("-")) for subject in (labels.subject, images.subject)]
        return _Nearness(
            labels.subject == images.subject,
            labels.split == images.split,
            shared,
            labels.folder.path == images.path,
            len(words[0] & words[1]),
        )

    def _settle(
        self,
        image: File,
        rivals: list[tuple[tuple[int, ...], int]],
        entries: Sequence[Entry],
        pairs: Pairs,
    ) -> None:
        """Of several label files for one image, only a clearly nearer one may win."""
        top, winner = max(rivals, key=lambda rival: rival[0])
        best = entries[winner]
        for strength, number in rivals:
            entry = entries[number]
            if strength == top and entry.path != best.path:
                message = (
                    f"{image.relative} also has labels in {best.path}; "
                    "remove one of the files, or choose with --labels"
                )
                raise DataError(message, entry.path, entry.line)
            if strength == top:
                if entry.image != best.image:
                    message = (
                        f"{entry.image!r} and {best.image!r} both fit {image.relative}; "
                        "put the images in the folders that the file names"
                    )
                    raise DataError(message, entry.path, entry.line)
            elif strength[0] < top[0] or entry.path == best.path:
                pairs.images[number] = UNPAIRED
            else:
                pairs.images[number] = SUPERSEDED
                message = f"not used for {image.relative}, since {best.path} is nearer to it"
                pairs.findings.append(Finding("second-label-file", message, entry.path, entry.line))


def _steps(stated: str) -> list[str]:
    """The folders and the name of a path from any system, folded."""
    return fold(stated).strip().replace("\\", "/").split("/")


def _attempts(file: File, stated: str, reader: Reader) -> Iterator[tuple[str, str]]:
    if reader.per_image:
        yield from _keys(file.key, reader.prefixes)
    if stated:
        yield from reversed(list(_keys(stated, ())))


def _keys(name: str, prefixes: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The stems and suffixes of the images that a name may mean: `gt_a.jpg` may mean `a.jpg`."""
    yield name, ""
    stem, _, suffix = name.rpartition(".")
    if f".{suffix}" in IMAGE_SUFFIXES:
        yield stem, f".{suffix}"
    for prefix in prefixes:
        if name.startswith(prefix):
            yield from _keys(name.removeprefix(prefix), ())


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    """The length of the common beginning."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))
