import zipfile

import numpy as np
import pytest
import shapely

from tilewright.errors import DataError
from tilewright.formats.icdar import read, recognise
from tilewright.formats.reading import Match, ReadOptions
from tilewright.formats.table import get_writer
from tilewright.formats.writing import Page
from tilewright.geometry.clip import clip_labels
from tilewright.geometry.labels import Flag, Kind, Labels
from tilewright.geometry.window import turn

QUAD = "110,20,150,22,150,40,110,38"
CLEAN = f"{QUAD},Café\n{QUAD},###\n"


@pytest.fixture
def parse(tmp_path):
    def parse(text, name="gt_a.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return read([tmp_path / name], ReadOptions(tmp_path)).labels

    return parse


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", ",\n"),
        "\ufeff" + CLEAN.replace("\n", " \r\n\r\n").rstrip(),
        *(CLEAN.replace(",", gap) for gap in (", ", ";", "\t", " ")),
        "x1,y1,x2,y2,x3,y3,x4,y4,text\n" + CLEAN,
        "".join('"' + row.replace(",", '","') + '"\n' for row in CLEAN.split()),
        CLEAN.replace("110", "110.0").replace("###", "###,,"),
        f"{QUAD},Latin,Café\n{QUAD},None,###\n",
        f"{QUAD},1, Café\n{QUAD},1, ###\n",
    ],
)
def test_ways_of_saving_read_the_same(parse, text):
    labels = parse(text)
    assert labels.quads.reshape(-1, 8).tolist() == [[110, 20, 150, 22, 150, 40, 110, 38]] * 2
    assert labels.texts.tolist() == ["Café", "###"]
    assert labels.ignored.tolist() == [False, True]


@pytest.mark.parametrize("text", ["$8,888", "154", "1,000,000,000,000", "####", "a ###", ",", ""])
def test_the_transcription_is_everything_after_the_eighth_comma(parse, text):
    labels = parse(f"{QUAD},{text}")
    assert (labels.texts[0], labels.counts[0], labels.ignored[0]) == (text, 4, False)


def test_the_padding_of_a_spreadsheet_is_no_part_of_the_text(parse):
    padded = parse(f"{QUAD},word,\n{QUAD},$8,888\n{QUAD},###,\n{QUAD},,")
    assert padded.texts.tolist() == ["word", "$8,888", "###", ""]
    assert parse(f"{QUAD},Hello,\n{QUAD},world").texts.tolist() == ["Hello,", "world"]
    assert parse('38,43,92,215,"a",\n38,43,92,215,"b",').texts.tolist() == ["a", "b"]


@pytest.mark.parametrize("quote", ["", '"'])
def test_thousands_separators_are_refused(parse, quote):
    row = "'1,234',20,'1,280',22,'1,280',40,'1,234',38,word".replace("'", quote)
    with pytest.raises(DataError, match=r"gt_a\.txt:3: .*thousands"):
        parse(CLEAN + row)
    assert parse("5,120,60,120,60,140,5,140,1,000,000,000").texts[0] == "1,000,000,000"


def test_a_script_name_is_text_unless_every_row_has_one(parse):
    assert parse(f"{QUAD},Latin,Greek\n{QUAD},word").texts[0] == "Latin,Greek"


@pytest.mark.parametrize("row", ['38 43 92 215 "a \\"b\\""', '38, 43, 92, 215, "a \\"b\\""'])
def test_boxes_of_2013(parse, row):
    labels = parse(row)
    assert (labels.xyxy.tolist(), labels.texts[0]) == ([[38, 43, 92, 215]], 'a "b"')


def test_polygon_rows_keep_every_point(parse):
    outline = "10,10,50,5,90,10,90,30,50,25,10,30"
    labels = parse(f"{outline},bent\n{outline},42\n{outline}\n{QUAD},###")
    assert labels.counts.tolist() == [6, 6, 6, 4]
    assert labels.kinds[0] == Kind.POLYGON
    assert labels.texts.tolist() == ["bent", "42", "", "###"]


@pytest.mark.filterwarnings("error")
def test_an_absurd_coordinate_raises_no_numpy_warning(parse):
    assert len(parse("1,1,-1e308,1,9,9,191,11,9,11,9,9,1,19,word")) == 1


