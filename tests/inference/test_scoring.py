import json

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import tilewright as tw


def quad(x, y=0, side=10, separator=" "):
    corners = (x, y, x + side, y, x + side, y + side, x, y + side)
    return separator.join(map(str, corners))


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in files.items():
        (folder / f"{name}.txt").write_text("".join(f"{row}\n" for row in rows))
    return folder


@pytest.fixture
def truth(tmp_path):
    """Four ships to find, a difficult one and a car; and an image with nothing."""
    ships = [f"{quad(x)} ship 0" for x in (0, 20, 40, 60)]
    return write(
        tmp_path / "labelTxt", a=[*ships, f"{quad(80)} ship 1", f"{quad(0, 30)} car 0"], b=[]
    )


def test_dota_ap_by_hand(tmp_path, truth):
    ranked = [
        f"a 0.9 {quad(1)}",  # right
        f"a 0.8 {quad(80)}",  # difficult: neither right nor wrong
        f"a 0.7 {quad(0)}",  # a duplicate
        f"b 0.6 {quad(20)}",  # in the empty image
        f"a 0.5 {quad(20)}",  # right
        f"a 0.4 {quad(44)}",  # IoU 0.43
        f"a 0.3 {quad(0, 30)}",  # on the car
    ]
    results = write(
        tmp_path / "results", Task1_ship=ranked[::-1], Task1_car=[], Task1_bus=ranked[:1]
    )
    scores = tw.evaluate(results, truth)
    # Precision is 1 up to a recall of 0.25, and 2/4 up to 0.5: three of the eleven points each.
    assert scores.classes == {
        "car": (1, 0, 0),
        "ship": (4, 7, pytest.approx(4.5 / 11)),
        "bus": (0, 1, None),
    }
    assert scores.figures["mAP"] == pytest.approx(4.5 / 22)
    unknown, unfound = (finding.message for finding in scores.findings)
    assert "no class bus" in unknown
    assert "no box of car, which count as 0; the mean of the other classes is 0.4091" in unfound
    assert tw.evaluate(results, truth, iou=0.4).classes["ship"].ap == pytest.approx(
        (3 + 5 * 0.6) / 11
    )


def test_dota_matches_polygons_and_not_their_bounds(tmp_path):
    truth = write(tmp_path / "labelTxt", a=["0 2 2 0 40 38 38 40 ship 0"])
    crossing = write(tmp_path / "results", Task1_ship=["a 1 38 0 40 2 2 40 0 38"])
    assert tw.evaluate(crossing, truth).figures["mAP"] == 0
    assert tw.evaluate(crossing, truth, protocol="coco").figures["AP"] == pytest.approx(1)


def test_icdar_by_hand(tmp_path):
    def rows(*places):
        return [quad(*place, separator=",") for place in places]

    words = [f"{row},word" for row in rows((0,), (2,), (100,))]
    ignored = [f"{quad(200, 0, 50, ',')},###"]
    truth = write(tmp_path / "gt", gt_img_1=words + ignored, gt_img_2=words[:1], gt_img_3=ignored)
    # The first word takes the first box that fits, although the second word has no other.
    # The box at 244 has 0.6 of its area in the ignored region; the one at 246 has 0.4.
    results = write(tmp_path / "res", res_img_1=rows((1,), (-2,), (100,), (244,), (246,)))
    scores = tw.evaluate(results, truth)
    assert (scores.protocol, scores.images) == ("icdar", 3)
    assert scores.figures == {"precision": 2 / 4, "recall": 2 / 4, "F-score": 0.5}
    assert "no results for 1 of 3 images" in scores.findings[0].message


def coco_files(folder):
    random = np.random.default_rng(0)
    annotations, results = [], []
    for number in range(1, 120):
        ids = {
            "image_id": int(random.choice([7, 3, 99])),
            "category_id": int(random.choice([2, 90])),
        }
        box = np.append(random.uniform(0, 400, 2), random.uniform(8, 150, 2))
        x, y, w, h = box
        inset = [[x + 1, y + 1, x + w - 1, y + 1, x + w - 1, y + h - 1]]  # not what is scored
        own = {"bbox": list(box), "area": w * h / 2, "iscrowd": int(number % 15 == 0)}
        annotations.append({"id": number, **ids, **own, "segmentation": inset})
        for _ in range(number % 3):
            moved = box + random.normal(0, 0.08, 4) * np.tile(box[2:], 2)
            results.append({**ids, "bbox": list(moved), "score": random.random()})
    content = {
        "info": {},
        "images": [{"id": id, "file_name": f"photo.{id}.jpg"} for id in (7, 3, 99, 5)],
        "categories": [{"id": 90, "name": "cat"}, {"id": 2, "name": "dog"}],
        "annotations": annotations,
    }
    (folder / "truth.json").write_text(json.dumps(content))
    (folder / "results.json").write_text(json.dumps(results))
    return folder / "results.json", folder / "truth.json"


