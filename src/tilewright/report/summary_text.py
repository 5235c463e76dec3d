"""A summary, or the statistics of a set, as text for a terminal or a notebook."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tilewright.wording import counted, number, percent, resolution_name

Figures = Mapping[str, Any]

# What became of an object, from best to worst, and then what was never meant to be kept.
FATES = {
    "whole": "labelled, and whole in at least one tile",
    "cut": "labelled, but cut in every tile",
    "fragment_only": "only ever an unlabelled fragment",
    "too_large": "larger than the tile or the valid range",
    "too_small": "smaller than the valid range",
    "on_border": "across the border between the training and validation blocks",
    "on_nodata": "where the scene has no pixels",
    "invalid": "without area, or outside their image",
    "no_image": "their image is missing or unreadable",
    "ignored": "crowds and don't-care regions",
    "class_left_out": "not among --classes",
}
_REMEDIES = {
    "fragment_only": "; a larger --overlap keeps them",
    "too_large": "; a coarser resolution keeps them",
    "too_small": "; a lower --valid-range keeps them",
}
_ALWAYS_SHOWN = ("whole", "cut", "fragment_only", "too_large", "invalid", "ignored")
_UNITS = {"metres": "m", "pixels": "px"}
_MOST_CLASSES = 40
_MOST_FAILURES = 3  # in a notebook


def summary_text(summary: Figures) -> str:
    lines = [*_tile_lines(summary), *_account_lines(summary), *_anchor_lines(summary)]
    if summary.get("command"):
        lines.append(f"\nTrain with\n  {summary['command']}")
    if "space" in summary:
        lines.append("\nThis was a dry run: nothing was written.")
    return "\n".join(lines)


def summary_html(summary: Figures) -> str:
    """For a notebook. Outside a <pre>, it would typeset a name that holds dollar signs."""
    from html import escape

    lines = [summary_text(summary), "", *summary["failures"][:_MOST_FAILURES], *remarks(summary)]
    return "<pre>{}</pre>".format(escape("\n".join(lines).rstrip()))


def statistics_text(figures: Figures) -> str:
    parts = _source_lines, _class_lines, _resolution_lines, _anchor_lines
    return "\n".join(line for part in parts for line in part(figures))


def remarks(figures: Figures) -> Iterator[str]:
    """What the user should know of the input and of the choices made: one message each."""
    for group in figures["findings"]:
        yield from group["examples"]
        if more := group["count"] - len(group["examples"]):
            yield f"and {more:,} more ({group['kind']}); `tilewright check SRC` lists all"
    yield from figures["notes"]


def _tile_lines(summary: Figures) -> Iterator[str]:
    tiles = summary["tiles"]
    verb = "Cut" if "out" in summary else "Planned"
    where = f" in {summary['out']}" if "out" in summary else ""
    kind = f" ({summary['format']}, {summary['codec']})" if "format" in summary else ""
    yield (
        f"{verb} {counted(sum(tiles.values()), 'tile')} of {summary['size']} px "
        f"from {counted(summary['scenes'], 'scene')}{where}{kind}"
    )
    yield _row("Splits", _tally(tiles) or "none")
    if tiles and "val" not in tiles:
        yolo = summary.get("format", "").startswith("yolo")
        instead = ", so data.yaml validates on the training tiles" if yolo else ""
        yield _row("", f"no validation tiles{instead}")
    yield _row("Background", counted(summary["backgrounds"], "training tile"))
    steps = ", ".join(map(number, summary["resolutions"]))
    metres = summary["unit"] == "metres"
    yield _row("Resolutions", f"{steps} m per pixel" if metres else f"downsample {steps}")
    if stretch := summary.get("stretch"):
        count = stretch["scenes"]
        some = f", in {counted(count, 'scene')}" if count < summary["scenes"] else ""
        yield _row("Stretch", f"to {stretch['dtype']} by --stretch {stretch['rule']}{some}")
    left = counted(summary["fragments"], "fragment")
    yield _row("Labels", f"{summary['labels']:,}, and {left} left unlabelled")
    if summary["never_turned"]:
        unreached = counted(summary["never_turned"], "object")
        yield _row("Rotation", f"no turned window can hold {unreached}; upright tiles do")
    if summary["weather"]:
        yield _row("Weather", _tally(summary["weather"]))
    if summary.get("reused"):
        yield _row("Kept", f"{counted(summary['reused'], 'tile')} of the run before")
    if space := summary.get("space"):
        scratch = f", and {_size(space['scratch'])} while it runs" if space["scratch"] else ""
        yield _row("Space", f"about {_size(space['needed'])}{scratch}; {_size(space['free'])} free")
    if summary.get("report"):
        yield _row("Report", summary["report"])


def _account_lines(summary: Figures) -> Iterator[str]:
    yield f"\n{counted(summary['objects'], 'source object')}"
    for fate, count in summary["fates"].items():
        if count or fate in _ALWAYS_SHOWN:
            meaning = f"  {FATES[fate]}{_REMEDIES.get(fate, '')}" if count else ""
            yield _row(fate.replace("_", " "), f"{count:>9,}{meaning}")


def _source_lines(figures: Figures) -> Iterator[str]:
    unit = _UNITS[figures["unit"]]
    form = f", labelled as {figures['format']}" if figures["format"] else ", without labels"
    yield f"{counted(figures['scenes'], 'scene')}, {counted(figures['objects'], 'object')}{form}"
    yield _row("Scene sides", _span(figures["scene_sides"], "px"))
    if unit == "m":
        yield _row("Native", _span(figures["native"], "m per pixel"))
    if sides := figures["long_sides"]:
        yield _row(
            "Long sides",
            f"{_span((sides['min'], sides['max']), unit)}; median {number(sides['median'])}, "
            f"nine in ten within {_span((sides['p5'], sides['p95']), unit)}",
        )
    for fate in ("ignored", "invalid", "class_left_out", "no_image"):
        if figures[fate]:
            yield _row(fate.replace("_", " ").capitalize(), f"{figures[fate]:,} ({FATES[fate]})")


def _class_lines(figures: Figures) -> Iterator[str]:
    classes = figures["classes"]
    present = sorted((c for c in classes.items() if c[1]), key=lambda c: -c[1])
    if classes:
        empty = len(classes) - len(present)
        others = f", and {empty:,} without objects" if empty else ""
        yield f"\n{counted(len(present), 'class', 'classes')}{others}"
    yield from (f"  {count:>9,}  {name}" for name, count in present[:_MOST_CLASSES])
    if len(present) > _MOST_CLASSES:
        yield f"  and {len(present) - _MOST_CLASSES} more; --json lists all"


def _resolution_lines(figures: Figures) -> Iterator[str]:
    why, top = "as listed", figures["best_range"][1]
    if figures["automatic"]:
        why = f"each object takes the finest at which it is at most {top:g} px"
        if figures["one_tile_scenes"] == figures["scenes"]:
            why = "every scene fits in one tile, and stays as it is"
        elif figures["one_tile_scenes"]:
            why += ",\nbut a scene that fits in one tile stays as it is"
    yield f"\nResolutions for tiles of {figures['size']} px: {why}"
    for resolution, own in zip(figures["resolutions"], figures["by_resolution"], strict=True):
        sizes = f" of {_span(own['long_sides'], _UNITS[figures['unit']])}" if own["objects"] else ""
        name = resolution_name(resolution, figures["unit"])
        yield _row(name, f"{counted(own['objects'], 'object')}{sizes}")
    for name in ("best", "valid"):
        (low, high), share = figures[f"{name}_range"], figures[f"in_{name}_range"]
        if share is not None and (low or high):
            span = _span((low, high), "px") if high else f"{low:g} px and up"
            yield _row(f"{name.capitalize()} range", f"{span}: {percent(share)} of the objects")
    if figures["network"]:
        yield "\nFor this network"
        yield from (f"  {line}" for line in figures["network"])


def _anchor_lines(figures: Figures) -> Iterator[str]:
    if (anchors := figures.get("anchors")) and anchors["sizes"]:
        yield (
            f"\nAnchors in YOLOv5's form (mean best IoU {anchors['mean_best_iou']:.2f}, "
            f"recall {anchors['recall']:.1%})"
        )
        yield from (f"  - {level}" for level in anchors["yolov5"])


def _row(name: str, text: str) -> str:
    return f"  {name:<14} {text}"


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _span(ends: Sequence[float], unit: str) -> str:
    low, high = map(number, ends)
    return f"{low} {unit}" if low == high else f"{low} to {high} {unit}"


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