def test_results_may_have_scores(parse):
    assert parse(f"{QUAD},0.75\n{QUAD},1", "res_a.txt").scores.tolist() == [0.75, 1]
    assert parse(QUAD, "res_a.txt").scores is None
    assert parse(f"{QUAD},0.75").scores is None


@pytest.mark.parametrize(
    "row",
    ["1,2,3,4,5,6,7,word", "1,2,3,4", "nan,2,3,4,5,6,7,8,a", "1,5;2,5;3,5;4,5;5,5;6;7;8;a", "note"],
)
def test_a_broken_row_is_an_error_with_its_line(parse, row):
    with pytest.raises(DataError, match=r"gt_a\.txt:3: cannot read"):
        parse(CLEAN + row)


def test_prose_is_not_an_empty_file(parse):
    assert len(parse("\r\n")) == 0
    with pytest.raises(DataError):
        parse("to be labelled")


@pytest.mark.parametrize(
    ("row", "match"),
    [
        (f"{QUAD},word", Match.SURE),
        (f"{QUAD},154", Match.POSSIBLE),
        (f"{QUAD},ship,0", Match.POSSIBLE),
        (f"{QUAD},ship,0".replace(",", " "), Match.NO),
        ("0 0.5 0.5 0.1 0.1", Match.NO),
        ("221,353,25,62,0,1,0,0", Match.POSSIBLE),
    ],
)
def test_recognition(tmp_path, row, match):
    assert recognise(tmp_path / "a.txt", row) == match


def test_what_is_written_reads_back(parse):
    texts = ["a,b", '"quoted"', "Latin,x", "two\nlines", "hidden"]
    quads = np.tile([110.2, 20, 150, 21.7, 150, 40, 110, 38], (5, 1))
    labels = Labels.from_quads(quads, texts=texts, flags=[0, 0, 0, 0, Flag.IGNORED])
    back = parse(get_writer("icdar").text(Page("a.jpg", 200, 100, labels, ["text"])))
    assert back.texts.tolist() == [*texts[:3], "two lines", "###"]
    assert np.array_equal(back.quads, labels.quads.round())


def test_results_are_whole_and_clockwise_after_rounding():
    rng = np.random.default_rng(0)
    corners = rng.uniform(-20, 20, (500, 2))
    slivers = Labels.from_xyxy(np.hstack([corners, corners + rng.uniform(0.1, 3, (500, 2))]))
    quads = slivers.transformed(turn(33)).quads + 50
    quads[::2] = quads[::2, ::-1]
    writer = get_writer("icdar-results")
    text = writer.text(Page("a.jpg", 100, 100, Labels.from_quads(quads), ["text"]))
    written = np.array([row.split(",") for row in text.split()], int).reshape(500, 4, 2)
    assert shapely.is_ccw(shapely.linearrings(written)).all()  # with y down, clockwise on screen
    assert np.abs(written.mean(1) - quads.mean(1)).max() < 1
    assert writer.label_path(None, "day/img_1") == "day/res_img_1.txt"


def test_slivers_are_written_as_quads_that_need_no_repair(parse):
    rng = np.random.default_rng(0)
    starts, steps = rng.uniform(-9, 109, (600, 1, 2)), rng.uniform(-30, 30, (600, 1, 2))
    slivers = starts + steps * [[0], [1], [1]] + rng.uniform(-0.7, 0.7, (600, 3, 2))
    labels = clip_labels(Labels.from_polygons(slivers, flags=Flag.IGNORED), 100, 100).labels
    back = parse(get_writer("icdar").text(Page("a.jpg", 100, 100, labels, ["text"])))
    shapes = back.to_shapely()
    assert len(back) == len(labels) and ((back.points >= 0) & (back.points <= 100)).all()
    assert (shapely.get_num_coordinates(shapely.convex_hull(shapes)) == 5).all()
    assert shapely.dwithin(shapes, shapely.centroid(labels.to_shapely()), 1.5).all()


def test_the_training_labels(shared, tmp_path):
    with zipfile.ZipFile(shared / "data/icdar2015/train_gt_1000_no_images.zip") as archive:
        archive.extractall(tmp_path)
    labels = read(sorted(tmp_path.rglob("*.txt")), ReadOptions(tmp_path)).labels
    assert (len(labels), labels.ignored.sum(), set(labels.counts)) == (11_886, 7_418, {4})
