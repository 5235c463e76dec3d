"""The whole job of `tilewright cut`: open, plan, write, and say what happened."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tilewright
from tilewright.export.folder import REPORT, require_ours
from tilewright.export.rerun import recall, remember
from tilewright.planning.recipe import Recipe

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from tilewright.scenes.scene import SceneSet


class Listener:
    """Hears how a job goes. This one says nothing."""

    def note(self, message: str) -> None: ...

    def stage(self, name: str) -> Callable[[int, int], None] | None:
        """A stage begins. What is returned gets its steps done, and their total."""
        return None


@dataclass(frozen=True)
class CutJob:
    src: Path
    out: Path
    recipe: Recipe
    opening: Mapping[str, Any] = field(default_factory=dict)  # keywords of `tilewright.open`
    workers: int | None = None
    scheduler: str | None = None
    dry_run: bool = False
    overwrite: bool = False
    report: bool = True

    def run(self, listener: Listener, scenes: SceneSet | None = None) -> dict[str, Any]:
        """Returns the summary. `scenes` saves opening SRC again, for a caller that has done so."""
        require_ours(self.out)
        call = {
            "version": tilewright.__version__,
            "src": str(self.src.absolute()),
            "opening": {name: str(value) for name, value in self.opening.items()},
            "recipe": self.recipe.to_toml(),
            "report": self.report,
        }
        if not (self.dry_run or self.overwrite) and (summary := recall(self.out, call)):
            return {**summary, "reused": sum(summary["tiles"].values())}

        from tilewright.parallel import using_workers

        started = time.time_ns()
        with using_workers(self.workers), ExitStack() as stack:
            executor = None
            if self.scheduler:
                from tilewright.export.cluster import dask_cluster

                executor = stack.enter_context(dask_cluster(self.scheduler, [self.src]))
            if scenes is None:
                listener.stage("Reading labels")
                scenes = tilewright.open(self.src, **self.opening)
            summary = self._cut(scenes, executor, listener)
        if not self.dry_run and not summary["failures"]:
            remember(self.out, call, self._inputs(scenes), summary, started)
        return summary

    def _inputs(self, scenes: SceneSet) -> Iterator[Path]:
        """The files and folders that the result depends on."""
        from tilewright.imagery.header import files_of

        yield from scenes.searched
        named = self.src, self.opening.get("labels"), self.recipe.model, *self.recipe.match
        yield from (Path(name) for name in named if name and Path(name).exists())
        for scene in scenes:
            yield from files_of(scene.header)[1:]

    def _cut(
        self, scenes: SceneSet, executor: Executor | None, listener: Listener
    ) -> dict[str, Any]:
        from tilewright.api.plans import Plan
        from tilewright.export.choices import choose_output
        from tilewright.export.space import estimate_space
        from tilewright.export.stored import load_stored
        from tilewright.imagery.dicom import window_note
        from tilewright.parallel import Work
        from tilewright.planning.planner import plan_scenes

        stored = None if self.overwrite else load_stored(self.out)
        previous = stored.previous(scenes, self.recipe) if stored else None
        output = choose_output(scenes, self.recipe).following(stored)
        for note in output.notes:
            listener.note(note)
        if self.recipe.stretch is None and (advice := window_note(scenes[0].header)):
            listener.note(advice)

        work = Work(self.workers, executor, listener.stage("Planning"))
        plan = Plan(plan_scenes(scenes, self.recipe, work, previous))
        if self.dry_run:
            space = asdict(estimate_space(plan.blueprint, output, self.out, self.workers))
            return plan.summary() | {"format": output.format, "codec": output.codec, "space": space}
        written = plan.write(
            self.out,
            overwrite=self.overwrite,
            report=self.report,
            workers=self.workers,
            executor=executor,
            progress=listener.stage("Cutting"),
        )
        report = str(self.out / REPORT) if self.report else None
        return plan.summary(written) | {"out": str(self.out), "report": report}
