from dataclasses import replace

import numpy as np
import pytest
from inference.stand_ins import assert_same_objects, grid, sight, tilted

from tilewright.geometry.labels import Kind, Labels
from tilewright.geometry.window import Window
from tilewright.inference.merging import merge_tiles

LEFT, RIGHT = Window.from_origin(0, 0, 100), Window.from_origin(80, 0, 100)
COARSE = Window.from_origin(0, 0, 100, 2)


def merged(truth, windows, size, shape="box", least_visible=0.0):
    found = [sight(truth, window, shape, least_visible) for window in windows]
    return merge_tiles(found, windows, *size)


def boxes(*rows):
    """From (left, top, right, bottom, score)."""
    table = np.reshape(rows, (-1, 5))
    return Labels.from_xyxy(table[:, :4], scores=table[:, 4])


@pytest.mark.parametrize("overlap", [0, 8, 18, 40])
@pytest.mark.parametrize("factors", [(1,), (1, 4)])
def test_a_small_object_on_a_large_one_across_a_seam(overlap, factors):
    left = 82 if overlap == 18 else 88  # there it fills the overlap, and touches both tiles' edges
    truth = Labels.from_xyxy([[30, 20, 170, 80], [left, 40, left + 18, 52]])
    assert_same_objects(merged(truth, grid(300, 100, 100, overlap, factors), (300, 100)), truth)


def test_a_small_object_in_parts_on_a_large_one_seen_only_at_a_coarse_resolution():
    found = [boxes([70, 40, 100, 50, 0.9]), boxes([0, 40, 30, 50, 0.9]), boxes([5, 5, 85, 45, 1])]
    result = merge_tiles(found, [LEFT, RIGHT, COARSE], 180, 100)
    assert result.xyxy.tolist() == [[10, 10, 170, 90], [70, 40, 110, 50]]


@pytest.mark.parametrize("overlap", [20, 70])
def test_crossing_boxes_and_ships_side_by_side_all_survive(overlap):
    crossing = [(95, 40, 60, 4, 40), (95, 40, 60, 4, -40)]
    moored = [(70 + 9 * berth, 140, 60, 6, 45) for berth in range(7)]
    truth = tilted(*crossing, *moored)
    result = merged(truth, grid(200, 200, 100, overlap), (200, 200), "quad")
    assert_same_objects(result, truth, 0.7 if overlap == 20 else 0.999)


def test_a_fragment_yields_to_the_whole_object_whatever_its_score():
    found = [boxes([90, 10, 99, 30, 0.99]), boxes([10, 10, 50, 30, 0.4])]
    result = merge_tiles(found, [LEFT, RIGHT], 180, 100)
    assert result.xyxy.tolist() == [[90, 10, 130, 30]]
    assert result.scores.tolist() == [0.4]


@pytest.mark.parametrize("shrunk", [0.65, 0.8])
def test_an_oriented_fragment_that_stops_short_of_the_edge_yields_too(shrunk):
    truth = tilted((100, 50, 120, 30, 20))
    piece = sight(truth, LEFT, "label").quads
    centre = piece.mean(axis=1)
    short = Labels.from_quads(centre + (piece - centre) * shrunk, scores=0.9)
    whole = replace(sight(truth, COARSE, "quad"), scores=np.array([0.4]))
    assert_same_objects(merge_tiles([short, whole], [LEFT, COARSE], 180, 100), truth)


@pytest.mark.parametrize("factors", [(1,), (1, 2)])
def test_oriented_neighbours_that_only_come_near_a_seam_stay_two(factors):
    truth = tilted(*((x, 50, 14, 8, 10) for x in (89, 111, 189, 211)))
    assert_same_objects(merged(truth, grid(400, 100, 100, 0, factors), (400, 100), "quad"), truth)


def test_the_upright_box_of_a_slanting_tip_yields_too():
    truth = tilted((120, 50, 70, 4, 45))
    result = merged(truth, [LEFT, RIGHT], (180, 100))
    assert np.allclose(result.xyxy, truth.xyxy)


def test_a_box_away_from_inner_edges_is_never_a_fragment():
    # It lies within the large box, and touches only the scene's own edge.
    found = [boxes([0, 0, 20, 20, 0.5]), Labels.empty(), boxes([0, 0, 80, 40, 0.9])]
    assert len(merge_tiles(found, [LEFT, RIGHT, COARSE], 180, 100)) == 2


