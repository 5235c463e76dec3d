"""`tilewright stats`"""

from pathlib import Path

import tilewright
from tilewright.atomic import write_atomic
from tilewright.cli.console import listening, note, show
from tilewright.cli.flags import RecipeFlags, SourceFlags, Switch, recipe_from
from tilewright.errors import UsageError
from tilewright.report.summary_text import statistics_text


def stats(
    src: Path,
    /,
    *,
    source: SourceFlags | None = None,
    settings: RecipeFlags | None = None,
    save_recipe: Path | None = None,
    report: Path | None = None,
    json: Switch = False,
) -> None:
    """Show classes, object sizes, the resolutions that cut would use, and anchors.

    Parameters
    ----------
    src
        A folder of images and labels, or one image.
    save_recipe
        Write these settings to a TOML file, for cut --recipe.
    report
        Plan the tiles too, and write their report to this HTML file.
    json
        Print JSON.
    """
    recipe = recipe_from(settings)
    if report:
        from tilewright.api.reporting import require_report_name

        require_report_name(report)
    if save_recipe and save_recipe.exists() and save_recipe.suffix.lower() != ".toml":
        raise UsageError(
            f"--save-recipe would replace {save_recipe}; give a name that ends in .toml"
        )
    scenes = tilewright.open(src, **(source or SourceFlags()).keywords)
    figures = tilewright.stats(scenes, recipe)
    if report:
        with listening() as listener:
            planned = tilewright.plan(scenes, recipe, progress=listener.stage("Planning"))
            listener.stage("Writing the report")
            planned.write_report(report)
        note(f"wrote the report to {report}")
    if save_recipe:
        save_recipe.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(save_recipe, recipe.with_changes(size=figures["size"]).to_toml())
        note(f"saved the recipe in {save_recipe}")
    show(figures, statistics_text, json)
