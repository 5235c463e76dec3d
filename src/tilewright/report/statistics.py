"""What a labelled set holds, and the resolutions it would be cut at. No pixel is read."""

from typing import Any

import numpy as np

from tilewright.geometry.arrays import Floats
from tilewright.planning.anchors import fit_anchors, size_histogram
from tilewright.planning.classes import choose_classes
from tilewright.planning.fitting import Fitted, fit_profile
from tilewright.planning.recipe import Recipe
from tilewright.report.summary import describe_anchors, describe_faults
from tilewright.scenes.scene import SceneSet


def stats(scenes: SceneSet, recipe: Recipe | None = None) -> dict[str, Any]:
    """What `tilewright stats --json` prints. `objects` counts ignored and invalid ones too."""
    recipe = recipe or Recipe()
    scenes, left_out = choose_classes(scenes, recipe.classes, recipe.rename)
    fitted = fit_profile(scenes, recipe)
    profile, measures, assignment, notes = fitted
    labels = scenes.all_labels
    real = ~labels.ignored
    invalid = sum(scene.invalid for scene in scenes)
    per_class = np.bincount(labels.class_ids[real], minlength=len(scenes.class_names))

    resolution = _own_resolutions(fitted)[real]
    in_tiles = assignment.long_sides[real] / resolution
    box_sizes = measures.box_sizes[real]
    histogram = size_histogram(box_sizes / resolution[:, None], profile.size)
    assert profile.best_range is not None
    return {
        "scenes": len(scenes),
        "objects": len(labels) + invalid,
        "ignored": int((~real).sum()),
        "invalid": invalid,
        "class_left_out": left_out,
        "no_image": scenes.unpaired_objects,
        "format": scenes.format,
        "classes": dict(zip(scenes.class_names, per_class.tolist(), strict=True)),
        "unit": profile.unit,
        "native": _span(measures.natives),
        "scene_sides": _span(measures.scene_sizes),
        "box_sides": _span(box_sizes),
        "long_sides": _percentiles(assignment.long_sides[real]),
        "size": profile.size,
        "best_range": list(profile.best_range),
        "valid_range": list(profile.valid_range),
        "automatic": profile.ladder_base is not None,
        "one_tile_scenes": int(assignment.one_tile.sum()),
        "resolutions": list(profile.resolutions),
        "by_resolution": [
            {"objects": int(members.sum()), "long_sides": _span(assignment.long_sides[members])}
            for members in assignment.belongs.T
        ],
        "in_best_range": _share(in_tiles, *profile.best_range),
        "in_valid_range": _share(in_tiles, *profile.valid_range),
        "anchors": describe_anchors(fit_anchors(histogram, recipe.anchors)),
        **describe_faults(scenes.findings, scenes.unreadable),
        "notes": notes,
        "network": _network_advice(recipe, labels.long_sides[real]),
    }


def _own_resolutions(fitted: Fitted) -> Floats:
    """(N,) the finest resolution at which each object is cut."""
    profile, measures, assignment, _ = fitted
    finest: Floats = assignment.resolutions[assignment.belongs.argmax(1)]
    if profile.ladder_base is None:
        return finest
    as_it_is = measures.per_object(assignment.one_tile)
    return np.where(as_it_is, measures.per_object(measures.natives), finest)


def _network_advice(recipe: Recipe, long_sides: Floats) -> list[str]:
    if not recipe.model:
        return []
    from tilewright.network.blind_spots import blind_spots
    from tilewright.network.sizing import sizing_for

    sizing = sizing_for(recipe.model, recipe.size)
    return [*sizing.reasons, *(spot.advice for spot in blind_spots(long_sides, sizing))]


def _span(values: Floats) -> list[float] | None:
    return [float(values.min()), float(values.max())] if values.size else None


def _percentiles(values: Floats) -> dict[str, float] | None:
    if not values.size:
        return None
    found = np.percentile(values, (0, 5, 50, 95, 100)).tolist()
    return dict(zip(("min", "p5", "median", "p95", "max"), found, strict=True))


def _share(sides: Floats, low: float, high: float | None) -> float | None:
    sides = sides.round(6)
    return float(((sides >= low) & (sides <= (high or np.inf))).mean()) if sides.size else None
