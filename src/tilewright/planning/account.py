"""What became of every source object."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from tilewright.geometry.arrays import Bools
from tilewright.planning.labelling import Sightings


class Fate(IntEnum):
    """Each object has exactly one."""

    WHOLE = 0
    CUT = 1
    FRAGMENT_ONLY = 2
    IGNORED = 3
    TOO_LARGE = 4
    TOO_SMALL = 5
    INVALID = 6
    ON_BORDER = 7
    ON_NODATA = 8
    CLASS_LEFT_OUT = 9
    NO_IMAGE = 10


class Tally:
    """What the tiles of one scene have shown of its objects so far."""

    def __init__(self, objects: int) -> None:
        self.whole, self.labelled, self.whole_turned = np.zeros((3, objects), bool)
        self.labels = 0
        self.fragments = 0

    def add(self, seen: Sightings, kept: Bools, turned: bool) -> None:
        """Count the sightings in the windows that were kept."""
        shown = kept[seen.window]
        labelled = shown & seen.labelled
        whole = seen.source[labelled & (seen.visible == 1)]
        self.labelled[seen.source[labelled]] = True
        self.whole[whole] = True
        self.whole_turned[whole] |= turned
        self.labels += int(np.count_nonzero(labelled))
        self.fragments += int(np.count_nonzero(shown & seen.fragment))

    def fates(self, obstacles: dict[Fate, Bools]) -> NDArray[np.uint8]:
        """An object that is whole nowhere takes the last obstacle that it met, if there is one."""
        fates = np.full(len(self.whole), Fate.WHOLE.value, np.uint8)
        if self.whole.all():
            return fates
        fates[:] = np.where(self.labelled, Fate.CUT, Fate.FRAGMENT_ONLY)
        for fate, met in obstacles.items():
            fates[met] = fate
        fates[self.whole] = Fate.WHOLE
        return fates
