"""`tilewright cut`"""

from pathlib import Path

from tilewright.api.cutting import CutJob
from tilewright.cli.console import listening, show
from tilewright.cli.flags import RecipeFlags, SourceFlags, Switch, Workers, recipe_from
from tilewright.export.allocator import keep_freed_memory
from tilewright.report.summary_text import summary_text


def cut(
    src: Path,
    out: Path,
    /,
    *,
    source: SourceFlags | None = None,
    settings: RecipeFlags | None = None,
    workers: Workers = None,
    scheduler: str | None = None,
    dry_run: Switch = False,
    overwrite: Switch = False,
    no_report: Switch = False,
    json: Switch = False,
) -> None:
    """Cut labelled scenes into a data set that a trainer takes as it is.

    Parameters
    ----------
    src
        A folder of images and labels, or one image.
    out
        A new or empty folder, or one from an earlier run, which is then resumed.
    scheduler
        The address of a Dask scheduler to run on.
    dry_run
        Plan and estimate the space, but write nothing.
    overwrite
        Replace a data set that was cut with another recipe.
    no_report
        Leave out report.html; `tilewright report OUT` can write it later.
    json
        Print JSON.
    """
    keep_freed_memory()
    opening = (source or SourceFlags()).keywords
    recipe = recipe_from(settings)
    job = CutJob(src, out, recipe, opening, workers, scheduler, dry_run, overwrite, not no_report)
    with listening() as listener:
        summary = job.run(listener)
    show(summary, summary_text, json)
