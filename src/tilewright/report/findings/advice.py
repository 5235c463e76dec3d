"""One finding."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Level = Literal["problem", "warning", "note"]
LEVELS: tuple[Level, ...] = ("problem", "warning", "note")


class Advice(NamedTuple):
    """Backticks in `detail` and `remedy` mark code, so the user's own names go in the lists."""

    kind: str
    level: Level
    title: str
    detail: str = ""
    remedy: str = ""
    names: Sequence[str] = ()  # classes or scenes
    lines: Sequence[str] = ()  # messages
