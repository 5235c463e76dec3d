"""Labels that were drawn on an image's stored pixels, before its EXIF turn."""

from affine import Affine

from tilewright.geometry.labels import Labels
from tilewright.geometry.repair import repair_labels
from tilewright.geometry.window import Rect
from tilewright.imagery.header import Header, read_header
from tilewright.imagery.orientation import upright_rect
from tilewright.scenes.scene import SceneSet


def precedes_the_turn(size: tuple[int, int] | None, header: Header) -> bool:
    """A tool that ignores the turn states the image's stored size."""
    stored = header.as_stored()
    return size == (stored.width, stored.height) != (header.width, header.height)


def unturned_scenes(scenes: SceneSet) -> dict[int, Header]:
    """The places of the scenes that were opened without their turn, and their upright headers."""
    if not any(finding.kind == "orientation" for finding in scenes.findings):
        return {}
    headers = enumerate(read_header(scene.header.path) for scene in scenes)
    return {at: own for at, own in headers if own.orientation != scenes[at].header.orientation}


def upright_labels(labels: Labels, header: Header) -> Labels:
    origin, right, down = (
        upright_rect(Rect(x, y, x, y), header.orientation, header.width, header.height)
        for x, y in ((0, 0), (1, 0), (0, 1))
    )
    x, y = origin.x0, origin.y0
    turn = Affine(right.x0 - x, down.x0 - x, x, right.y0 - y, down.y0 - y, y)
    return repair_labels(labels.transformed(turn)).labels  # A mirror reverses corners.
