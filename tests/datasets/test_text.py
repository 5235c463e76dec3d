import functools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from PIL import Image

from tilewright import evaluate
from tilewright.datasets.text import DbDataset, EastDataset
from tilewright.errors import DataError, UsageError
from tilewright.geometry.labels import Flag
from tilewright.scenes.opening import open_scenes
from tilewright.targets.east import east_maps
from tilewright.targets.east_decoding import decode_east

NO_JITTER = {"brightness": 0, "contrast": 0, "saturation": 0, "hue": 0}
WORDS = [(60, 50, 130, 74), (170, 110, 200, 170)]


def write_page(folder, name="a", text="word", ink=(255, 255, 255), paper=0):
    for part in ("images", "gt"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    page = np.full((220, 280, 3), paper, np.uint8)
    for x0, y0, x1, y1 in WORDS:
        page[y0:y1, x0:x1] = ink
    Image.fromarray(page).save(folder / "images" / f"{name}.png")
    rows = [f"{x0},{y0},{x1},{y0},{x1},{y1},{x0},{y1},{text}\n" for x0, y0, x1, y1 in WORDS]
    (folder / "gt" / f"gt_{name}.txt").write_text("".join(rows))
    return folder


@pytest.fixture
def folder(tmp_path):
    return write_page(write_page(tmp_path), "b")


def test_default_samples(folder):
    east, db = (kind(folder / "images", folder / "gt", seed=0) for kind in (EastDataset, DbDataset))
    assert len(east) == len(list(east)) == 2
    assert [part.shape for part in east[0]] == [
        (3, 512, 512),
        (1, 128, 128),
        (5, 128, 128),
        (1, 128, 128),
    ]
    assert [part.shape for part in db[0]] == [(3, 512, 512)] + [(512, 512)] * 4
    for part in (*east[0], *db[0]):
        assert part.dtype == np.float32
        assert part.flags.c_contiguous


def test_images_are_rgb_and_normalised_unless_uint8(tmp_path):
    write_page(tmp_path, ink=(255, 51, 0), paper=(255, 51, 0))
    make = functools.partial(EastDataset, tmp_path, size=96, seed=0, **NO_JITTER)
    for dataset, colour in [
        (make(), [1, -0.6, -1]),
        (make(mean=(1, 0, 0.5), std=(1, 0.1, 0.25)), [0, 2, -2]),
        (make(dtype="uint8"), [255, 51, 0]),
    ]:
        # One colour throughout also shows that nothing is filled in.
        assert np.abs(dataset[0].image.T - colour).max() < 1e-5
    assert make(dtype="uint8")[0].image.dtype == np.uint8


@pytest.mark.parametrize(
    "settings", [{"size": 160}, {"size": 512}, {"size": 96, "scale": (0.5, 0.7)}]
)
def test_decoded_boxes_sit_on_the_ink(folder, settings):
    dataset = EastDataset(folder, seed=0, dtype="uint8", empty_share=0, **NO_JITTER, **settings)
    y, x = np.indices((dataset.size,) * 2) + 0.5
    errors = []
    for _ in range(20):
        image, score, geometry, _ = dataset[0]
        for quad in decode_east(score, geometry).quads:
            centre, along, down = quad.mean(0), quad[1] - quad[0], quad[3] - quad[0]
            offsets = np.stack([x, y], axis=-1) - centre
            sides = np.linalg.norm([along, down], axis=1)
            frame = offsets @ (np.array([along, down]).T / sides)
            ink = image[0] / 255 * (np.abs(frame) < sides / 2 + 4).all(-1)
            middle = (frame * ink[..., None]).sum((0, 1)) / ink.sum()
            spread = np.sqrt(12 * ((frame - middle) ** 2 * ink[..., None]).sum((0, 1)) / ink.sum())
            errors.append(np.abs(middle) + np.abs(spread - sides) / 2)
    assert len(errors) >= 20
    assert np.max(errors) < 0.3


def test_db_positives_lie_on_the_ink(folder):
    dataset = DbDataset(folder, size=160, seed=0, dtype="uint8", empty_share=0, **NO_JITTER)
    for sample in dataset:
        assert (sample.image[0][sample.shrunk > 0] == 255).all()
        assert sample.shrunk.sum() > 300
        assert sample.threshold_mask[sample.image[0] > 0].all()


def test_every_access_is_new_and_a_seed_repeats_the_run(tmp_path):
    # On plain paper, two crops from different places can have the same pixels.
    grain = np.random.default_rng(0).integers(0, 200, (220, 280, 3))
    folder = write_page(write_page(tmp_path, paper=grain), "b", paper=grain)

    def run(**settings):
        dataset = EastDataset(folder, size=160, **settings)
        return [sample.image.tobytes() for _ in range(3) for sample in dataset]

    first = run(seed=3)
    assert first == run(seed=3, cache=True)
    assert len({*first, *run(seed=4), *run(), *run()}) == 24
    resumed = EastDataset(folder, size=160, seed=3)
    resumed.set_epoch(2)
    assert resumed[1].image.tobytes() == first[5]


@pytest.mark.parametrize(
    "start", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods()))
)
def test_workers_draw_what_one_process_would(folder, start):
    alone, shared = (EastDataset(folder, size=160, seed=0, cache=True) for _ in range(2))
    with ProcessPoolExecutor(2, multiprocessing.get_context(start)) as workers:
        for _ in range(3):
            for got, wanted in zip(workers.map(shared.__getitem__, range(2)), alone, strict=True):
                assert all(map(np.array_equal, got, wanted))


