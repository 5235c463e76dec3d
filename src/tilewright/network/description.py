"""What is known about a network, whether it was read from ONNX or from the table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from tilewright.errors import UsageError

LARGEST_SIDE = 65_536
# Assumed for a model whose input side is free; larger tiles rarely fit a training batch.
DEFAULT_CAP = 1024
_LEAST_SEARCH = 128

Outcome = Literal["usable", "drops", "fails"]


@dataclass(frozen=True)
class AxisView:
    """One head along one image axis, in input pixels.

    `offset` is the field's centre minus the cell's centre, averaged over the cells.
    """

    stride: float
    receptive_field: int
    offset: float


@dataclass(frozen=True)
class Head:
    """The feature maps of one stride that predictions are made from.

    `unbounded_by` names a layer that lets distant pixels reach every cell. The fields
    then count the local paths only.
    """

    maps: tuple[str, ...]
    x: AxisView
    y: AxisView
    unbounded_by: str | None = None

    @property
    def stride(self) -> float:
        """The coarser of the two axes, as an object may lie along either."""
        return max(self.x.stride, self.y.stride)

    @property
    def receptive_field(self) -> int:
        """The narrower of the two axes."""
        return min(self.x.receptive_field, self.y.receptive_field)

    @property
    def unbounded(self) -> bool:
        return self.unbounded_by is not None


@dataclass(frozen=True)
class Verdict:
    """What the layers do with a square input of one side.

    `fault` holds for every side with the same remainder; `detail` gives this side's numbers.
    """

    side: int
    outcome: Outcome
    layer: str = ""
    fault: str = ""
    detail: str = ""
    symmetric: bool = False

    @property
    def runs(self) -> bool:
        return self.outcome != "fails"

    @property
    def usable(self) -> bool:
        return self.outcome == "usable"

    def __str__(self) -> str:
        if self.usable:
            return f"{self.side} runs, and no layer drops a pixel"
        opening = "runs, but" if self.runs else "does not run:"
        detail = f" ({self.detail})" if self.detail else ""
        return f"{self.side} {opening} {self.layer} {self.fault}{detail}"


@dataclass(frozen=True)
class Network:
    """A network's heads, finest first, and the input sides that its layers take.

    `fixed_input` is (height, width), with None for a free axis. `layers_at` judges a side
    as if both were free. Its verdicts repeat every `period` pixels, but for tiny sides.
    """

    name: str
    heads: tuple[Head, ...]
    period: int
    layers_at: Callable[[int], Verdict] = field(repr=False, compare=False)
    fixed_input: tuple[int | None, int | None] = (None, None)

    @property
    def fixed_side(self) -> int | None:
        """The side of the largest square that a fixed input takes without scaling."""
        return min((side for side in self.fixed_input if side), default=None)

    def check(self, side: int) -> Verdict:
        """Say whether this model, as exported, runs at `side` and drops no pixel."""
        if not 1 <= side <= LARGEST_SIDE:
            raise UsageError(f"--size must be from 1 to {LARGEST_SIDE:,}, not {side}")
        verdict = self.layers_at(side)
        if self.fixed_side in (None, side) or not verdict.runs:
            return verdict
        detail = (
            f"its layers take {side}: export it again at that side, or with a dynamic input"
            if verdict.usable
            else f"exported again at {side}, {verdict.layer} {verdict.fault}"
        )
        return Verdict(side, "fails", "the input", f"is fixed at {self.fixed_side} px", detail)

    def one_period(self) -> tuple[Verdict, ...]:
        """The layers' verdicts on large sides, indexed by the side's remainder."""
        start = -(-(self.fixed_side or DEFAULT_CAP) // self.period) * self.period
        return tuple(self.layers_at(start + remainder) for remainder in range(self.period))

    def nearest_usable(self, side: int) -> tuple[int, ...]:
        """The nearest sides below and above `side` that the layers take, where they exist."""
        reach = max(self.period, _LEAST_SEARCH)
        below = self._first_usable(range(side - 1, max(side - 1 - reach, 0), -1))
        above = self._first_usable(range(side + 1, side + 1 + reach))
        return tuple(found for found in (below, above) if found)

    def symmetric_side(self, near: int) -> int | None:
        """The usable side nearest to `near` at which every grid is centred on the tile."""
        remainders = [r for r, v in enumerate(self.one_period()) if v.usable and v.symmetric]
        start = near - near % self.period
        sides = [start + r + turn * self.period for r in remainders for turn in (-1, 0, 1)]
        return self._first_usable(sorted(sides, key=lambda side: abs(side - near)))

    def _first_usable(self, sides: Iterable[int]) -> int | None:
        return next((side for side in sides if side > 0 and self.layers_at(side).usable), None)
