import numpy as np

from tilewright.geometry.labels import Flag, Labels
from tilewright.report.drawing import class_colour, draw_labels, to_picture


def test_an_outline_is_centred_on_its_coordinates_and_the_source_is_unchanged():
    image = np.zeros((40, 60, 3), np.uint8)
    picture = draw_labels(image, Labels.from_xyxy([[10.5, 5.5, 30.5, 25.5]]))
    assert picture[15, :20, 0].argmax() == 10
    assert picture[15, 20:, 0].argmax() == 10
    assert picture[:15, 20, 0].argmax() == 5
    assert not image.any()


def test_each_part_is_closed_on_its_own():
    square = np.array([[5, 5], [15, 5], [15, 15], [5, 15]])
    points = np.concatenate([square, square + np.array([30, 0])])
    labels = Labels.from_points(points, [8], part_starts=[1, 0, 0, 0, 1, 0, 0, 0])
    picture = draw_labels(np.zeros((20, 50), np.uint8), labels)
    assert picture[10, 35].any()
    assert not picture[:, 20:30].any()


def test_classes_differ_in_colour_and_ignored_regions_are_grey():
    assert len({class_colour(class_id) for class_id in range(80)}) == 80
    labels = Labels.from_xyxy([[2, 2, 9, 9]], flags=Flag.IGNORED)
    picture = draw_labels(np.zeros((12, 12, 3), np.uint8), labels)
    assert picture.any()
    assert (picture[..., 0] == picture[..., 2]).all()


def test_floats_and_any_band_count_become_rgb():
    assert to_picture(np.full((2, 2, 1), 0.5, np.float32)).tolist() == [[[128] * 3] * 2] * 2
    assert to_picture(np.arange(8, dtype=np.uint8).reshape(1, 1, 8)).tolist() == [[[0, 1, 2]]]


def test_a_caption_in_any_script_stays_inside_the_picture():
    labels = Labels.from_xyxy([[90, 0, 99, 50]])
    plain = draw_labels(np.zeros((60, 100, 3), np.uint8), labels)
    captioned = draw_labels(np.zeros((60, 100, 3), np.uint8), labels, captions=["船 ship\n0.9"])
    assert not plain[:, :80].any()
    assert captioned[:12, :80].any()
