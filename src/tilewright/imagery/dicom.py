"""DICOM, through pydicom. Only the pixels and their meaning are read, never a patient field."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from tilewright.errors import DataError, MissingExtraError, TilewrightError
from tilewright.imagery.description import GREY, RGB, Header, check_size
from tilewright.imagery.pixels import Pixels

_SOFT_TISSUE = 40, 400  # the centre and width of a window, in Hounsfield units


def read_header(path: Path) -> Header:
    with _reading(path):
        from pydicom import dcmread

        tags = dcmread(path, stop_before_pixels=True)
        if "Rows" not in tags or "Columns" not in tags:
            raise DataError("this DICOM file holds no image; remove it from the source", path)
        if (frames := int(tags.get("NumberOfFrames") or 1)) > 1:
            raise DataError(
                f"a multi-frame DICOM file ({frames} frames); save each frame as a file", path
            )
        width, height = int(tags.Columns), int(tags.Rows)
        check_size(path, width, height, 1)
        meaning = tags.PhotometricInterpretation
        grey = meaning.startswith("MONOCHROME")
        rescaled = "ModalityLUTSequence" in tags or (
            float(tags.get("RescaleSlope") or 1) != 1 or float(tags.get("RescaleIntercept") or 0)
        )
        eight_bit = tags.BitsAllocated == 8 and not tags.get("PixelRepresentation") and not rescaled
        return Header(
            path,
            width,
            height,
            "dicom",
            GREY if grey else RGB,
            "uint8" if eight_bit or meaning == "PALETTE COLOR" else "float32",
            block=(width, height),
            may_have_holes=grey and tags.get("PixelPaddingValue") is not None,
            inverted=meaning == "MONOCHROME1",
        )


def decode(header: Header) -> Pixels:
    """Values after the rescale, such as Hounsfield units. Padding is not valid."""
    with _reading(header.path):
        from pydicom import dcmread
        from pydicom.pixels.processing import apply_color_lut, apply_modality_lut

        tags = dcmread(header.path)
        stored, valid = tags.pixel_array, None
        if header.may_have_holes:
            ends = [tags.PixelPaddingValue, tags.get("PixelPaddingRangeLimit")]
            # Files disagree on whether these tags are signed; their bits are the pixels' bits.
            padding = np.array([end for end in ends if end is not None]).astype(stored.dtype)
            valid = (stored < padding.min()) | (stored > padding.max())
        if tags.PhotometricInterpretation == "PALETTE COLOR":
            colours = apply_color_lut(stored, tags)[..., :3]
            image = colours >> (8 * (colours.itemsize - 1))
        else:
            image = apply_modality_lut(stored, tags)
        return Pixels(np.atleast_3d(image).astype(header.dtype), valid)


def window_note(header: Header) -> str | None:
    """Advice for a CT slice, whose percentiles span air to bone and leave soft tissue one grey."""
    if header.codec != "dicom":
        return None
    with suppress(DataError), _reading(header.path):
        from pydicom import dcmread

        tags = dcmread(header.path, stop_before_pixels=True)
        if tags.get("Modality") == "CT":
            own = tags.get("WindowCenter") is not None and tags.get("WindowWidth")
            # A file may offer several windows; the first is its default.
            window = np.ravel([tags.WindowCenter, tags.WindowWidth]) if own else _SOFT_TISSUE
            centre, width = map(float, np.reshape(window, (2, -1))[:, 0])
            return (
                "these are CT slices, and the default stretch hides differences in soft tissue. "
                f"For {'their own' if own else 'a usual'} window, add "
                f"--stretch limits:{centre - width / 2:g},{centre + width / 2:g}"
            )
    return None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if find_spec("pydicom") is None:
        raise MissingExtraError("dicom", f"Reading {path.name}")
    # Its warnings quote malformed fields, which may be personal. The filter stays, because
    # `catch_warnings` is not safe in threads.
    warnings.filterwarnings("ignore", module="pydicom")
    try:
        yield
    except TilewrightError:
        raise
    except Exception as error:  # pydicom and its decoders share no root class
        cause = str(error).partition("\n")[0]
        raise DataError(
            f"the DICOM image cannot be decoded ({cause}); export it again, uncompressed", path
        ) from error
