"""Faults that only the image files show: damaged pixels, and one picture in two splits."""

import json
from collections.abc import Iterator
from contextlib import suppress

from tilewright.errors import DataError, Finding
from tilewright.export.folder import MANIFEST
from tilewright.imagery.bands import choose_bands
from tilewright.imagery.header import Header
from tilewright.imagery.survey import survey
from tilewright.parallel import Progress, run_tasks
from tilewright.planning.groups import identical_images, related_groups
from tilewright.scenes.scene import Scene, SceneSet


def undecodable_images(
    scenes: SceneSet, workers: int | None, progress: Progress | None
) -> Iterator[Finding]:
    faults = run_tasks(_decode, [scene.header for scene in scenes], workers)
    for done, fault in enumerate(faults, 1):
        if progress:
            progress(done, len(scenes))
        if fault:
            yield fault


def _decode(header: Header) -> Finding | None:
    try:
        survey(header, choose_bands(header, "all"))
    except DataError as error:
        return Finding("unreadable-image", error.message, header.path, severity="error")
    return None


def repeated_images(scenes: SceneSet) -> Iterator[Finding]:
    """Copies of a file, and other images that would let training see a held-out picture."""
    reported = set()
    for group in identical_images(scenes):
        first, *copies = (scenes[at] for at in group)
        for copy in copies:
            reported.add(copy.name)
            if _split(copy) == _split(first):
                message = f"is the same file as {first.name}"
                yield Finding("identical-images", message, copy.header.path)
            else:
                message = f"is in {_split(copy)} and the same file as {_placed(first)}; remove one"
                yield Finding("two-splits", message, copy.header.path, severity="error")
    if len(set(map(_split, scenes))) < 2:
        return
    as_cut = _tiles_as_cut(scenes)
    for group in related_groups(scenes):
        if all(scenes[at].name in as_cut for at in group):
            continue  # the blocks of one scene, which share no pixel
        first, *others = (scenes[at] for at in group)
        for other in others:
            if _split(other) != _split(first) and other.name not in reported:
                message = (
                    f"is in {_split(other)} but overlaps on the ground, or comes from the same "
                    f"picture, as {_placed(first)}; move them to one split"
                )
                yield Finding("related-images", message, other.header.path)


def _tiles_as_cut(scenes: SceneSet) -> set[str]:
    """In a folder that `cut` wrote, the paths that it gave its tiles."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        lines = (scenes.root / MANIFEST).read_bytes().splitlines()
        return {json.loads(line)["image"] for line in lines}
    return set()


def _split(scene: Scene) -> str:
    return scene.split or "no split"


def _placed(scene: Scene) -> str:
    return f"{scene.name} in {_split(scene)}"
