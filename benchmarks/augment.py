"""Rotation, weather and TileDataset, beside OpenCV, Albumentations and TorchGeo."""

import json
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from harness import WORKERS, Bench, Row, figure, generate, run, versus

import tilewright as tw

SIDE, OVERLAP = 640, 128
PLAIN = {"noise": 0, "brightness": 0, "contrast": 0, "saturation": 0}


def rows(bench: Bench) -> Iterator[Row]:
    def child(python, job, *arguments):
        return json.loads(run([python, __file__, job.__name__, bench.rounds, *arguments]).stdout)

    dota = bench.data / "dota"
    if bench.small:
        dota = generate(bench.work / "dota-small", three_scenes, dota)
    for case, ours, peer, theirs, target in child(sys.executable, rotation, dota, bench.work):
        yield versus(f"8 rotations, {case}", ours, peer, theirs, target=target)
    for case, ours, peer, theirs, target in child(bench.peers, weather, dota):
        if peer:
            yield versus(case, ours, peer, theirs, unit="ms/MP", target=target)
        else:
            yield figure(case, ours, "ms/MP")
    for compress in ("none", "deflate"):
        folder = generate(bench.work / f"{dota.name}-{compress}", as_geotiffs, dota, compress)
        for case, ours, peer, theirs, target in child(bench.peers, dataset, folder):
            case = f"TileDataset, compression {compress}, {case}"
            yield versus(case, ours, peer, theirs, unit="ms", target=target)


def seconds(jobs, rounds):
    """The median time of each job. They take turns, so that all meet the same machine."""

    def timed(job):
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    times = [[timed(job) for job in jobs] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*times, strict=True)]


def turn_then_cut(scene, angles):
    """The usual way: turn the whole scene, cut a grid, and keep the tiles that hold an object."""
    image = cv2.imread(str(scene.header.path))
    height, width = image.shape[:2]
    for angle in angles:
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1)
        size = np.ceil(np.abs(matrix[:, :2]) @ (width, height)).astype(int)
        matrix[:, 2] += (size - (width, height)) / 2
        turned = cv2.warpAffine(image, matrix, size.tolist()) if angle else image
        quads = scene.labels.quads @ matrix[:, :2].T + matrix[:, 2]
        low, high = quads.min(1), quads.max(1)
        xs, ys = ({*range(0, end, SIDE - OVERLAP), end} for end in (size - SIDE).clip(0))
        for x, y in ((x, y) for x in xs for y in ys):
            if (inside := ((low >= (x, y)) & (high <= (x + SIDE, y + SIDE))).all(1)).any():
                tile = turned[y : y + SIDE, x : x + SIDE].copy()
                yield f"{scene.header.path.stem}_{angle}_{x}_{y}", tile, quads[inside] - (x, y)


def rotation(rounds, source, work):
    from tilewright.planning.rotation import angles_for
    from tilewright.sampling.samples import render_samples

    recipe = tw.Recipe(size=SIDE, rotations=8, downsample=1, val=0, background=0, codec="jpeg")
    everything = tw.open(source)
    largest = int(np.argmax([scene.header.width * scene.header.height for scene in everything]))

    def cut(scene):
        return turn_then_cut(scene, (0, *angles_for(scene, recipe)))

    def theirs(scenes):
        return sum(1 for scene in scenes for _ in cut(scene))

    def ours(scenes):
        parts = tw.plan(scenes, recipe, workers=1).blueprint.parts
        return sum(1 for part in parts for _ in render_samples(part))

    def bare(parts):
        for part in parts:
            image = cv2.imread(str(part.scene.header.path))
            for tile in part.tiles:
                matrix = np.reshape(tile.window.to_sample[:6], (2, 3))
                if tile.angle:
                    cv2.warpAffine(image, matrix, (SIDE, SIDE))

    def theirs_to_disk():
        def write(scene):
            for name, tile, quads in cut(scene):
                cv2.imwrite(f"{out}/{name}.jpg", tile)
                np.savetxt(f"{out}/{name}.txt", quads.reshape(-1, 8) / SIDE, "%.6f")

        with tempfile.TemporaryDirectory(dir=work) as out, ThreadPoolExecutor(WORKERS) as pool:
            list(pool.map(write, everything))

    def ours_to_disk():
        with tempfile.TemporaryDirectory(dir=work) as out:
            tw.plan(everything, recipe).write(out, workers=WORKERS, report=False)

    peer, floor = "OpenCV, turn then cut", "OpenCV, only decoding and warping our windows"
    for name, scenes in ("largest scene", everything[largest:][:1]), ("all scenes", everything):
        parts = tw.plan(scenes, recipe).blueprint.parts
        jobs = partial(ours, scenes), partial(theirs, scenes), partial(bare, parts)
        own, usual, least = seconds(jobs, rounds)
        yield f"{name}, in memory, 1 thread", own, peer, usual, 3
        yield "the same, against its floor", own, floor, least, 0
    own, usual = seconds([ours_to_disk, theirs_to_disk], rounds)
    yield f"all scenes, to JPEG, {WORKERS} threads", own, peer, usual, 3


