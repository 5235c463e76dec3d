"""Findings on objects: those that are lost, whole nowhere, or too small for the network."""

import math
from collections.abc import Iterator

import numpy as np

from tilewright.formats.writing import Feature
from tilewright.geometry.arrays import Bools, Floats
from tilewright.planning.account import Fate
from tilewright.report.census import Census
from tilewright.report.findings.advice import Advice, Level
from tilewright.report.ledger import Ledger
from tilewright.wording import counted, number, percent

_MANY_TINY = 0.05  # of the labelled objects


def object_advice(ledger: Ledger, census: Census, smallest: float) -> Iterator[Advice]:
    """`smallest` is the least long side that the network can find."""
    for name, count in ledger.summary["fates"].items():
        if count and (fate := Fate[name.upper()]) != Fate.WHOLE:
            level, what, detail, remedy = _account_for(fate, ledger)
            names = _classes_of(ledger, ledger.objects.fates == fate)
            yield Advice(name, level, f"{_objects_are(count)} {what}", detail, remedy, names)
    yield from _tiny(ledger, census, smallest)
    if count := ledger.summary["never_turned"]:
        yield Advice(
            "never_turned",
            "note",
            f"{_objects_are(count)} whole in no turned tile",
            "A turned window stays inside the scene, so it cannot reach all of the rim. "
            "These training objects are still in upright tiles.",
            "More `--rotations` or a smaller `--size` reaches more of them.",
        )


def _account_for(fate: Fate, ledger: Ledger) -> tuple[Level, str, str, str]:
    """Level, what the objects are, detail and remedy."""
    which, (low, high) = ledger.objects.fates == fate, ledger.profile.valid_range
    unseen = "Where one shows without a label, the network learns that it is background."
    keep_whole = "Leave out `--overlap`: then every object gets a window that holds it whole."
    if ledger.recipe.overlap is None:
        keep_whole = "Try a larger `--size`. With one scene, `--val 0` removes the border."
    match fate:
        case Fate.TOO_LARGE:
            valid = f" or the valid range ({high:g} px)" if high else ""
            detail = (
                f"At every resolution in use, each exceeds the tile ({ledger.profile.size} px)"
                f"{valid}. The largest is {number(ledger.objects.labels.long_sides[which].max())} "
                f"px long in its scene. {unseen}"
            )
            return "problem", "too large to be whole in any tile", detail, _reduce(ledger, which)
        case Fate.TOO_SMALL:
            detail = f"In the tiles the long side of each is under {low:g} px. {unseen}"
            let_in = f"Or label them as they are: `--valid-range 0 {high or math.inf:g}`."
            remedy = f"{_enlarge(ledger, which, low)} {let_in}"
            return "problem", "too small for the valid range, and unlabelled", detail, remedy
        case Fate.FRAGMENT_ONLY:
            share = percent(ledger.recipe.min_visible)
            detail = f"No tile shows more than {share} of such an object. {unseen}"
            return "problem", "labelled in no tile", detail, keep_whole
        case Fate.CUT:
            detail = "Each has a label, but only as a part: a tile's edge runs through it."
            return "warning", "whole in no tile", detail, keep_whole
        case Fate.ON_BORDER:
            detail = "The only scene was divided into two blocks, and no tile may cross them."
            remedy = "Add a second scene, so that whole scenes are held out, or cut with `--val 0`."
            return "warning", "lost on the border between training and validation", detail, remedy
        case Fate.ON_NODATA:
            detail = "That is harmless if the labels cover more ground than the imagery."
            remedy = "If not, check the scene's nodata value and the labels' coordinate system."
            return "warning", "on nodata, and left out", detail, remedy
        case Fate.NO_IMAGE:
            detail = "The image of each is missing or cannot be read."
            remedy = "Put the images back; `tilewright check SRC` names them."
            return "problem", "in no tile, for lack of an image", detail, remedy
        case Fate.INVALID:
            detail = "Each has no area, or lies outside its image."
            remedy = "Correct the labels; `tilewright check SRC` gives the file and line of each."
            return "warning", "invalid, and left out", detail, remedy
        case Fate.CLASS_LEFT_OUT:
            detail = "As `--classes` asked. Where one shows in a tile, it counts as background."
            return "note", "of other classes, and left out", detail, "Add a class to keep it."
        case _:
            detail = "This format has no such mark: in a tile, one counts as background."
            remedy = "`--to coco`, or `--to icdar` for text, keeps the mark."
            if ledger.holds(Feature.IGNORED):
                detail, remedy = (
                    "Each is written with that mark.",
                    "See that your trainer heeds it.",
                )
            return "note", "marked as crowd or don't-care", detail, remedy


