"""A scene with the bands and the stretch that a profile asks for."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tilewright.errors import DataError, Finding, UsageError
from tilewright.imagery.bands import choose_bands
from tilewright.imagery.description import RGB, Header
from tilewright.imagery.histogram import Histogram
from tilewright.imagery.pixels import Array
from tilewright.imagery.raster import Raster, open_raster
from tilewright.imagery.stretch import StretchRule, fit_stretch
from tilewright.imagery.survey import Validity
from tilewright.parallel import Work
from tilewright.planning.profile import Profile
from tilewright.planning.radiometry import Subject, fit_radiometry


class View(NamedTuple):
    header: Header
    raster: Raster
    validity: Validity | None = None


@contextmanager
def view_file(header: Header, profile: Profile) -> Iterator[View]:
    subject = Subject(header, bands_for(header, profile), pooled=False)
    rule = StretchRule.parse(profile.stretch)
    (fitted,), _ = fit_radiometry([subject], rule, profile.dtype, Work())
    if isinstance(fitted, Finding):
        raise DataError(fitted.message, fitted.path)
    with open_raster(header, fitted.stretch) as raster:
        yield View(header, raster, fitted.validity)


def view_array(array: Array, profile: Profile) -> View:
    """The array stands for a file's pixels: all its bands, not yet stretched."""
    if profile.source_dtypes == ("uint8",) and array.dtype != np.uint8:
        raise UsageError(
            f"the profile is of 8-bit scenes, and a {array.dtype} array would be stretched as "
            "they never were: pass uint8 values from 0 to 255"
        )
    if array.ndim not in (2, 3) or not array.size or array.dtype.kind not in "uif":
        raise UsageError(
            f"an image is height x width x bands of numbers, not {array.shape} of {array.dtype}"
        )
    array = np.atleast_3d(array)
    height, width, count = array.shape
    if count > 4 and height <= 4:
        raise UsageError(f"an image is height x width x bands; put the bands of {array.shape} last")
    colours = RGB if count == len(RGB) else ("undefined",) * count
    header = Header(Path("<array>"), width, height, "array", colours, array.dtype.name)
    bands, rule = bands_for(header, profile), StretchRule.parse(profile.stretch)
    if bands != tuple(range(1, count + 1)):
        array = array[..., [band - 1 for band in bands]]
    valid = np.asarray(np.isfinite(array).all(axis=2)) if array.dtype.kind == "f" else None
    histograms = None
    if rule.needs_histograms(header):
        histograms = tuple(Histogram.of_band(band, valid) for band in array.transpose(2, 0, 1))
    stretch = fit_stretch(header, bands, rule, profile.dtype, histograms)
    return View(header, Raster.from_array(stretch.apply(array), valid))


def bands_for(header: Header, profile: Profile) -> tuple[int, ...]:
    """The profile's bands of this scene. A grey one is repeated for a colour detector."""
    is_grey = header.band_count == 1 and (profile.bands is None or header.dtype == "uint8")
    if is_grey and profile.channels:
        return (1,) * profile.channels
    if isinstance(profile.bands, tuple) and max(profile.bands) > len(header.colours):
        wanted = f"was trained on bands {','.join(map(str, profile.bands))}"
    else:
        bands = choose_bands(header, profile.bands)
        if profile.channels in (None, len(bands)):
            return bands
        wanted = f"takes {profile.channels}"
    message = f"has {header.band_count} bands, but the detector {wanted}"
    raise DataError(f"{message}; give it a scene like those that it was trained on", header.path)
