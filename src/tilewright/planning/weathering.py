"""Which training scenes get which weather, and fitting it on the whole scene."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tilewright.augment.weather import Levels, Weather
from tilewright.errors import DataError, UsageError
from tilewright.imagery.bands import choose_bands
from tilewright.imagery.description import RGB, Header
from tilewright.imagery.header import read_header
from tilewright.imagery.stretch import Stretch, StretchRule, fit_stretch
from tilewright.imagery.survey import survey
from tilewright.parallel import Work, count_workers, run_tasks
from tilewright.planning.blueprint import ScenePlan
from tilewright.planning.recipe import Recipe
from tilewright.seeds import generator


@dataclass(frozen=True, eq=False)
class Offer:
    """A weather that is not yet fitted, or a reference picture to match."""

    name: str
    reference: Levels | None = None

    def fit(self, part: ScenePlan, levels: Levels, strength: float, seed: int) -> Weather:
        """`levels` are those of the whole scene."""
        from tilewright.augment.matching import Matching
        from tilewright.augment.skies import SKIES

        if self.reference is not None:
            return Matching.fit(self.name, levels, self.reference)
        # Drops and lamps are sized for the scene's finest tiles, which come first.
        scale = abs(part.tiles[0].window.to_sample.determinant) ** 0.5
        grain = max(math.floor(1 / scale + 0.25), 1)
        rng = generator(seed, part.scene.name, "sky")
        return SKIES[self.name].fit(levels, strength, rng, grain)


def offer_weather(
    headers: Sequence[Header], bands: Sequence[tuple[int, ...]], recipe: Recipe
) -> list[Offer]:
    """All that the recipe asks for, checked against the bands of each scene."""
    if recipe.weather:
        for header, own in zip(headers, bands, strict=True):
            _require_rgb_or_grey(header, own, named=isinstance(recipe.bands, tuple))
    return [Offer(name) for name in recipe.weather] + [
        Offer(f"match:{path.name}", _read_reference(path, bands[0]))
        for path in map(Path, recipe.match)
    ]


class Climate:
    """Draws the weather of planned scenes again and again, as an epoch of training needs."""

    def __init__(self, parts: Sequence[ScenePlan], recipe: Recipe) -> None:
        headers, bands = [p.scene.header for p in parts], [p.stretch.bands for p in parts]
        self._recipe, self._offers = recipe, offer_weather(headers, bands, recipe)
        self._levels: dict[str, Levels | None] = {}
        if self._offers and recipe.weather_share:
            names = [part.scene.name for part in parts]
            self._levels = dict(zip(names, _measure_levels(parts, Work()), strict=True))

    def draw(self, part: ScenePlan, seed: int) -> Weather | None:
        if (levels := self._levels.get(part.scene.name)) is None:
            return None
        lot, offer = _draw_offer(self._offers, part.scene.name, seed)
        if lot >= self._recipe.weather_share:
            return None
        return offer.fit(part, levels, self._recipe.weather_strength, seed)


def add_weather(
    parts: Sequence[ScenePlan], offers: Sequence[Offer], recipe: Recipe, work: Work
) -> list[ScenePlan]:
    """Each training scene draws for itself, so adding a scene leaves the others as they were.

    Where none draws a weather, the one that came nearest gets it.
    """
    parts = list(parts)
    if not offers or not recipe.weather_share:
        return parts
    draws = {
        index: _draw_offer(offers, part.scene.name, recipe.seed)
        for index, part in enumerate(parts)
        if any(tile.split == "train" for tile in part.tiles)
    }
    chosen = [index for index, (lot, _) in draws.items() if lot < recipe.weather_share]
    chosen = chosen or sorted(draws, key=lambda index: draws[index][0])[:1]
    measured = _measure_levels([parts[index] for index in chosen], work)
    for index, levels in zip(chosen, measured, strict=True):
        if levels is not None:
            part = parts[index]
            weather = draws[index][1].fit(part, levels, recipe.weather_strength, recipe.seed)
            tiles = [
                replace(tile, weather=weather.name) if tile.split == "train" else tile
                for tile in part.tiles
            ]
            parts[index] = replace(part, tiles=tiles, weather=weather)
    return parts


def _draw_offer(offers: Sequence[Offer], name: str, seed: int) -> tuple[float, Offer]:
    """A scene's lot, from 0 to 1, and what it gets if that is below the recipe's share."""
    lot, which = generator(seed, name, "weather").random(2).tolist()
    return lot, offers[int(which * len(offers))]


def _measure_levels(parts: Sequence[ScenePlan], work: Work) -> Iterator[Levels | None]:
    """Each scene's grey levels after its stretch. None for a damaged file: rendering names it."""
    due = [part for part in parts if not part.histograms]
    threads = count_workers(work.workers) if len(due) == 1 else 1
    tasks = ((part.scene.header, part.stretch, threads) for part in due)
    surveyed = run_tasks(_survey_levels, tasks, work.workers, work.executor)
    for done, part in enumerate(parts, 1):
        if part.histograms:
            yield part.stretch.level_counts(part.histograms, part.scene.header.inverted)
        else:
            yield next(surveyed)
        if work.progress:
            work.progress(done, len(parts))


def _survey_levels(task: tuple[Header, Stretch, int]) -> Levels | None:
    header, stretch, threads = task
    try:
        histograms = survey(header, stretch.bands, threads).histograms
    except DataError:
        return None
    return stretch.level_counts(histograms, header.inverted)


def _require_rgb_or_grey(header: Header, bands: tuple[int, ...], named: bool) -> None:
    """Three bands that the file does not mark are believed if they are all, or were named."""
    if len(set(bands)) == 1 and len(bands) in (1, 3):
        return
    colours = tuple(header.colours[band - 1] for band in bands)
    unmarked = len(bands) == 3 and not set(RGB) <= set(header.colours)
    if colours == RGB or (unmarked and (named or header.band_count == 3)):
        return
    if set(RGB) <= set(header.colours):
        remedy = "--bands " + ",".join(map(str, choose_bands(header)))
    else:
        remedy = "the numbers of the red, green and blue bands with --bands"
    raise UsageError(
        f"--weather paints red, green and blue or one grey band, but bands "
        f"{','.join(map(str, bands))} of {header.path} are marked {', '.join(colours)}; "
        f"give {remedy}, or use --match with a picture that has these bands"
    )


def _read_reference(path: Path, scene_bands: tuple[int, ...]) -> Levels:
    """The picture as a viewer shows it; for tiles that are not RGB or grey, the same bands."""
    if not path.is_file():
        raise UsageError(f"--match {path}: no such file; give the path of each reference picture")
    header, rule = read_header(path), StretchRule()
    if len(scene_bands) in (1, 3):
        bands = choose_bands(header)
    elif max(scene_bands) <= len(header.colours):
        bands = scene_bands
    else:
        raise UsageError(
            f"--match {path} lacks some of the bands {','.join(map(str, scene_bands))} that the "
            "tiles have; give a picture that has them, or choose three bands with --bands"
        )
    histograms = survey(header, bands).histograms
    stretch = fit_stretch(header, bands, rule, "uint8", histograms)
    return stretch.level_counts(histograms, header.inverted)
