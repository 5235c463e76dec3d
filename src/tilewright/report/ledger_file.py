"""The ledger in OUT, so that a report can be written later, and without the scenes."""

import json
from hashlib import blake2b
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np
from pydantic import BaseModel

from tilewright.atomic import write_atomic
from tilewright.errors import DataError, UsageError
from tilewright.export.assembly import RECIPE_FILE
from tilewright.export.folder import LEDGER, MANIFEST, PRIVATE, STAGE
from tilewright.planning.profile import PROFILE_FILE, Profile
from tilewright.planning.recipe import Recipe
from tilewright.report.ledger import Ledger

_VERSION = b"1"
_CUT_AGAIN = "run the same `tilewright cut` again, which keeps the finished tiles"


def save_ledger(ledger: Ledger, out: Path) -> None:
    """Arrays go into the archive as they are; the rest is JSON that names them."""
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, BaseModel):
            return value.model_dump()
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := str(len(arrays))] = value
        return name

    content = {"stamp": _stamp(out), "ledger": msgspec.to_builtins(ledger, enc_hook=plain)}
    buffer = BytesIO()
    np.savez(buffer, json=np.frombuffer(json.dumps(content).encode(), np.uint8), **arrays)
    write_atomic(out / LEDGER, buffer.getvalue())


def load_ledger(out: Path) -> Ledger:
    if not (out / PRIVATE).is_dir():
        raise UsageError(
            f"{out} is not a folder that `tilewright cut` wrote, or its hidden {PRIVATE} folder "
            "was not copied with it. For scenes, use `tilewright stats SRC --report FILE`"
        )
    if (out / STAGE).exists() or not (out / MANIFEST).exists():
        raise DataError(f"the data set is not finished; {_CUT_AGAIN}", out)
    try:
        with (out / LEDGER).open("rb") as file, np.load(file) as archive:
            content = json.loads(archive["json"].tobytes())
            if content["stamp"] != _stamp(out):
                changed = f"{MANIFEST}, {RECIPE_FILE} or {PROFILE_FILE} changed after the cut"
                raise DataError(f"{changed}; {_CUT_AGAIN}", out)

            def rich(kind: type, value: Any) -> Any:
                return kind(**value) if kind in (Recipe, Profile) else archive[value]

            return msgspec.convert(content["ledger"], Ledger, dec_hook=rich)
    except (OSError, ValueError, KeyError, EOFError, BadZipFile, msgspec.ValidationError):
        raise DataError(f"the record of the cut is missing or damaged; {_CUT_AGAIN}", out) from None


def _stamp(out: Path) -> str:
    """Ties a ledger to its data set: a later run may have been killed before it wrote its own."""
    digest = blake2b(_VERSION)
    for name in MANIFEST, RECIPE_FILE, PROFILE_FILE:
        digest.update((out / name).read_bytes())
    return digest.hexdigest()