def test_validation_scenes_are_left_out_unless_asked_for(tmp_path):
    write_page(tmp_path / "train")
    write_page(tmp_path / "val")
    scenes = open_scenes(tmp_path)
    for split, expected in [(None, ["train"]), ("val", ["val"]), ("all", ["train", "val"])]:
        assert [scene.split for scene in EastDataset(scenes, split=split).scenes] == expected
    with pytest.raises(UsageError, match="train, val, all"):
        EastDataset(scenes, split="test")


def test_a_twelve_bit_grey_scan_uses_the_full_range(tmp_path):
    write_page(tmp_path)
    ramp = np.tile(np.linspace(0, 4095, 280).astype(np.uint16), (220, 1))
    Image.fromarray(ramp).save(tmp_path / "images/a.png")
    image = EastDataset(tmp_path, seed=0, dtype="uint8", **NO_JITTER)[0].image
    assert np.ptp(image) > 120
    assert np.array_equal(image[0], image[2])


def test_a_set_with_nothing_to_learn_is_refused_at_once(tmp_path):
    write_page(tmp_path, text="###")
    with pytest.raises(DataError, match=r"gt.*every word is ###"):
        EastDataset(tmp_path / "images", tmp_path / "gt")


def test_words_that_no_crop_can_hold_are_reported(folder):
    with pytest.warns(UserWarning, match="50% of the words .* leave `scale` out") as caught:
        EastDataset(folder, size=64, scale=1)
    assert caught[0].filename == __file__
    (folder / "gt/gt_a.txt").write_text("1,9,279,9,279,30,1,30,banner")
    with pytest.warns(UserWarning, match="33% of the words .* pad their images"):
        EastDataset(folder, size=64)


def test_an_unknown_setting_is_answered_with_the_known_ones(folder):
    with pytest.raises(
        UsageError, match=r"EastDataset has no .*'length'.* size, .* stride, .*seed"
    ):
        EastDataset(folder, length=512)
    assert repr(DbDataset(folder)) == "DbDataset(crops of 512 px from 2 images)"


def test_a_page_of_300_words_has_geometry_for_every_whole_word(tmp_path):
    Image.new("L", (620, 620)).save(tmp_path / "a.png")
    corners = [(10 + 60 * column, 10 + 20 * row) for row in range(30) for column in range(10)]
    rows = [f"{x},{y},{x + 50},{y},{x + 50},{y + 14},{x},{y + 14},w\n" for x, y in corners]
    (tmp_path / "gt_a.txt").write_text("".join(rows))
    dataset = EastDataset(tmp_path, seed=0, empty_share=0)
    crop = dataset.crop(0)
    dataset.set_epoch(0)
    whole = crop.labels[~crop.labels.ignored].quads.mean(1)
    found = decode_east(*dataset[0][1:3]).quads.mean(1)
    assert len(found) == len(whole) > 150
    assert np.abs(found[:, None] - whole).max(2).min(0).max() < 0.5


def test_an_image_without_labels_is_named(folder):
    (folder / "gt/gt_b.txt").unlink()
    with pytest.warns(UserWarning, match=r"b\.png"):
        assert len(EastDataset(folder)) == 1


@pytest.mark.parametrize(
    "setting", [{"dtype": "int8"}, {"std": 0}, {"mean": (1, 2)}, {"cache": -1}, {"size": 510}]
)
def test_impossible_settings_are_refused(folder, setting):
    with pytest.raises(UsageError, match=next(iter(setting))):
        EastDataset(folder, **setting)


def test_real_crops_have_no_fill_and_few_cut_words(shared):
    dataset = EastDataset(shared / "data/icdar2015", seed=0, cache=True, dtype="uint8", **NO_JITTER)
    crops = ((dataset.crop(number % 100)) for number in range(2000))
    windows, labels = zip(*((crop.window, crop.labels) for crop in crops), strict=True)
    corners = np.array([window.corners for window in windows])
    assert ((corners > -1e-6) & (corners < np.add((1280, 720), 1e-6))).all()
    cut = sum((words.has(Flag.CUT) & words.ignored).sum() for words in labels)
    whole = [(~words.ignored).sum() for words in labels]
    assert cut / (cut + sum(whole)) < 0.005
    assert np.mean(np.equal(whole, 0)) == pytest.approx(0.125, abs=0.04)


@pytest.mark.filterwarnings("ignore:.*too long")
@pytest.mark.parametrize("name", ["msra_td500", "mlt", "ppocrlabel/10"])
def test_real_sets_of_long_or_touching_words_give_few_empty_crops(shared, name):
    dataset = EastDataset(shared / "data" / name, seed=0, cache=True, size=256, **NO_JITTER)
    empty = [dataset.crop(number % len(dataset)).labels.ignored.all() for number in range(180)]
    assert np.mean(empty) < 0.2


def test_the_maps_of_real_images_decode_to_their_words(shared):
    scenes = open_scenes(shared / "data/icdar2015")
    found = {s.name: decode_east(*east_maps(s.labels, (720, 1280))[:2]) for s in scenes}
    assert evaluate(found, scenes, protocol="icdar").figures["F-score"] > 0.98
