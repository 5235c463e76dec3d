"""The pixels of a data set's scenes, in whichever process or thread asks for them."""

import multiprocessing
import os
import shutil
import tempfile
import threading
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import cv2
import numpy as np

from tilewright.datasets.shared_array import PrivateArray, SharedArray, remove_with
from tilewright.errors import UsageError
from tilewright.geometry.window import Rect
from tilewright.imagery.description import Header
from tilewright.imagery.pixels import Pixels
from tilewright.imagery.raster import Raster, decodes_whole, open_raster
from tilewright.imagery.source import fits_in_memory
from tilewright.imagery.stretch import Stretch

_OPEN_FILES = 32  # for each thread
_EMPTY, _WHOLE, _HOLED = range(3)


class Wanted(NamedTuple):
    header: Header
    stretch: Stretch
    reads: int = 1  # in an epoch


class ScenePixels:
    """Gives each scene as a raster. Picklable, and safe to use after a fork.

    Photographs are decoded at each request, and files with random access stay open, unless the
    scene is kept decoded. Each process keeps up to `memory` bytes. With `cache` they share one
    file instead: True allows half of the temporary folder's free space, and a number that many
    bytes at most.
    """

    def __init__(
        self, scenes: Sequence[Wanted], cache: bool | int = False, memory: int = 0
    ) -> None:
        if not isinstance(cache, int) or cache < 0:
            raise UsageError(f"cache must be True, False or a number of bytes, not {cache!r}")
        if isinstance(memory, bool) or not isinstance(memory, int) or memory < 0:
            raise UsageError(f"memory must be a number of bytes, not {memory!r}")
        if cache:
            room = shutil.disk_usage(tempfile.gettempdir()).free // 2
            memory = room if cache is True else min(room, cache)
        self._scenes, self._kept = scenes, _Kept(scenes, memory, shared=bool(cache))
        self._scratch = Path(tempfile.gettempdir(), f"tilewright-{uuid4().hex}")  # made on demand
        remove_with(self, self._scratch)
        self._local = threading.local()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_local"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _local=threading.local())

    def raster(self, index: int) -> Raster:
        """Scene `index`, for this thread to use until its next call."""
        files = self._open_files()
        header, stretch, _ = self._scenes[index]
        if kept := self._kept.get(index):
            return kept
        if index in self._kept or decodes_whole(header):
            with open_raster(header, stretch, self._scratch) as raster:
                return self._kept.put(index, raster) if index in self._kept else raster

        if index not in files:
            if len(files) >= _OPEN_FILES:
                files.popitem(last=False)[1][0].close()
            stack = ExitStack()
            files[index] = stack, stack.enter_context(open_raster(header, stretch, self._scratch))
        files.move_to_end(index)
        return files[index][1]

    def _open_files(self) -> OrderedDict[int, tuple[ExitStack, Raster]]:
        # A forked worker would share its parent's file positions.
        if getattr(self._local, "process", None) != os.getpid():
            self._local.process, self._local.files = os.getpid(), OrderedDict()
            # Once it has freed a block this large, glibc keeps that much for reuse, instead of
            # handing each sample's arrays back and faulting them in again: a tenth of the time.
            np.empty(30 << 20, np.uint8)
            if multiprocessing.parent_process():
                cv2.setNumThreads(0)  # the workers are the parallelism
        files: OrderedDict[int, tuple[ExitStack, Raster]] = self._local.files
        return files


class _Kept:
    """Decoded scenes in one array. Two workers that fill one slot write the same bytes.

    Which scenes is settled at the start: under shuffled access, evicting would only decode more.
    Photographs come first, since they cost a whole decode for each read.
    """

    def __init__(self, scenes: Sequence[Wanted], room: int, shared: bool) -> None:
        self._scenes, self._starts, used = scenes, dict[int, int](), 0
        for index, (header, stretch, _) in sorted(
            enumerate(scenes), key=lambda pair: (not decodes_whole(pair[1].header), -pair[1].reads)
        ):
            pixel = len(stretch.bands) * np.dtype(stretch.dtype).itemsize + header.may_have_holes
            size = header.width * header.height * pixel
            # The disk may have room for a scene that is too large to read in one piece.
            if used + size <= room and (fits_in_memory(header) or not shared):
                self._starts[index] = used
                used += -(-size // 64) * 64
        # After the pixels, so that they cannot outlive them: each scene's hole value and state.
        self._marks_start = used
        self._array = (SharedArray if shared else PrivateArray)(used + 2 * len(scenes), np.uint8)

    def __contains__(self, index: int) -> bool:
        return index in self._starts

    def get(self, index: int) -> Raster | None:
        hole_value, state = self._marks(index).tolist()
        return None if state == _EMPTY else _as_raster(self._slot(index, state), hole_value)

    def put(self, index: int, raster: Raster) -> Raster:
        """Store the scene. Return a raster of it that needs no open file."""
        pixels = raster.read(raster.extent)
        if pixels.valid is None or self._scenes[index].header.may_have_holes:
            state = _WHOLE if pixels.valid is None else _HOLED
            for stored, part in zip(self._slot(index, state), pixels, strict=True):
                if stored is not None:
                    stored[:] = part
            marks = self._marks(index)
            marks[0] = raster.hole_value
            marks[1] = state  # last: other workers may read the slot from here on
        return _as_raster(pixels, raster.hole_value)

    def _marks(self, index: int) -> np.ndarray:
        return self._array.values[self._marks_start + 2 * index :][:2]

    def _slot(self, index: int, state: int) -> Pixels:
        (header, stretch, _), start = self._scenes[index], self._starts[index]
        shape = header.height, header.width, len(stretch.bands)
        image: np.ndarray = np.ndarray(shape, stretch.dtype, self._array.values, start)
        if state == _WHOLE:
            return Pixels(image)
        return Pixels(image, np.ndarray(shape[:2], bool, self._array.values, start + image.nbytes))


def _as_raster(pixels: Pixels, hole_value: float) -> Raster:
    height, width, channels = pixels.image.shape
    extent, dtype = Rect(0, 0, width, height), pixels.image.dtype.name

    def fetch(rect: Rect) -> Pixels:
        # A warp or a turn that reads cold memory slantwise waits on every row: copy it first.
        image, valid = pixels.crop(rect, extent)
        return Pixels(image.copy(), valid)

    return Raster(extent, channels, dtype, fetch, hole_value)