def weather(rounds, source):
    import albumentations as a

    from tilewright.augment.matching import Matching
    from tilewright.augment.skies import SKIES

    scenes = [s for s in tw.open(source) if min(s.header.width, s.header.height) >= SIDE][:8]
    tiles = [cv2.imread(str(s.header.path))[:SIDE, :SIDE, ::-1].copy() for s in scenes]

    def levels(tile):
        return np.stack(
            [cv2.calcHist([tile], [b], None, [256], [0, 256]).ravel() for b in range(3)]
        )

    def fit(name, seed):
        if name == "match":
            return Matching.fit(name, levels(tiles[seed]), reference)
        return SKIES[name].fit(levels(tiles[seed]), 0.6, np.random.default_rng(seed))

    def each(paint):
        return lambda: [paint(index, tile).shape for index, tile in enumerate(tiles)]

    def per_megapixel(jobs, rounds):
        return [time * 1e9 / SIDE**2 / len(tiles) for time in seconds(jobs, rounds)]

    def compare(name, title, peer, target=2):
        fitted = [fit(name, index) for index in range(len(tiles))]
        jobs = [
            each(lambda index, tile: fitted[index](tile)),
            each(lambda index, tile: fit(name, index)(tile)),
            each(lambda _, tile: peer(image=tile)["image"]),
        ]
        jobs[0]()  # draws the textures
        painting, with_fitting, theirs = per_megapixel(jobs, 1 if name == "fog" else 3 * rounds)
        yield f"{name}, painting", painting, title, theirs, target
        yield f"{name}, fitting too", with_fitting, title, theirs, target

    reference = levels(tiles[-1])
    dark = a.RandomBrightnessContrast((-0.5, -0.5), (0, 0), p=1)
    matching = partial(a.HistogramMatching(p=1), hm_metadata=tiles[-1:])
    yield from compare("fog", "RandomFog", a.RandomFog(p=1))
    yield from compare("rain", "RandomRain", a.RandomRain(p=1))
    yield from compare("snow", "RandomSnow, bleach", a.RandomSnow(p=1))
    (counting,) = per_megapixel([each(lambda _, tile: levels(tile))], 3 * rounds)
    yield "of any fitting, cv2.calcHist alone", counting, None, None, 0
    yield from compare("snow", "RandomSnow, texture", a.RandomSnow(method="texture", p=1))
    yield from compare("night", "darkening and GaussNoise", a.Compose([dark, a.GaussNoise(p=1)]))
    yield from compare("night", "darkening alone", dark, 0)
    yield from compare("match", "HistogramMatching", matching)


