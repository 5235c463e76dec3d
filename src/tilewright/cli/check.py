"""`tilewright check`"""

from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tilewright.cli.console import listening
from tilewright.cli.convert import Names
from tilewright.cli.flags import SourceFlags, Switch, Workers


def check(
    src: Path,
    /,
    *,
    source: SourceFlags | None = None,
    classes: Names = (),
    quick: Switch = False,
    strict: Switch = False,
    everything: Annotated[Switch, Parameter(name="--all")] = False,
    workers: Workers = None,
    json: Switch = False,
) -> None:
    """List every fault in a data set, with its file and line. Exit 1 if any is an error.

    Parameters
    ----------
    src
        A folder of images and labels, or one image.
    classes
        The classes that objects may have, as car,bus. Any other is an error.
    quick
        Read only the images' headers, not their pixels.
    strict
        Exit 1 on warnings too.
    everything
        Print every finding, not only the first 20 of each kind.
    json
        Print JSON, with every finding.
    """
    from tilewright.audit.check import check_folder
    from tilewright.audit.summary import checked_text
    from tilewright.planning.recipe import Recipe

    with listening() as listener:
        checked = check_folder(
            src,
            **(source or SourceFlags()).keywords,
            classes=Recipe(classes=",".join(classes)).classes,
            decode=not quick,
            workers=workers,
            progress=listener.stage("Decoding"),
        )
    print(dumps(checked.summary(), indent=2) if json else checked_text(checked, everything))
    if checked.count("error") or (strict and checked.count("warning")):
        raise SystemExit(1)
