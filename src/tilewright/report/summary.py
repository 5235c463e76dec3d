"""The figures of a plan, and of writing it, as plain data."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from tilewright.errors import Finding
from tilewright.export.writing import Written
from tilewright.imagery.stretch import StretchRule
from tilewright.planning.anchors import Anchors
from tilewright.planning.blueprint import Blueprint
from tilewright.report.exposure import is_stretched

SPLITS = ("train", "val", "test")
_EXAMPLES_PER_KIND = 3


def summarise(blueprint: Blueprint, written: Written | None = None) -> dict[str, Any]:
    failed = written.failed_scenes if written else frozenset()
    parts = [part for part in blueprint.parts if part.scene.name not in failed]
    outcomes = [part.outcome for part in parts if part.outcome]
    tiles = [tile for part in parts for tile in part.tiles]
    splits = Counter[str](tile.split for tile in tiles)
    fates = {fate.name.lower(): count for fate, count in blueprint.account(failed).items()}
    failures = (*blueprint.failures, *(written.failures if written else ()))
    profile = blueprint.profile
    summary = {
        "scenes": len(parts),
        "objects": sum(fates.values()),
        "fates": fates,
        "size": profile.size,
        "unit": profile.unit,
        "resolutions": list(profile.resolutions),
        "stretch": _describe_stretch(blueprint),
        "tiles": {split: splits[split] for split in SPLITS if splits[split]},
        "backgrounds": sum(outcome.backgrounds for outcome in outcomes),
        "labels": sum(outcome.labels for outcome in outcomes),
        "fragments": sum(outcome.fragments for outcome in outcomes),
        "never_turned": sum(outcome.never_turned for outcome in outcomes),
        "weather": dict(Counter(tile.weather for tile in tiles if tile.weather)),
        **describe_faults(blueprint.scenes.findings, failures),
        "notes": list(blueprint.notes),
    }
    if written:
        summary |= {
            "format": written.format,
            "codec": written.codec,
            "bytes": written.bytes,
            "reused": written.reused,
            "anchors": describe_anchors(written.anchors),
            "command": written.command,
        }
    return summary


def describe_faults(findings: Iterable[Finding], failures: Sequence[Finding]) -> dict[str, Any]:
    """Every failure is listed, and so is not among the findings again."""
    listed = set(failures)
    others = group_findings(finding for finding in findings if finding not in listed)
    return {"findings": others, "failures": list(map(str, failures))}


def group_findings(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    by_kind = defaultdict(list)
    for finding in findings:
        by_kind[finding.kind].append(finding)
    return [
        {"kind": kind, "count": len(found), "examples": list(map(str, found[:_EXAMPLES_PER_KIND]))}
        for kind, found in by_kind.items()
    ]


def describe_anchors(anchors: Anchors) -> dict[str, Any]:
    return {
        "sizes": [list(size) for size in anchors.sizes],
        "yolov5": anchors.yolov5,
        "mean_best_iou": round(anchors.mean_best_iou, 4),
        "recall": round(anchors.recall, 4),
    }


def _describe_stretch(blueprint: Blueprint) -> dict[str, Any] | None:
    """None where every scene keeps its values."""
    headers = [p.scene.header for p in blueprint.parts if is_stretched(p.scene.header, p.stretch)]
    if not headers:
        return None
    rule = StretchRule.parse(blueprint.recipe.stretch).for_scene(headers[0])
    return {"rule": str(rule), "dtype": blueprint.profile.dtype, "scenes": len(headers)}
