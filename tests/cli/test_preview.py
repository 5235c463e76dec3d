import numpy as np
import pytest
from PIL import Image

from tilewright.cli.preview import preview
from tilewright.errors import UsageError


@pytest.fixture
def folder(tmp_path):
    Image.new("RGB", (200, 200), "navy").save(tmp_path / "a.png")
    (tmp_path / "gt_a.txt").write_text("60,80,140,80,140,120,60,120,word\n")
    return tmp_path


@pytest.mark.parametrize(("maps", "columns"), [("east", 8), ("db", 5)])
def test_a_row_for_each_sample_and_a_column_for_each_map(folder, maps, columns):
    preview(folder, folder / "out/sheet.png", maps=maps, count=2)
    sheet = np.asarray(Image.open(folder / "out/sheet.png"))
    assert sheet.shape == (2 * 282, columns * 262 + 6, 3)
    assert 0.01 < (sheet[20:276, 268:524] == 255).mean() < 0.2  # the word in the first map


@pytest.mark.parametrize(
    ("name", "count", "cause"),
    [
        ("a.png", 1, "source image"),
        ("b.jpg", 1, "png"),
        ("b.png", 0, "count"),
        ("a.png/b.png", 1, "cannot write"),
    ],
)
def test_a_wrong_call_changes_nothing(folder, name, count, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(UsageError, match=cause):
        preview(folder, folder / name, count=count)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_faults_and_unreachable_words_are_plain_notes(folder, capsys, recwarn):
    Image.new("RGB", (400, 50)).save(folder / "strip.png")
    (folder / "gt_strip.txt").write_text("5,10,5,40,395,40,395,10,anticlockwise\n")
    preview(folder, folder / "out/sheet.png", count=1, size=64)
    notes = capsys.readouterr().err
    assert "1 fault in the data" in notes
    assert "50% of the words are too long" in notes
    assert not recwarn
