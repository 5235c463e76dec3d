"""What can go wrong: errors that stop the work, and findings that do not."""

from dataclasses import dataclass
from os import PathLike
from typing import Literal

Place = str | PathLike[str] | None


def _located(message: str, path: Place, line: int | None) -> str:
    if path is None:
        return message
    return f"{path}:{line}: {message}" if line else f"{path}: {message}"


class TilewrightError(Exception):
    """The root of every error that Tilewright raises on purpose."""


class DataError(TilewrightError):
    """A file cannot be used as it is. The message says what to do about it."""

    def __init__(self, message: str, path: Place = None, line: int | None = None) -> None:
        super().__init__(message, path, line)
        self.message, self.path, self.line = message, path, line

    def __str__(self) -> str:
        return _located(self.message, self.path, self.line)


class UsageError(TilewrightError, ValueError):
    """An argument or setting is wrong, or does not fit the data."""


class MissingExtraError(UsageError):
    """The work needs an optional library."""

    def __init__(self, extra: str, purpose: str) -> None:
        super().__init__(extra, purpose)
        self.extra, self.purpose = extra, purpose

    def __str__(self) -> str:
        from importlib.metadata import requires

        # By package, which works however Tilewright itself was installed.
        rows = (row.partition(";") for row in requires("tilewright") or ())
        packages = [f'"{name}"' for name, _, marker in rows if f"'{self.extra}'" in marker]
        command = " ".join(["python -m pip install", *packages])
        return f"{self.purpose} needs the '{self.extra}' extra. In this environment, run {command}"


@dataclass(frozen=True, slots=True)
class Finding:
    """Something about the input that the user should know. Findings are grouped by `kind`."""

    kind: str
    message: str
    path: Place = None
    line: int | None = None
    severity: Literal["error", "warning", "note"] = "warning"

    def __str__(self) -> str:
        return _located(self.message, self.path, self.line)
