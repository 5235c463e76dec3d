"""Have the C library keep freed memory for the next scene."""

import ctypes
import sys
from contextlib import suppress

_M_TOP_PAD, _M_MMAP_MAX = -2, -4  # from glibc's malloc.h
_THREAD_HEAP_BYTES = 64 * 2**20


def keep_freed_memory() -> None:
    """For a process of our own: it cannot be undone.

    glibc gives each large block back to the system, and the next scene then faults as much in
    again, a page at a time, under a lock that all threads share. GDAL's PNG decoder suffers most.
    """
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_MMAP_MAX, 0)
            mallopt(_M_TOP_PAD, _THREAD_HEAP_BYTES)
