"""`tilewright.predict`: run a detector over a whole scene, as its training tiles showed one."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from os import PathLike, fspath

import numpy as np

from tilewright.errors import UsageError
from tilewright.geometry.labels import Labels
from tilewright.geometry.window import Window
from tilewright.imagery.header import read_header
from tilewright.imagery.pixels import Array
from tilewright.imagery.raster import Raster
from tilewright.imagery.resample import render
from tilewright.inference.merging import MERGE_IOU, merge_tiles, without_specks
from tilewright.inference.onnx_detector import OnnxDetector
from tilewright.inference.scores import Detections, check_threshold
from tilewright.inference.viewing import View, view_array, view_file
from tilewright.parallel import Progress
from tilewright.planning.prediction import prediction_windows
from tilewright.planning.profile import Profile

Detector = Callable[[list[Array]], Sequence[Labels]]

BATCH = 8


def predict(
    image: str | PathLike[str] | Array,
    detector: Detector,
    profile: Profile | str | PathLike[str] | None = None,
    *,
    batch: int = BATCH,
    overlap: int | None = None,
    native: float | None = None,
    merge_iou: float = MERGE_IOU,
    progress: Progress | None = None,
) -> Detections:
    """Detect the objects of one scene: `Labels` in its pixels, best first, with `class_names`.

    Args:
        image: An image file of any size, or a height x width x bands array.
        detector: Takes a list of height x width x channels tiles, and returns a `Labels` for each.
        profile: A `Profile`, or the folder that `cut` wrote. An `OnnxDetector` can do without.
        batch: The most tiles to give the detector at once.
        overlap: Tile overlap in pixels. By default, the largest training object's side.
        native: The scene's metres per pixel, if the profile is in metres and the file cannot tell.
        merge_iou: Boxes of one class from two tiles are one object above this IoU.
        progress: Called with the tiles done and their total.
    """
    predictor = Predictor(
        detector, profile, batch=batch, overlap=overlap, native=native, merge_iou=merge_iou
    )
    if isinstance(image, np.ndarray):
        return predictor.run(view_array(image, predictor.profile), progress)
    if not isinstance(image, str | PathLike):
        raise UsageError(f"the image must be a path or a numpy array, not {type(image).__name__}")
    with view_file(read_header(image), predictor.profile) as view:
        return predictor.run(view, progress)


class Predictor:
    """A detector with settings that are known to fit it, for any number of scenes."""

    def __init__(
        self,
        detector: Detector,
        profile: Profile | str | PathLike[str] | None,
        *,
        batch: int,
        overlap: int | None,
        native: float | None,
        merge_iou: float,
    ) -> None:
        if not callable(detector):
            raise UsageError("the detector must be callable; for a model file, use OnnxDetector")
        if isinstance(profile, str | PathLike):
            profile = Profile.load(fspath(profile))
        if isinstance(detector, OnnxDetector):
            profile = detector.agree_with(profile)
        if profile is None:
            raise UsageError("give the training profile, or at least Profile(size=...)")
        if batch < 1:
            raise UsageError(f"--batch must be 1 or more, not {batch}")
        if overlap is not None and not 0 <= overlap < profile.size:
            raise UsageError(f"--overlap must be from 0 to {profile.size - 1}, not {overlap}")
        if native is not None:
            if profile.unit != "metres" or not 0 < native < np.inf:
                raise UsageError("--native takes metres per pixel, for a profile that is in metres")
            profile = profile.model_copy(update={"native": native})
        check_threshold("--merge-iou", merge_iou)
        self.detector, self.profile = detector, profile
        self.batch, self.overlap, self.merge_iou = batch, overlap, merge_iou

    def run(self, view: View, progress: Progress | None = None) -> Detections:
        planned = prediction_windows(view.header, self.profile, view.validity, self.overlap)
        found: list[Labels] = []
        windows: list[Window] = []
        with closing(_read_ahead(view.raster, planned, self.batch)) as batches:
            for number, (shown, images) in enumerate(batches, 1):
                found += self._detect(images)
                windows += shown
                if progress:
                    progress(min(number * self.batch, len(planned)), len(planned))
        found = without_specks(found, windows, self.profile)
        objects = merge_tiles(found, windows, view.header.width, view.header.height, self.merge_iou)
        return Detections.of(objects, self.profile.classes)

    def _detect(self, images: list[Array]) -> Sequence[Labels]:
        answer: object = self.detector(images) if images else []
        found = list(answer) if isinstance(answer, list | tuple | Generator) else [None]
        if len(found) != len(images) or not all(isinstance(one, Labels) for one in found):
            raise UsageError(
                f"the detector must return a list of one Labels for each of its {len(images)} "
                "images, such as Labels.from_xyxy(boxes, class_ids=ids, scores=scores)"
            )
        return found  # type: ignore[return-value]


def _read_ahead(
    raster: Raster, windows: Sequence[Window], batch: int
) -> Generator[tuple[list[Window], list[Array]], None, None]:
    """Batches of windows with their pixels, less those of nodata alone.

    Another thread renders each batch while the caller works on the one before.
    """

    def read(start: int) -> tuple[list[Window], list[Array]]:
        own = windows[start : start + batch]
        raster.preload(own)
        rendered = ((window, render(raster, window)) for window in own)
        kept = [(w, image) for w, (image, valid) in rendered if valid is None or valid.any()]
        return [window for window, _ in kept], [image for _, image in kept]

    with ThreadPoolExecutor(1, "tilewright") as reader:
        coming = reader.submit(read, 0)
        for start in range(batch, len(windows), batch):
            ready, coming = coming.result(), reader.submit(read, start)
            yield ready
        yield coming.result()
