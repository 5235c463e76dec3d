"""Every choice that changes the output, declared once: a keyword, a flag and a TOML key."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from tilewright.errors import DataError, UsageError


def _listed(value: Any) -> Any:
    """Let `3,2,1` or a lone number stand for a list."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return [value] if isinstance(value, int | float) else value


def _listed_or_all(value: Any) -> Any:
    return "all" if value == "all" else _listed(value)


def _renamed(value: Any) -> Any:
    """Let `old=new,other=new` stand for a table."""
    if not isinstance(value, str | list | tuple):
        return value
    pairs = [str(pair).partition("=") for pair in _listed(value)]
    if not all(old and new for old, _, new in pairs):
        raise ValueError("write each renaming as OLD=NEW")
    return {old.strip(): new.strip() for old, _, new in pairs}


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if not pair[0] < pair[1]:
        raise ValueError("the minimum must come first, and be below the maximum")
    return pair


_Listed = BeforeValidator(_listed)
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, lt=1)]
Resolutions = Annotated[tuple[Positive, ...], _Listed, Field(max_length=32)]
SizeRange = Annotated[
    tuple[Annotated[float, Field(ge=0)], float], _Listed, AfterValidator(_ascending)
]
Bands = Annotated[
    Annotated[tuple[Annotated[int, Field(ge=1)], ...], Field(min_length=1)] | Literal["all"],
    BeforeValidator(_listed_or_all),
]


