"""Fill the templates. The page needs no other file, and holds no date and no absolute path."""

import base64
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

import tilewright
from tilewright import wording
from tilewright.errors import TilewrightError
from tilewright.report.census import Census, take_census
from tilewright.report.findings.advice import LEVELS
from tilewright.report.findings.classes import class_advice
from tilewright.report.findings.objects import object_advice
from tilewright.report.findings.source import source_advice
from tilewright.report.findings.stretch import stretch_advice
from tilewright.report.findings.tiles import tile_advice
from tilewright.report.ledger import Ledger
from tilewright.report.page import charts, outlines
from tilewright.report.page.comparison import plain_grid
from tilewright.report.page.gallery import filters, gallery
from tilewright.report.page.overviews import overviews
from tilewright.report.page.thumbnails import TileReader
from tilewright.report.summary import SPLITS
from tilewright.report.summary_text import FATES

_USUAL_FINEST_STRIDE = 8
_MOST_CLASSES = 200


class _ClassRow(NamedTuple):
    class_ids: list[int]
    objects: int
    labels: dict[str, int]  # by split


def report_page(ledger: Ledger, read_tiles: TileReader) -> bytes:
    beside = ThreadPoolExecutor(1)  # the scenes decode while the rest is made
    drawn = beside.submit(copy_context().run, overviews, ledger)
    beside.shutdown(wait=False)
    template, smallest, census = _template(), _smallest_findable(ledger), take_census(ledger)
    grid, cards = plain_grid(ledger, census), gallery(ledger, census, smallest, read_tiles)
    scenes = drawn.result()
    exposures = [*ledger.exposures, *(scene.exposure for scene in scenes if scene.exposure)]
    advice = [
        *object_advice(ledger, census, smallest),
        *tile_advice(ledger, census),
        *class_advice(ledger, census),
        *stretch_advice(ledger, exposures),
        *source_advice(ledger),
    ]
    script = (files(__package__) / "templates/gallery.js").read_text("utf-8")
    page = template.render(
        ledger=ledger,
        summary=ledger.summary,
        profile=ledger.profile,
        resolutions=np.unique(ledger.tiles.resolution).tolist(),
        advice=sorted(advice, key=lambda one: LEVELS.index(one.level)),
        grid=grid,
        classes=_class_rows(ledger, census),
        most_labels=census.class_labels.sum(1).max(initial=1),
        sizes=charts.size_chart(ledger, census),
        boxes=charts.box_charts(ledger, census),
        exposures=exposures,
        scenes=scenes,
        cards=cards,
        filters=filters(ledger, cards),
        script=script,
        script_digest=base64.b64encode(sha256(script.encode()).digest()).decode(),
    )
    return page.encode(errors="replace")  # a file's name need not be valid Unicode


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    words = wording.counted, wording.number, wording.percent, wording.short, wording.resolution_name
    for function in *words, outlines.css_colour, charts.band_chart:
        environment.filters[function.__name__] = function
    environment.filters.update(count="{:,}".format, place="{:.2%}".format)
    environment.globals.update(FATES=FATES, STEPS=outlines.STEPS, version=tilewright.__version__)
    for name in environment.list_templates(
        ["html"]
    ):  # an include would be compiled only at the end
        environment.get_template(name)
    return environment.get_template("report.html")


def _smallest_findable(ledger: Ledger) -> float:
    """The least long side that the network can find: one cell of its finest head."""
    if ledger.recipe.model:
        from tilewright.network.sizing import sizing_for

        with suppress(TilewrightError):  # its file may be gone by now
            return sizing_for(ledger.recipe.model, ledger.recipe.size).finest_stride
    return _USUAL_FINEST_STRIDE


def _class_rows(ledger: Ledger, census: Census) -> list[_ClassRow]:
    """The classes that have objects, largest first; past the limit, one row for the rest."""
    objects = ledger.count_classes()
    order = np.argsort(-objects, kind="stable")[: np.count_nonzero(objects)].tolist()

    def row(class_ids: list[int]) -> _ClassRow:
        labels = dict(zip(SPLITS, census.class_labels[class_ids].sum(0).tolist(), strict=True))
        return _ClassRow(class_ids, int(objects[class_ids].sum()), labels)

    groups = [*([one] for one in order[:_MOST_CLASSES]), order[_MOST_CLASSES:]]
    return [row(group) for group in groups if group]
