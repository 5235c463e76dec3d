"""GeoJSON, Shapefiles and GeoPackages on georeferenced rasters."""

import math
import sys

import numpy as np
import pytest
import shapely
from affine import Affine
from dialect_samples import SIZE, feature, geojson, geotiff, ring
from label_sets import build, class_names, kinds

from tilewright.errors import DataError, MissingExtraError
from tilewright.scenes.opening import open_scenes

UTM = "urn:ogc:def:crs:EPSG::32631"
EAST_NEIGHBOUR = Affine(0.5, 0, 500_100, 0, -0.5, 4_000_000)
RADIUS = 6_378_137


def utm(x0, y0, x1, y1):
    """The ring of these pixels of the default raster."""
    return [[500_000 + x / 2, 4_000_000 - y / 2] for x, y in ring(x0, y0, x1, y1)]


def boxes(scenes):
    return {scene.name: (scene.labels.xyxy.round(3) + 0).tolist() for scene in scenes}


def opened(root, *features, crs=UTM, name="labels.geojson", **options):
    geotiff(root / "a.tif")
    return open_scenes(build(root, {name: geojson(*features, crs=crs)}), **options)


@pytest.mark.parametrize("crs", [UTM, "EPSG:32631", None])
def test_coordinates_in_the_rasters_own_system(tmp_path, crs):
    scenes = opened(tmp_path, feature([utm(10, 20, 50, 60)]), crs=crs)
    assert boxes(scenes) == {"a.tif": [[10, 20, 50, 60]]}


@pytest.mark.parametrize("crs", [None, "urn:ogc:def:crs:OGC:1.3:CRS84", "EPSG:4326"])
@pytest.mark.parametrize("west", [1_000_000, math.pi * RADIUS - 70], ids=["", "date line"])
def test_longitude_and_latitude_are_reprojected(tmp_path, crs, west):
    geotiff(tmp_path / "a.tif", Affine(1, 0, west, 0, -1, 5_000_000), "EPSG:3857")
    degrees = [
        [math.degrees((west + x) / RADIUS), math.degrees(math.atan(math.sinh((5e6 - y) / RADIUS)))]
        for x, y in ring(10, 20, 50, 60)
    ]
    other_side = feature([ring(-100, -40, -99, -39)])
    files = {"x.geojson": geojson(feature([degrees]), other_side, crs=crs)}
    scenes = open_scenes(build(tmp_path, files))
    assert (boxes(scenes), scenes.unpaired_objects) == ({"a.tif": [[10, 20, 50, 60]]}, 1)


def test_one_file_covers_many_rasters_and_leaves_out_those_it_misses(tmp_path):
    geotiff(tmp_path / "east.tif", EAST_NEIGHBOUR)
    geotiff(tmp_path / "south.tif", Affine(0.5, 0, 500_000, 0, -0.5, 3_999_950))
    across, to_the_edge = feature([utm(190, 20, 230, 60)]), feature([utm(10, 90, 20, 100.001)])
    scenes = opened(tmp_path, across, to_the_edge, feature([utm(900, 0, 910, 10)]))
    assert boxes(scenes) == {
        "a.tif": [[190, 20, 200, 60], [10, 90, 20, 100]],
        "east.tif": [[0, 20, 30, 60]],
    }
    assert scenes.unpaired_objects == 1
    assert [f.path.name for f in scenes.findings if f.kind == "missing-labels"] == ["south.tif"]


def test_overlapping_rasters_with_their_own_files_get_each_object_once(tmp_path):
    geotiff(tmp_path / "b.tif", Affine(0.5, 0, 500_050, 0, -0.5, 4_000_000))
    geotiff(tmp_path / "empty.tif")
    both = feature([utm(110, 20, 150, 60)])
    build(tmp_path, {"b.geojson": geojson(both), "empty.geojson": geojson()})
    expected = {"a.tif": [[110, 20, 150, 60]], "b.tif": [[10, 20, 50, 60]], "empty.tif": []}
    assert boxes(opened(tmp_path, both, name="a.geojson")) == expected


def test_a_file_named_after_one_raster_may_still_cover_others(tmp_path):
    geotiff(tmp_path / "east.tif", EAST_NEIGHBOUR)
    features = feature([utm(10, 20, 50, 60)]), feature([utm(210, 20, 250, 60)])
    scenes = opened(tmp_path, *features, name="a.geojson")
    assert boxes(scenes) == dict.fromkeys(["a.tif", "east.tif"], [[10, 20, 50, 60]])  # noqa: RUF024


def test_two_files_add_up_on_one_raster(tmp_path):
    build(tmp_path, {"cars.geojson": geojson(feature([utm(1, 1, 9, 9)], label="car"))})
    scenes = opened(tmp_path, feature([utm(10, 20, 50, 60)], label="roof"))
    assert class_names(scenes) == {"a.tif": ["car", "roof"]}
    assert kinds(scenes) == ["joined-files"]


def test_parts_holes_lines_and_points(tmp_path):
    parts = [[utm(0, 0, 10, 10), utm(2, 2, 4, 4)], [[[*xy, 7.5] for xy in utm(20, 0, 30, 10)]]]
    line, point = feature(utm(1, 1, 5, 5), "LineString"), feature([500_001, 3_999_999], "Point")
    scenes = opened(tmp_path, feature(parts, "MultiPolygon", label="x"), line, point)
    assert scenes[0].labels.areas.tolist() == [200]
    found = sorted((f.kind, f.line) for f in scenes.findings)
    assert found == [("filled-holes", None), ("skipped-shape", 3), ("skipped-shape", 4)]


