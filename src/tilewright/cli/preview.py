"""`tilewright preview`"""

import sys
import warnings
from pathlib import Path
from typing import Literal

from tilewright.cli.console import note
from tilewright.cli.flags import SourceFlags


def preview(
    src: Path,
    out: Path,
    /,
    *,
    source: SourceFlags | None = None,
    maps: Literal["east", "db"] = "east",
    count: int = 4,
    size: int = 512,
    seed: int = 0,
) -> None:
    """Draw text samples beside their target maps.

    Parameters
    ----------
    src
        A folder of images and text labels, or one image.
    out
        The PNG file to write.
    maps
        east: score, distances, angle and ignored. db: the shrunk and threshold maps and masks.
    count
        Samples to draw, one to a row.
    size
        The side of a sample, in pixels.
    seed
        Another number draws other samples.
    """
    from tilewright.datasets.arguments import describe_faults
    from tilewright.report.preview import write_preview
    from tilewright.scenes.opening import open_scenes

    scenes = open_scenes(src, **(source or SourceFlags()).keywords)
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        write_preview(scenes, out, maps=maps, count=count, size=size, seed=seed)
    for message in filter(None, [describe_faults(scenes), *(one.message for one in caught)]):
        note(str(message))
    print(f"Wrote {out}", file=sys.stderr)
