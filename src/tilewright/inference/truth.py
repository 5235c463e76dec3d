"""The labels to score against: unclipped, as official scorers take them, with or without images."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from tilewright.errors import DataError, Finding, TilewrightError, UsageError
from tilewright.formats.files import check_encoding
from tilewright.formats.reading import Entry, Reader, ReadOptions
from tilewright.formats.table import get_reader
from tilewright.geometry.arrays import Floats
from tilewright.geometry.labels import Labels
from tilewright.imagery.header import IMAGE_SUFFIXES, Header
from tilewright.inference.catalogue import Catalogue
from tilewright.inference.coco_results import with_stated_boxes
from tilewright.scenes.discovery import File, existing, list_place
from tilewright.scenes.scene import SceneSet
from tilewright.scenes.search import find_labels
from tilewright.scenes.turning import precedes_the_turn, unturned_scenes, upright_labels
from tilewright.wording import counted


@dataclass(frozen=True)
class Truth:
    """By default only the images that have labels, even empty ones: others may hold objects."""

    path: Path
    catalogue: Catalogue
    labels: list[Labels]  # for each image
    class_names: tuple[str, ...]
    format: str
    findings: Sequence[Finding] = ()
    stated_areas: list[Floats] | None = None  # by which COCO tells small, medium and large
    # The upright headers of the images whose labels were drawn before the EXIF turn
    unturned: Mapping[int, Header] = field(default_factory=dict)

    def frames(self) -> Iterator["Truth"]:
        """The truth in each frame that results may be in: no result file says which."""
        if not self.unturned:
            yield self
            return
        turned = list(self.labels)
        for at, header in self.unturned.items():
            turned[at] = upright_labels(turned[at], header)
        stored = {at: header.as_stored() for at, header in self.unturned.items()}
        drawn = f"the labels of {counted(len(stored), 'image')} were drawn before the EXIF turn"
        for how, labels, headers in (
            ("with", turned, self.unturned),
            ("without", self.labels, stored),
        ):
            note = Finding("orientation", f"{drawn}; the results are scored {how} the turn")
            catalogue = replace(self.catalogue, read={**self.catalogue.read, **headers})
            yield replace(self, catalogue=catalogue, labels=labels, findings=[*self.findings, note])

    @property
    def numbers_its_classes(self) -> bool:
        """In other formats, the order of the classes is only ours, and depends on which occur."""
        return self.format.startswith(("yolo", "coco", "nwpu", "visdrone"))


def read_truth(
    place: str | PathLike[str],
    *,
    coco_boxes: bool,
    labels: str | PathLike[str] | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    missing_labels: str = "skip",
    class_property: str | None = None,
) -> Truth:
    """With `coco_boxes`, a COCO file's objects are its stated boxes and not its outlines."""
    check_encoding(encoding)
    path, given = existing(place), None if labels is None else existing(labels)
    root, listing = path if path.is_dir() else path.parent, list_place(path)
    catalogue = Catalogue(listing.images)
    options = ReadOptions(root, format, encoding, class_property, catalogue.headers)
    found = find_labels(path, listing, given, catalogue.index.is_named, options)
    if found is None:
        raise DataError("found no labels to score against; name them with --labels", path)
    reader, by_path = get_reader(found.format), {file.path: file for file in found.files}
    parsed = reader.read(list(by_path), options)
    files = [by_path[entry.path] for entry in parsed.entries]
    areas = None
    if found.format == "coco" and coco_boxes:
        parsed, areas = with_stated_boxes(parsed, encoding)

    if listing.images:
        paired = catalogue.index.pair(parsed.entries, files, reader).images
        if max(paired, default=-1) < 0:
            raise DataError("no label pairs with any image; `tilewright check` tells why", path)
        catalogue, image_of = _scored_images(catalogue, paired, missing_labels)
    else:
        names = [_image_name(*pair, reader) for pair in zip(parsed.entries, files, strict=True)]
        number = {name: at for at, name in enumerate(dict.fromkeys(names))}
        image_of = [number[name] for name in names]
        catalogue = Catalogue.of_names(list(number), root)
    if found.format == "coco":
        used = (entry.path for entry, at in zip(parsed.entries, image_of, strict=True) if at >= 0)
        catalogue = replace(catalogue, coco_tables=list(dict.fromkeys(used)))

    objects, rows, findings = catalogue.sort_out(parsed, image_of)
    findings += found.findings
    if path.is_dir() and (lost := image_of.count(-1)):
        message = f"not scored: the labels of {counted(lost, 'image')} that this folder lacks"
        findings.append(Finding("missing-image", message, path))
    stated = None if areas is None else [areas[own] for own in rows]
    sizes = zip(image_of, (entry.size for entry in parsed.entries), strict=True)
    unturned = _unturned(catalogue, sizes) if listing.images else {}
    return Truth(
        path, catalogue, objects, parsed.class_names, found.format, findings, stated, unturned
    )


def truth_of(scenes: SceneSet) -> Truth:
    """Scenes that are open already, and so have their labels clipped to their images."""
    catalogue = Catalogue.of_names([scene.name for scene in scenes], scenes.root)
    catalogue.on_disk, catalogue.read = True, {at: s.header for at, s in enumerate(scenes)}
    labels = [scene.labels for scene in scenes]
    names, unturned = scenes.class_names, unturned_scenes(scenes)
    return Truth(scenes.root, catalogue, labels, names, scenes.format or "", unturned=unturned)


def _unturned(
    catalogue: Catalogue, stated_sizes: Iterable[tuple[int, tuple[int, int] | None]]
) -> dict[int, Header]:
    found = {}
    for image, size in stated_sizes:
        with suppress(TilewrightError):  # labels in pixels can be scored without their image
            if image >= 0 and size and precedes_the_turn(size, catalogue.header(image)):
                found[image] = catalogue.header(image)
    return found


def _scored_images(
    every: Catalogue, paired: list[int], missing_labels: str
) -> tuple[Catalogue, list[int]]:
    """The images that count, and each entry's place among them, or -1."""
    if missing_labels not in ("skip", "background"):
        raise UsageError(f"--missing-labels is skip or background, not {missing_labels!r}")
    kept = range(len(every)) if missing_labels == "background" else sorted(set(paired))
    position = {image: at for at, image in enumerate(image for image in kept if image >= 0)}
    images = [every.images[image] for image in position]
    return Catalogue(images), [position.get(image, -1) for image in paired]


def _image_name(entry: Entry, file: File, reader: Reader) -> str:
    """What the image would be called. It gets a suffix, lest a dot in its stem pass for one."""
    if reader.per_image:
        prefix = next((p for p in reader.prefixes if file.key.startswith(p)), "")
        name = "/".join((*file.folder.parts, file.name[len(prefix) : -len(file.suffix)]))
    else:
        name = (entry.image or file.key).replace("\\", "/").lstrip("/")
    return name if f".{name.rpartition('.')[2].lower()}" in IMAGE_SUFFIXES else f"{name}.png"
