"""`tilewright`: find the verb, and import only that one."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, UnknownOptionError, UnusedCliTokensError

import tilewright
from tilewright.cli.exits import WRONG_CALL, exit_codes, fail

VERBS = {
    "demo": "Make sample scenes, cut them, and write the report.",
    "cut": "Cut labelled scenes into a data set that a trainer takes as it is.",
    "stats": "Show classes, object sizes, resolutions and anchors.",
    "report": "Write report.html for a data set that was cut.",
    "check": "List every fault in images and labels.",
    "convert": "Write labels in another format.",
    "network": "Read a network's receptive fields, usable sides and object ranges.",
    "preview": "Draw text samples beside their target maps.",
    "predict": "Run an ONNX detector over whole scenes.",
    "merge": "Merge per-tile results back into scenes.",
    "evaluate": "Score predictions against the truth.",
}
_TAKES_SRC = ("cut", "stats", "check", "convert")
# Flags of other tools, for which the nearest spelling among ours would be a wrong guess.
_HABITS = {
    **dict.fromkeys(("--imgsz", "--tile-size"), "the tile side is --size"),
    **dict.fromkeys(("-o", "--out", "--output"), "OUT follows SRC, with no flag"),
    "--format": "--from names the source's format, and --to the one to write",
    "--stride": "a grid's step is --size less --overlap",
}


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # the process is ours
        # Before numpy loads: its idle BLAS threads spin, and we do our own threading.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # saves a scan of every package
        gc.set_threshold(100_000)  # imports and large plans would spend a tenth in collections
        atexit.register(gc.freeze)  # and the last one would go through every module again
    with exit_codes():
        app = App(
            name="tilewright",
            help=tilewright.__doc__,
            version=tilewright.__version__,
            help_format="plaintext",
            suppress_keyboard_interrupt=False,
            result_action="return_value",
        )
        for position, (verb, purpose) in enumerate(VERBS.items()):
            target = f"tilewright.cli.{verb}:{verb}"
            app.command(target, name=verb, help=purpose, sort_key=position)
        words = list(sys.argv[1:] if arguments is None else arguments)
        try:
            app(words, exit_on_error=False, print_error=False)
        except CycloptsError as error:
            verb = f" {words[0]}" if words and words[0] in VERBS else ""
            fail(f"{_explain(error, verb.strip())} See `tilewright{verb} --help`.", WRONG_CALL)


def _explain(error: CycloptsError, verb: str) -> str:
    if isinstance(error, UnusedCliTokensError):
        advice = " Labels that lie elsewhere go after --labels." * (verb in _TAKES_SRC)
        return f"too many arguments: {' '.join(error.unused_tokens or ())}.{advice}"
    if isinstance(error, UnknownOptionError) and verb in _TAKES_SRC:
        flag = (error.token.keyword or error.token.value).partition("=")[0]
        if flag in _HABITS:
            return f"there is no {flag}: {_HABITS[flag]}."
    error.verbose = False
    return str(error)
