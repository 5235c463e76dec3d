"""`tilewright.evaluate`: score results against labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from tilewright.errors import DataError, Finding, UsageError
from tilewright.geometry.labels import Labels
from tilewright.inference.protocols import (
    Figures,
    coco_figures,
    dota_precisions,
    icdar_figures,
    to_find,
)
from tilewright.inference.results import Results, read_results, results_of
from tilewright.inference.scores import check_threshold, listed
from tilewright.inference.truth import Truth, read_truth, truth_of
from tilewright.scenes.scene import SceneSet

Protocol = Literal["dota", "coco", "icdar"]
_USUAL: dict[str, Protocol] = {"coco": "coco", "icdar": "icdar", "msra": "icdar", "ppocr": "icdar"}
_COCO_CAP = 100  # boxes of one class in one image
_HEADLINE: dict[Protocol, str] = {"dota": "mAP", "coco": "AP", "icdar": "F-score"}


class _Rules(NamedTuple):
    protocol: Protocol
    iou: float
    cap: int
    classes: Sequence[str] | None


class ClassScore(NamedTuple):
    objects: int  # those that count
    detections: int
    ap: float | None  # None where there is no object to find


@dataclass(frozen=True)
class Scores:
    protocol: Protocol
    images: int
    figures: Figures  # mAP; COCO's AP and the rest; or precision, recall, F-score
    classes: dict[str, ClassScore]  # empty for ICDAR, which has none
    findings: tuple[Finding, ...]


def evaluate(
    predicted: str | PathLike[str] | Mapping[str, Labels],
    truth: str | PathLike[str] | SceneSet,
    *,
    classes: Sequence[str] | None = None,
    protocol: Protocol | None = None,
    iou: float | None = None,
    max_detections: int | None = None,
    **opening: Any,
) -> Scores:
    """Score results by an official protocol.

    Args:
        predicted: A file or folder of results, or `Labels` by image name.
        truth: A labelled folder or image, or open scenes. Labels in pixels need no images.
        classes: What the ids mean in results that have no names, such as `profile.classes`.
            Those of `predict` know their profile's.
        protocol: By default coco for a COCO file, icdar for text labels, and otherwise dota.
        iou: A match needs more than this, by default 0.5. COCO has its own ten thresholds.
        max_detections: COCO scores this many boxes of each class in an image, by default 100.
        opening: `labels`, `format`, `encoding`, `missing_labels`, `class_property`, as for `open`.
    """
    if isinstance(truth, SceneSet):
        known = truth_of(truth)
    else:
        known = read_truth(truth, coco_boxes=protocol in (None, "coco"), **opening)
    protocol = protocol or _USUAL.get(known.format, "dota")
    _check_settings(protocol, iou, max_detections)
    rules = _Rules(protocol, 0.5 if iou is None else iou, max_detections or _COCO_CAP, classes)

    def results_for(truth: Truth) -> Results:
        if isinstance(predicted, Mapping):
            return results_of(predicted, truth.catalogue, classes)
        return read_results(predicted, truth.catalogue, opening.get("encoding", "utf-8"))

    scored = (_score(results_for(framed), framed, rules) for framed in known.frames())
    return max(scored, key=lambda scores: scores.figures[_HEADLINE[protocol]] or 0)


def _score(results: Results, known: Truth, rules: _Rules) -> Scores:
    protocol, iou, cap, classes = rules
    wanted = Labels.concatenate(known.labels)
    wanted = wanted[~wanted.ignored if protocol == "coco" else to_find(wanted)]
    if not len(wanted):
        raise DataError("there is no object to find but difficult or ignored ones", known.path)

    findings = [*known.findings, *_silent_images(results, known)]
    if protocol == "icdar":
        figures = icdar_figures(results.labels, known.labels, iou)
        return Scores(protocol, len(known.labels), figures, {}, (*findings, *results.findings))

    results = _in_classes_of(known, _named(results, known, classes))
    names, found = results.class_names, Labels.concatenate(results.labels)
    if protocol == "dota":
        precisions = dota_precisions(results.labels, known.labels, len(names), iou)
        figures = {"mAP": float(np.nanmean(precisions))}
    else:
        areas = known.stated_areas or [own.areas for own in known.labels]
        figures, precisions = coco_figures(results.labels, known.labels, areas, len(names), cap)
        findings += _over_the_cap(results, cap)
    counts = (np.bincount(own.class_ids, minlength=len(names)).tolist() for own in (wanted, found))
    by_class = {
        name: ClassScore(objects, boxes, None if np.isnan(ap) else ap)
        for name, objects, boxes, ap in zip(names, *counts, precisions.tolist(), strict=True)
        if objects or boxes
    }
    findings += [*results.findings, *_class_findings(by_class, known.class_names)]
    if len(found) and found.scores is None:
        findings.append(Finding("no-scores", "the results have no scores; file order ranks them"))
    return Scores(protocol, len(known.labels), figures, by_class, tuple(findings))


def _check_settings(protocol: Protocol, iou: float | None, max_detections: int | None) -> None:
    if protocol not in get_args(Protocol):
        raise UsageError(f"--protocol is dota, coco or icdar, not {protocol!r}")
    if iou is not None:
        check_threshold("--iou", iou)
        if protocol == "coco":
            raise UsageError("COCO has its own thresholds; for --iou use --protocol dota")
    if max_detections is not None and (protocol != "coco" or max_detections < 1):
        raise UsageError("--max-detections takes a number from 1, and needs --protocol coco")


def _named(results: Results, known: Truth, classes: Sequence[str] | None) -> Results:
    """Bare ids pass for the truth's only if its files number their classes too."""
    ids, names = results.class_names, known.class_names
    if not results.has_only_ids or not any(map(len, results.labels)):
        return results
    if classes:
        return results.with_classes(tuple(classes))
    if len(names) == 1 or names[: len(ids)] == ids:
        return results
    advice = "give the tiles' folder as --profile (in Python, classes=profile.classes)"
    if not known.numbers_its_classes:
        raise UsageError(f"the results have class ids, and the truth has only names; {advice}")
    message = f"the results' class ids are taken for the truth's; if cut changed them, {advice}"
    return replace(results, findings=[*results.findings, Finding("class-ids", message)])


