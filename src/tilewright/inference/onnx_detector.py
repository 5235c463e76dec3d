"""An ONNX file as a detector, through onnxruntime."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.errors import DataError, MissingExtraError, UsageError
from tilewright.geometry.labels import Labels
from tilewright.imagery.pixels import Array, white
from tilewright.inference.east_head import EastHead
from tilewright.inference.scores import check_threshold, listed
from tilewright.inference.yolo_head import YoloHead
from tilewright.planning.profile import Profile

_PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}

# What a family of models expects of its input, and how its outputs become boxes.
Head = YoloHead | EastHead


class OnnxDetector:
    """An Ultralytics export (detect or OBB; raw, with NMS or end-to-end), or an EAST network.

    Args:
        model: The ONNX file.
        confidence: Boxes must score above this. By default 0.25, and 0.8 for EAST.
        iou: Boxes of a tile that overlap by more are one object. By default 0.7, and 0.2 for EAST.
        east_layout: The order of EAST's five geometry maps, "rbox" or "opencv".
    """

    def __init__(
        self,
        model: str | PathLike[str],
        *,
        confidence: float | None = None,
        iou: float | None = None,
        east_layout: str = "rbox",
    ) -> None:
        given = {"confidence": confidence, "iou": iou}
        limits = {name: value for name, value in given.items() if value is not None}
        for name, value in limits.items():
            check_threshold(f"--{name}", value)
        self.path = Path(model).expanduser()
        self._session = _open_session(self.path)
        self._input, shape, self._dtype = self._image_input()
        fixed_batch, self.channels, self.side, _ = shape
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.head: Head
        if "task" in metadata:
            self.head = YoloHead(self.path, metadata, **limits)
        elif len(self._session.get_outputs()) == 2:
            self.head = EastHead(east_layout, **limits)
        else:
            raise DataError(
                "has neither Ultralytics' metadata nor EAST's two maps. Export it with "
                "Ultralytics, or wrap it in a function for tilewright.predict",
                self.path,
            )
        self._batch = fixed_batch or self.head.batch

    def __call__(self, images: Sequence[Array]) -> list[Labels]:
        """Square height x width x channels tiles, 0-255 or floats in 0-1. Boxes in their pixels."""
        found: list[Labels] = []
        step = self._batch or max(len(images), 1)
        for start in range(0, len(images), step):
            found += self._run(images[start : start + step], step)
        return found

    def agree_with(self, profile: Profile | None) -> Profile:
        """The profile completed from the model, or the model's own. Refuses one that differs."""
        profile = profile or Profile(size=self.side or self.head.side)
        classes = self.head.class_names
        if self.side not in (None, profile.size):
            advice = f"export it with imgsz={profile.size}, or with dynamic=True"
            raise self._disagrees(f"takes a side of {self.side}", profile.size, advice)
        if self.channels and profile.channels not in (None, self.channels):
            raise self._disagrees(f"takes {self.channels} channels", profile.channels)
        if isinstance(self.head, EastHead) and len(profile.classes) == 1:
            classes = profile.classes  # its maps carry no name
        if profile.classes and profile.classes != classes:
            raise self._disagrees(f"has the classes {listed(classes)}", listed(profile.classes))
        channels = self.channels or profile.channels or 3
        # One blank tile shows whether the graph runs at this side, and gives what its head expects.
        self([np.zeros((profile.size, profile.size, channels), np.uint8)])
        self.head.full_tiles = 0
        return profile.model_copy(update={"channels": channels, "classes": classes})

    def _disagrees(
        self, model: str, profile: object, advice: str = "use the profile it was trained with"
    ) -> UsageError:
        return UsageError(f"{self.path} {model}, but the profile has {profile}; {advice}")

    def _run(self, images: Sequence[Array], batch: int) -> list[Labels]:
        side, _, channels = np.atleast_3d(images[0]).shape
        planes = np.zeros((batch, channels, side, side), np.float32)
        for image, target in zip(images, planes, strict=False):
            scale = np.float32(white(image.dtype) * self.head.deviation)
            np.divide(np.atleast_3d(image).transpose(2, 0, 1), scale, out=target)
        if self.head.mean:
            planes -= self.head.mean / self.head.deviation
        try:
            outputs = self._session.run(None, {self._input: planes.astype(self._dtype, copy=False)})
        except Exception as error:  # onnxruntime's errors have no common class
            raise UsageError(
                f"{self.path} does not run on {channels} x {side} x {side} tiles; `tilewright "
                f"network` lists its usable sides. onnxruntime says: {_last_line(error)}"
            ) from None
        try:
            return [self.head.decode([o[i] for o in outputs], side) for i in range(len(images))]
        except (ValueError, IndexError) as error:
            shapes = ", ".join(str(np.shape(output)) for output in outputs)
            raise DataError(f"cannot read outputs shaped {shapes}: {error}", self.path) from None

    def _image_input(self) -> tuple[str, list[int | None], Any]:
        inputs = self._session.get_inputs()
        shape = [n if isinstance(n, int) and n > 0 else None for i in inputs for n in i.shape]
        is_square = len(inputs) == 1 and len(shape) == 4 and shape[2] == shape[3]
        if is_square and inputs[0].type in _INPUT_TYPES:
            return inputs[0].name, shape, _INPUT_TYPES[inputs[0].type]
        takes = ", ".join(f"{i.type} {i.shape}" for i in inputs)
        raise DataError(
            f"takes {takes}; export it with one float input of (batch, channels, side, side)",
            self.path,
        )


def _open_session(path: Path) -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise MissingExtraError("onnx", "running an ONNX model") from None
    if not path.is_file():
        raise DataError("there is no such model file", path)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors reach us as exceptions
    providers = [name for name in _PROVIDERS if name in onnxruntime.get_available_providers()]
    try:
        return onnxruntime.InferenceSession(path, options, providers=providers)
    except Exception as error:
        message = f"not a model that onnxruntime can load ({_last_line(error)})"
        raise DataError(
            f"{message}; export it to ONNX, as with `yolo export format=onnx`", path
        ) from None


def _last_line(error: Exception) -> str:
    return " ".join(str(error).rpartition("Status Message:")[2].rpartition(" : ")[2].split())[-200:]