def _tiny(ledger: Ledger, census: Census, smallest: float) -> Iterator[Advice]:
    largest = np.zeros(len(ledger.objects.labels))
    np.maximum.at(largest, census.source, census.long_sides)
    tiny = (largest > 0) & (largest < smallest)
    if not (count := int(tiny.sum())):
        return
    share = count / np.count_nonzero(largest)
    network, head = "usual detectors", "the finest head of a standard YOLO"
    if ledger.recipe.model:
        network, head = "the network", "its finest head"
    yield Advice(
        "tiny",
        "warning" if share >= _MANY_TINY else "note",
        f"{_objects_are(count)} too small for {network}",
        f"That is {percent(share)} of the labelled objects. Each is under {smallest:g} px long in "
        f"every tile: less than one cell of {head}. Such objects are often missed.",
        ("So few can be left as they are. " if share < _MANY_TINY else "")
        + f"{_enlarge(ledger, tiny, smallest)} Or use a model with a finer head, such as a "
        "YOLO -p2, and name it with `--model`.",
        _classes_of(ledger, tiny),
    )


def _reduce(ledger: Ledger, which: Bools) -> str:
    """Double the coarsest resolution until these objects are within the best range."""
    profile, labels = ledger.profile, ledger.objects.labels[which]
    assert profile.best_range is not None
    longest = np.maximum(labels.long_sides, (labels.xyxy[:, 2:] - labels.xyxy[:, :2]).max(1))
    needed = (longest * _pixels(ledger, which)).max() / profile.best_range[1]
    coarsest = profile.resolutions[-1]
    coarser = coarsest * 2 ** max(1, math.ceil(math.log2(needed / coarsest)))
    return f"Add a coarser resolution: `{_resolution_flag(ledger, coarser)}`."


def _enlarge(ledger: Ledger, which: Bools, least: float) -> str:
    sides = ledger.objects.labels.long_sides[which] * _pixels(ledger, which)
    finest = ledger.profile.resolutions[0]
    # Each doubling costs four times the tiles, so the second must be needed.
    factor = 2 if (sides * 2 / finest >= least).mean() >= 0.9 else 4
    helped = (sides * factor / finest >= least).mean()
    if not helped:
        return "Look at their labels: they may be slips of the mouse."
    flag = _resolution_flag(ledger, finest / factor)
    return (
        f"A finer resolution, `{flag}`, brings {percent(helped)} of them to {least:g} px or more, "
        "at the cost of more tiles."
    )


def _pixels(ledger: Ledger, which: Bools) -> Floats:
    return ledger.scenes.pixels[ledger.objects.scene[which]]


def _resolution_flag(ledger: Ledger, added: float) -> str:
    flag = "--gsd" if ledger.profile.unit == "metres" else "--downsample"
    return " ".join([flag, *(f"{one:.6g}" for one in sorted([*ledger.profile.resolutions, added]))])


def _objects_are(count: int) -> str:
    return counted(count, "object is", "objects are")


def _classes_of(ledger: Ledger, which: Bools) -> list[str]:
    counts = ledger.count_classes(which)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return [f"{ledger.profile.classes[class_id]} ({counts[class_id]:,})" for class_id in order]