def test_coco_files_score_as_in_pycocotools(tmp_path, capsys):
    results, truth = coco_files(tmp_path)
    ours = tw.evaluate(results, truth)
    assert capsys.readouterr().out == ""
    labels = COCO(truth)
    theirs = COCOeval(labels, labels.loadRes(str(results)), "bbox")
    theirs.evaluate()
    theirs.accumulate()
    theirs.summarize()
    assert 0.1 < ours.figures["AP"] < 0.9
    assert list(ours.figures.values()) == pytest.approx(theirs.stats[[0, 1, 2, 3, 4, 5, 8]])


def test_coco_ids_that_could_be_those_of_two_files_are_refused(tmp_path):
    results, truth = coco_files(tmp_path)
    (folder := tmp_path / "annotations").mkdir()
    for name in ("day", "night"):
        (folder / f"{name}.json").write_text(truth.read_text().replace("photo", name))
    with pytest.raises(tw.DataError, match="choose one with --labels"):
        tw.evaluate(results, folder)
    chosen = tw.evaluate(results, folder, labels=folder / "day.json")
    assert chosen.figures == tw.evaluate(results, truth).figures


def test_coco_s_cap_on_detections_is_named_and_can_be_lifted(tmp_path):
    places = [quad(20 * column) for column in range(150)]
    truth = write(tmp_path / "labelTxt", a=[f"{place} ship 0" for place in places])
    results = write(tmp_path / "results", Task1_ship=[f"a 1 {place}" for place in places])
    capped = tw.evaluate(results, truth, protocol="coco")
    assert capped.figures["AR"] == pytest.approx(100 / 150)
    assert "--max-detections 150" in capped.findings[0].message
    assert tw.evaluate(results, truth, protocol="coco", max_detections=150).figures["AR"] == 1


def test_yolo_shares_need_the_images(tmp_path, truth):
    results = write(tmp_path / "run" / "val" / "labels", a=["0 0.05 0.7 0.1 0.2 0.9"])
    with pytest.raises(tw.DataError, match="the images are needed"):
        tw.evaluate(results, truth)
    (tmp_path / "set" / "images").mkdir(parents=True)
    truth.rename(tmp_path / "set" / "labelTxt")
    for name in "abc":
        Image.new("RGB", (100, 50)).save(tmp_path / "set" / "images" / f"{name}.png")
    for place, images in (("set", 2), ("set/images", 2), ("set/images/a.png", 1)):
        scores = tw.evaluate(results, tmp_path / place, classes=["car"])
        assert (scores.images, scores.classes["car"].ap) == (images, 1)


def test_predictions_keep_the_names_of_a_profile_that_reordered_the_classes(truth):
    def detector(images):
        return [tw.Labels.from_xyxy([[0, 30, 10, 40], [50, 50, 60, 60]], 1, scores=[0.9, 0.1])]

    profile = tw.Profile(size=100, classes=("ship", "car"))
    found = tw.predict(np.zeros((100, 100, 3), np.uint8), detector, profile)
    for own in (found, found[found.scores > 0.5]):
        assert tw.evaluate({"a.png": own}, truth).classes["car"] == (1, len(own), 1)
    assert tw.evaluate({"a.png": found}, truth, classes=["car", "ship"]).classes["car"].ap == 0


def test_bare_ids_are_not_taken_for_the_order_of_names_in_the_truth(truth):
    found = {"a.png": tw.Labels.from_xyxy([[0, 30, 10, 40]], 1, scores=0.5)}
    with pytest.raises(tw.UsageError, match="--profile"):
        tw.evaluate(found, truth)
    assert tw.evaluate(found, truth, classes=["ship", "car"]).figures == {"mAP": 0.5}