def _in_classes_of(known: Truth, results: Results) -> Results:
    own, paired = set(results.class_names), results.with_classes(known.class_names)
    if own and own == set(paired.class_names[len(known.class_names) :]):
        ours, theirs = listed(results.class_names), listed(known.class_names)
        raise DataError(f"no class of the results ({ours}) is among the truth's ({theirs})")
    return paired


def _silent_images(results: Results, known: Truth) -> Iterator[Finding]:
    with_objects = {at for at, own in enumerate(known.labels) if not own.ignored.all()}
    if silent := with_objects - results.mentioned:
        message = (
            f"no results for {len(silent):,} of {len(known.labels):,} images, first "
            f"{known.catalogue.images[min(silent)].name}; their objects count as missed"
        )
        yield Finding("no-results", message)


def _class_findings(scores: dict[str, ClassScore], truth: Sequence[str]) -> Iterator[Finding]:
    found = {name: score.ap for name, score in scores.items() if score.detections}
    foreign = [name for name in found if name not in truth]
    if foreign:
        message = f"the truth has no class {listed(foreign)}; those boxes are not scored"
        yield Finding("unknown-class", message)
    precisions = [ap for ap in found.values() if ap is not None]
    if precisions and (unfound := [name for name in scores if name not in found]):
        message = (
            f"the results have no box of {listed(unfound)}, which count as 0; "
            f"the mean of the other classes is {np.mean(precisions):.4f}"
        )
        yield Finding("unfound-class", message)


def _over_the_cap(results: Results, cap: int) -> Iterator[Finding]:
    most = max(int(np.bincount(own.class_ids).max(initial=0)) for own in results.labels)
    if most > cap:
        message = (
            f"COCO scores only the best {cap} boxes of a class in an image, and one has {most:,}; "
            f"--max-detections {most} scores them all"
        )
        yield Finding("detection-cap", message)
