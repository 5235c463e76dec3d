"""How names compare, and what that of a folder or a label file says: its role and its split."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

Split = Literal["train", "val", "test"]

_IMAGE_WORDS = {"image", "images", "img", "imgs", "jpegimages", "pngimages", "allimages"}
_LABEL_WORDS = {
    *("label", "labels", "labeltxt", "annotation", "annotations", "annfiles", "ann", "anns"),
    *("gt", "gts", "ground", "truth", "groundtruth", "localization", "transcription"),
}
_ROLE_WORDS = _IMAGE_WORDS | _LABEL_WORDS
_SPLIT = re.compile(
    r"(?:^|-)(?:(?P<train>train(?:ing|val)?)|(?P<val>val(?:id|idation)?)|(?P<test>test(?:ing)?))"
    r"(?:set|\d*)(?:-(?:dev\d*|challenge|set|data|split|coco|part\d*|\d+))*$"
)


def class_name(text: str) -> str:
    """On one line, and with accents composed: macOS writes them as characters of their own."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def fold(name: str) -> str:
    """Equal for names that differ only in letter case, or in how their accents are composed."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def words_of(name: str) -> list[str]:
    return [word for word in re.split(r"[-_. ]", fold(name)) if word]


@lru_cache(maxsize=4096)
def subject_of(name: str) -> str:
    """The name without the words that only tell images from labels: `train_gts` gives `train`."""
    return "-".join(word for word in words_of(name) if word not in _ROLE_WORDS)


@lru_cache(maxsize=4096)
def split_of(name: str) -> Split | None:
    """`val2017`, `VisDrone-train` and `test_images` name a split; `test_site` does not."""
    found = _SPLIT.search(subject_of(name))
    if found is None:
        return None
    return "train" if found["train"] else "val" if found["val"] else "test"


def splits_within(outer: Split | None, names: Sequence[str]) -> list[Split | None]:
    """The splits of the folders that lie in one whose own split is `outer`.

    A split may be divided again. If it is not, only a plain `val` or `test` leaves it:
    `val/train` is a class, and `train/night_test` a place.
    """
    stated = [split_of(name) for name in names]
    is_divided = not outer or len({*stated} - {None}) > 1
    return [
        own if own and (is_divided or (own != "train" and "-" not in subject_of(name))) else outer
        for name, own in zip(names, stated, strict=True)
    ]


def holds_labels(name: str) -> bool:
    return not _LABEL_WORDS.isdisjoint(words_of(name))


def is_layout(name: str) -> bool:
    """Whether a folder of this name is a part of a data set, and so not the top of one."""
    return bool(name) and (split_of(name) is not None or not subject_of(name))
