import numpy as np
import pytest
import shapely

from tilewright.errors import UsageError
from tilewright.geometry.labels import Flag, Labels
from tilewright.geometry.window import Window
from tilewright.planning.crops import CropPolicy, words_in

SIGNS = Labels.from_xyxy([[200, 300, 330, 340], [360, 310, 420, 345], [250, 400, 400, 450]])


def draws(policy, words=SIGNS, size=(1280, 720), count=300):
    rng = np.random.default_rng(0)
    return [policy.draw(words, *size, rng) for _ in range(count)]


def shares_inside(window, words):
    shapes = words.to_shapely()
    return shapely.area(shapely.intersection(shapes, shapely.Polygon(window.corners))) / words.areas


@pytest.mark.parametrize("size", [(1280, 720), (512, 512), (90, 3000), (1, 1)])
def test_windows_lie_inside_the_image(size):
    corners = np.array([w.corners for w in draws(CropPolicy(rotation=180), size=size, count=60)])
    assert corners.min() > -1e-6
    assert (corners < np.add(size, 1e-6)).all()


def test_stretch_and_angle_fill_their_ranges():
    a, b, _, d, e, _ = np.array([w.to_sample[:6] for w in draws(CropPolicy())]).T
    angles, stretches = np.degrees(np.arctan2(-d, a)), np.hypot(b, e) / np.hypot(a, d)
    assert (angles.min(), angles.max()) == pytest.approx((-10, 10), abs=0.3)
    assert (stretches.min(), stretches.max()) == pytest.approx((0.8, 1.2), abs=0.01)
    assert np.median(np.hypot(a, d)) == pytest.approx(1)


@pytest.mark.parametrize(("setting", "share"), [(0, 0), (0.125, 0.125), (1, 1), (None, 0.64)])
def test_no_word_is_cut_and_the_share_of_empty_crops_is_as_set(setting, share):
    inside = np.array([shares_inside(w, SIGNS) for w in draws(CropPolicy(empty_share=setting))])
    assert not ((inside > 0.01) & (inside < 0.99)).any()
    assert (inside.max(1) < 0.5).mean() == pytest.approx(share, abs=0.07)


def test_a_lone_word_in_a_huge_scene_is_found():
    word = SIGNS[:1]
    for window in draws(CropPolicy(empty_share=0), word, (40_000, 40_000), 20):
        assert shares_inside(window, word) == pytest.approx([1])


def test_lines_longer_than_the_crop_are_reduced_to_fit_unless_a_scale_is_given():
    lines = Labels.from_xyxy([[300, 300, 1300, 420], [350, 500, 1150, 600], [90, 900, 170, 940]])
    windows = draws(CropPolicy(), lines, (1600, 1200))
    whole = np.array([shares_inside(window, lines) for window in windows]) > 0.99
    assert (~whole.any(1)).mean() == pytest.approx(0.125, abs=0.05)
    assert whole.mean(0).min() > 0.2
    assert np.max([np.hypot(w.to_sample.a, w.to_sample.d) for w in windows]) == pytest.approx(1)
    for window in draws(CropPolicy(scale=1), lines, (1600, 1200), 20):
        assert np.hypot(window.to_sample.a, window.to_sample.d) == pytest.approx(1)


def test_a_word_in_the_corner_of_the_image_is_reached():
    word = Labels.from_xyxy([[0, 0, 90, 30]])
    shares = [shares_inside(w, word)[0] for w in draws(CropPolicy(empty_share=0), word, count=30)]
    assert min(shares) > 0.99


def test_the_search_ends_when_every_crop_cuts_a_word():
    word = Labels.from_xyxy([[0, 0, 1280, 720]])
    (window,) = draws(CropPolicy(), word, count=1)
    assert words_in(window, word).flags.tolist() == [Flag.IGNORED | Flag.CUT]


def test_without_stretch_or_turn_a_crop_is_a_slice():
    for window in draws(CropPolicy(height_stretch=(1, 1), rotation=0), count=10):
        assert np.array_equal(window.corners, window.corners.round())


def test_a_word_is_cut_between_one_and_ninety_nine_percent():
    lefts = np.array([10, -0.5, -2, -98, -99.5, -200])
    words = Labels.from_xyxy([[x, 0, x + 100, 10] for x in lefts])
    shown = words_in(Window.from_origin(0, 0, 128), words)
    assert shown.xyxy[:, 0].tolist() == [10, -0.5, -2, -98]
    assert shown.ignored.tolist() == [False, False, True, True]
    assert not words.ignored.any()


@pytest.mark.parametrize(
    "setting",
    [{"size": 0}, {"height_stretch": 0}, {"scale": (2, 1)}, {"rotation": -1}, {"empty_share": 2}],
)
def test_impossible_settings_are_refused(setting):
    with pytest.raises(UsageError, match=next(iter(setting))):
        CropPolicy(**setting)


def test_dense_text_is_not_passed_over_for_its_blank_margin():
    corners = np.array([(x * 61 + y * 17 % 60, y * 20) for x in range(15) for y in range(50)])
    words = Labels.from_xyxy(np.hstack([corners, corners + np.array([58, 18])]))
    for window in draws(CropPolicy(empty_share=0), words, (2400, 1000), 20):
        assert (~words_in(window, words).ignored).sum() > 0
