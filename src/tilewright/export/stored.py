"""What OUT remembers of the run that wrote it, finished or not."""

import json
import os
from pathlib import Path
from typing import Any, Literal
from zlib import crc32

from pydantic import BaseModel, ConfigDict, field_validator

from tilewright.atomic import write_atomic
from tilewright.errors import UsageError
from tilewright.export.folder import PRIVATE, explained_disk_errors, require_ours
from tilewright.planning.planner import Previous
from tilewright.planning.profile import Profile
from tilewright.planning.recipe import Recipe, flag_of
from tilewright.scenes.scene import Scene, SceneSet

_STATE = f"{PRIVATE}/state.json"


class Stored(BaseModel):
    """`files` names every file that the run may have written. It is saved before any of them is."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    recipe: dict[str, Any]
    profile: Profile
    splits: dict[str, Any]  # of absent scenes too, which a model may have been trained on
    marks: dict[str, str] = {}  # `mark_of` each of those scenes
    format: str
    codec: str
    files: tuple[str, ...]

    @field_validator("files")
    @classmethod
    def _stay_inside(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        # A later run deletes these, and data sets are passed from one person to another.
        for name in names:
            if name[:1] in "./" or "/.." in name or "\\" in name or ":" in name:
                raise ValueError(f"{name!r} is not a file of the data set")
        return names

    def save(self, out: Path) -> None:
        write_atomic(out / _STATE, json.dumps(self.model_dump(mode="json")))

    def previous(self, scenes: SceneSet, recipe: Recipe) -> Previous:
        """What a new plan keeps. A scene that was moved or renamed takes its split with it."""
        self.require_recipe(recipe)
        names = {scene.name for scene in scenes}
        gone = {mark: name for name, mark in self.marks.items() if name not in names}
        new = (scene for scene in scenes if gone and scene.name not in self.splits)
        moved = {s.name: self.splits[gone[mark]] for s in new if (mark := mark_of(s)) in gone}
        return Previous(self.profile, self.splits | moved)

    def require_recipe(self, recipe: Recipe) -> None:
        before = settings_of(Recipe()) | self.recipe
        changes = [
            f"{flag_of(name)} was {_shown(before[name])} and is now {_shown(value)}"
            for name, value in settings_of(recipe).items()
            if value != before[name]
        ]
        if changes:
            raise UsageError(
                f"OUT was cut with another recipe: {'; '.join(changes)}. "
                "Add --overwrite to replace its tiles, or choose another folder"
            )


def load_stored(out: Path) -> Stored | None:
    """What an earlier run left in OUT, or None if there was none. A foreign OUT is refused."""
    require_ours(out)
    with explained_disk_errors(out):
        try:
            return Stored.model_validate(json.loads((out / _STATE).read_bytes()))
        except FileNotFoundError:
            return None
        except ValueError:
            raise UsageError(
                f"{out / _STATE} is damaged, or from a later Tilewright, so it is not known which "
                "files in that folder are ours. Delete the folder, or choose another"
            ) from None


def settings_of(recipe: Recipe) -> dict[str, Any]:
    """The recipe as it reads back from JSON."""
    settings: dict[str, Any] = json.loads(json.dumps(recipe.model_dump()))
    return settings


def mark_of(scene: Scene) -> str:
    """What a move leaves as it is. A move to another of the source's splits is meant to count."""
    try:
        with scene.header.path.open("rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            file.seek(status.st_size // 2)  # unpacked archives hold files of one size and date
            return f"{status.st_size} {status.st_mtime_ns} {crc32(file.read(1024))} {scene.split}"
    except OSError:
        return scene.name


def _shown(value: Any) -> str:
    if value in (None, [], {}):
        return "not given"
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
