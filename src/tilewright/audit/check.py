"""Every fault of a data set, with its file and line."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from tilewright.audit.image_faults import repeated_images, undecodable_images
from tilewright.audit.label_faults import doubtful_classes, duplicate_shapes
from tilewright.errors import Finding
from tilewright.parallel import Progress, using_workers
from tilewright.scenes.opening import open_scenes
from tilewright.scenes.scene import SceneSet

SEVERITIES = ("error", "warning", "note")
# Opening carries on past these, but each one loses an object or leaks one between splits.
_ERRORS = {"missing-image", "degenerate-shape", "outside-image", "two-splits"}


@dataclass(frozen=True)
class Checked:
    scenes: SceneSet
    findings: tuple[Finding, ...]  # The gravest first, then by kind, file and line.

    @property
    def objects(self) -> int:
        """Those of the images that were found, faulty or not."""
        return sum(len(scene.labels) + scene.invalid for scene in self.scenes)

    def count(self, severity: str) -> int:
        return sum(finding.severity == severity for finding in self.findings)

    def by_kind(self) -> dict[str, list[Finding]]:
        groups = defaultdict(list)
        for finding in self.findings:
            groups[finding.kind].append(finding)
        return dict(groups)

    def summary(self) -> dict[str, Any]:
        """Plain JSON values."""
        return {
            "format": self.scenes.format,
            "scenes": len(self.scenes),
            "objects": self.objects,
            **{f"{severity}s": self.count(severity) for severity in SEVERITIES},
            "findings": {
                kind: [
                    {
                        "severity": finding.severity,
                        "file": finding.path and str(finding.path),
                        "line": finding.line or None,
                        "message": finding.message,
                    }
                    for finding in findings
                ]
                for kind, findings in self.by_kind().items()
            },
        }


def check_folder(
    src: str | PathLike[str],
    *,
    missing_labels: str = "skip",
    classes: Sequence[str] = (),
    decode: bool = True,
    workers: int | None = None,
    progress: Progress | None = None,
    **opening: Any,
) -> Checked:
    """Open `src` as `tilewright.open` does, but carry on past each fault.

    Args:
        missing_labels: With "background", an image without labels is no fault.
        classes: The names that objects may have. By default, those of the set's own list.
        decode: Decode every image, to find damage that its header does not show.
        workers: Threads that decode. By default, one for each core.
        progress: Called with the images decoded so far, and their total.
        opening: Other keywords of `tilewright.open`.
    """
    # Images without labels are opened too, so that they are checked.
    with using_workers(workers):
        scenes = open_scenes(src, missing_labels="background", keep_going=True, **opening)
    findings = [
        *(replace(f, severity="error") if f.kind in _ERRORS else f for f in scenes.findings),
        *scenes.unreadable,
        *_without_labels(scenes, missing_labels),
        *duplicate_shapes(scenes),
        *doubtful_classes(scenes, classes, opening.get("encoding", "utf-8")),
        *repeated_images(scenes),
        *(undecodable_images(scenes, workers, progress) if decode else ()),
    ]
    findings.sort(key=lambda f: (SEVERITIES.index(f.severity), f.kind, str(f.path), f.line or 0))
    return Checked(scenes, tuple(findings))


def _without_labels(scenes: SceneSet, missing_labels: str) -> Iterator[Finding]:
    if not scenes.labelled:
        if not any(f.kind in ("unreadable-labels", "no-pairs") for f in scenes.findings):
            yield Finding("no-labels", scenes.why_unlabelled, scenes.root)
        return
    if missing_labels == "background":
        return
    # An image whose label file is broken is reported there, once.
    broken = {Path(f.path or "").stem for f in scenes.findings if f.kind == "unreadable-labels"}
    message = "has no labels, so `cut` leaves it out; --missing-labels background keeps it"
    for scene in scenes:
        if scene.label_path is None and scene.header.path.stem not in broken:
            yield Finding("missing-labels", message, scene.header.path)
