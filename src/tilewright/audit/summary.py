"""What `check` and `convert` print."""

from pathlib import Path
from typing import Any

from tilewright.audit.check import Checked
from tilewright.audit.convert import Converted
from tilewright.formats.writing import Feature
from tilewright.scenes.scene import SceneSet
from tilewright.wording import counted

_SHOWN = 20  # Findings of each kind.
_FATES = {
    Feature.ORIENTED.value: "written as their upright bounds",
    Feature.POLYGONS.value: "written as the boxes around them",
    Feature.PARTS.value: "each written as one shape",
    Feature.IGNORED.value: "left out, so a trainer will take them for background",
    Feature.CLASSES.value: "written as one class",
}
_LEFT_OUT = {
    "invalid": "with no area or outside the image",
    "unpaired": "whose image is missing or unreadable",
    "skipped": "drawn as lines or points",
    "other_classes": "of other classes",
}


def checked_text(checked: Checked, everything: bool = False) -> str:
    lines = []
    for kind, findings in checked.by_kind().items():
        lines.append(f"{findings[0].severity}: {kind} ({len(findings):,})")
        lines += [f"  {finding}" for finding in findings[: None if everything else _SHOWN]]
        if not everything and len(findings) > _SHOWN:
            lines.append(f"  and {len(findings) - _SHOWN:,} more; --all prints them")
    scenes = checked.scenes
    found = f"{counted(len(scenes), 'image')}, {counted(checked.objects, 'object')}"
    faults = (counted(checked.count(severity), severity) for severity in ("error", "warning"))
    lines.append(f"{found} ({scenes.format or 'no labels read'}): {', '.join(faults)}")
    return "\n".join(lines)


def converted_summary(
    scenes: SceneSet, converted: Converted, format: str, other_classes: int
) -> dict[str, Any]:
    """Plain JSON values. Each object of the source is written, left out, or an ignored region."""
    return {
        "from": scenes.format,
        "to": format,
        "scenes": len(scenes),
        "objects": converted.objects,
        "files": len(converted.files),
        "image_folders": list(converted.image_folders),
        "cannot_hold": converted.losses,
        "left_out": {
            "invalid": sum(scene.invalid for scene in scenes),
            "unpaired": scenes.unpaired_objects,
            "skipped": sum(finding.kind == "skipped-shape" for finding in scenes.findings),
            "other_classes": other_classes,
        },
    }


def converted_text(summary: dict[str, Any], out: Path) -> str:
    objects, images = counted(summary["objects"], "object"), counted(summary["scenes"], "image")
    lines = [f"Wrote {objects} of {images} from {summary['from']} to {summary['to']} in {out}"]
    lines += [
        f"{summary['to']} cannot hold {feature}: {count:,} {_FATES.get(feature, 'not kept')}"
        for feature, count in summary["cannot_hold"].items()
    ]
    lines += [
        f"Left out {counted(count, 'object')} {_LEFT_OUT[reason]}"
        for reason, count in summary["left_out"].items()
        if count
    ]
    folders = ", ".join(str(out / folder) for folder in summary["image_folders"])
    lines.append(f"The images were not copied; this layout expects them in {folders}")
    return "\n".join(lines)


def finding_lines(scenes: SceneSet) -> list[str]:
    """A line for each kind of fault in the source, with its first case."""
    groups = Checked(scenes, scenes.unreadable + scenes.findings).by_kind()
    return [f"{kind} ({len(own):,}): {own[0]}" for kind, own in groups.items()]