class Floor:
    """Less than any tile needs: a ready float32 image, or rasterio's read of a random window."""

    def __init__(self, paths, length):
        self.paths, self.length, self.files = paths, length, []
        self.rng, self.ready = np.random.default_rng(0), np.ones((3, SIDE, SIDE), np.float32)

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        import rasterio

        if not self.paths:
            return self.ready
        self.files = self.files or [rasterio.open(path) for path in self.paths]
        file = self.files[index % len(self.files)]
        x, y = self.rng.integers((file.width - SIDE, file.height - SIDE))
        return file.read(window=((y, y + SIDE), (x, x + SIDE)))


def dataset(rounds, folder):
    import torch
    from torch.utils.data import DataLoader
    from torchgeo.datasets import RasterDataset, stack_samples
    from torchgeo.samplers import RandomGeoSampler

    torch.set_num_threads(1)
    scenes, recipe = tw.open(folder), tw.Recipe(size=SIDE, downsample=1, val=0)
    cases = {
        "defaults": ({}, True),
        "defaults, uint8": ({}, False),
        "no colour or noise": (PLAIN, True),
        "no colour or noise, uint8, memory=0": (PLAIN | {"memory": 0}, False),
    }
    for workers in (0, WORKERS):
        load = partial(
            DataLoader, batch_size=4, num_workers=workers, persistent_workers=workers > 0
        )
        loaders = [
            load(
                tw.TileDataset(scenes, recipe, **options),
                shuffle=True,
                collate_fn=partial(tw.collate_tiles, floats=floats),
            )
            for options, floats in cases.values()
        ]
        length, rasters = len(loaders[0].dataset), RasterDataset(f"{folder}/images")
        sampler = RandomGeoSampler(rasters, SIDE, length)
        floors = {"floor: rasterio's read alone": [scene.header.path for scene in scenes]}
        if workers:
            floors["floor: handing over a ready float32 image"] = []
        loaders += [load(Floor(paths, length)) for paths in floors.values()]
        loaders.append(load(rasters, sampler=sampler, collate_fn=stack_samples))
        epochs = [lambda loader=loader: sum(1 for _ in loader) for loader in loaders]
        seconds(epochs, min(rounds, 2))  # starts the workers and fills every cache
        *times, theirs = (1000 * t / length for t in seconds(epochs, rounds))
        for case, ours in zip(cases | floors, times, strict=True):
            yield f"{workers} workers, {case}", ours, "TorchGeo", theirs, 2 * (case in cases)


def three_scenes(folder, source):
    scenes = [s.header for s in tw.open(source) if min(s.header.width, s.header.height) > SIDE]
    for name in ("images", "labelTxt"):
        (folder / name).mkdir(exist_ok=True)
    for header in sorted(scenes, key=lambda header: header.width * header.height)[:3]:
        shutil.copy(header.path, folder / "images")
        shutil.copy(source / "labelTxt" / f"{header.path.stem}.txt", folder / "labelTxt")


def as_geotiffs(folder, source, compress):
    """The scenes that are larger than a tile: TorchGeo would skip the others."""
    import rasterio
    from affine import Affine

    for name in ("images", "labelTxt"):
        (folder / name).mkdir(exist_ok=True)
    for index, path in enumerate(sorted((source / "images").iterdir())):
        image = cv2.imread(str(path))[..., ::-1].transpose(2, 0, 1)
        if min(image.shape[1:]) <= SIDE:
            continue
        shutil.copy(source / "labelTxt" / f"{path.stem}.txt", folder / "labelTxt")
        place = {"crs": 32631, "transform": Affine(0.5, 0, 300_000 + 10_000 * index, 0, -0.5, 4e6)}
        shape = dict(zip(("count", "height", "width"), image.shape, strict=True))
        layout = {"dtype": "uint8", "tiled": True, "compress": compress, "photometric": "rgb"}
        target = folder / "images" / f"{path.stem}.tif"
        with rasterio.open(target, "w", **place, **shape, **layout) as file:
            file.write(image)


if __name__ == "__main__":
    cv2.setNumThreads(0)
    job, rounds, *paths = sys.argv[1:]
    print(json.dumps(list(globals()[job](int(rounds), *map(Path, paths)))))
