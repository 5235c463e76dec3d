"""Whose folder OUT is, the lock on it, and how its data set is hidden while it is incomplete.

OUT/.tilewright/   the lock, the stored state, a receipt for each chunk
OUT/unfinished/    the data set while it is being written, where no trainer looks
"""

import errno
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path, PurePosixPath

from tilewright.errors import TilewrightError, UsageError

PRIVATE = ".tilewright"
STAGE = "unfinished"
MANIFEST = "manifest.jsonl"
REPORT = "report.html"
LEDGER = f"{PRIVATE}/ledger.npz"  # the plan as tables, from which a report is made
_WINDOWS_IN_USE = 5, 32  # access denied, as when a folder holds an open file; sharing violation
# What `stats` leaves in a folder that `cut` may then use, and what systems leave in any folder.
_HARMLESS = {REPORT, "STATS.txt", ".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}


def require_ours(out: Path) -> None:
    """Refuse a folder that holds something and was not written by `cut`. Nothing is changed."""
    with explained_disk_errors(out):
        if not out.exists() or (out / PRIVATE).is_dir():
            return
        if not out.is_dir():
            raise UsageError(f"{out} is a file; OUT must be a new or empty folder")
        foreign = {path.name for path in out.iterdir()} - _HARMLESS - {PRIVATE}
    if foreign:
        raise UsageError(
            f"{out} holds files that Tilewright did not write, such as {min(foreign)}, so it was "
            "left as it is. Choose a new or empty folder"
        )


@contextmanager
def explained_disk_errors(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise TilewrightError(
                f"there is no room left for {out} ({error.strerror}). Free some space and run the "
                "same command again: finished tiles are kept"
            ) from error
        if error.filename is None:
            raise
        message = f"cannot use {error.filename}: {error.strerror}"
        if getattr(error, "winerror", None) in _WINDOWS_IN_USE:
            message += ". Close any program that has it open, and run the same command again"
        raise TilewrightError(message) from error


@contextmanager
def exclusive_run(out: Path) -> Iterator[Path]:
    """Lock OUT, and yield a folder that exists for exactly as long as this run may write.

    Tasks look for that folder before each file. This stops them after Ctrl-C, on any executor, and
    stops those that a killed run left on a cluster as soon as the next run starts.
    """
    from filelock import FileLock, Timeout

    require_ours(out)
    private = out / PRIVATE
    private.mkdir(parents=True, exist_ok=True)
    lock = FileLock(private / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise UsageError(
            f"another run is writing to {out}; wait for it, or choose another folder"
        ) from None
    token = private / f"run-{os.urandom(8).hex()}"
    try:
        for old in private.glob("run-*"):
            old.rmdir()
        token.mkdir()
        yield token
    finally:
        with suppress(OSError):
            token.rmdir()
        lock.release()


def require_free(out: Path, names: Iterable[str]) -> None:
    """Refuse to write any of `names` over a file of the user's."""
    present = {path.name for root in (out, out / STAGE) for path in root.glob("*")}
    for name in names:
        if name.partition("/")[0] in present:
            for path in out / name, out / STAGE / name:
                if path.exists():
                    raise UsageError(f"{path} was not written by Tilewright; move it away first")


def withdraw(out: Path, names: Collection[str]) -> None:
    """Move the top-level files and folders that hold `names` to the stage."""
    stage = out / STAGE
    stage.mkdir(exist_ok=True)
    tops = map(out.joinpath, {name.partition("/")[0] for name in names})
    for path in sorted(filter(Path.exists, tops), key=_showing_order, reverse=True):
        _move(path, stage / path.name)
    (out / REPORT).unlink(missing_ok=True)


def publish(out: Path) -> None:
    """Move everything on the stage into OUT."""
    for path in sorted((out / STAGE).iterdir(), key=_showing_order):
        _move(path, out / path.name)
    (out / STAGE).rmdir()


def _showing_order(path: Path) -> tuple[bool, bool, bool]:
    """A trainer starts from a file or from the training folder, so those come last."""
    return path.name == MANIFEST, path.is_file(), path.name in ("train", "annotations", "ImageSets")


def _move(source: Path, target: Path) -> None:
    if target.exists():
        raise UsageError(f"both {source} and {target} exist; move away the one that you made")
    source.rename(target)


def remove(root: Path, names: Collection[str]) -> None:
    """Delete these files, and the folders that they leave empty."""
    for name in names:
        (root / name).unlink(missing_ok=True)
    folders = {parent for name in names for parent in PurePosixPath(name).parents[:-1]}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            (root / folder).rmdir()


def scratch_folder(out: Path, scene: str | None = None) -> Path:
    """Where one scene, or any, is unpacked if it is too large to decode at once."""
    name = blake2b(ascii(scene).encode(), digest_size=8).hexdigest() if scene else ""
    return out / PRIVATE / "scratch" / name


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
