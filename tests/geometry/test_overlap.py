import itertools

import numpy as np
import pytest
import shapely
from shapely import affinity

from tilewright.geometry.overlap import overlapping_pairs, polygon_iou


def scatter(seed, count=40):
    rng = np.random.default_rng(seed)
    corners, sides = rng.uniform(0, 100, (count, 2)), rng.uniform(2, 40, (count, 2))
    boxes = shapely.box(*corners.T, *(corners + sides).T)
    angles = rng.uniform(0, 180, count) * rng.integers(0, 2, count)
    return np.array([affinity.rotate(box, angle) for box, angle in zip(boxes, angles, strict=True)])


def test_iou_of_known_shapes():
    square, flat = shapely.box(0, 0, 2, 2), shapely.Polygon([(0, 0), (1, 1), (2, 2)])
    others = [shapely.box(1, 0, 3, 2), affinity.rotate(square, 45), flat, shapely.Polygon()]
    iou = polygon_iou(np.array([square] * 4), np.array(others))
    assert iou == pytest.approx([1 / 3, 2**-0.5, 0, 0])


@pytest.mark.parametrize("min_ios", [0, 0.4])
def test_pairs_within_one_array_match_brute_force(min_ios):
    shapes = scatter(0)
    expected = {
        (i, j): a.intersection(b).area / a.union(b).area
        for (i, a), (j, b) in itertools.combinations(enumerate(shapes), 2)
        if a.intersection(b).area > min_ios * min(a.area, b.area)
    }
    found = overlapping_pairs(shapes, min_ios=min_ios)
    assert list(zip(found.first, found.second, strict=True)) == list(expected)
    assert found.iou == pytest.approx(list(expected.values()))


def test_only_polygons_of_one_group_pair_up():
    first, second, groups = scatter(1), scatter(2), np.arange(40) % 3
    found = overlapping_pairs(first, second, first_groups=groups, second_groups=groups)
    assert list(zip(found.first, found.second, strict=True)) == [
        (i, j)
        for i, j in itertools.product(range(40), repeat=2)
        if i % 3 == j % 3 and first[i].intersects(second[j])
    ]


def test_touching_and_absent_polygons_make_no_pairs():
    touching = shapely.box([0, 1], 0, [1, 2], 1)
    nothing = touching[:0]
    for arrays in [(touching,), (nothing,), (touching, nothing), (nothing, touching)]:
        assert len(overlapping_pairs(*arrays)) == 0


@pytest.mark.parametrize("cut", [False, True])
def test_small_polygons_of_any_shape_share_the_area_that_shapely_finds(cut):
    """Whole-number corners far from the origin: edges coincide, touch, and run straight down."""
    random = np.random.default_rng(0)
    corners = random.integers(0, 6, (200, 4, 2)) + random.integers(0, 9, (200, 1, 2)) + 1e5
    quads = shapely.polygons(corners)
    quads = quads[shapely.is_valid(quads)]
    if cut:  # into three to eight corners, or two parts
        quads = shapely.intersection(quads, shapely.box(*np.array([3.5, 3.5, 9.5, 9.5]) + 1e5))
        quads = quads[np.isin(shapely.get_type_id(quads), (3, 6))]
    pairs = overlapping_pairs(quads, quads)
    ours = np.zeros((len(quads), len(quads)))
    ours[pairs.first, pairs.second] = pairs.shared
    theirs = shapely.area(shapely.intersection(quads[:, None].copy(), quads))
    assert np.array_equal(ours > 0, theirs > 1e-8)
    assert ours == pytest.approx(theirs, abs=1e-8)
