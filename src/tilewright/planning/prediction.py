"""The windows at which a trained detector sees a scene as it saw its validation tiles."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tilewright.errors import DataError
from tilewright.geometry.window import Rect, Window
from tilewright.planning.frame import Frame
from tilewright.planning.grid import grid
from tilewright.planning.profile import Profile
from tilewright.planning.resolutions import ground_pixel, scene_scales, scene_starts

if TYPE_CHECKING:
    from tilewright.imagery.header import Header
    from tilewright.imagery.survey import Validity


def prediction_windows(
    header: Header, profile: Profile, validity: Validity | None = None, overlap: int | None = None
) -> list[Window]:
    """The grid at each resolution, finest first. `overlap` replaces the profile's."""
    pixel = ground_pixel(header, profile.native) if profile.unit == "metres" else (1.0, 1.0)
    if pixel is None:
        raise DataError(
            "the profile's resolutions are in metres, but this scene has no georeference; "
            "state its metres per pixel with --native",
            header.path,
        )
    whole = Rect(0, 0, header.width, header.height)
    (start,), (one_tile,) = scene_starts(np.array([whole[2:]]), np.array([pixel]), profile)
    windows = []
    for resolution, factors in scene_scales(float(start), one_tile, pixel, profile).items():
        frame = Frame(whole, profile.size, factors, validity=validity)
        shared = profile.overlap_at(resolution) if overlap is None else overlap
        windows += frame.windows(grid(frame, shared))
    return windows
