"""Which tiles the report shows: the worst ones, one of every kind, and some by chance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tilewright.formats.writing import Feature
from tilewright.geometry.arrays import Ints
from tilewright.geometry.labels import Labels
from tilewright.report.census import Census, sightings
from tilewright.report.ledger import Ledger
from tilewright.report.page.outlines import STEPS, class_paths, path_of, within
from tilewright.report.page.thumbnails import TilePicture, TileReader
from tilewright.report.summary import SPLITS
from tilewright.seeds import generator
from tilewright.wording import counted, resolution_name

_TILES_SHOWN = 48
_MOST_POINTS = 3200  # of a tile's labels; its fragments and ignored regions get a quarter each
_CROWDED = 100  # labels


@dataclass(frozen=True)
class Card:
    picture: TilePicture
    scene: str
    kinds: dict[str, list[str]]  # what each filter finds it under
    resolution: float
    angle: float
    fault: str  # why it is among the worst, if it is
    labels: int
    drawn: int
    outlines: list[tuple[int, str]]
    unlabelled: dict[str, str]  # the outlines of its fragments, and of its ignored regions


def gallery(ledger: Ledger, census: Census, smallest: float, read: TileReader) -> list[Card]:
    """`smallest` is the least long side that the network can find."""
    faults = dict(_worst(census, smallest))
    order = _shuffled(ledger, census)
    wanted = [*faults, *_of_each_kind(ledger, census, order), *order[:_TILES_SHOWN].tolist()]
    chosen = list(dict.fromkeys(wanted))[:_TILES_SHOWN]
    pictures = read(chosen)
    place = np.argsort(order)
    shown = sorted(pictures, key=lambda tile: place[tile])
    tiles, scale = ledger.tiles, STEPS / ledger.profile.size
    batches = list(sightings(ledger, tiles[np.array(shown, np.int64)], ledger.scenes.sized))
    shapes = Labels.concatenate([seen.labels for seen in batches])
    window, labelled, fragment = (
        np.concatenate([np.empty(0, bool), *(getattr(seen, name) for seen in batches)])
        for name in ("window", "labelled", "fragment")
    )

    def card(position: int, tile: int) -> Card:
        own = window == position
        labels = shapes[own & labelled]
        drawn = within(_as_written(labels, ledger), _MOST_POINTS)
        changes = ["turned" if tiles.angle[tile] else "", tiles.weather[tile]]
        return Card(
            picture=pictures[tile],
            scene=ledger.scenes.names[tiles.scene[tile]],
            kinds={
                "class": list(map(str, np.unique(labels.class_ids))),
                "resolution": [resolution_name(tiles.resolution[tile], ledger.profile.unit)],
                "augmentation": [change for change in changes if change] or ["none"],
                "split": [SPLITS[tiles.split[tile]]],
            },
            resolution=float(tiles.resolution[tile]),
            angle=float(tiles.angle[tile]),
            fault=faults.get(tile, ""),
            labels=len(labels),
            drawn=len(drawn),
            outlines=class_paths(drawn, scale),
            unlabelled={
                kind: path_of(within(shapes[own & rows], _MOST_POINTS // 4), scale)
                for kind, rows in (("ignored", shapes.ignored), ("fragment", fragment))
            },
        )

    return [card(position, tile) for position, tile in enumerate(shown)]


def filters(ledger: Ledger, cards: Sequence[Card]) -> dict[str, dict[str, str]]:
    """For each filter, the values that the cards have, in order, and the text shown for each."""
    finest_first = sorted(cards, key=lambda card: card.resolution)

    def values(name: str) -> dict[str, str]:
        return {value: value for card in finest_first for value in card.kinds[name]}

    class_ids = sorted(map(int, values("class")))
    return {
        "class": {str(class_id): ledger.profile.classes[class_id] for class_id in class_ids},
        "resolution": values("resolution"),
        "augmentation": dict(sorted(values("augmentation").items())),
        "split": {split: split for split in SPLITS if split in values("split")},
    }


def _as_written(labels: Labels, ledger: Ledger) -> Labels:
    """The shapes that the trainer gets: a format without outlines or angles holds boxes."""
    if ledger.format is None or ledger.holds(Feature.POLYGONS):
        return labels
    if ledger.holds(Feature.ORIENTED):
        return Labels.from_quads(labels.quads, labels.class_ids)
    return Labels.from_xyxy(labels.xyxy, labels.class_ids)


def _shuffled(ledger: Ledger, census: Census) -> Ints:
    """Tiles with labels first, and a tile of each scene in turn."""
    scene, empty = ledger.tiles.scene, census.labels == 0
    chance = generator(ledger.recipe.seed, "gallery").random(len(scene))
    turn = np.argsort(np.lexsort((chance, empty, scene))) - np.searchsorted(scene, scene)
    return np.lexsort((chance, turn, empty))


def _worst(census: Census, smallest: float) -> Iterator[tuple[int, str]]:
    def top(counts: Ints, least: int, how_many: int) -> list[tuple[int, int]]:
        tiles = np.argsort(-counts, kind="stable")[:how_many].tolist()
        return [(tile, int(counts[tile])) for tile in tiles if counts[tile] >= least]

    for tile, count in top(census.labels, _CROWDED, 2):
        yield tile, f"crowded: {count:,} labels"
    tiny = np.bincount(census.tile[census.long_sides < smallest], minlength=len(census.labels))
    for tile, count in top(tiny, 1, 2):
        yield tile, f"{counted(count, 'label')} under {smallest:g} px"
    for tile, count in top(census.fragments, 1, 4):
        yield tile, counted(count, "fragment")


def _of_each_kind(ledger: Ledger, census: Census, order: Ints) -> Iterator[int]:
    """So that every filter has something to show. The rarest classes come first."""
    tiles = ledger.tiles
    weather = np.array(tiles.weather, str)
    for column in tiles.split, tiles.resolution, tiles.angle != 0, weather, census.labels == 0:
        yield from order[np.unique(column[order], return_index=True)[1][:8]].tolist()
    by_size = np.argsort(-census.long_sides, kind="stable")
    class_ids = ledger.objects.labels.class_ids[census.source[by_size]]
    _, largest, counts = np.unique(class_ids, return_index=True, return_counts=True)
    yield from census.tile[by_size[largest[np.argsort(counts, kind="stable")]]].tolist()
