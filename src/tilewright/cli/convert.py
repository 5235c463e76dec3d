"""`tilewright convert`"""

from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tilewright.cli.console import note
from tilewright.cli.flags import SourceFlags, Switch

Names = Annotated[
    tuple[str, ...], Parameter(consume_multiple=True, negative=(), show_default=False)
]


def convert(
    src: Path,
    out: Path,
    /,
    *,
    to: str,
    source: SourceFlags | None = None,
    classes: Names = (),
    rename: Names = (),
    overwrite: Switch = False,
    json: Switch = False,
) -> None:
    """Write the labels in another format, and say what it cannot hold. Images are not copied.

    Parameters
    ----------
    src
        A folder of images and labels, or one image.
    out
        The folder to write the labels in.
    to
        yolo, yolo-obb, yolo-seg, dota, coco, voc, icdar or geojson.
    classes
        Classes to keep, after renaming, in the order of their new ids, as car,bus.
    rename
        New class names, as van=car,truck=car. Classes given one name are merged.
    overwrite
        Replace files of the same names in OUT.
    json
        Print JSON.
    """
    from tilewright.audit.convert import write_labels
    from tilewright.audit.summary import converted_summary, converted_text, finding_lines
    from tilewright.errors import DataError
    from tilewright.formats.table import get_writer
    from tilewright.planning.classes import choose_classes
    from tilewright.planning.recipe import Recipe
    from tilewright.scenes.opening import open_scenes

    get_writer(to)
    recipe = Recipe(classes=",".join(classes), rename=",".join(rename))
    scenes = open_scenes(src, **(source or SourceFlags()).keywords)
    if not scenes.labelled:
        raise DataError(scenes.why_unlabelled, src)
    chosen, other_classes = choose_classes(scenes, recipe.classes, recipe.rename)
    converted = write_labels(chosen, out, to, overwrite)
    summary = converted_summary(chosen, converted, to, other_classes)
    for remark in finding_lines(scenes):
        note(remark)
    print(dumps(summary, indent=2) if json else converted_text(summary, out))
    if scenes.unreadable:
        raise SystemExit(1)
