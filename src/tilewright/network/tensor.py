"""What the analysis knows about a tensor, in place of its numbers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from numpy.typing import NDArray

from tilewright.network.field import Field

Y, X = 0, 1
Shape = tuple[int, ...]
# Shapes, axes and scales are this small. Larger constants are weights: only their shape counts.
LARGEST_VALUE = 64
MOST_CELLS = 2**20


class CannotRunError(Exception):
    """A runtime would stop at this node. `fault` has no numbers; `detail` has them."""

    layer = ""  # set by the walk

    def __init__(self, fault: str, detail: str) -> None:
        super().__init__(fault, detail)
        self.fault, self.detail = fault, detail


class CannotFollowError(Exception):
    """The node does something to a feature map that no rule describes."""


class Digit(NamedTuple):
    """One part of a cell's number: `index along axis // step % cells`."""

    axis: int
    step: int
    cells: int


@dataclass(frozen=True)
class Track:
    """Where one image axis (Y or X) lies in a tensor, and what each of its cells sees.

    In a feature map the cell number is one whole tensor axis. Reshaping can spread it
    over several axes or pack it into part of one: `digits` lists the parts, highest first.
    """

    image_axis: int
    digits: tuple[Digit, ...]
    field: Field

    def fills(self, axis: int, shape: Shape) -> bool:
        return self.digits == (Digit(axis, 1, shape[axis]),)

    def touches(self, axis: int) -> bool:
        return any(digit.axis == axis for digit in self.digits)

    def renumbered(self, new_axis: Callable[[int], int]) -> "Track":
        digits = tuple(Digit(new_axis(axis), step, cells) for axis, step, cells in self.digits)
        return Track(self.image_axis, digits, self.field)


class Loss(NamedTuple):
    """The layer at which positions could no longer be followed, and why."""

    layer: str
    why: str


class Margin(NamedTuple):
    """The cells at each end of an axis of its input that a node never reads.

    Padding is a negative margin. `shifts` is true when the other cells are only copied.
    """

    before: int
    after: int
    shifts: bool = False


@dataclass(slots=True)
class Tensor:
    """A shape, and either a small constant value or the tensor's relation to the image.

    Tensors are shared between nodes and never changed once made. `shape` is None after an
    operator with no rule. `margins` has an entry for each axis that the node worked along.
    """

    shape: Shape | None
    value: NDArray[Any] | None = None
    from_image: bool = False
    tracks: tuple[Track, ...] = ()
    unbounded_by: str | None = None
    lost: Loss | None = None
    margins: dict[int, Margin] | None = None

    @classmethod
    def constant(cls, value: NDArray[Any]) -> "Tensor":
        return cls(value.shape, value if value.size <= LARGEST_VALUE else None)

    @property
    def dims(self) -> Shape:
        if self.shape is None:
            raise CannotFollowError("the shape of its input is not known")
        return self.shape

    @property
    def is_map(self) -> bool:
        """Whether each image axis is one whole axis of the tensor."""
        return sorted(track.image_axis for track in self.tracks) == [Y, X] and all(
            track.fills(track.digits[0].axis, self.dims) for track in self.tracks
        )

    def track(self, image_axis: int) -> Track:
        return next(track for track in self.tracks if track.image_axis == image_axis)

    def numbers(self) -> list[Any]:
        if self.value is None:
            raise CannotFollowError("it takes a setting that cannot be worked out from this file")
        numbers: list[Any] = self.value.ravel().tolist()
        return numbers

    def derive(
        self, shape: Shape | None = None, tracks: tuple[Track, ...] | None = None
    ) -> "Tensor":
        """A tensor computed from this one alone, by default of the same shape and tracks."""
        shape = self.shape if shape is None else shape
        tracks = self.tracks if tracks is None else tracks
        return Tensor(shape, None, self.from_image, tracks, self.unbounded_by, self.lost)

    def lose(self, shape: Shape, layer: str, why: str) -> "Tensor":
        return replace(self.derive(shape, ()), lost=self.lost or Loss(layer, why))

    def along(
        self, axis: int, size: int, change: Callable[[Field], Field], margin: Margin, layer: str
    ) -> "Tensor":
        """This tensor after a layer resamples one axis to `size` cells."""
        shape = (*self.dims[:axis], size, *self.dims[axis + 1 :])
        moved = [track for track in self.tracks if track.touches(axis)]
        if len(moved) > 1 or (moved and not moved[0].fills(axis, self.dims)):
            return self.lose(shape, layer, "it works along an axis that is not one image axis")
        if moved and size > MOST_CELLS:
            raise CannotFollowError(f"its map is over {MOST_CELLS} cells long, the most supported")
        tracks = tuple(
            Track(track.image_axis, (Digit(axis, 1, size),), change(track.field))
            if track in moved
            else track
            for track in self.tracks
        )
        result = self.derive(shape, tracks)
        result.margins = {**(self.margins or {}), axis: margin}
        return result

    def unbounded(self, layer: str) -> "Tensor":
        return replace(self, unbounded_by=self.unbounded_by or layer)
