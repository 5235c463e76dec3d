"""Fit the geometry of a profile to the labels: side, ranges, resolutions and overlaps."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tilewright.errors import UsageError
from tilewright.planning.labelling import SMALLEST_SHRUNK_SIDE
from tilewright.planning.profile import Profile, Unit
from tilewright.planning.recipe import Recipe
from tilewright.planning.resolutions import (
    Assignment,
    Measures,
    assign,
    choose_unit,
    fitted_overlaps,
)
from tilewright.scenes.scene import SceneSet
from tilewright.wording import counted

DEFAULT_SIDE = 640
DEFAULT_BEST_BOTTOM = 16


class Fitted(NamedTuple):
    profile: Profile
    measures: Measures
    assignment: Assignment
    notes: list[str]


def fit_profile(scenes: SceneSet, recipe: Recipe, earlier: Profile | None = None) -> Fitted:
    """From headers and labels alone. An `earlier` profile only gains what new objects need."""
    unit = choose_unit(scenes, recipe)
    if earlier and earlier.unit == "metres" and unit != "metres":
        raise UsageError(
            "the data set was cut in metres, but a scene now has no georeference. "
            "Remove that scene, or cut everything again with --overwrite"
        )
    measures = Measures.of(scenes, recipe, earlier.unit if earlier else unit)
    profile = earlier or _new_profile(recipe, unit, float(measures.natives.min()))
    assignment = assign(measures, profile)
    resolutions = assignment.resolutions.tolist()
    overlaps = fitted_overlaps(measures, assignment, profile)
    dtypes = {scene.header.dtype for scene in scenes}
    notes = [*_shrunk_notes(measures, assignment)]
    if unit == "pixels" and not recipe.downsample and any(s.header.georeference for s in scenes):
        notes.append(
            "Not every scene has a known ground resolution, so all are cut in pixels. "
            "State one with --native, or cut the two kinds apart."
        )
    if earlier:
        notes += _rerun_notes(earlier, scenes.class_names, resolutions)
        own = dict(zip(resolutions, overlaps, strict=False))
        own |= zip(earlier.resolutions, earlier.overlaps, strict=False)
        resolutions = sorted({*resolutions, *earlier.resolutions})
        overlaps = [own.get(resolution, 0) for resolution in resolutions] if own else []
        dtypes.update(earlier.source_dtypes)
    fitted = {
        "classes": scenes.class_names,
        "resolutions": tuple(resolutions),
        "overlaps": tuple(overlaps),
        "source_dtypes": tuple(sorted(dtypes)),
    }
    return Fitted(profile.model_copy(update=fitted), measures, assignment, notes)


def _new_profile(recipe: Recipe, unit: Unit, finest_native: float) -> Profile:
    side, best, valid = _side_and_ranges(recipe)
    listed = sorted({*recipe.gsd, *recipe.downsample})
    return Profile(
        size=side,
        unit=unit,
        resolutions=tuple(listed),
        ladder_base=None if listed else float(f"{finest_native:.9g}"),
        native=None if recipe.native == "labels" else recipe.native,
        best_range=best,
        valid_range=(valid[0], None if math.isinf(valid[1]) else valid[1]),
        bands=recipe.bands,
        stretch=recipe.stretch,
        dtype=recipe.dtype,
    )


def _shrunk_notes(measures: Measures, assignment: Assignment) -> Iterator[str]:
    """A resolution in the wrong unit, such as centimetres, would otherwise pass without a word."""
    long_sides, finest = assignment.long_sides, assignment.resolutions[0]
    was_visible = long_sides >= SMALLEST_SHRUNK_SIDE * measures.per_object(measures.natives)
    if count := int((was_visible & (long_sides < SMALLEST_SHRUNK_SIDE * finest)).sum()):
        yield (
            f"The finest resolution, {finest:g}, shrinks {counted(count, 'object')} below "
            f"{SMALLEST_SHRUNK_SIDE} px. The scenes' own is {measures.natives.min():.4g}."
        )


def _rerun_notes(
    earlier: Profile, classes: Sequence[str], resolutions: Sequence[float]
) -> Iterator[str]:
    if new_classes := classes[len(earlier.classes) :]:
        yield (
            f"New classes ({', '.join(new_classes)}) follow those of the run before, which keep "
            "their ids. If a class was renamed or removed, cut again with --overwrite."
        )
    if new := [f"{r:g}" for r in resolutions if r not in earlier.resolutions]:
        yield f"New objects need a new resolution ({', '.join(new)}), which joins the profile."


def _side_and_ranges(recipe: Recipe) -> tuple[int, tuple[float, float], Sequence[float]]:
    side = recipe.size or DEFAULT_SIDE
    best, valid = (min(DEFAULT_BEST_BOTTOM, side / 4), side / 2), (0.0, math.inf)
    if recipe.model:
        from tilewright.network.sizing import sizing_for

        sizing = sizing_for(recipe.model, recipe.size)
        side, best, valid = sizing.size, sizing.best_range, sizing.valid_range
    # A range that the user gave bends the other, so that no object is aimed at a size it loses.
    if recipe.best_range:
        best = recipe.best_range
        valid = recipe.valid_range or (min(valid[0], best[0]), max(valid[1], best[1]))
    elif recipe.valid_range:
        valid = recipe.valid_range
        top = min(best[1], valid[1]) if best[1] > valid[0] else min(valid[1], side)
        best = max(min(best[0], top / 2), valid[0]), top
    if best[0] < valid[0] or best[1] > valid[1] or best[0] >= best[1]:
        raise UsageError(
            f"--valid-range {valid[0]:g} {valid[1]:g} must hold the best range, "
            f"{best[0]:g} to {best[1]:g}"
        )
    if best[1] > side:
        raise UsageError(f"--best-range ends at {best[1]:g}, past the tile side of {side}")
    if recipe.overlap is not None and recipe.overlap >= side:
        raise UsageError(f"--overlap {recipe.overlap} must be less than the tile side of {side}")
    return side, best, valid
