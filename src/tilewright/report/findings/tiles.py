"""Findings on what the tiles hold: too many fragments or labels, too little background."""

import math
from collections.abc import Iterator

from tilewright.report.census import Census
from tilewright.report.findings.advice import Advice
from tilewright.report.ledger import Ledger
from tilewright.wording import counted, percent

_MANY_FRAGMENTS = 0.1  # for each training label
_MOST_DETECTIONS = 300  # Ultralytics' default `max_det`


def tile_advice(ledger: Ledger, census: Census) -> Iterator[Advice]:
    if ledger.format != "icdar":  # which marks a fragment as don't-care
        yield from _fragments(ledger, census)
    yield from _crowded(census)
    yield from _backgrounds(ledger)


def _fragments(ledger: Ledger, census: Census) -> Iterator[Advice]:
    training = ledger.tiles.training
    fragments, labels = int(census.fragments[training].sum()), int(census.labels[training].sum())
    if fragments > _MANY_FRAGMENTS * labels:
        fewer = "`--placement cover` moves windows so that they cut fewer objects. "
        yield Advice(
            "fragments",
            "warning" if fragments > 2 * _MANY_FRAGMENTS * labels else "note",
            f"Training tiles hold {counted(fragments, 'unlabelled fragment')}, beside "
            f"{counted(labels, 'label')}",
            f"A fragment is a part of an object, {percent(ledger.recipe.min_visible)} or less, "
            "at a tile's edge. The network learns that it is background.",
            (fewer if ledger.recipe.placement != "cover" else "")
            + "A larger `--size` cuts fewer; a lower `--min-visible` labels more of the parts.",
        )


def _crowded(census: Census) -> Iterator[Advice]:
    if count := int((census.labels > _MOST_DETECTIONS).sum()):
        most = int(census.labels.max())
        yield Advice(
            "crowded",
            "warning",
            f"{counted(count, 'tile has', 'tiles have')} more than {_MOST_DETECTIONS} labels",
            f"The fullest has {most:,}. Most detectors report a limited number of objects an "
            f"image, and miss the rest: Ultralytics' default is {_MOST_DETECTIONS}.",
            f"Raise that limit when you predict or export, as with "
            f"`max_det={math.ceil(most * 1.5 / 100) * 100}`, or cut with a smaller `--size`.",
        )


def _backgrounds(ledger: Ledger) -> Iterator[Advice]:
    asked, found = ledger.recipe.background, ledger.summary["backgrounds"]
    training = ledger.summary["tiles"].get("train", 0)
    if asked != "all" and found + 1 < asked * training / 2:
        yield Advice(
            "few_backgrounds",
            "note",
            f"Only {percent(found, training)} of the training tiles are background",
            f"The recipe asks for {percent(asked)}, but a background tile holds no part of any "
            "object, and the scenes have little such room.",
            "If the trained model raises false alarms, add scenes without objects, each with an "
            "empty label file.",
        )
