"""`tilewright evaluate`"""

from pathlib import Path
from typing import Any, Literal

from tilewright.cli.console import show
from tilewright.cli.flags import SourceFlags, Switch


def evaluate(
    predicted: Path,
    truth: Path,
    /,
    *,
    protocol: Literal["dota", "coco", "icdar"] | None = None,
    iou: float | None = None,
    max_detections: int | None = None,
    profile: Path | None = None,
    source: SourceFlags | None = None,
    json: Switch = False,
) -> None:
    """Score results by DOTA's, COCO's or ICDAR 2015's protocol.

    Parameters
    ----------
    predicted
        What predict or merge wrote, DOTA Task1 files, COCO results, or any label format.
    truth
        A labelled folder or image. Labels in pixels need no images.
    protocol
        Default: coco for a COCO file, icdar for text labels, and otherwise dota.
    iou
        A match needs more than this. Default: 0.5. COCO has its own ten thresholds.
    max_detections
        COCO scores this many boxes of each class in an image. Default: 100.
    profile
        The folder that cut wrote, which names the classes of results that have only ids.
    json
        Print JSON.
    """
    from tilewright.inference import evaluating
    from tilewright.planning.profile import Profile
    from tilewright.report.summary import group_findings

    scores = evaluating.evaluate(
        predicted,
        truth,
        classes=Profile.load(profile).classes if profile else None,
        protocol=protocol,
        iou=iou,
        max_detections=max_detections,
        **(source or SourceFlags()).keywords,
    )
    summary = {
        "protocol": scores.protocol,
        "images": scores.images,
        "figures": scores.figures,
        "classes": {name: row._asdict() for name, row in scores.classes.items()},
        "findings": group_findings(scores.findings),
        "notes": [],
        "failures": [],
    }
    show(summary, _as_text, json)


def _as_text(summary: dict[str, Any]) -> str:
    def figure(value: float | None) -> str:
        return "     -" if value is None else f"{value:.4f}"

    width = max(map(len, [*summary["classes"], *summary["figures"], "class"]))
    lines = [f"{summary['protocol'].upper()} protocol; images: {summary['images']:,}"]
    if summary["classes"]:
        lines.append(f"{'class':<{width}}      AP   objects  detections")
    for name, row in summary["classes"].items():
        counts = f"{row['objects']:>8,}  {row['detections']:>10,}"
        lines.append(f"{name:<{width}}  {figure(row['ap'])}  {counts}")
    lines += [f"{name:<{width}}  {figure(value)}" for name, value in summary["figures"].items()]
    return "\n".join(lines)
