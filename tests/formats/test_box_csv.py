import numpy as np
import pytest
from dialect_samples import SIZE
from label_sets import build, class_names, kinds

from tilewright.errors import DataError
from tilewright.scenes.opening import open_scenes

HEADER = "image,xmin,ymin,xmax,ymax,label\n"


def opened(root, text, name="boxes.csv", **options):
    return open_scenes(build(root, {"a.png": SIZE, "b.png": SIZE, name: text}), **options)


@pytest.mark.parametrize(
    "text",
    [
        ",label,ymax,xmax,ymin,xmin,image_path\n0,car,60,50.5,20,10,C:\\data\\a.png",
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,200,100,car,10,20,50.5,60",
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\ncar,10,20,40.5,40,a.png",
        "File Name, Class, X1 (px), Y1 (px), X2 (px), Y2 (px)\na.png, car, 10, 20, 50.5, 60",
        "image,x_center,y_center,w,h,category\na.png,30.25,40,40.5,40,car",
        "ImageID,LabelName,XMin,XMax,YMin,YMax\na,car,0.05,0.2525,0.2,0.6",
        "sep=;\nimage;xmin;ymin;xmax;ymax;label\na.png;10;20;50,5;60;car\n;;;;;",
        '"image","xmin","ymin","xmax","ymax","label"\n"a.png","10","20","50,5","60","car"',
    ],
)
def test_columns_go_by_name(tmp_path, text):
    scenes = opened(tmp_path, text)
    assert class_names(scenes) == {"a.png": ["car"]}
    np.testing.assert_allclose(scenes[0].labels.xyxy, [[10, 20, 50.5, 60]])
    assert kinds(scenes) == ["missing-labels"]


def test_rows_may_come_in_any_order_and_an_empty_box_is_a_background(tmp_path):
    rows = f'a.png,1,2,30,40,"car, red"\nb.png,,,,,\n{HEADER}a.png,1,2,30,40,NA\n'
    scenes = opened(tmp_path, HEADER + rows)
    assert class_names(scenes) == {"a.png": ["car, red", "NA"], "b.png": []}
    assert scenes[0].lines.tolist() == [2, 5]


def test_a_table_without_images_is_named_after_its_own(tmp_path):
    text = "xmin,ymin,xmax,ymax,Species\n1,2,30,40,oak"
    assert class_names(opened(tmp_path, text, "b.csv")) == {"b.png": ["object"]}
    named = opened(tmp_path, text, "b.csv", class_property="species")
    assert class_names(named) == {"b.png": ["oak"]}


def test_a_stated_size_is_compared_with_the_image(tmp_path):
    text = "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,640,480,car,10,20,50,60"
    assert "size-mismatch" in kinds(opened(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        (HEADER + "a.png,1,2,30,5,40,car", "7 cells", 2),
        (HEADER + 'a.png,1,2,"1,030",40,car', "thousands or decimals", 2),
        (HEADER + "a.png,1,2,30,40,car\n,1,2,30,40,car", "names no image", 3),
        (HEADER + "a.png,1,2,30,40,", "no class", 2),
        (HEADER + "a.png,1,2,,40,car", "expected a number", 2),
        (HEADER + 'a.png,1,2,30,40,"car', "quotes", 2),
        ("image,xmin,ymin,xmax,ymax,xmin\n", "two columns", 1),
        ("image,cx,cy,w,h,angle\n", "turned boxes", 1),
        ("a.png,1,2,30,40,car\n", "no header", 1),
    ],
)
def test_refusals_name_the_cause_and_line(tmp_path, text, cause, line):
    with pytest.raises(DataError, match=cause) as caught:
        opened(tmp_path, text, format="csv")
    assert caught.value.line == line


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("patientId,x,y,width,height,Target\na,10,20,40,40,1\n", "object"),
        ("Image Index,Finding Label,Bbox [x,y,w,h],,\na.png,Mass,10,20,40,40,,\n", "Mass"),
    ],
)
def test_the_column_that_holds_the_names_of_images_is_found(tmp_path, text, name):
    scenes = open_scenes(build(tmp_path, {"a.png": (200, 100), "1.png": (9, 9), "x.csv": text}))
    assert [(s.name, s.labels.xyxy.tolist()) for s in scenes] == [("a.png", [[10, 20, 50, 60]])]
    assert scenes.class_names == (name,)


def test_numbers_do_not_pass_for_the_names_of_images(tmp_path):
    build(tmp_path, {"1.png": (200, 100), "x.csv": "target,x,y,w,h\n1,10,20,40,40\n"})
    with pytest.raises(DataError, match=r"x\.csv:1: no column names the images.*target, x"):
        open_scenes(tmp_path)


def test_a_table_for_each_image_may_lack_its_image(tmp_path):
    files = dict.fromkeys(["a.csv", "b.csv"], "x,y,w,h\n10,20,40,40\n")
    scenes = open_scenes(build(tmp_path, {"a.png": (200, 100), **files}))
    assert (len(scenes[0].labels), scenes.unpaired_objects) == (1, 1)
