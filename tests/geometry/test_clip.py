import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from made_scenes import tilted

from tilewright import Flag, Labels
from tilewright.geometry.clip import clip_labels

TILE = shapely.box(0, 0, 100, 100)


def test_boxes_are_whole_cut_or_gone():
    boxes = [[10, 10, 20, 20], [90, 0, 130, 10], [100, 0, 110, 10], [0, 0, 100, 100]]
    labels, index, visible = clip_labels(Labels.from_xyxy(boxes, [5, 6, 7, 8]), 100, 100)
    assert (index.tolist(), labels.class_ids.tolist()) == ([0, 1, 3], [5, 6, 8])
    assert visible.tolist() == [1, 0.25, 1]
    assert labels.xyxy[1].tolist() == [90, 0, 100, 10]
    assert labels.has(Flag.CUT).tolist() == [False, True, False]


@given(st.integers(0, 10_000))
def test_a_cut_oriented_box_stays_inside_and_keeps_its_angle(seed):
    rng = np.random.default_rng(seed)
    shapes = rng.uniform((-10, -10, 20, 4, 0), (110, 110, 70, 40, 360), (60, 5))
    source = Labels.from_quads([tilted(*shape) for shape in shapes])
    labels, index, visible = clip_labels(source, 100, 100)

    pieces = shapely.intersection(source.to_shapely(), TILE)
    assert index.tolist() == np.flatnonzero(shapely.area(pieces) > 0).tolist()
    assert visible == pytest.approx(shapely.area(pieces[index]) / source.areas[index])
    assert labels.points.min() >= 0 and labels.points.max() <= 100
    for quad, own, share in zip(labels.quads, index, visible, strict=True):
        if share > 0.67:
            refitted = cv2.minAreaRect(quad.astype(np.float32))[2]
            assert abs((refitted - shapes[own, 4] + 45) % 90 - 45) < 2
            rectangle = shapely.Polygon(cv2.boxPoints(cv2.minAreaRect(quad.astype(np.float32))))
            assert (rectangle & pieces[own]).area > 0.75 * pieces[own].area
            assert share == 1 or shapely.Polygon(quad).distance(TILE.exterior) < 1e-6
            assert pieces[own].buffer(1e-6).covers(shapely.Polygon(quad))


def test_the_first_corner_stays_first():
    quad = tilted(90, 50, 40, 10, 200)
    assert clip_labels(Labels.from_quads([quad]), 100, 100).labels.quads[0, 1] == pytest.approx(
        quad[1]
    )


def test_a_polygon_cut_in_two_stays_one_object_with_a_tight_box():
    arch = [(90, 10), (120, 10), (120, 60), (80, 60), (80, 50), (110, 50), (110, 20), (90, 20)]
    labels = clip_labels(Labels.from_polygons([arch]), 100, 100).labels
    assert len(labels) == 1 and len(labels.polygons(0)) == 2
    assert labels.areas.tolist() == [300] and labels.xyxy.tolist() == [[80, 10, 100, 60]]


def test_a_polygon_around_a_corner_does_not_show():
    hook = [(80, 105), (105, 105), (105, 80), (115, 80), (115, 115), (80, 115)]
    assert len(clip_labels(Labels.from_polygons([hook]), 100, 100).labels) == 0


@given(st.integers(0, 10_000))
def test_the_visible_share_of_any_outline_equals_shapelys(seed):
    rng = np.random.default_rng(seed)
    bearings = np.linspace(0, rng.choice([-2, 2]) * np.pi, 9, endpoint=False)
    spokes = rng.uniform(5, 90, (30, 9, 1)) * np.stack([np.cos(bearings), np.sin(bearings)], 1)
    source = Labels.from_polygons(list(np.rint(spokes + rng.uniform(-40, 140, (30, 1, 2)))))
    labels, index, visible = clip_labels(source, 100, 100)
    areas = shapely.area(shapely.intersection(source.to_shapely(), TILE))
    assert index.tolist() == np.flatnonzero(areas > 1e-4).tolist()
    assert visible * source.areas[index] == pytest.approx(areas[index])
    assert labels.areas == pytest.approx(areas[index])
