"""PPOCRLabel and PaddleOCR: each line is an image's path, a tab, and its words as JSON."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import msgspec

from tilewright.errors import DataError
from tilewright.formats.collector import Collector
from tilewright.formats.files import numbered_lines, parse_json, read_text
from tilewright.formats.reading import Entry, Match, Parsed, Reader, ReadOptions
from tilewright.geometry.labels import Flag, Kind

_EXPECTED = 'a PPOCRLabel line is an image, a tab, and `[{"transcription": ..., "points": ...}]`'
# Editors turn the tab into spaces, so the list is found by how it starts.
_LIST = re.compile(r'[ \t,;]\[\s*(?:\{\s*"|\]\s*$)')
_WORDS = re.compile(r'\[\s*\{\s*"+(?:transcription|points|difficult|label|key_cls)"')
_UNREADABLE = ("###", "*")  # What PaddleOCR leaves out of training.


class _Word(msgspec.Struct, gc=False):
    points: list[tuple[float, float]]
    transcription: str | None = None
    difficult: bool | None = None
    score: float | None = None


def recognise(path: Path, head: str) -> Match:
    if "[" not in head:
        return Match.NO
    only_backgrounds = all(line.endswith("\t[]") for line in head.split("\n")[:20] if line)
    return Match.SURE if _WORDS.search(head) or only_backgrounds else Match.NO


def read(paths: Sequence[Path], options: ReadOptions) -> Parsed:
    collector = Collector(("text",))
    for path in paths:
        begun = False
        for line, text in numbered_lines(read_text(path, options.encoding)):
            found = _LIST.search(text)
            if not found and not begun and "[" not in text:
                continue  # A title.
            if not found:
                raise DataError(f"cannot read {text[:60]!r}; {_EXPECTED}", path, line)
            begun = True
            collector.begin(Entry(path, text[: found.start()].strip(' \t,;"'), line=line))
            for word in parse_json(text[found.start() + 1 :], path, line, list[_Word]):
                _add_word(collector, word, line)
    return collector.finish()


def _add_word(collector: Collector, word: _Word, line: int) -> None:
    text = word.transcription or ""
    flags = Flag.IGNORED * (text in _UNREADABLE) + Flag.DIFFICULT * bool(word.difficult)
    kind = Kind.ORIENTED if len(word.points) == 4 else Kind.POLYGON
    flat = list(chain.from_iterable(word.points))
    collector.add("text", kind, flat, line=line, flags=flags, score=word.score, text=text)


READER = Reader((".txt",), recognise, read, per_image=False)