class Recipe(BaseModel):
    """The settings of a cut. None leaves a choice to the data or the model."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    size: Annotated[int, Field(ge=16, le=16384)] | None = None
    """Tile side in pixels. Default: the model's, else 640."""
    model: Annotated[str, BeforeValidator(str)] | None = None
    """An ONNX file, or a name such as yolov8, to take the side and the ranges from."""
    placement: Literal["cover", "shift", "grid"] = "cover"
    """Training windows: cover, shift or grid. Validation and test always use the grid."""
    overlap: Annotated[int, Field(ge=0)] | None = None
    """Grid overlap in pixels. Default: the longest object of each resolution."""
    shift: Annotated[tuple[Annotated[int, Field(ge=1)], Positive], _Listed] | None = None
    """Least step in pixels, and step as a ratio of the object. Default: 0.41 of the side, 0.65."""
    downsample: Resolutions = ()
    """Resolutions as factors; 2 halves width and height. Default: chosen from the labels."""
    gsd: Resolutions = ()
    """Resolutions in metres per pixel. Default: chosen from the labels."""
    native: Positive | Literal["labels"] | None = None
    """The scenes' metres per pixel, or 'labels' for DOTA's gsd line. Default: the georeference."""
    best_range: SizeRange | None = None
    """Long sides, in tile pixels, that resolutions aim at. Default: 16 to half the side."""
    valid_range: SizeRange | None = None
    """Long sides, in tile pixels, that get a label. Default: the model's, else all."""
    min_visible: Annotated[float, Field(ge=0, le=1)] = 0.67
    """A cut object keeps its label when more than this share of its area is in the tile."""
    background: Share | Literal["all"] = 0.1
    """Share of training tiles that hold no object, or 'all' for every empty grid window."""
    val: Share | None = None
    """Share of scenes for validation. Default: the source's own, else 0.2."""
    classes: Annotated[tuple[str, ...], _Listed] = ()
    """Classes to keep, after renaming, in the order of their new ids. Default: all."""
    rename: Annotated[dict[str, str], BeforeValidator(_renamed)] = Field(default_factory=dict)
    """New class names, as OLD=NEW. Classes given one name are merged."""
    bands: Bands | None = None
    """Bands in order, from 1, or 'all'. Default: red, green and blue, or the only one."""
    stretch: str | None = None
    """percentile:P, std:K, limits:LOW,HIGH or none. Default: percentile:2, but none for 8-bit."""
    stretch_scope: Literal["scene", "dataset"] = "scene"
    """Fit the stretch on each scene, or once on the training scenes: scene or dataset."""
    dtype: Literal["uint8", "float32"] = "uint8"
    """Tile values: uint8 (0-255) or float32 (0-1)."""
    rotations: Annotated[int, Field(ge=0, le=360)] = 0
    """Extra training passes, at angles spread evenly from a random start for each scene."""
    angles: Annotated[tuple[Annotated[float, Field(allow_inf_nan=False)], ...], _Listed] = ()
    """Extra training passes at these angles, in degrees anticlockwise."""
    turn_boxes: bool = False
    """Turn upright boxes by any angle, although they grow."""
    weather: Annotated[tuple[Literal["night", "fog", "rain", "snow"], ...], _Listed] = ()
    """Weathers to draw from for training scenes: night, fog, rain, snow."""
    weather_strength: Annotated[float, Field(gt=0, le=1)] = 0.6
    """How heavy the weather is, up to 1."""
    weather_share: Annotated[float, Field(ge=0, le=1)] = 0.5
    """Share of training scenes that get a weather or a match."""
    match: Annotated[tuple[Annotated[str, BeforeValidator(str)], ...], _Listed] = ()
    """Reference pictures whose histograms training scenes are matched to."""
    anchors: Annotated[int, Field(ge=1, le=256)] = 9
    """Number of anchors."""
    to: str | None = None
    """Label format: yolo, yolo-obb, yolo-seg, dota, coco, voc, icdar. Default: yolo or yolo-obb."""
    codec: Literal["png", "jpeg", "tiff"] | None = None
    """png, jpeg or tiff. Default: jpeg for JPEG scenes, tiff where no other fits, else png."""
    quality: Annotated[int, Field(ge=1, le=100)] = 95
    """JPEG quality."""
    seed: int = 0
    """Seed of every random choice."""

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise UsageError(_explain(error, settings)) from None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.downsample and self.gsd:
            raise ValueError("give --downsample or --gsd, not both")
        if self.rotations and self.angles:
            raise ValueError("give --rotations or --angles, not both")
        if self.shift and self.placement != "shift":
            raise ValueError("--shift needs --placement shift")
        if self.to and self.to.lower() in ("east", "db"):
            raise ValueError(
                "EAST and DB maps are made on the fly, by tw.EastDataset and tw.DbDataset. "
                "`tilewright preview` draws them, and --to icdar writes tiles of text"
            )
        return self

    @property
    def keeps_whole_grid(self) -> bool:
        """Then no window depends on a label, and a set without labels can be cut."""
        return (self.placement, self.background) == ("grid", "all")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a `recipe.toml`."""
        try:
            return cls(**tomllib.loads(Path(path).read_text("utf-8-sig")))
        except OSError as error:
            raise UsageError(f"cannot read the recipe {path}: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            raise DataError(f"not a valid recipe: {error}", path) from None

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(exclude_none=True))

    def with_changes(self, **settings: Any) -> Self:
        """A checked copy. A setting replaces its rival, as --gsd does --downsample."""
        kept = self.model_dump()
        for rivals in ({"downsample", "gsd"}, {"rotations", "angles"}):
            if rivals & settings.keys():
                kept = {name: value for name, value in kept.items() if name not in rivals}
        if settings.get("placement", "shift") != "shift":
            del kept["shift"]
        return type(self)(**kept | settings)


def flag_of(setting: str) -> str:
    return "--" + setting.replace("_", "-")


_PLAIN_REASONS = {
    "missing": "it takes two numbers",
    "int_parsing": "it must be a whole number",
    "int_from_float": "it must be a whole number",
    "float_parsing": "it must be a number",
}


def _explain(error: ValidationError, settings: dict[str, Any]) -> str:
    first = error.errors()[0]
    reason = first["msg"].removeprefix("Value error, ")
    if not first["loc"]:
        return reason
    name = str(first["loc"][0])
    if name not in Recipe.model_fields:
        return f"there is no setting {name!r}; the settings are {', '.join(Recipe.model_fields)}"
    reason = _PLAIN_REASONS.get(first["type"], reason)
    meaning = Recipe.model_fields[name].description
    return f"{flag_of(name)} {settings[name]!r}: {reason[0].lower()}{reason[1:]}. {meaning}"
