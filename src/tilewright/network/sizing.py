"""The tile side and the object sizes that suit a network."""

import math
from dataclasses import dataclass
from os import PathLike

from tilewright.errors import UsageError
from tilewright.network.description import DEFAULT_CAP, Network
from tilewright.network.reading import read_network

_VALID_OVER_BEST = 1.4


@dataclass(frozen=True)
class Sizing:
    """A tile side, and ranges of an object's long side in tile pixels.

    `reasons` has one line each for the best range, the valid range and the side.
    """

    size: int
    best_range: tuple[float, float]
    valid_range: tuple[float, float]
    finest_stride: int
    reasons: tuple[str, ...]


def sizing_for(model: str | PathLike[str], size: int | None = None) -> Sizing:
    """Size tiles for an ONNX file or a name in the table. A given `size` must be usable."""
    return fit_sizing(read_network(model), size)


def fit_sizing(network: Network, size: int | None = None) -> Sizing:
    """Size tiles for a network that has been read. A given `size` must be usable."""
    if size is not None and size != network.fixed_side and not network.check(size).usable:
        raise UsageError(f"{network.name}: {explain_side(network, size)}")
    stride = max(round(network.heads[0].stride), 1)
    top, top_reason = _best_top(network, size)
    bottom, bottom_reason = 2.0 * stride, f"twice the finest stride ({stride})"
    if bottom >= top:
        bottom, bottom_reason = top / 2, f"half its top, as the stride ({stride}) leaves no room,"
    least, most = min(float(stride), bottom), round(_VALID_OVER_BEST * top, 1)
    least_reason = "the finest stride" if least == stride else "the best range's bottom"
    side, side_reason = (size, "as given") if size else _tile_side(network, top)
    reasons = (
        f"Best range {bottom:g}-{top:g} px: from {bottom_reason} to {top_reason}.",
        f"Valid range {least:g}-{most:g} px: from {least_reason} to "
        f"{_VALID_OVER_BEST} times the best range's top.",
        f"Tile side {side} px: {side_reason}.",
    )
    return Sizing(side, (bottom, top), (least, most), stride, reasons)


def explain_side(network: Network, side: int) -> str:
    """Say whether `side` is usable; if not, which layer is at fault and what to use instead."""
    verdict = network.check(side)
    if network.layers_at(side).usable:  # then only a fixed input can stand in the way
        return f"{verdict}."
    fixed = network.fixed_side
    nearest = " and ".join(map(str, network.nearest_usable(side))) or "none"
    export = f" (this export takes {fixed} only)" if fixed else ""
    return f"{verdict}. Nearest usable sides: {nearest}{export}."


def _best_top(network: Network, size: int | None) -> tuple[float, str]:
    coarsest = network.heads[-1]
    field = coarsest.receptive_field
    local = "local " if coarsest.unbounded else ""
    bounds = [(field, f"half the coarsest head's {local}receptive field ({field})")]
    if network.fixed_side:
        bounds.append((network.fixed_side, f"half the fixed input side ({network.fixed_side})"))
    else:
        bounds.append((DEFAULT_CAP, f"half of {DEFAULT_CAP}, the cap for a free input side"))
    if size:
        bounds.append((size, f"half the given tile side ({size})"))
    extent, reason = min(bounds, key=lambda bound: bound[0])
    return extent / 2, reason


def _tile_side(network: Network, top: float) -> tuple[int, str]:
    if fixed := network.fixed_side:
        shorter = "" if len(set(network.fixed_input)) == 1 else "shorter "
        return fixed, f"the model's {shorter}fixed input side"
    stride = max(round(network.heads[-1].stride), 1)
    least = math.ceil(2 * top)
    beyond = max(least + network.period, DEFAULT_CAP) + 2 * network.period
    multiples = range(-(-least // stride) * stride, beyond, stride)
    holding = "that is at least twice the best range's top"
    for side in multiples:
        if network.layers_at(side).usable:
            return side, f"the smallest usable multiple of the coarsest stride ({stride}) {holding}"
    verdicts = [network.layers_at(side) for side in range(least, beyond)]
    if usable := next((verdict for verdict in verdicts if verdict.usable), None):
        return usable.side, f"the smallest usable side {holding}; no multiple of {stride} is usable"
    if running := next((verdict for verdict in verdicts if verdict.runs), None):
        return running.side, f"every side that runs drops pixels; {running}"
    raise UsageError(f"{network.name} runs at no side from {least} to {beyond}: {verdicts[0]}")
