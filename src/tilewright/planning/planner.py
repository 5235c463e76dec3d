"""The one planner: scenes and a recipe become a blueprint. No tile is rendered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tilewright.errors import DataError, UsageError
from tilewright.imagery.bands import band_note, choose_set_bands
from tilewright.imagery.stretch import StretchRule
from tilewright.parallel import Work
from tilewright.planning.account import Fate
from tilewright.planning.blocks import blocks_note, blocks_of
from tilewright.planning.blueprint import Blueprint, ScenePlan, SceneSplit, Site
from tilewright.planning.classes import choose_classes
from tilewright.planning.fitting import Fitted, fit_profile
from tilewright.planning.limits import require_tile_count
from tilewright.planning.placement import place_scene
from tilewright.planning.profile import Profile
from tilewright.planning.radiometry import Radiometry, Subject, fit_radiometry
from tilewright.planning.recipe import Recipe
from tilewright.planning.rotation import check_rotation
from tilewright.planning.split import DEFAULT_VAL, split_scenes
from tilewright.planning.usable import keep_usable
from tilewright.planning.weathering import add_weather, offer_weather
from tilewright.scenes.scene import SceneSet


class Previous(NamedTuple):
    """What an earlier run decided, and a new one keeps."""

    profile: Profile
    splits: Mapping[str, SceneSplit]


def plan_scenes(
    scenes: SceneSet, recipe: Recipe, work: Work | None = None, previous: Previous | None = None
) -> Blueprint:
    """Split, survey where headers are not enough, choose resolutions, and place the windows."""
    work = work or Work()
    earlier, earlier_splits = previous or (None, {})
    _require_labels(scenes, recipe)
    if earlier_splits and not any(scene.name in earlier_splits for scene in scenes):
        raise UsageError(
            f"OUT was cut from other scenes, such as {next(iter(earlier_splits))}. "
            "Add --overwrite to replace its tiles, or choose another folder"
        )

    # All that headers and labels decide comes first, so that errors come before the survey.
    known = earlier.classes if earlier else ()
    scenes, left_out = choose_classes(scenes, recipe.classes, recipe.rename, known)
    headers = [scene.header for scene in scenes]
    rule = StretchRule.parse(earlier.stretch if earlier else recipe.stretch)
    bands = choose_set_bands(headers, recipe.bands)
    offers = offer_weather(headers, bands, recipe)
    notes = check_rotation(scenes, recipe)
    if guess := band_note(headers[0], recipe.bands):
        notes.append(f"{guess[0].upper()}{guess[1:]}.")
    fitted = fit_profile(scenes, recipe, earlier)
    splits, split_notes = split_scenes(scenes, recipe.val, recipe.seed, earlier_splits)

    pooled = ("train", "blocks") if recipe.stretch_scope == "dataset" else ()
    subjects = [
        Subject(scene.header, own, splits[scene.name] in pooled)
        for scene, own in zip(scenes, bands, strict=True)
    ]
    surveys, rule = fit_radiometry(subjects, rule, recipe.dtype, work)
    scenes, radiometry, dropped = keep_usable(scenes, surveys)
    if dropped:
        fitted = fit_profile(scenes, recipe, earlier)
    dropped.update({Fate.CLASS_LEFT_OUT: left_out, Fate.NO_IMAGE: scenes.unpaired_objects})
    stretch = None if rule.method == "auto" else str(rule)
    profile = fitted.profile.model_copy(update={"stretch": stretch, "channels": len(bands[0])})

    parts = list(_place(scenes, radiometry, splits, fitted, recipe))
    notes += [blocks_note(p.site) for p in parts if p.site and splits[p.scene.name] == "blocks"]
    parts = add_weather(parts, offers, recipe, work)
    remarks = (*fitted.notes, *split_notes, *notes)
    return Blueprint(recipe, profile, scenes, parts, splits, dropped, remarks)


def _place(
    scenes: SceneSet,
    radiometry: Sequence[Radiometry],
    splits: Mapping[str, SceneSplit],
    fitted: Fitted,
    recipe: Recipe,
) -> Iterator[ScenePlan]:
    profile, measures, assignment, _ = fitted
    count = 0
    for index, (scene, found) in enumerate(zip(scenes, radiometry, strict=True)):
        width, height = measures.pixels[index].tolist()
        own = assignment.of_scene(index, measures.offsets)
        site = Site(scene, {}, (width, height), own, found.validity)
        blocks = blocks_of(site, splits[scene.name], profile.size, recipe.val or DEFAULT_VAL)
        site = replace(site, blocks=blocks)
        tiles, rule, outcome = place_scene(site, profile, recipe)
        require_tile_count(count := count + len(tiles))
        yield ScenePlan(scene, found.stretch, tiles, rule, None, site, outcome, found.histograms)


def _require_labels(scenes: SceneSet, recipe: Recipe) -> None:
    if not len(scenes):
        raise UsageError("there is no scene to plan")
    if recipe.keeps_whole_grid:
        return
    if len(ignored := scenes.all_labels.ignored) and ignored.all():
        message = "every label is an ignored region (### or a crowd): there is nothing to learn"
        raise DataError(message, scenes.root)
    if not scenes.labelled:
        advice = "To cut without labels, use --placement grid --background all"
        raise DataError(f"{scenes.why_unlabelled}. {advice}", scenes.root)
