"""Pixels through GDAL: palettes, nodata, NaN, alpha and masks."""

from functools import reduce

import cv2
import numpy as np
from rasterio.enums import MaskFlags

from tilewright.geometry.window import Rect
from tilewright.imagery import gdal, photo
from tilewright.imagery.description import Header
from tilewright.imagery.pixels import Array, Mask, Pixels, has_value
from tilewright.imagery.source import changed

# In a colour photograph, nodata must fill a square this wide to be a hole and not a highlight.
_SMALLEST_HOLE = 3


class GdalSource:
    def __init__(self, header: Header, bands: tuple[int, ...]) -> None:
        if header.codec in photo.CODECS:
            photo.check_complete(header.path, header.codec)
        stored = header.as_stored()
        self._header, self._bands = header, list(bands)
        self._extent = Rect(0, 0, stored.width, stored.height)
        self._dataset = dataset = gdal.open_dataset(header.path, header.codec)
        if dataset.shape != (stored.height, stored.width):
            dataset.close()
            raise changed(header)
        with gdal.blaming(header.path):
            self._palette = self._read_palette() if gdal.has_palette(dataset) else None
            bits = int(dataset.tags(1, ns="IMAGE_STRUCTURE").get("NBITS", 8))
            self._gain = 255 // (2**bits - 1) if bits < 8 else 1
            self._nodata = dataset.nodatavals
            flags = set(dataset.mask_flag_enums[0]) if header.may_have_holes else set()
            self._masked = flags == {MaskFlags.per_dataset}
            # Asking for the alpha band makes it data: near infrared is often marked as alpha.
            self._alpha = [
                band
                for band, colour in enumerate(dataset.colorinterp, 1)
                if colour.name == "alpha" and band not in bands
            ][:1]
        self._is_photo = (
            header.dtype == "uint8"
            and self._palette is None
            and 3 <= dataset.count <= 4
            and None not in self._nodata
        )
        self._strips = None
        if header.streamed:
            from tilewright.imagery.strips import StripReader

            self._strips = StripReader(header.path)

    def close(self) -> None:
        if self._strips:
            self._strips.close()
        self._dataset.close()

    def read(self, rect: Rect) -> Pixels:
        with gdal.blaming(self._header.path):
            masks = []
            if self._palette is not None:
                indices = self._read([1], rect)[..., 0]
                planes = [_look_up(self._palette[band - 1], indices) for band in self._bands]
                image = np.stack(planes).transpose(1, 2, 0)
                if self._header.may_have_holes:
                    masks.append(_look_up(self._palette[3], indices) != 0)
                if self._alpha:
                    masks.append(self._read(self._alpha, rect)[..., 0] != 0)
            elif self._is_photo:
                image, filled = self._read_photo(rect)
                masks.append(filled)
            else:
                image = self._read(self._bands + self._alpha, rect)
                if self._alpha:
                    masks.append(image[..., -1] != 0)
                    image = image[..., :-1]
                if self._header.may_have_holes:
                    masks += self._filled(image, self._bands)
                if self._gain != 1:
                    image = image * np.uint8(self._gain)
            if self._masked:
                masks.append(self._dataset.read_masks(1, window=_window(rect)) != 0)
        valid = reduce(np.logical_and, masks) if masks else None
        return Pixels(image, None if valid is None or valid.all() else valid)

    def _read(self, bands: list[int], rect: Rect) -> Array:
        """Planes are quicker, but for a plain JPEG or PNG, which GDAL decodes in place."""
        header, dtype = self._header, self._dataset.dtypes[0]
        if dtype == "uint8" and header.codec in photo.CODECS and not header.may_have_holes:
            planes = np.empty((rect.height, rect.width, len(bands)), dtype).transpose(2, 0, 1)
        else:
            planes = np.empty((len(bands), rect.height, rect.width), dtype)
        if self._strips:
            self._strips.read(bands, rect, planes)
        else:
            self._dataset.read(bands, window=_window(rect), out=planes)
        return planes.transpose(1, 2, 0)

    def _filled(self, image: Array, bands: list[int]) -> list[Mask]:
        """Where at least one band has a value; no mask when one band always has."""
        filled = np.zeros(image.shape[:2], bool)
        for channel, band in enumerate(bands):
            present = has_value(image[..., channel], self._nodata[band - 1])
            if present is None or (filled := filled | present).all():
                return []
        return [filled]

    def _read_photo(self, rect: Rect) -> tuple[Array, Mask]:
        """A margin is read too, so that the mask does not depend on where `rect` ends."""
        around = rect.grown(_SMALLEST_HOLE - 1).intersection(self._extent)
        image = self._read(list(self._dataset.indexes), around)
        holes = np.ones(image.shape[:2], bool)
        for band in self._dataset.indexes:
            if band not in self._alpha:
                holes &= image[..., band - 1] == self._nodata[band - 1]
        square = np.ones((_SMALLEST_HOLE, _SMALLEST_HOLE), np.uint8)
        valid = cv2.morphologyEx(holes.view(np.uint8), cv2.MORPH_OPEN, square) == 0
        for band in self._alpha:
            valid &= image[..., band - 1] != 0
        inner = Pixels(image, valid).crop(rect, around)
        assert inner.valid is not None
        return inner.image[..., [band - 1 for band in self._bands]], inner.valid

    def _read_palette(self) -> Array:
        """(4, entries): red, green, blue and alpha."""
        palette = np.zeros((np.iinfo(self._dataset.dtypes[0]).max + 1, 4), np.uint8)
        for index, colour in self._dataset.colormap(1).items():
            if index < len(palette):
                palette[index] = (*colour[:3], 0 if index == self._dataset.nodata else colour[3])
        return palette.T.copy()


def _look_up(table: Array, indices: Array) -> Array:
    return np.asarray(cv2.LUT(indices, table) if indices.dtype == np.uint8 else table[indices])


def _window(rect: Rect) -> tuple[tuple[int, int], tuple[int, int]]:
    return (rect.y0, rect.y1), (rect.x0, rect.x1)
