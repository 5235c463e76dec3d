"""Side files that name the classes: `data.yaml`, `classes.txt` and `*.names`."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tilewright.errors import DataError, Finding
from tilewright.formats.files import read_text
from tilewright.formats.limits import MAX_CLASSES, MAX_NESTING, MAX_SETTINGS_BYTES
from tilewright.formats.names import class_name, is_layout
from tilewright.formats.reading import Parsed, ReadOptions

LIST_NAMES = ("classes.txt", "labels.txt", "_darknet.labels", "predefined_classes.txt")
_DATA_KEY = re.compile(r"""(?:^|[{,])[ \t]*["']?(?:names|train)["']?[ \t]*:""", re.MULTILINE)


class ClassList(NamedTuple):
    path: Path
    names: tuple[str, ...]
    has_keypoints: bool = False


def read_data_yaml(path: Path, encoding: str) -> dict[str, Any]:
    """A trainer's data file, or nothing for other YAML. Every value is text: `no` stays `no`."""
    import yaml

    text = read_text(path, encoding, MAX_SETTINGS_BYTES)
    if not _DATA_KEY.search(text):
        return {}
    try:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise DataError(f"the YAML is nested more than {MAX_NESTING} deep", path)
        content = yaml.load(text, yaml.BaseLoader)  # Builds only text, lists and dictionaries.
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or "it holds a character that YAML forbids"
        raise DataError(f"cannot read the YAML: {problem}", path, mark and mark.line + 1) from None
    return content if isinstance(content, dict) else {}


class ClassLists:
    """Finds the list nearest to a label folder, going up to the top of the data set."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._found: dict[Path, ClassList | None] = {}

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(found.path for found in self._found.values() if found)

    def nearest(self, folder: Path) -> ClassList | None:
        for place in (*self._upwards(folder), *self._upwards(self._options.root)):
            if place not in self._found:
                self._found[place] = self._look_in(place)
            if self._found[place]:
                return self._found[place]
        return None

    def _upwards(self, folder: Path) -> list[Path]:
        places = [folder]
        while self._options.root in folder.parents or is_layout(folder.name):
            places.append(folder := folder.parent)
        return places

    def _look_in(self, folder: Path) -> ClassList | None:
        try:
            names = os.listdir(folder)  # noqa: PTH208 - a Path for each of 100,000 files is slow
        except OSError:
            return None
        for _, name in sorted((rank, name) for name in names if (rank := _rank(name.lower()))):
            path = folder / name
            if path.is_file() and (found := _read(path, self._options.encoding)).names:
                return found
        return None


def in_listed_order(
    parsed: Parsed, options: ReadOptions, spelled: Callable[[str], str] = str
) -> Parsed:
    """Number the classes as a list near the labels does, if it has them all."""
    lists = ClassLists(options)
    found = lists.nearest(parsed.entries[0].path.parent) if parsed.entries else None
    listed = dict.fromkeys(map(spelled, found.names if found else ()))
    parsed = replace(parsed, side_files=lists.files)
    if not listed.keys() >= set(parsed.class_names):
        return parsed
    position = {name: index for index, name in enumerate(listed)}
    new_ids = np.array([position[name] for name in parsed.class_names], np.int64)
    labels = replace(parsed.labels, class_ids=new_ids[parsed.labels.class_ids])
    return replace(parsed, labels=labels, class_names=tuple(listed))


def repeated_names(names: Iterable[str], path: Path) -> list[Finding]:
    advice = "they are written as one class; rename them if they differ"
    return [
        Finding("duplicate-class", f"{count} classes are named {name!r}, so {advice}", path)
        for name, count in Counter(names).items()
        if count > 1
    ]


def _rank(name: str) -> int:
    """The order of trust among the files of one folder; 0 for any other file."""
    if name.startswith("."):
        return 0
    if name.endswith((".yaml", ".yml")):
        return 1 if name.startswith("data.") else 2
    if name in LIST_NAMES:
        return 3 + LIST_NAMES.index(name)
    return 4 if name.endswith(".names") else 0


def _read(path: Path, encoding: str) -> ClassList:
    if path.suffix.lower() not in (".yaml", ".yml"):
        return ClassList(path, _listed(read_text(path, encoding, MAX_SETTINGS_BYTES)))
    content = read_data_yaml(path, encoding)
    return ClassList(path, _from_yaml(content.get("names") or [], path), "kpt_shape" in content)


def _listed(text: str) -> tuple[str, ...]:
    names = [name for line in text.split("\n") if (name := class_name(line))]
    if names and sum(field.replace(".", "").isdigit() for field in names[0].split()) > 4:
        return ()  # The labels of an image that happens to be called "labels".
    return tuple(names)


def _from_yaml(names: Any, path: Path) -> tuple[str, ...]:
    numbered = {str(i): name for i, name in enumerate(names)} if isinstance(names, list) else names
    if not isinstance(numbered, dict) or not all(
        key.isdecimal() and len(key) < 9 and int(key) < MAX_CLASSES and isinstance(name, str)
        for key, name in numbered.items()
    ):
        message = (
            f"`names` must be a list, or lines such as `0: car` with ids below {MAX_CLASSES:,}"
        )
        raise DataError(message, path)
    by_id = {int(key): class_name(name) for key, name in numbered.items()}
    return tuple(by_id.get(i) or str(i) for i in range(max(by_id, default=-1) + 1))
