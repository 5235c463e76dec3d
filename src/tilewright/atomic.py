"""Files that appear whole or not at all."""

import os
from pathlib import Path


def write_atomic(path: Path, content: bytes | str) -> None:
    """Write beside `path`, then rename. Text is UTF-8, with the same line ends on every system."""
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
