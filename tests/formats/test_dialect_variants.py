"""Each format, saved in other ways or damaged at random."""

import random
import re

import numpy as np
import pytest
from dialect_samples import BOXES, SAMPLES, SIZE, feature, geojson, geotiff, ring
from label_sets import build

from tilewright.errors import DataError, TilewrightError
from tilewright.scenes.opening import open_scenes

TABLES = ("visdrone", "nwpu", "msra", "csv")
ANY_TEXT = {
    "as it is": lambda text: text,
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank rows": lambda text: "\n \n" + text.replace("\n", " \t\n\n"),
    "no last line end": str.rstrip,
}
ANY_TABLE = {
    "title": lambda text: "Survey of 2024, north field\n\n" + text,
    "upper case": str.upper,
    "empty cells": lambda text: text + ",,,,\n",
    **{
        name: lambda text, mark=mark: re.sub(" *, *" if "," in text else " ", mark, text)
        for name, mark in {"semicolons": ";", "tabs": "\t", "commas and spaces": ", "}.items()
    },
}
CHANGES = ANY_TEXT | ANY_TABLE
PAIRS = [(case, change) for case in SAMPLES for change in (CHANGES if case in TABLES else ANY_TEXT)]


@pytest.mark.parametrize(("case", "change"), PAIRS)
def test_other_ways_of_saving_read_the_same(tmp_path, case, change):
    format, name, text = SAMPLES[case]
    scenes = open_scenes(build(tmp_path, {"a.png": SIZE, name: CHANGES[change](text)}))
    assert (scenes.format, scenes[0].labels.xyxy.tolist()) == (format, BOXES)


@pytest.mark.parametrize("case", SAMPLES)
def test_another_encoding_is_refused_until_it_is_named(tmp_path, case):
    _, name, text = SAMPLES[case]
    build(tmp_path, {"a.png": SIZE, name: text.encode("utf-16")})
    with pytest.raises(DataError, match="--encoding"):
        open_scenes(tmp_path)
    assert open_scenes(tmp_path, encoding="utf-16")[0].labels.xyxy.tolist() == BOXES


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "9;9;9;9;1;4;0;1\n1.010;20;40;40;1;4;0;1", "'1.010' may mark thousands"),
        ("a.txt", "1;1;9;1;9;9;1;9;###\n1.110;20;1.150;22;1.150;40;1.110;38;a", "thousands"),
        ("x.csv", "image;xmin;ymin;xmax;ymax\na.png;10;20;1.050;60", "thousands"),
        ("a.txt", "9,9,9,9,1,4,0,1\n#DIV/0!,20,40,40,1,4,0,1", "cannot read '#DIV"),
    ],
)
def test_what_a_spreadsheet_spoilt_is_refused(tmp_path, name, text, cause):
    with pytest.raises(DataError, match=f":2: .*{cause}"):
        open_scenes(build(tmp_path, {"a.png": SIZE, name: text}))


def test_a_class_name_is_one_line(tmp_path):
    text = SAMPLES["csv"][2].replace("car", '"small\n car"')
    scenes = open_scenes(build(tmp_path, {"a.png": SIZE, "x.csv": text}))
    assert scenes.class_names == ("bus", "small car")


_ON_MAP = feature([ring(3.0001, 36.1444, 3.0003, 36.1446)], label="x", shape="oriented", image="a")
_TURNED = "<robndbox><cx>50</cx><cy>50</cy><w>30</w><h>10</h><angle>0.5</angle></robndbox>"
DAMAGEABLE = SAMPLES | {
    "map": ("geojson", "x.geojson", geojson(_ON_MAP, crs="EPSG:4326")),
    "turned": (
        "voc",
        "a.xml",
        f"<annotation><object><name>a</name>{_TURNED}</object></annotation>",
    ),
    "icdar": ("icdar", "gt_a.txt", "10,20,50,20,50,60,10,60,$8,888\n1,2,9,2,9,9,1,9,###,\n"),
    "circle": ("labelme", "a.json", SAMPLES["labelme"][2].replace("rectangle", "circle")),
}
MARKS = [*' \n\t,;-.e09"[]{}()<>/&:_\\\0\x1c\u0663\u2028\xb2', "", "", "\udcff"]
VALUES = ["nan", "-inf", "1e308", "-1e308", "1e999", "9" * 400, "0", "-5", "null", "[]", "{}", '""']


def damaged(text, draw):
    """Characters are changed, or a whole value, which keeps the syntax and so reaches further."""
    for _ in range(draw.randint(1, 3)):
        if draw.random() < 0.5:
            start, end = draw.choice(list(re.finditer(r'[\d.]+|"\w+"|$', text))).span()
            text = text[:start] + draw.choice(VALUES) + text[end:]
        else:
            at = draw.randrange(len(text) + 1)
            text = text[:at] + draw.choice(MARKS) + text[at + draw.choice([0, 1, 1, 7]) :]
    return text.encode(errors="surrogateescape")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", DAMAGEABLE)
def test_damage_gives_only_our_errors(tmp_path, case, rounds=200):
    format, name, text = DAMAGEABLE[case]
    geotiff(tmp_path / "a.tif") if case == "map" else build(tmp_path, {"a.png": SIZE})
    draw, refused = random.Random(case), 0
    for _ in range(rounds):
        (tmp_path / name).write_bytes(damaged(text, draw))
        try:
            scenes = open_scenes(tmp_path, format=draw.choice([None, format]))
        except TilewrightError:
            refused += 1
            continue
        labels = scenes[0].labels
        assert np.all((labels.points >= 0) & (labels.points <= SIZE))
        assert np.all(labels.class_ids < len(scenes.class_names))
    assert 0 < refused < rounds
