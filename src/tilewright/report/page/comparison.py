"""What a plain grid would make of the same scenes: same side and `min_visible`, native pixels."""

from dataclasses import dataclass

import numpy as np

from tilewright.geometry.arrays import Bools
from tilewright.geometry.window import Rect
from tilewright.planning.account import Fate, Tally
from tilewright.planning.cover import fits
from tilewright.planning.frame import Frame
from tilewright.planning.grid import grid
from tilewright.planning.resolutions import WHOLE_FACTOR_TOLERANCE
from tilewright.report.census import Census, sightings
from tilewright.report.ledger import Ledger, Windows

_OVERLAP = 0.2  # of the side
_MOST_TILES = 2_000_000


@dataclass(frozen=True)
class PlainGrid:
    overlap: int
    tiles: int
    fragments: int
    fates: dict[str, int]
    spoilt: list[tuple[int, int, int]]  # a class, its objects that are whole nowhere, and all
    extra_tiles: int  # of ours: turned, or at another resolution
    training_fragments: tuple[int, int] | None  # ours and the grid's, if some scenes are held out


def plain_grid(ledger: Ledger, census: Census) -> PlainGrid | None:
    """None if the grid would be too large to count quickly."""
    side, scenes, tiles = ledger.profile.size, ledger.scenes, ledger.tiles
    overlap = round(side * _OVERLAP)
    if np.ceil(scenes.sizes / (side - overlap)).prod(1).sum() > _MOST_TILES:
        return None
    windows, labels = _windows(ledger, overlap), ledger.objects.labels
    tally, kept = Tally(len(labels)), np.ones(len(windows), bool)
    fragments = np.zeros(len(scenes), np.int64)
    for seen in sightings(ledger, windows, sized=np.zeros(len(scenes), bool)):
        tally.add(seen, kept, turned=False)
        fragments += np.bincount(windows.scene[seen.window[seen.fragment]], minlength=len(scenes))
    fates = tally.fates({Fate.TOO_LARGE: ~fits(labels.xyxy, side), Fate.IGNORED: labels.ignored})
    # Objects that reached no scene's plan have the same fate in the grid.
    ours, theirs = (np.bincount(own, minlength=len(Fate)) for own in (ledger.objects.fates, fates))
    counts = zip(ledger.summary["fates"].items(), (theirs - ours).tolist(), strict=False)

    native = np.isclose(tiles.resolution, scenes.pixels[tiles.scene], WHOLE_FACTOR_TOLERANCE)
    training = np.ones(len(scenes), bool)
    training[tiles.scene[~tiles.training]] = False
    in_training = int(census.fragments[training[tiles.scene]].sum()), int(fragments[training].sum())
    return PlainGrid(
        overlap=overlap,
        tiles=len(windows),
        fragments=int(fragments.sum()),
        fates={name: count + change for (name, count), change in counts},
        spoilt=_by_class(ledger, fates != Fate.WHOLE),
        extra_tiles=int((~native | (tiles.angle != 0)).sum()),
        training_fragments=in_training if training.any() and not training.all() else None,
    )


def _windows(ledger: Ledger, overlap: int) -> Windows:
    side = ledger.profile.size
    # Scenes of one size share their grid, and all that fit in a tile are of one size here.
    sizes = [tuple(size) for size in ledger.scenes.sizes.clip(side).astype(int).tolist()]
    grids = {size: grid(Frame(Rect(0, 0, *size), side), overlap) for size in set(sizes)}
    origins = [grids[size] for size in sizes]
    scene = np.repeat(np.arange(len(sizes)), [len(own) for own in origins])
    maps = np.tile([1.0, 0, 0, 0, 1, 0], (len(scene), 1))
    maps[:, [2, 5]] = -np.concatenate(origins)
    return Windows(scene, maps, np.full((len(scene), 2), float(side)), np.ones(len(scene)))


def _by_class(ledger: Ledger, which: Bools) -> list[tuple[int, int, int]]:
    """The class that is hit hardest comes first."""
    hit, totals = ledger.count_classes(which), ledger.count_classes()
    rows = [(one, int(hit[one]), int(totals[one])) for one in np.flatnonzero(hit).tolist()]
    return sorted(rows, key=lambda row: -row[1] / row[2])
