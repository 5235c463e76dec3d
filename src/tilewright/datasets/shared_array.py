"""Arrays of a data set that its copies in worker processes share, or do not."""

import contextlib
import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class SharedArray:
    """A flat array of zeros, mapped from a temporary file.

    Forked and unpickled copies see each other's writes. The file takes space only where it is
    written, and goes with the object that made it. A copy that cannot find the file (on another
    machine, or in a later run) starts one of its own.
    """

    def __init__(self, length: int, dtype: DTypeLike) -> None:
        self._length, self._dtype = length, np.dtype(dtype)
        handle, name = tempfile.mkstemp(prefix="tilewright-", suffix=".shared")
        self._path = Path(name)
        remove_with(self, self._path)
        with os.fdopen(handle, "wb") as file:
            file.truncate(max(length, 1) * self._dtype.itemsize)
        self.values = self._map()

    def _map(self) -> NDArray[Any]:
        return np.asarray(np.memmap(self._path, self._dtype, "r+"))[: self._length]

    def __getstate__(self) -> tuple[Path, int, np.dtype[Any]]:
        return self._path, self._length, self._dtype

    def __setstate__(self, state: tuple[Path, int, np.dtype[Any]]) -> None:
        self._path, self._length, self._dtype = state
        try:
            self.values = self._map()
        except FileNotFoundError:
            SharedArray.__init__(self, self._length, self._dtype)


class PrivateArray:
    """A flat array of zeros in memory. An unpickled copy starts from zeros again."""

    def __init__(self, length: int, dtype: DTypeLike) -> None:
        self.values = np.zeros(length, dtype)  # the system gives pages as they are written

    def __reduce__(self) -> tuple[Any, ...]:
        return PrivateArray, (len(self.values), self.values.dtype)


def remove_with(owner: object, path: Path) -> None:
    """Delete a file or folder when `owner` goes or this process ends. Workers leave it alone."""
    weakref.finalize(owner, _remove, path, os.getpid())


def _remove(path: Path, process: int) -> None:
    if os.getpid() != process:  # a forked worker inherits the finaliser
        return
    with contextlib.suppress(OSError):  # Windows refuses while the file is still mapped
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
