"""Labels that were drawn before an image's EXIF turn, against results made with or without it."""

import numpy as np
import pytest
from dialect_samples import voc, voc_object
from PIL import Image, ImageOps

import tilewright as tw
from tilewright.cli.main import main

STORED = 200, 120


def photo(folder, orientation, stated=STORED):
    """The path of a photo with one white box, and a VOC label on its stored pixels."""
    folder.mkdir()
    picture, exif = Image.new("L", STORED), Image.Exif()
    picture.paste(255, (16, 24, 48, 64))
    exif[0x0112] = orientation
    picture.save(folder / "a.jpg", exif=exif)
    (folder / "a.xml").write_text(voc(voc_object(box=(17, 25, 48, 64)), size=stated))
    return folder / "a.jpg"


def yolo_results(path, folder, turn):
    """The white box as Pillow sees it, in shares of the image."""
    with Image.open(path) as stored:
        seen = (ImageOps.exif_transpose(stored) if turn else stored).point(lambda v: v > 128)
    low, high = np.reshape(seen.getbbox(), (2, 2)) / seen.size
    folder.mkdir()
    (folder / "a.txt").write_text(" ".join(map(str, [0, *(low + high) / 2, *high - low, 0.9])))
    return folder


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("turn", [True, False])
@pytest.mark.parametrize("given", [str, tw.open])
def test_results_are_scored_in_their_own_frame(tmp_path, orientation, turn, given):
    results = yolo_results(photo(tmp_path / "set", orientation), tmp_path / "results", turn)
    for protocol, figure in ("dota", "mAP"), ("coco", "AP"), ("icdar", "F-score"):
        scores = tw.evaluate(results, given(tmp_path / "set"), protocol=protocol)
        assert scores.figures[figure] == pytest.approx(1)
        (note,) = (f.message for f in scores.findings if f.kind == "orientation")
        assert note.endswith("with the turn" if turn else "without the turn")


def test_labels_that_state_the_upright_size_are_never_turned(tmp_path):
    path = photo(tmp_path / "set", 6, stated=STORED[::-1])
    scores = tw.evaluate(yolo_results(path, tmp_path / "results", turn=True), path.parent)
    assert scores.figures["mAP"] == 0
    assert not scores.findings


def test_a_broken_image_does_not_stop_the_scoring_of_pixel_labels(tmp_path):
    photo(tmp_path / "set", 6).write_bytes(b"lost")
    found = {"a.jpg": tw.Labels.from_xyxy([[16, 24, 48, 64]], [0], scores=[0.9])}
    assert tw.evaluate(found, tmp_path / "set").figures["mAP"] == pytest.approx(1)


def test_merged_tiles_score_as_their_labels(tmp_path):
    source, tiles, merged = photo(tmp_path / "set", 6).parent, tmp_path / "tiles", tmp_path / "m"
    assert not main(["cut", str(source), str(tiles), "--size", "96", "--val", "0", "--no-report"])
    assert not main(["merge", str(tiles / "labels/train"), str(tiles), "-o", str(merged)])
    assert tw.evaluate(merged, source).figures["mAP"] == pytest.approx(1)
