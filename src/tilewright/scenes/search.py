"""Where labels are looked for: where the user says, among the images, or beside their folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tilewright.errors import DataError
from tilewright.formats.names import holds_labels, subject_of
from tilewright.formats.reading import ReadOptions
from tilewright.scenes.discovery import File, Listing, file_in, folder_at
from tilewright.scenes.recognition import IsNamed, Recognised, is_note, recognise_labels


def find_labels(
    path: Path, listing: Listing, given: Path | None, is_named: IsNamed, options: ReadOptions
) -> Recognised | None:
    """`listing` is that of `path`, and gains the folders that are searched. It may lack images."""
    format, encoding = options.format, options.encoding

    def among(files: Sequence[File], only_named: bool) -> Recognised | None:
        if not listing.images:
            return recognise_labels(files, lambda file: not is_note(file), format, encoding)
        return recognise_labels(files, is_named, format, encoding, only_named)

    if given is None:
        found = among(listing.others, not path.is_dir())
        if found is None and listing.images:
            places = _places_beside(options.root)
            beside = [listing.visit(folder_at(place), recursive) for place, recursive in places]
            found = among([file for files in beside for file in files], True)
    elif given.is_dir():
        found = among(listing.visit(folder_at(given, options.root)), not path.is_dir())
    else:
        found = among([file_in(folder_at(given.parent, options.root), given.name)], False)
    if found is None and (given or format):
        wanted = f"{format} labels" if format else "labels in a known format"
        raise DataError(f"found no {wanted}; check --labels, --from and --encoding", given or path)
    return found


def _places_beside(images: Path) -> Iterator[tuple[Path, bool]]:
    """`set/images` gives `set/labels`, and `set/images/train` gives `set/labels/train`."""
    nested = bool(images.parent.name) and not subject_of(images.parent.name)
    top = images.parent if nested else images
    try:
        siblings = sorted(p for p in top.parent.iterdir() if holds_labels(p.name) and p.is_dir())
    except OSError:
        return
    subject = subject_of(top.name)
    taken = bool(subject) and (top.parent / "images").is_dir()
    for sibling in siblings:
        own = subject_of(sibling.name)
        if sibling == top or not (own == subject or not (own or taken)):
            continue
        if nested and (sibling / images.name).is_dir():
            yield sibling / images.name, True
        else:
            yield sibling, not nested and own == subject
