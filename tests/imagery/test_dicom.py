import numpy as np
import pytest

from tilewright.errors import DataError, MissingExtraError
from tilewright.imagery import dicom
from tilewright.imagery.header import read_header
from tilewright.imagery.stretch import Stretch
from tilewright.imagery.survey import survey

pydicom = pytest.importorskip("pydicom")


@pytest.fixture
def write(tmp_path):
    def write(pixels, meaning="MONOCHROME2", compression=None, **fields):
        tags = pydicom.Dataset()
        tags.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
        tags.PatientName = "Doe^Jane"
        tags.set_pixel_data(pixels, meaning, 8 * pixels.itemsize)
        for name, value in fields.items():
            setattr(tags, name, value)
        if compression:
            tags.compress(compression)
        tags.save_as(tmp_path / "a.dcm", enforce_file_format=True)
        return tmp_path / "a.dcm"

    return write


@pytest.mark.parametrize("compression", [None, pydicom.uid.RLELossless])
def test_a_ct_window_is_in_rescaled_units_and_padding_is_a_hole(write, read_all, compression):
    stored = np.array([[-2000, 432, 532, 632]], np.int16)
    fields = {"RescaleSlope": 2, "RescaleIntercept": -1024, "PixelPaddingValue": -2000}
    path = write(stored, compression=compression, **fields)
    image, valid = read_all(path, Stretch((1,), (-160,), (240,), "float32"))
    assert image.ravel().tolist() == [0, 0, 0.5, 1] and valid.tolist() == [
        [False, True, True, True]
    ]
    assert survey(read_header(path), (1,)).histograms[0].values.tolist() == [-160, 40, 240]
    assert "Doe" not in repr(read_header(path))


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_monochrome1_is_shown_with_low_values_white(write, read_all, dtype):
    path = write(np.repeat(np.array([[0, 255]], dtype), 60, axis=0), "MONOCHROME1")
    assert read_all(path).image[0].tolist() == [[255], [0]]


def test_colour_is_kept(write, rng, read_all):
    pixels = rng.integers(0, 256, (6, 8, 3), np.uint8)
    assert np.array_equal(read_all(write(pixels, "RGB")).image, pixels)


def test_several_frames_are_refused_by_name(write):
    with pytest.raises(DataError, match=r"a\.dcm: a multi-frame DICOM file \(5 frames\)"):
        read_header(write(np.ones((5, 6, 6), np.uint16)))


def test_a_truncated_file_is_an_error(write, read_all):
    path = write(np.ones((60, 60), np.uint16))
    path.write_bytes(path.read_bytes()[:-999])
    with pytest.raises(DataError, match="cannot be decoded"):
        read_all(path)


def test_the_missing_extra_is_named(write, monkeypatch):
    monkeypatch.setattr(dicom, "find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match="'dicom' extra"):
        read_header(write(np.ones((6, 6), np.uint16)))


@pytest.mark.parametrize(
    ("fields", "limits"),
    [
        ({"WindowCenter": 40, "WindowWidth": 80}, "0,80"),
        ({"WindowCenter": [-600, 40], "WindowWidth": [1500, 400]}, "-1350,150"),
        ({}, "-160,240"),
    ],
)
def test_a_ct_slice_is_offered_its_window_and_a_radiograph_is_not(write, fields, limits):
    pixels = np.zeros((2, 2), np.int16)
    note = dicom.window_note(read_header(write(pixels, Modality="CT", **fields)))
    assert note.endswith(f"--stretch limits:{limits}")
    assert dicom.window_note(read_header(write(pixels, Modality="CR", **fields))) is None