def test_bare_ids_are_those_of_a_truth_that_has_ids_and_unlabelled_images_may_count(tmp_path):
    truth = write(tmp_path / "set", a=["1 0.5 0.5 0.2 0.2"], classes=["car", "ship"])
    for name in "ab":
        Image.new("RGB", (100, 100)).save(truth / f"{name}.png")
    results = write(tmp_path / "run", a=["1 0.5 0.5 0.2 0.2 0.6"], b=["1 0.5 0.5 0.2 0.2 0.9"])
    scores = tw.evaluate(results, truth)
    assert scores.classes == {"ship": (1, 1, 1)}
    assert {finding.kind for finding in scores.findings} == {"missing-image", "class-ids"}
    assert tw.evaluate(results, tw.open(truth)).classes == scores.classes
    assert tw.evaluate(results, truth, missing_labels="background").classes == {"ship": (1, 2, 0.5)}


def test_results_saved_with_a_bom_crlf_tabs_and_blank_lines_read_the_same(tmp_path, truth):
    (results := tmp_path / "task1_CAR.TXT").write_text(
        f"\ufeff\r\nA.png\t0.5\t{quad(0, 30)}  \r\n\r\n", "utf-8", newline=""
    )
    assert tw.evaluate(results, truth).classes["car"].ap == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"Task1_ship": [f"a 1 {quad(0)}", "a 1 0 0 5 5"]}, r"Task1_ship.txt:2: a Task 1 row is"),
        ({"Task1_ship": [f"a high {quad(0)}"]}, r"Task1_ship.txt:1: expected a number"),
        ({"Task1_ship": [f"a__1__0___0 1 {quad(0)}"]}, "no result pairs with any image"),
        ({"Task1_bus": [f"a 1 {quad(0)}"]}, r"no class of the results \(bus\)"),
        ({}, "found no results"),
    ],
)
def test_results_that_cannot_be_scored_are_refused(tmp_path, truth, files, message):
    with pytest.raises(tw.DataError, match=message):
        tw.evaluate(write(tmp_path / "results", **files), truth)


def test_a_weak_model_that_reports_only_a_class_that_the_truth_lacks_scores_zero(tmp_path, truth):
    results = write(tmp_path / "results", Task1_bus=[f"a 1 {quad(0)}"], Task1_ship=[])
    assert tw.evaluate(results, truth).figures == {"mAP": 0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("// run 3\n[]", r"results.json:1: JSON is malformed"),
        ('[{"image_id": "a", "category_id": 1, "score": 1}]', "result 1 has no bbox"),
    ],
)
def test_a_results_list_that_cannot_be_read_gets_its_cause(tmp_path, truth, text, message):
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(tw.DataError, match=message):
        tw.evaluate(tmp_path / "results.json", truth)


def test_two_runs_in_one_folder_are_refused(tmp_path, truth):
    for run in ("first", "second"):
        write(tmp_path / "runs" / run, a=[f"{quad(0)} ship 0"])
    with pytest.raises(tw.DataError, match="one run"):
        tw.evaluate(tmp_path / "runs", truth)


@pytest.mark.parametrize(
    "settings",
    [{"protocol": "voc"}, {"iou": 50}, {"protocol": "coco", "iou": 0.5}, {"max_detections": 9}],
)
def test_settings_that_do_not_fit_the_protocol_are_refused(truth, settings):
    with pytest.raises(tw.UsageError):
        tw.evaluate({}, truth, **settings)


def test_a_truth_with_nothing_to_find_is_refused(tmp_path):
    with pytest.raises(tw.DataError, match="no object to find"):
        tw.evaluate({}, write(tmp_path / "labelTxt", a=[f"{quad(0)} ship 1"]))


def test_ultralytics_json_pairs_by_stem_and_by_id_even_with_classes_named_by_numbers(tmp_path):
    truth = write(tmp_path / "labelTxt", **{"12": [f"{quad(0)} 1 0", f"{quad(20)} ship 0"]})
    poly = list(map(float, quad(20).split()))
    (results := tmp_path / "predictions.json").write_text(
        json.dumps([{"image_id": 12, "category_id": 2, "score": 0.5, "poly": poly}])
    )
    scores = tw.evaluate(results, truth, classes=["1", "ship"])
    assert scores.classes == {"1": (1, 0, 0), "ship": (1, 1, 1)}
