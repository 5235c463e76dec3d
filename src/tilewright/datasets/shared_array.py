"""Arrays of a data set that its copies in worker processes share, or do not."""

import contextlib
import mmap
import os
import shutil
import sys
import tempfile
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike


class SharedArray:
    """A flat array of zeros, mapped from a temporary file.

    Forked and unpickled copies see each other's writes. The file takes space only where it is
    written, and goes with the object that made it. A copy that cannot find the file (on another
    machine, or in a later run) starts one of its own.
    """

    def __init__(self, length: int, dtype: DTypeLike, path: Path | None = None) -> None:
        size, memory = max(length, 1) * np.dtype(dtype).itemsize, None
        if path:
            with contextlib.suppress(FileNotFoundError):
                memory = _attach(path, size)
        self._path, memory = (path, memory) if memory else _create(self, size)
        self.values = np.frombuffer(memory, dtype, length)

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedArray, (len(self.values), self.values.dtype, self._path)


class PrivateArray:
    """A flat array of zeros in memory. An unpickled copy starts from zeros again."""

    def __init__(self, length: int, dtype: DTypeLike) -> None:
        self.values = np.zeros(length, dtype)  # the system gives pages as they are written

    def __reduce__(self) -> tuple[Any, ...]:
        return PrivateArray, (len(self.values), self.values.dtype)


if sys.platform == "win32":
    # Nobody can delete a mapped file there, but the system does once its last handle closes. Such
    # a file cannot be opened twice, so copies find the mapping by its name.

    def _create(owner: object, size: int) -> tuple[Path, mmap.mmap]:
        with tempfile.NamedTemporaryFile(prefix="tilewright-", suffix=".shared") as file:
            return Path(file.name), mmap.mmap(file.fileno(), size, Path(file.name).name)

    def _attach(path: Path, size: int) -> mmap.mmap:
        return mmap.mmap(-1, size, path.name)

else:

    def _create(owner: object, size: int) -> tuple[Path, mmap.mmap]:
        handle, name = tempfile.mkstemp(prefix="tilewright-", suffix=".shared")
        remove_with(owner, Path(name))
        with os.fdopen(handle, "r+b") as file:
            file.truncate(size)
            return Path(name), mmap.mmap(handle, size)

    def _attach(path: Path, size: int) -> mmap.mmap:
        with path.open("r+b") as file:
            return mmap.mmap(file.fileno(), size)


def remove_with(owner: object, path: Path) -> None:
    """Delete a file or folder when `owner` goes or this process ends. Workers leave it alone."""
    weakref.finalize(owner, _remove, path, os.getpid())


def _remove(path: Path, process: int) -> None:
    if os.getpid() != process:  # a forked worker inherits the finaliser
        return
    with contextlib.suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
