"""Findings of opening the source and of planning, as the summary recorded them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from tilewright.report.findings.advice import Advice, Level
from tilewright.report.ledger import Ledger
from tilewright.wording import counted

# What opening the source can find, beyond what the account of objects says: level, title, remedy.
_CHECK = "`tilewright check SRC` lists each one with its file and line."
_SOURCE_FAULTS: dict[str, tuple[Level, str, str]] = {
    "missing-labels": (
        "warning",
        "Some images have no label file",
        "Label them. If they hold no object, use them with `--missing-labels background`.",
    ),
    "missing-image": ("warning", "Some labels have no image", f"Put the images back. {_CHECK}"),
    "size-mismatch": (
        "warning",
        "Some label files state another image size",
        f"See in the gallery that the labels sit on their objects. {_CHECK}",
    ),
    "unknown-class": ("warning", "Some labels have an unknown class", f"Name it. {_CHECK}"),
    "clipped": ("note", "Some labels pass the image's edge, and were clipped to it", _CHECK),
    "repaired-shape": ("note", "Some outlines were repaired", _CHECK),
}


def source_advice(ledger: Ledger) -> Iterator[Advice]:
    summary, root = ledger.summary, PurePath(ledger.root)
    if failures := summary["failures"]:
        title = f"{counted(len(failures), 'image')} could not be used"
        remedy = "Replace or remove each, and run the same command again: finished tiles are kept."
        yield Advice("unreadable", "problem", title, "", remedy, lines=_relative(failures, root))
    for group in summary["findings"]:
        kind, count, lines = group["kind"], group["count"], _relative(group["examples"], root)
        usual: tuple[Level, str, str] = "note", f"In the source: {kind.replace('-', ' ')}", _CHECK
        level, title, remedy = _SOURCE_FAULTS.get(kind, usual)
        detail = f"The first {len(lines)} of {count:,} messages:" if count > len(lines) else ""
        yield Advice(kind, level, title, detail, remedy, lines=lines)
    if notes := summary["notes"]:
        yield Advice("choices", "note", "Choices made while planning", lines=notes)


def _relative(messages: Sequence[str], root: PurePath) -> Sequence[str]:
    for folder in root, root.parent:  # a lone image's labels may lie in a folder beside its own
        if folder.name:
            messages = [message.replace(f"{folder}{os.sep}", "") for message in messages]
    return messages
