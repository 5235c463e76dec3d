"""The images that one call opens, and what is learnt about them on the way."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tilewright.errors import DataError, Finding, UsageError
from tilewright.imagery.header import IMAGE_SUFFIXES, Header, read_header
from tilewright.scenes.discovery import list_place
from tilewright.scenes.pairing import ImageIndex
from tilewright.wording import counted


class Source:
    def __init__(self, path: Path, suffixes: Sequence[str] | None) -> None:
        self.path, self.is_folder = path, path.is_dir()
        self.root = path if self.is_folder else path.parent
        self.listing = list_place(path)
        self.findings, self.searched = self.listing.findings, self.listing.folders
        self.unreadable: list[Finding] = []
        self._headers: dict[int, Header | None] = {}

        images = self.listing.images
        if not images and not self.is_folder:
            advice = "give the folder of images, and name this file with --labels"
            raise UsageError(f"{path} is not an image; {advice}")
        wanted = {"." + suffix.lower().lstrip(".") for suffix in suffixes or IMAGE_SUFFIXES}
        if suffixes:
            images = [image for image in images if image.suffix in wanted]
        if not images:
            looked = f"looked in {counted(len(self.searched), 'folder')} for names that end in"
            advice = "give a folder that holds the images too; DICOM files need .dcm added"
            raise DataError(f"found no image; {looked} {' '.join(sorted(wanted))}; {advice}", path)
        self.images = sorted(images, key=lambda image: image.relative)
        self.index = ImageIndex(self.images)

    def every_header(self) -> list[Header]:
        return list(self.headers(range(len(self.images))).values())

    def headers(self, images: Iterable[int]) -> dict[int, Header]:
        """Those that can be read, which must be at least one."""
        headers = {image: header for image in images if (header := self._header(image))}
        if not headers:
            first, others = self.unreadable[0], len(self.unreadable) - 1
            also = f" (nor can the other {others:,} images be read)" if others else ""
            raise DataError(first.message + also, first.path)
        return headers

    def _header(self, image: int) -> Header | None:
        if image not in self._headers:
            path = self.images[image].path
            try:
                self._headers[image] = read_header(path)
            except DataError as error:
                self._headers[image] = None
                finding = Finding("unreadable-image", error.message, path, severity="error")
                self.unreadable.append(finding)
        return self._headers[image]
