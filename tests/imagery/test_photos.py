import io
import struct

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from tilewright.errors import DataError
from tilewright.imagery.header import read_header
from tilewright.imagery.raster import open_raster


@pytest.fixture
def photo(rng):
    return Image.fromarray(rng.integers(0, 256, (24, 40, 3), np.uint8))


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_pixels_are_upright_as_a_viewer_shows_them(tmp_path, photo, read_all, orientation, suffix):
    path = tmp_path / f"photo{suffix}"
    photo.save(path, exif=exif(orientation))
    with Image.open(path) as stored:
        as_stored, shown = np.asarray(stored), ImageOps.exif_transpose(stored)
    header = read_header(path)
    assert (header.width, header.height) == shown.size
    assert np.array_equal(read_all(path).image, shown)
    with open_raster(header.as_stored()) as raster:
        assert np.array_equal(raster.read(raster.extent).image, as_stored)


@pytest.mark.parametrize(
    ("mode", "suffix", "shown"),
    [
        *[(mode, ".png", "L") for mode in ("1", "L", "LA")],
        *[(mode, ".png", "RGB") for mode in ("P", "RGB", "RGBA")],
        *[(mode, ".jpg", "RGB") for mode in ("RGB", "CMYK")],
        ("L", ".jpg", "L"),
        ("P", ".bmp", "RGB"),
        ("L", ".bmp", "L"),
        ("RGBA", ".webp", "RGB"),
        ("P", ".tif", "RGB"),
        ("1", ".tif", "RGB"),
        ("CMYK", ".tif", "RGB"),
    ],
)
def test_every_colour_mode_reads_as_grey_or_rgb(tmp_path, photo, read_all, mode, suffix, shown):
    path = tmp_path / f"photo{suffix}"
    photo.convert(mode).save(path)
    with Image.open(path) as saved:
        expected = np.atleast_3d(saved.convert(shown))
    image, valid = read_all(path)
    assert valid is None and np.array_equal(image, expected)


def test_a_16_bit_colour_png_keeps_its_depth(tmp_path, rng, read_all):
    cv2.imwrite(str(tmp_path / "a.png"), rng.integers(0, 4096, (60, 60, 3), np.uint16))
    assert read_header(tmp_path / "a.png").dtype == "uint16"
    image = read_all(tmp_path / "a.png").image
    assert (image.min(), image.max()) == (0, 255) and abs(image.mean() - 127) < 4


@pytest.mark.parametrize("kind", ["alpha.png", "alpha.webp", "palette.png", "key.png"])
def test_transparent_pixels_are_holes(tmp_path, read_all, kind):
    pixels = np.full((20, 20, 4), 200, np.uint8)
    pixels[:8] = 0
    if kind == "palette.png":
        image = Image.fromarray(pixels[..., 0]).convert("P")
        image.save(tmp_path / kind, transparency=0)
    elif kind == "key.png":
        Image.fromarray(pixels[..., :3]).save(tmp_path / kind, transparency=(0, 0, 0))
    else:
        Image.fromarray(pixels).save(tmp_path / kind, lossless=True)
    assert read_header(tmp_path / kind).may_have_holes
    image, valid = read_all(tmp_path / kind)
    assert np.array_equal(valid, pixels[..., 3] > 0) and np.array_equal(image, pixels[..., :3])


@pytest.mark.parametrize("name", ["really a png.JPG", "a#b?c!d [1] 图.png", "zip+x;%20.png"])
def test_the_name_does_not_matter(tmp_path, photo, read_all, name):
    try:
        photo.save(tmp_path / name, "PNG")
    except OSError:
        pytest.skip("this system has no such names")
    assert np.array_equal(read_all(tmp_path / name).image, photo)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("filler", [b"", b"\0" * 999])
