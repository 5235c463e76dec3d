"""Flags that several verbs share. Those of the recipe are made from its fields."""

from dataclasses import asdict, dataclass, field, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter
from pydantic.fields import FieldInfo

from tilewright.planning.recipe import Recipe

Switch = Annotated[bool, Parameter(negative=(), show_default=False)]
Workers = Annotated[
    int | None, Parameter(name=("--workers", "-j"), help="Threads. Default: one per core.")
]

_PAIRS = {"shift": "MIN RATIO", "best_range": "MIN MAX", "valid_range": "MIN MAX"}
_LISTS = ("downsample", "gsd", "angles", "bands", "classes", "rename", "match", "weather")
_METAVARS = {
    **_PAIRS,
    **dict.fromkeys(("model", "placement", "stretch_scope", "dtype", "to", "codec"), "NAME"),
    **dict.fromkeys(("min_visible", "background", "val", "weather_share"), "SHARE"),
    **dict.fromkeys(("downsample", "gsd", "angles", "bands"), "N,..."),
    **dict.fromkeys(("classes", "weather"), "NAME,..."),
    "rename": "OLD=NEW,...",
    "match": "FILE,...",
    "stretch": "RULE",
    "overlap": "PX",
}


@Parameter(name="*", group=Group("Source", sort_key=1))
@dataclass(frozen=True)
class SourceFlags:
    """The keywords of `tilewright.open`.

    Parameters
    ----------
    labels
        A label file or folder, if the labels lie elsewhere.
    format
        The label format. Default: recognised from the files.
    encoding
        Text encoding of the label files.
    missing_labels
        An image without a label file may hold objects: skip it, or take it as background.
    class_property
        The column or property that holds the class, in CSV and GIS files.
    """

    labels: Path | None = None
    format: Annotated[str | None, Parameter(name="--from")] = None
    encoding: str = "utf-8"
    missing_labels: Literal["skip", "background"] = "skip"
    class_property: str | None = None

    @property
    def keywords(self) -> dict[str, Any]:
        return asdict(self)


def _flag(name: str, setting: FieldInfo) -> tuple[str, Any, Any]:
    """Values stay text, so that the recipe checks a flag exactly as it checks a TOML key."""
    kind: Any = str
    if setting.annotation is bool:
        kind = bool
    elif name in _PAIRS:
        kind = tuple[str, str]
    elif name in _LISTS:
        kind = list[str]
    shown = isinstance(setting.default, str | int | float) and kind is not bool
    text = f"{setting.description} Default: {setting.default}." if shown else setting.description
    parameter = Parameter(
        help=text, negative=(), consume_multiple=name in _LISTS, metavar=_METAVARS.get(name, "N")
    )
    return name, Annotated[kind | None, parameter], field(default=None)


if TYPE_CHECKING:
    RecipeFlags = Any
else:
    _FILE = Annotated[Path | None, Parameter(help="A recipe.toml to start from. Flags beat it.")]
    _FIELDS = [("recipe", _FILE, None), *(_flag(*item) for item in Recipe.model_fields.items())]
    RecipeFlags = Parameter(name="*", group=Group("Recipe", sort_key=2))(
        make_dataclass("RecipeFlags", _FIELDS, frozen=True, namespace={"__module__": __name__})
    )


def recipe_from(flags: RecipeFlags | None) -> Recipe:
    """Flags beat the recipe file, which beats the defaults."""
    given = {
        # A lone word may be a list itself: `--weather fog,night`.
        name: value[0] if isinstance(value, list) and len(value) == 1 else value
        for name, value in (asdict(flags) if flags else {}).items()
        if value is not None
    }
    file = given.pop("recipe", None)
    return (Recipe.load(file) if file else Recipe()).with_changes(**given)
