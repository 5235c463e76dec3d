"""Turn what went wrong into one message and an exit code."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from tilewright.errors import TilewrightError, UsageError

BAD_DATA, WRONG_CALL, INTERRUPTED = 1, 2, 130


@contextmanager
def exit_codes() -> Iterator[None]:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding="utf-8", errors="backslashreplace"
            )  # whatever the code page
    try:
        yield
    except UsageError as error:
        fail(str(error), WRONG_CALL)
    except TilewrightError as error:
        fail(str(error), BAD_DATA)
    except BrokenPipeError:
        os._exit(0)  # as in `| head`: the reader has what it wanted
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), BAD_DATA)
    except MemoryError:
        fail("out of memory; try fewer --workers or a smaller --size", BAD_DATA)
    except KeyboardInterrupt:
        print("\nStopped. The same command resumes a cut.", file=sys.stderr, flush=True)
        os._exit(INTERRUPTED)  # without waiting for a thread that is deep in a decoder


def fail(message: str, code: int) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    raise SystemExit(code)
