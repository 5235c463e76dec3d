"""`tilewright.plan`, and the `Plan` that it returns."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import replace
from itertools import accumulate
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any, overload
from weakref import finalize

from tilewright.export.folder import explained_disk_errors
from tilewright.export.stored import load_stored
from tilewright.export.writing import Written, write_dataset
from tilewright.imagery.raster import Raster, open_raster
from tilewright.parallel import Progress, Work, using_workers
from tilewright.planning.blueprint import Blueprint, Tile
from tilewright.planning.planner import plan_scenes
from tilewright.planning.profile import Profile
from tilewright.planning.recipe import Recipe
from tilewright.report.ledger import ledger_of
from tilewright.report.ledger_file import save_ledger
from tilewright.report.summary import summarise
from tilewright.report.summary_text import summary_html, summary_text
from tilewright.sampling.samples import Sample, render_samples, samples_from
from tilewright.scenes.opening import open_scenes
from tilewright.scenes.scene import SceneSet


def plan(
    scenes: SceneSet | str | PathLike[str],
    recipe: Recipe | None = None,
    *,
    resume: str | PathLike[str] | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> "Plan":
    """Choose every tile's window. Pixels are read only where a stretch or a mask needs them.

    Args:
        scenes: What `tilewright.open` returned, or a folder to open.
        recipe: The settings. By default, `Recipe()`.
        resume: A folder of an earlier run, whose profile and split are kept.
        workers: Threads for the survey. By default, one per core.
        executor: Runs the survey's tasks instead of those threads.
        progress: Called with the number of scenes surveyed, and the number due.
    """
    recipe = recipe or Recipe()
    stored = None if resume is None else load_stored(Path(resume))
    opened = scenes if isinstance(scenes, SceneSet) else open_scenes(scenes)
    previous = stored.previous(opened, recipe) if stored else None
    return Plan(plan_scenes(opened, recipe, Work(workers, executor, progress), previous))


class Plan(Sequence[Sample]):
    """Tiles, scene after scene. `plan[i]` renders one; the scene read last stays open."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self._starts = [0, *accumulate(len(part.tiles) for part in blueprint.parts)]
        self._lock, self._files = Lock(), ExitStack()
        self._open: tuple[int, Raster] | None = None
        finalize(self, self._files.close)

    def __reduce__(self) -> tuple[type["Plan"], tuple[Blueprint]]:
        return Plan, (self.blueprint,)

    @property
    def recipe(self) -> Recipe:
        return self.blueprint.recipe

    @property
    def profile(self) -> Profile:
        return self.blueprint.profile

    @property
    def tiles(self) -> list[Tile]:
        """Each tile's window, split, resolution and angle, without rendering it."""
        return [tile for part in self.blueprint.parts for tile in part.tiles]

    def summary(self, written: Written | None = None) -> dict[str, Any]:
        """What `cut --json` prints. `written` adds what `write` returned."""
        return summarise(self.blueprint, written)

    def write(
        self,
        out: str | PathLike[str],
        *,
        format: str | None = None,
        overwrite: bool = False,
        report: bool = True,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: Progress | None = None,
    ) -> Written:
        """Write a data set that a trainer takes as it is, keeping the tiles that are already right.

        `format` replaces the recipe's `to`. A scene that cannot be decoded does not stop the rest:
        look in the result's `failures`. `progress` is called with the tiles done, and the total.
        Without `report`, `tilewright.write_report` can still write `report.html` later.
        """
        blueprint = self.blueprint
        if format:
            blueprint = replace(blueprint, recipe=self.recipe.with_changes(to=format))
        written = write_dataset(
            blueprint,
            Path(out),
            workers=workers,
            executor=executor,
            overwrite=overwrite,
            progress=progress,
        )
        ledger = ledger_of(blueprint, written)
        with explained_disk_errors(Path(out)), using_workers(workers):
            save_ledger(ledger, Path(out))
            if report:
                from tilewright.api.reporting import report_data_set

                report_data_set(ledger, Path(out))
        return written

    def write_report(self, file: str | PathLike[str]) -> None:
        """Write the report of this plan to an HTML file. Only the tiles it shows are rendered."""
        from tilewright.api.reporting import report_plan

        report_plan(self.blueprint, Path(file))

    def __len__(self) -> int:
        return self._starts[-1]

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> list[Sample]: ...
    def __getitem__(self, index: int | slice) -> Sample | list[Sample]:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"tile {index} of a plan of {len(self)}")
        position = index % len(self)
        scene = bisect_right(self._starts, position) - 1
        part = self.blueprint.parts[scene].subset([position - self._starts[scene]])
        with self._lock:
            return next(samples_from(self._raster(scene), part))

    def __iter__(self) -> Iterator[Sample]:
        for part in self.blueprint.parts:
            if part.tiles:
                yield from render_samples(part)

    def _raster(self, scene: int) -> Raster:
        if self._open is None or self._open[0] != scene:
            self._open = None
            self._files.close()
            part = self.blueprint.parts[scene]
            opened = open_raster(part.scene.header, part.stretch)
            self._open = scene, self._files.enter_context(opened)
        return self._open[1]

    def __repr__(self) -> str:
        scenes = len(self.blueprint.parts)
        return f"Plan({len(self)} tiles of {self.profile.size} px from {scenes} scenes)"

    def __str__(self) -> str:
        return summary_text(self.summary())

    def _repr_html_(self) -> str:
        return summary_html(self.summary())