def test_the_class_comes_from_a_property(tmp_path):
    area = [utm(10, 20, 50, 60)]
    features = feature(area, Class="roof", code=3.0), feature(area, Class=None, code=4)
    usual = opened(tmp_path, *features)
    assert (class_names(usual), kinds(usual)) == ({"a.tif": ["roof", "object"]}, ["unknown-class"])
    assert opened(tmp_path, *features, class_property="code").class_names == ("3", "4")
    with pytest.raises(DataError, match="properties are: Class, code"):
        opened(tmp_path, *features, class_property="kind")


def test_xview_uses_its_pixel_boxes_and_class_names(tmp_path):
    def row(bounds, number, image="a.tif"):
        return feature([ring(0, 0, 1, 1)], bounds_imcoords=bounds, type_id=number, image_id=image)

    rows = row("10,20,50,60", 18.0), row("1,1,9,9", 75), row("", 18), row("1,1,9,9", 18, "gone.tif")
    scenes = opened(tmp_path, *rows, crs="urn:ogc:def:crs:OGC:1.3:CRS84")
    assert class_names(scenes) == {"a.tif": ["Small Car", "75"]}
    assert boxes(scenes)["a.tif"][0] == [10, 20, 50, 60]
    assert (len(scenes.class_names), scenes.unpaired_objects) == (61, 1)
    assert kinds(scenes) == ["missing-image", "skipped-shape", "unknown-class"]


@pytest.mark.parametrize(
    ("one", "crs", "cause"),
    [
        (feature([ring(10, 20, 11, 21)]), None, "no object lies on any raster"),
        (feature(utm(1, 1, 5, 5), "LineString"), UTM, "holds no polygon"),
        (feature([utm(1, 1, 5, 5)]), "EPSG:999999", "is unknown"),
        (feature([utm(1, 1, 5, 5)]), "a.prj", "is unknown"),
        (feature([[[1], [2], [3]]]), UTM, "without x and y"),
    ],
)
def test_refusals_name_the_cause(tmp_path, one, crs, cause):
    with pytest.raises(DataError, match=cause):
        opened(tmp_path, one, crs=crs)


@pytest.mark.parametrize("crs", [None, "EPSG:4326"])
def test_map_coordinates_are_not_taken_for_pixels(tmp_path, crs):
    text = geojson(feature([ring(10, 50, 10.001, 50.001)]), crs=crs)
    with pytest.raises(DataError, match="no georeference"):
        open_scenes(build(tmp_path, {"a.png": SIZE, "a.geojson": text}))


def test_deep_nesting_is_refused(tmp_path):
    nested = '{"type":"GeometryCollection","geometries":[' * 50_000
    text = '{"type":"FeatureCollection","features":[{"geometry":' + nested
    with pytest.raises(DataError, match="nested"):
        open_scenes(build(tmp_path, {"a.png": SIZE, "a.geojson": text}))


def write_layer(path, shapes, columns, crs="EPSG:32631", **options):
    raw = pytest.importorskip("pyogrio.raw")
    values = [np.array(column, object) for column in columns.values()]
    geometry = shapely.to_wkb(shapes)
    raw.write(path, geometry, values, list(columns), geometry_type="Unknown", crs=crs, **options)


ROOF = shapely.Polygon(utm(10, 20, 50, 60))


@pytest.mark.parametrize("name", ["roofs.shp", "roofs.gpkg"])
def test_gis_files(tmp_path, name):
    (tmp_path / "plain").mkdir()
    write_layer(tmp_path / "plain" / name, [ROOF, None], {"label": ["屋顶", "x"]})
    folder = (tmp_path / "plain").rename(tmp_path / "new! [1]; a#b%c")
    geotiff(folder / "a.tif")
    scenes = open_scenes(folder)
    assert (boxes(scenes), scenes.class_names) == ({"a.tif": [[10, 20, 50, 60]]}, ("屋顶",))
    assert kinds(scenes) == ["skipped-shape"]


def test_the_layers_of_a_geopackage_name_their_classes(tmp_path):
    geotiff(tmp_path / "a.tif")
    for layer in ("roofs", "pools"):
        write_layer(tmp_path / "x.gpkg", [ROOF], {}, layer=layer)
    assert class_names(open_scenes(tmp_path)) == {"a.tif": ["roofs", "pools"]}


def test_a_shapefile_without_its_side_files(tmp_path):
    geotiff(tmp_path / "a.tif")
    write_layer(tmp_path / "x.shp", [ROOF], {"label": ["屋顶"]}, encoding="gbk")
    for suffix in ("prj", "cpg"):
        (tmp_path / f"x.{suffix}").unlink()
    with pytest.raises(DataError, match="--encoding"):
        open_scenes(tmp_path)
    assert class_names(open_scenes(tmp_path, encoding="gbk")) == {"a.tif": ["屋顶"]}
    (tmp_path / "x.shx").unlink()
    with pytest.raises(DataError, match=r"needs its \.shx"):
        open_scenes(tmp_path)


def test_only_real_gis_files_reach_gdal(tmp_path, monkeypatch):
    pytest.importorskip("pyogrio")
    build(tmp_path, {"a.png": SIZE, "x.shp": "<OGRVRTDataSource></OGRVRTDataSource>"})
    with pytest.raises(DataError, match="not a Shapefile"):
        open_scenes(tmp_path)
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    with pytest.raises(MissingExtraError, match="gis"):
        open_scenes(tmp_path)
