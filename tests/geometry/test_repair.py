import numpy as np
import pytest
import shapely

from tilewright.geometry.labels import Labels
from tilewright.geometry.repair import repair_labels

SQUARE = np.array([[0, 0], [10, 0], [10, 10], [0, 10]])


@pytest.mark.parametrize(
    ("order", "reason"),
    [
        ([0, 3, 2, 1], "anticlockwise corners"),
        ([0, 2, 1, 3], "crossed corners"),
        ([0, 1, 1, 2], "repeated, collinear or inward corner"),
    ],
)
def test_only_the_faulty_quad_is_repaired(order, reason):
    outline = Labels.from_polygons([SQUARE[:3]])
    given = Labels.concatenate([outline, Labels.from_quads([SQUARE, SQUARE[order]])])
    labels, reasons, invalid = repair_labels(given)
    assert {why: rows.tolist() for why, rows in reasons.items()} == {reason: [2]}
    assert not invalid.any() and np.array_equal(given.quads[2], SQUARE[order])
    np.testing.assert_allclose(labels.signed_part_areas(), [50, 100, 100])
    assert np.array_equal(labels.points[:7], given.points[:7])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [Labels.from_quads, Labels.from_polygons])
def test_shapes_without_area_are_invalid(make):
    shapes = [SQUARE, SQUARE * (1, 0), SQUARE + np.nan, SQUARE * 1e300]
    assert repair_labels(make(shapes)).invalid.tolist() == [False, True, True, True]


def test_exactly_the_outlines_that_shapely_calls_invalid_are_repaired():
    rng = np.random.default_rng(0)
    outlines = []
    for count in rng.integers(3, 9, 600):
        # Once round, twice round as a pentagram goes, backwards, and with stray corners.
        angles = np.arange(count) * rng.choice([1, 2, -1]) * 2 * np.pi / count
        angles += rng.normal(0, rng.choice([0.05, 1]), count)
        outlines.append(
            np.stack([np.cos(angles), np.sin(angles)], 1) * rng.uniform(5, 9, (count, 1))
        )
    labels, reasons, _ = repair_labels(Labels.from_polygons(outlines))
    crossed = [at for at, outline in enumerate(outlines) if not shapely.Polygon(outline).is_valid]
    assert reasons["self-crossing outline"].tolist() == crossed
    assert shapely.is_valid(labels.to_shapely()).all()


def test_a_stray_part_is_dropped():
    starts = [True, False, False, False, True, False]
    labels = Labels.from_points([*SQUARE, [20, 20], [30, 30]], [6], part_starts=starts)
    assert repair_labels(labels).labels.xyxy.tolist() == [[0, 0, 10, 10]]
