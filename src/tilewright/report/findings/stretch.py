"""Findings on the stretch: scenes that come out flat or clipped, or hide a nodata value."""

from collections.abc import Iterator, Sequence

from tilewright.imagery.stretch import StretchRule
from tilewright.report.exposure import Exposure
from tilewright.report.findings.advice import Advice
from tilewright.report.ledger import Ledger
from tilewright.wording import number, percent

_FLAT_LEVELS = 32  # of 256
_MUCH_CLIPPED = 0.15
_MUCH_OF_ONE_VALUE = 0.05


def stretch_advice(ledger: Ledger, exposures: Sequence[Exposure]) -> Iterator[Advice]:
    """Each scene is named once, for its likeliest cause."""
    fitted = StretchRule.parse(ledger.recipe.stretch).method not in ("none", "limits")
    found: dict[str, list[Exposure]] = {}
    for exposure in exposures:
        if fault := _fault(exposure, fitted):
            found.setdefault(fault, []).append(exposure)

    def advice(kind: str, what: str, detail: str, remedy: str) -> Advice:
        count, scenes = len(found[kind]), len(ledger.scenes)
        subject = f"{count} of the {len(exposures)} scenes" if scenes > 1 else "The scene"
        subject += " examined" if len(exposures) < scenes else ""
        title = f"{subject} {'come' if count > 1 else 'comes'} out {what}"
        names = [exposure.scene for exposure in found[kind]]
        return Advice(kind, "note" if kind == "dull" else "warning", title, detail, remedy, names)

    shared = ledger.recipe.stretch_scope == "dataset"
    flag = "--stretch-scope scene" if fitted else "--stretch percentile:2"
    own_limits = f"Fit the limits to each scene: `{flag}`." if shared or not fitted else None
    if "nodata" in found and (fill := found["nodata"][0].bands[0].fill):
        value, share = fill
        yield advice(
            "nodata",
            "stretched over what looks like nodata",
            f"In the first, {percent(share)} of the pixels have the value {number(value)} and the "
            "file does not call it nodata. It pulls a limit away from the real pixels, which "
            "lose contrast.",
            f"If it is fill, declare it: `rio edit-info --nodata {value:.17g} SCENE` changes a "
            "GeoTIFF in place. Otherwise give the limits with `--stretch limits:LOW,HIGH`.",
        )
    if "flat" in found:
        bands = found["flat"][0].bands
        limits = ",".join(f"{end:.6g}" for band in bands for end in band.middle)
        if len(bands) != ledger.profile.channels or any(b.middle[0] == b.middle[1] for b in bands):
            limits = "LOW,HIGH"
        yield advice(
            "flat",
            "washed out",
            f"In the first, nine in ten pixels fall within {max(band.levels for band in bands)} "
            "of the 256 grey levels.",
            own_limits
            or "A few very bright or dark pixels, such as cloud, set the limits. That is right if "
            "they are your objects, like ships at sea. If not, stretch the rest: "
            f"`--stretch limits:{limits}`.",
        )
    if "burnt" in found:
        share = max(band.clipped for band in found["burnt"][0].bands)
        yield advice(
            "burnt",
            "with much of the detail clipped",
            f"In the first, {percent(share)} of a band's pixels lie beyond the limits, and "
            "become pure black or white.",
            own_limits or "Widen the limits: `--stretch percentile:1`.",
        )
    if "dull" in found:
        levels = max(band.nearly_all_levels for band in found["dull"][0].bands)
        yield advice(
            "dull",
            "with little contrast",
            f"8-bit scenes are left as they are. In the first, 99 in 100 pixels fall within "
            f"{levels} of the 256 grey levels.",
            "If the objects are hard to see in the gallery, try `--stretch percentile:0.5`.",
        )


def _fault(exposure: Exposure, fitted: bool) -> str | None:
    bands = exposure.bands
    if not bands:
        return None
    if not exposure.stretched:
        return "dull" if all(band.nearly_all_levels <= _FLAT_LEVELS for band in bands) else None
    if fitted and all(band.fill and band.fill[1] > _MUCH_OF_ONE_VALUE for band in bands):
        return "nodata"
    if any(band.clipped > _MUCH_CLIPPED for band in bands):
        return "burnt"
    return "flat" if all(band.levels <= _FLAT_LEVELS for band in bands) else None
