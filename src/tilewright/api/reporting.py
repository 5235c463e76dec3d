"""Write the report, for a data set on disk or for a plan."""

from functools import partial
from os import PathLike
from pathlib import Path

from tilewright.atomic import write_atomic
from tilewright.errors import UsageError
from tilewright.export.folder import REPORT, explained_disk_errors
from tilewright.planning.blueprint import Blueprint
from tilewright.report.ledger import Ledger, ledger_of
from tilewright.report.ledger_file import load_ledger
from tilewright.report.page.rendering import report_page
from tilewright.report.page.thumbnails import planned_tiles, written_tiles


def write_report(out: str | PathLike[str]) -> Path:
    """Write `report.html` in a folder that `cut` wrote, from what that folder stores."""
    with explained_disk_errors(Path(out)):
        return report_data_set(load_ledger(Path(out)), Path(out))


def report_data_set(ledger: Ledger, out: Path) -> Path:
    write_atomic(out / REPORT, report_page(ledger, partial(written_tiles, ledger, out)))
    return out / REPORT


def report_plan(blueprint: Blueprint, file: Path) -> None:
    require_report_name(file)
    ledger = ledger_of(blueprint)
    page = report_page(ledger, partial(planned_tiles, ledger, blueprint))
    with explained_disk_errors(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(file, page)


def require_report_name(file: Path) -> None:
    """So that a slip cannot replace an image or a label file."""
    if file.suffix.lower() not in (".html", ".htm") or file.is_dir():
        raise UsageError(f"the report is one HTML file: give a name that ends in .html, not {file}")
