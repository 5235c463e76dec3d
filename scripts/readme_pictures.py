"""Make the pictures in docs/images from a demo: python scripts/readme_pictures.py DEMO

Needs Playwright, and Chromium on PATH.
"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

IMAGES = Path(__file__).parents[1] / "docs/images"
SIDE, GAP = 264, 6
# The gallery's filters for each tile, and which match to take by its number of labels.
TILES = [
    ({"class": "boat", "resolution": "0.5 m/px", "augmentation": "none"}, "most"),
    ({"class": "ship", "resolution": "1 m/px", "augmentation": "none"}, "middle"),
    ({"class": "tank", "resolution": "0.5 m/px", "augmentation": "turned"}, "middle"),
    ({"class": "ship", "resolution": "0.5 m/px", "augmentation": "fog"}, "least"),
]


def grab(page: Page, selector: str, size: tuple[int, int]) -> Image.Image:
    picture = Image.open(io.BytesIO(page.locator(selector).first.screenshot()))
    return picture.convert("RGB").resize(size, Image.Resampling.LANCZOS)


def scene_and_tiles(page: Page) -> Image.Image:
    """A scene with its windows, beside four tiles with their labels."""
    page.add_style_tag(
        content="nav, mark {display: none} .card {border-radius: 0} .faint {opacity: 1}"
    )
    height = 2 * SIDE + GAP
    width = height * 4 // 3
    sheet = Image.new("RGB", (width + GAP + height, height), "white")
    page.uncheck("#scenes [name=label]")
    sheet.paste(grab(page, "#scenes figure:last-child .view span", (width, height)))
    for position, (filters, rank) in enumerate(TILES):
        for name, value in filters.items():
            page.select_option(f"[name={name}]", label=value)
        found = page.locator("#gallery figure:visible").evaluate_all(
            "all => all.map(one => [Number(one.dataset.labels), one.dataset.file])"
        )
        file = sorted(found)[{"least": 0, "middle": len(found) // 2, "most": -1}[rank]][1]
        tile = grab(page, f"[data-file='{file}'] .view", (SIDE, SIDE))
        row, column = divmod(position, 2)
        sheet.paste(tile, (width + GAP + column * (SIDE + GAP), row * (SIDE + GAP)))
    return sheet


def main(demo: Path) -> None:
    IMAGES.mkdir(exist_ok=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 1072}, device_scale_factor=2)
        page.goto((demo / "tiles/report.html").absolute().as_uri())
        top = Image.open(io.BytesIO(page.screenshot())).convert("RGB").reduce(2)
        top.save(IMAGES / "report.jpg", quality=82)
        scene_and_tiles(page).save(IMAGES / "harbour.jpg", quality=80, subsampling=0)
    with Image.open(demo / "east.png") as sheet:
        row = sheet.crop((0, 0, sheet.width, sheet.height // 3))
        row.thumbnail((1400, 1400))
        row.save(IMAGES / "east.jpg", quality=85)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
