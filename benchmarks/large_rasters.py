"""Time and peak memory of `tilewright cut` on single scenes too large to read at once."""

import itertools
import shutil
import sys
from functools import partial
from pathlib import Path

from cut import GRID, OVERLAP, TILE, afresh, grid_side
from harness import TILEWRIGHT, figure, generate, take_turns, versus

TILED = {"tiled": True, "blockxsize": 512, "blockysize": 512}
GEOTIFF_TAGS = {33550, 33922, 34735, 34737}


def texture(folder: Path, side: int = 4000):
    """A square of real pixels: crops of the pictures in turn."""
    import cv2
    import numpy as np

    pictures = [cv2.imread(str(path))[..., ::-1] for path in sorted(folder.glob("*.png"))]
    crops = [picture[:1000, :1000] for picture in pictures if min(picture.shape[:2]) >= 1000]
    if not crops:
        sys.exit(f"{folder} holds no PNG of 1000 x 1000 or more")
    count = side // 1000
    rows = [[crops[(y * count + x) % len(crops)] for x in range(count)] for y in range(count)]
    return np.vstack([np.hstack(row) for row in rows])


def strips(planes, side: int, noise_levels: int):
    """The texture repeated, 512 rows at a time. Noise keeps deflate from finding the repeats."""
    import numpy as np

    for top in range(0, side, 512):
        rows = np.arange(top, min(top + 512, side)) % planes.shape[1]
        strip = np.tile(planes[:, rows], -(-side // planes.shape[2]))[..., :side]
        yield top, strip ^ np.random.default_rng(top).integers(0, noise_levels, strip.shape, "u1")


def make_geotiff(folder: Path, textures: Path, side: int, options: dict) -> None:
    """Four bands of 11-bit values."""
    import numpy as np
    import rasterio
    from affine import Affine

    planes = texture(textures).transpose(2, 0, 1)
    planes = np.concatenate([planes, planes[1:2, ::-1]]).astype(np.uint16) * 8 + 104
    options = options | {"compress": "deflate", "predictor": 2, "zlevel": 1}
    options |= {"crs": "EPSG:32631", "transform": Affine(0.5, 0, 5e5, 0, -0.5, 57e5)}
    options |= {"width": side, "height": side, "count": 4, "dtype": "uint16"}
    with rasterio.open(folder / "scene.tif", "w", "GTiff", bigtiff="if_safer", **options) as scene:
        for top, strip in strips(planes, side, 8):
            scene.write(strip, window=((top, top + strip.shape[1]), (0, side)))


def make_png(folder: Path, textures: Path, side: int) -> None:
    """Written in strips with the Sub filter, as OpenCV would filter it."""
    import cv2
    import numpy as np
    from isal import isal_zlib

    def chunk(name: bytes, content: bytes) -> bytes:
        checksum = isal_zlib.crc32(name + content)
        return len(content).to_bytes(4) + name + content + checksum.to_bytes(4)

    deflate = isal_zlib.compressobj(1)
    with (folder / "scene.png").open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", side.to_bytes(4) * 2 + b"\x08\x02\0\0\0"))
        for _, strip in strips(texture(textures).transpose(2, 0, 1).copy(), side, 2):
            rows = cv2.merge(list(strip)).reshape(-1, 3 * side)
            filtered = np.hstack(
                [np.ones_like(rows[:, :1]), rows[:, :3], rows[:, 3:] - rows[:, :-3]]
            )
            for start in range(0, len(filtered), 8):
                file.write(chunk(b"IDAT", deflate.compress(filtered[start : start + 8])))
        file.write(chunk(b"IDAT", deflate.flush()) + chunk(b"IEND", b""))


def repeat_tiles(folder: Path, source: Path, side: int) -> None:
    """A larger scene from the compressed tiles of `source`: minutes quicker than compressing."""
    import tifffile

    with tifffile.TiffFile(source) as tiff:
        page, count = tiff.pages.first, -(-side // 512)
        whole = page.imagewidth // 512

        def tiles():
            for row, column in itertools.product(range(count), repeat=2):
                index = row % whole * page.chunked[1] + column % whole
                tiff.filehandle.seek(page.dataoffsets[index])
                yield tiff.filehandle.read(page.databytecounts[index])

        layout = {"shape": (side, side, 4), "dtype": "uint16", "tile": (512, 512)}
        layout |= {"photometric": "minisblack", "planarconfig": "contig", "predictor": 2}
        place = [tag.astuple() for tag in page.tags if tag.code in GEOTIFF_TAGS]
        path = folder / "scene.tif"
        tifffile.imwrite(path, tiles(), bigtiff=True, compression=8, extratags=place, **layout)


def read_all(scene: Path, out: Path) -> None:
    """The usual script: read everything, stretch with np.percentile, write PNGs with OpenCV."""
    import cv2
    import numpy as np
    import rasterio

    with rasterio.open(scene) as dataset:
        planes = dataset.read([1, 2, 3])
    image = np.empty((*planes.shape[1:], 3), np.uint8)
    for channel, band in enumerate(planes[::-1]):
        low, high = np.percentile(band, [2, 98]).astype(np.float32)
        image[..., channel] = np.clip((band - low) * (255 / (high - low)), 0, 255)
    out.mkdir()
    origins = [*range(0, len(image) - TILE, TILE - OVERLAP), len(image) - TILE]
    for y in origins:
        for x in origins:
            cv2.imwrite(str(out / f"{x}_{y}.png"), image[y : y + TILE, x : x + TILE])


def rows(bench):
    side, huge, wide = (2100, 3000, 2500) if bench.small else (12_000, 40_000, 30_000)
    textures, out = bench.data / "dota/images", bench.work / "out"

    def scene(name, make, source, side, *options):
        return next(generate(bench.work / f"{name}-{side}", make, source, side, *options).iterdir())

    def cut(path, side):
        command = [TILEWRIGHT, "cut", path, out, *GRID, "--codec", "png"]
        return afresh(command, out, grid_side(side) ** 2)

    tiled = scene("tiled", make_geotiff, textures, side, TILED)
    script = partial(afresh, [sys.executable, __file__, tiled, out], out, grid_side(side) ** 2)
    runs = take_turns({"ours": partial(cut, tiled, side), "script": script}, bench.rounds)
    ours, theirs, case = runs["ours"], runs["script"], f"GeoTIFF of {side:,} px"
    yield versus(case, ours.seconds, "read-all script", theirs.seconds, target=3)
    yield figure(f"{case}, peak memory", ours.megabytes, "MB", at_most=500)
    yield versus(
        f"{case}, peak memory", ours.megabytes, "read-all script", theirs.megabytes, unit="MB"
    )

    larger, case = cut(scene("huge", repeat_tiles, tiled, huge), huge), f"GeoTIFF of {huge:,} px"
    slowing = (larger.seconds / huge**2) / (ours.seconds / side**2)
    yield figure(case, larger.seconds, "s")
    yield figure(f"{case}, time per pixel over that at {side:,}", slowing, at_most=1.2)
    yield figure(f"{case}, peak memory", larger.megabytes, "MB", at_most=500)

    others = [
        ("GeoTIFF in one-row strips", scene("strips", make_geotiff, textures, side, {}), side, 500),
        (
            "GeoTIFF in one strip",
            scene("strip", make_geotiff, textures, side, {"blockysize": side}),
            side,
            500,
        ),
        ("PNG", scene("png", make_png, textures, wide), wide, 1000),
    ]
    for name, path, length, most in others:
        result = cut(path, length)
        yield figure(f"{name}, {length:,} px", result.seconds, "s")
        yield figure(f"{name}, {length:,} px, peak memory", result.megabytes, "MB", at_most=most)
    shutil.rmtree(out)


if __name__ == "__main__":
    read_all(Path(sys.argv[1]), Path(sys.argv[2]))