def test_a_truncated_file_is_named_by_the_header_and_by_the_decoder(
    tmp_path, photo, suffix, filler
):
    path = tmp_path / f"cut{suffix}"
    photo.save(path)
    header = read_header(path)
    path.write_bytes(path.read_bytes()[:-200] + filler)
    with pytest.raises(DataError, match=r"cut\..*truncated"):
        read_header(path)
    with pytest.raises(DataError, match="truncated"), open_raster(header):
        pass


def test_a_thumbnail_does_not_hide_truncation_and_a_trailer_is_no_fault(tmp_path, photo, read_all):
    buffer, path = io.BytesIO(), tmp_path / "a.jpg"
    photo.save(buffer, "JPEG")
    jpeg = buffer.getvalue()
    content = jpeg[:2] + b"\xff\xe5" + struct.pack(">H", len(jpeg) + 2) + jpeg + jpeg[2:]
    path.write_bytes(content + b"a video follows")
    assert np.array_equal(read_all(path).image, Image.open(buffer))
    path.write_bytes(content[:-100])
    with pytest.raises(DataError, match="truncated"):
        read_header(path)


@pytest.mark.parametrize("lost", [slice(5000, 8000), slice(60, -20), slice(60_000, 70_000)])
def test_a_png_with_a_piece_missing_is_an_error(tmp_path, photo, read_all, lost):
    path = tmp_path / "a.png"
    photo.resize((900, 700)).save(path)
    content = bytearray(path.read_bytes())
    content[lost] = bytes(len(content[lost]))
    path.write_bytes(content)
    with pytest.raises(DataError, match="damaged"):
        read_all(path)


def test_a_progressive_jpeg_with_padding_between_its_markers(tmp_path, photo, read_all):
    path = tmp_path / "a.jpg"
    photo.save(path, progressive=True)
    with Image.open(path) as saved:
        expected = np.asarray(saved)
    path.write_bytes(path.read_bytes().replace(b"\xff\xdb", b"\xff\xff\xff\xdb", 1))
    assert np.array_equal(read_all(path).image, expected)


def test_broken_exif_leaves_the_image_as_stored(tmp_path, photo):
    photo.save(tmp_path / "a.jpg", exif=b"Exif\0\0nonsense")
    assert read_header(tmp_path / "a.jpg").orientation == 1


def test_an_image_replaced_after_its_header_was_read_is_an_error(tmp_path, photo):
    for path in (tmp_path / "a.jpg", tmp_path / "a.png"):
        photo.save(path)
        header = read_header(path)
        photo.resize((9, 9)).save(path)
        with pytest.raises(DataError, match="changed"), open_raster(header):
            pass


@pytest.fixture
def jpeg(rng):
    buffer = io.BytesIO()
    Image.fromarray(rng.integers(0, 256, (128, 128, 3), np.uint8)).save(buffer, "jpeg")
    return buffer.getvalue()


@pytest.mark.parametrize("change", ["lost", "repeated"])
def test_a_jpeg_whose_damage_would_shift_the_picture_is_an_error(tmp_path, jpeg, read_all, change):
    start, end = (4000, 5000) if change == "lost" else (5000, 4000)
    (tmp_path / "a.jpg").write_bytes(jpeg[:start] + jpeg[end:])
    with pytest.raises(DataError, match=r"a\.jpg: the image is damaged"):
        read_all(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"\xff\xd9", bytes(500) + b"\xff\xd9"),
        (b"\xff\xd9", b"twelve bytes\xff\xd9"),
        (b"\xff\xc0", b"what a camera left between two segments\xff\xc0"),
        (b"JFIF\0\x01", b"JFIF\0\x07"),
        (b"\0\x3f\0", b"\0\0\0"),  # the scan parameters of some phones
    ],
)
def test_a_harmless_oddity_of_a_jpeg_changes_no_pixel(tmp_path, jpeg, read_all, old, new):
    assert old in jpeg
    (tmp_path / "a.jpg").write_bytes(jpeg.replace(old, new, 1))
    assert np.array_equal(read_all(tmp_path / "a.jpg").image, Image.open(io.BytesIO(jpeg)))
