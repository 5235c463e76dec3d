"""Recognise a finished job from file sizes and times alone, without reading or planning it again.

This is only a short cut. Any doubt sends the job down the ordinary path, where receipts decide.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

from tilewright.atomic import write_atomic
from tilewright.export.folder import LEDGER, PRIVATE

_MEMO = f"{PRIVATE}/finished.json"
_SECOND = 10**9


def recall(out: Path, call: Mapping[str, Any]) -> Any:
    """The summary given to `remember`, if the call, its inputs and OUT are unchanged; else None."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        memo = json.loads((out / _MEMO).read_bytes())
        if (
            memo["call"] == _text_of(out, call)
            and memo["inputs"] == _fingerprint(memo["paths"])[0]
            and memo["outputs"] == _fingerprint(_outputs_of(out))[0]
        ):
            return memo["summary"]
    return None


def remember(
    out: Path, call: Mapping[str, Any], inputs: Iterable[Path], summary: Any, started_ns: int
) -> None:
    """Note a job that ended with no failure.

    `inputs` are the files that it read and the folders that it listed; a folder stands for the
    files directly in it and the names of its subfolders. `started_ns` is `time.time_ns()` from
    before the first of them was read.
    """
    paths = sorted({str(path.absolute()) for path in inputs})
    with suppress(OSError):
        fingerprint, newest = _fingerprint(paths)
        # A file that changed within a tick of the file system's clock could change again unseen.
        tick = _SECOND // 50 if newest % _SECOND else 2 * _SECOND
        if newest + tick < started_ns:
            memo = {"call": _text_of(out, call), "paths": paths, "inputs": fingerprint}
            memo |= {"outputs": _fingerprint(_outputs_of(out))[0], "summary": summary}
            write_atomic(out / _MEMO, json.dumps(memo))


def _text_of(out: Path, call: Mapping[str, Any]) -> str:
    """Relative paths in the call, and the paths in the summary, hold for one place only."""
    return json.dumps([Path.cwd(), out.absolute(), call], sort_keys=True, default=str)


def _outputs_of(out: Path) -> Iterator[str]:
    if (out / LEDGER).exists():
        yield str(out / LEDGER)
    for folder, inner, _ in os.walk(out):
        inner[:] = sorted(name for name in inner if name != PRIVATE)
        yield folder


def _fingerprint(paths: Iterable[str]) -> tuple[str, int]:
    """A digest of names, sizes and times, and the time of the latest change, in nanoseconds."""
    digest, newest = blake2b(), 0
    for path in map(Path, paths):
        own = path.stat()
        newest = max(newest, own.st_mtime_ns, own.st_ctime_ns)
        entries: list[os.DirEntry[str] | Path] = [path]
        if path.is_dir():
            with os.scandir(path) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        rows: list[object] = [str(path)]
        for entry in entries:
            rows.append(entry.name)
            if entry.is_file():
                status = entry.stat()
                rows += status.st_size, status.st_mtime_ns, status.st_ctime_ns
                newest = max(newest, status.st_mtime_ns, status.st_ctime_ns)
        digest.update(ascii(rows).encode())
    return digest.hexdigest(), newest
