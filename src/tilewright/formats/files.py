"""Reading a label file as text or JSON, and numbers out of text, with errors that say where."""

import codecs
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from tilewright.errors import DataError, UsageError
from tilewright.formats.limits import MAX_FILE_BYTES


def check_encoding(encoding: str) -> None:
    try:
        codecs.lookup(encoding)
        "".encode(encoding)  # Refuses codecs such as "hex" that are not for text.
    except (LookupError, ValueError):
        raise UsageError(f"--encoding {encoding!r} is unknown; try utf-8, gbk or utf-16") from None


def read_text(path: Path, encoding: str = "utf-8", limit: int = MAX_FILE_BYTES) -> str:
    """The file's text, without a BOM and with `\\n` line ends."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - quicker, for many small files
            check_file_size(path, os.fstat(file.fileno()).st_size, limit)
            data = file.readall()
    except OSError as error:
        raise DataError(f"cannot read the file: {error.strerror}", path) from None
    advice = "save it as UTF-8, or name its encoding with --encoding (gbk, utf-16, cp1252...)"
    try:
        text = data.decode(encoding)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise DataError(f"the file is not {encoding} text; {advice}", path, line) from None
    if "\0" in text:
        raise DataError(f"the file holds zero bytes, so it is not text; {advice}", path)
    return _plain(text)


def read_head(path: Path, encoding: str, size: int) -> str:
    """The text of the first bytes, with bad ones replaced. What cannot be read gives a zero."""
    try:
        with path.open("rb", buffering=0) as file:
            return _plain(file.read(size).decode(encoding, "replace"))
    except (OSError, UnicodeError):
        return "\0"


def check_file_size(path: Path, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise DataError(f"the file has {size:,} bytes and the limit is {limit:,}; split it", path)


def _plain(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff")


def read_json(path: Path, encoding: str = "utf-8", shape: Any = Any) -> Any:
    """The file's JSON, checked against `shape`, a type that msgspec understands."""
    return parse_json(read_text(path, encoding), path, shape=shape)


def parse_json(text: str, path: Path, line: int | None = None, shape: Any = Any) -> Any:
    """`line` is where `text` lies in the file, if it is not the whole file."""
    try:
        return msgspec.json.decode(text, type=shape, strict=False)
    except RecursionError:
        raise DataError("the JSON is nested too deeply", path, line) from None
    except msgspec.ValidationError as error:
        raise DataError(f"unexpected content: {error}", path, line) from None
    except msgspec.DecodeError as error:
        offset = str(error).rpartition("(byte ")[2].rstrip(")")
        message = str(error)
        if offset.isdigit():
            data, at = text.encode(), int(offset)
            line = line or data.count(b"\n", 0, at) + 1
            message += f" at {data[at : at + 20].decode(errors='replace')!r}"
        raise DataError(f"{message}; repair or export it again", path, line) from None


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each stripped line that holds more than separators, with its number from 1."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip(" \t,;\ufeff\xa0\x1a"):
            yield number, line.strip().lstrip("\ufeff")


def to_numbers(fields: Sequence[Any], path: Path, line: int | None = None) -> list[float]:
    """Finite numbers, or an error that quotes the first field that is not one."""
    try:
        numbers = list(map(float, fields))
        if all(map(math.isfinite, numbers)):
            return numbers
    except (TypeError, ValueError, OverflowError):
        pass
    field = str(next(field for field in fields if not is_number(field)))
    message = f"expected a number but found {field[:40]!r}; correct or remove it"
    raise DataError(message, path, line)


def is_number(field: Any) -> bool:
    try:
        return math.isfinite(float(field))
    except (TypeError, ValueError, OverflowError):
        return False