@pytest.mark.parametrize("shape", ["box", "label", "outline"])
@pytest.mark.parametrize("overlap", [0, 30])
def test_an_object_that_no_tile_saw_whole_is_joined(shape, overlap):
    rectangle = {"box": (150, 160, 260, 130, 0), "label": (150, 45, 260, 20, 8)}
    truth = tilted(rectangle.get(shape, (150, 160, 260, 130, 20)))
    result = merged(truth, grid(320, 320, 100, overlap), (320, 320), shape)
    assert_same_objects(result, truth, 0.95 if shape == "label" else 0.999)
    assert result.kinds[0] == {"box": Kind.BOX, "label": Kind.ORIENTED}.get(shape, Kind.POLYGON)


def test_a_fragment_with_no_other_sighting_is_kept():
    result = merge_tiles([boxes([90, 10, 100, 30, 0.6]), Labels.empty()], [LEFT, RIGHT], 180, 100)
    assert result.xyxy.tolist() == [[90, 10, 100, 30]]


@pytest.mark.parametrize(("coarse_score", "left"), [(0.8, 21), (0.9, 20)])
def test_the_best_score_gives_the_box_and_among_equals_the_finest(coarse_score, left):
    found = [boxes([10, 10, 30, 30, coarse_score]), boxes([21, 21, 59, 59, 0.8])]
    assert merge_tiles(found, [COARSE, LEFT], 180, 100).xyxy[:, 0].tolist() == [left]


def test_among_equals_a_tile_that_cannot_hold_the_object_does_not_give_its_box():
    found = [boxes([20, 20, 90, 60, 1]), boxes([10, 10, 60, 30, 1])]
    assert merge_tiles(found, [LEFT, COARSE], 180, 100).xyxy.tolist() == [[20, 20, 120, 60]]


def test_classes_and_boxes_of_one_tile_stay_apart():
    truth = Labels.from_xyxy([[83, 10, 96, 40], [83, 10, 96, 40], [83, 12, 96, 42]], [0, 1, 0])
    assert_same_objects(merged(truth, [LEFT, RIGHT, COARSE], (180, 100)), truth)


def test_a_sliver_that_fits_two_objects_does_not_make_them_one():
    found = [boxes([95, 10, 100, 30, 1]), boxes([15, 10, 25, 30, 1]), boxes([47.5, 5, 80, 15, 1])]
    result = merge_tiles(found, [LEFT, RIGHT, COARSE], 180, 100)
    assert sorted(result.xyxy[:, 2].tolist()) == [105, 160]


def test_boxes_are_clamped_and_those_off_the_scene_or_without_area_are_dropped():
    found = boxes([-1, 5, 20, 61, 1], [70, 70, 90, 90, 1], [5, 5, 5, 9, 1], [np.nan, 0, 9, 9, 1])
    assert merge_tiles([found], [LEFT], 100, 60).xyxy.tolist() == [[0, 5, 20, 60]]


def test_no_tiles_and_no_boxes_give_empty_labels_with_scores():
    assert merge_tiles([], [], 9, 9).scores.tolist() == []
    assert merge_tiles([Labels.empty()], [LEFT], 9, 9).scores.tolist() == []


@pytest.mark.parametrize("seed", [0, 3])
@pytest.mark.parametrize("least_visible", [0, 0.67])
@pytest.mark.parametrize("shape", ["box", "quad"])
def test_a_crowded_scene_comes_back_exactly(shape, least_visible, seed):
    random = np.random.default_rng(seed)
    lengths = np.append(random.uniform(6, 36, 400), random.uniform(40, 140, 15))
    centres = random.uniform(80, 520, (len(lengths), 2))
    widths, angles = lengths * random.uniform(0.2, 1, 415), random.uniform(0, 180, 415)
    rectangles = np.column_stack([centres, lengths, widths, angles])
    truth = tilted(*rectangles, class_ids=random.integers(0, 2, 415))
    truth = replace(truth, scores=random.uniform(0.3, 1, 415))
    windows = grid(600, 600, 128, 52, (1, 2, 8))
    result = merged(truth, windows, (600, 600), shape, least_visible)
    expected = Labels.from_xyxy(truth.xyxy, truth.class_ids) if shape == "box" else truth
    assert_same_objects(result, expected)
    assert (np.diff(result.scores) <= 0).all()


def test_jittered_boxes_give_each_object_once():
    random = np.random.default_rng(0)
    corners = np.mgrid[10:560:45, 10:560:45].reshape(2, -1).T + random.uniform(0, 5, (169, 2))
    truth = Labels.from_xyxy(np.hstack([corners, corners + random.uniform(20, 38, (169, 2))]))
    windows = grid(600, 600, 128, 40, (1, 2))
    exact = [sight(truth, window, least_visible=0.2).xyxy for window in windows]
    found = [
        Labels.from_xyxy(xyxy + random.uniform(-1, 1, xyxy.shape), scores=random.random(len(xyxy)))
        for xyxy in exact
    ]
    assert_same_objects(merge_tiles(found, windows, 600, 600), truth, 0.65)
