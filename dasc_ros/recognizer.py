"""Recognition, one call a stage. Equation numbers are those of Fanello et al."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dasc_ros.classification.ranking import Ranker
from dasc_ros.detection.depth import with_boxes
from dasc_ros.detection.detector import Detector
from dasc_ros.detection.labelling import label_features
from dasc_ros.detection.objects import Objects
from dasc_ros.detection.responses import CodedFrame, FrameCoder
from dasc_ros.errors import DataError, ImageError, SettingsError
from dasc_ros.features.front_end import main_features
from dasc_ros.features.sift.colour import in_better_light
from dasc_ros.features.sift.extraction import SiftFeatures
from dasc_ros.features.sift.pyramid import working_scale
from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.io.images import check_size
from dasc_ros.joining import FAINTEST_FIND, Joiner
from dasc_ros.learning.clutter import dead_leaves
from dasc_ros.model import Model
from dasc_ros.pose.poser import Poser
from dasc_ros.records import Array, Result
from dasc_ros.results import ResultWriter
from dasc_ros.settings import Settings
from dasc_ros.settings.frame_size import settings_for

_NOISE_OF_SURENESS = 0.05  # brightened noise gives doubtful detections, which must not win


class _Look(NamedTuple):
    features: SiftFeatures
    frame: CodedFrame
    objects: Objects | None

    def sureness(self) -> float:
        """Squared, so that one sure object outweighs many doubtful ones."""
        return 0.0 if self.objects is None else float(np.sum(self.objects.chances**2))


class Recognizer:
    """Keeps no state between frames, and may be shared between threads."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.coder = FrameCoder(model.atoms, model.dictionary_keys, model.settings)
        self.detector = _detector_of(model, self.coder)
        self._ranker = Ranker(model.classifier, model.atoms[: len(model.taught)], model.settings)
        self._writer = ResultWriter(model, self.detector)
        self.poser = Poser(model.shapes, model.reliefs)
        self.joiner = Joiner(model) if model.patches else None

    @classmethod
    def load(cls, path: str | Path) -> Recognizer:
        return cls(Model.load(path))

    def warm_up(self) -> None:
        """Compile or load the kernels now, so that the first real frame is as quick as the rest."""
        self.recognize(dead_leaves(np.random.default_rng(0), 320, 240), min_score=0)
        self.poser.warm_up()

    def recognize(
        self,
        image: Array,
        min_score: float | None = None,
        *,
        camera: Intrinsics | ArrayLike | None = None,
        depth: Array | None = None,
        resolution: int | None = None,
    ) -> Result:
        """`image` is BGR or grey uint8. Detections below `min_score`, by default the model's, are dropped.

        With a `camera`, classes with a 3D model get poses, which `depth` in metres refines.
        `resolution` stands in for the model's `max_resolution`: a lower one trades small objects for time.
        """
        if camera is None and depth is not None:
            raise DataError("depth is of no use without the camera's calibration: pass `camera` too")
        min_score = self._checked_threshold(min_score)
        image = _checked_image(image)
        size = (image.shape[1], image.shape[0])
        settings = settings_for(self.model.settings, size, resolution)
        if self.joiner is None:
            result = self.by_corners(image, min_score, settings)
        else:
            by_corners = self.by_corners(image, FAINTEST_FIND, settings)
            result = self.joiner.result(image, working_scale(image.shape, settings), by_corners, min_score)
        if camera is None:
            return result
        result = self.with_poses(result, image, camera, depth)
        return result if depth is None else with_boxes(result, depth, camera, size)

    def by_corners(self, image: Array, min_score: float, settings: Settings | None = None) -> Result:
        """All that a model without patches does. The image is not checked."""
        features, frame, objects = self._surest_look(image, settings or self.model.settings)
        labels = label_features(frame, objects, len(self.model.taught))  # Eq. 13
        class_scores = self._ranker.scores(features, frame, labels, objects)
        return self._writer.result(features, labels, objects, class_scores, min_score)

    def with_poses(
        self, result: Result, image: Array, camera: Intrinsics | ArrayLike, depth: Array | None = None
    ) -> Result:
        """The last stage of `recognize` on its own, for a depth image that comes later."""
        return self.poser.with_poses(result, _checked_image(image), camera, depth)

    def _look(self, image: Array, settings: Settings) -> _Look:
        features = main_features(image, self.model.whitening, self.model.describer, settings)
        frame = self.coder.code(features)  # sparse codes (Eq. 4) and class responses (Eq. 12)
        objects = self.detector.detect(frame, settings.max_candidates) if self.detector else None
        return _Look(features, frame, objects)

    def _surest_look(self, image: Array, settings: Settings) -> _Look:
        """A frame that seems dim or strongly cast is also tried relit. Only its objects can tell if it is."""
        look = self._look(image, settings)
        relit = in_better_light(image, has_colour=look.features.pyramid.has_colour) if self.detector else None
        if relit is None:
            return look
        second = self._look(relit, settings)
        return second if second.sureness() > look.sureness() + _NOISE_OF_SURENESS else look

    def _checked_threshold(self, min_score: float | None) -> float:
        if min_score is None:
            return self.model.settings.min_score
        if not 0 <= min_score <= 1:
            raise SettingsError(f"min_score must be from 0 to 1, not {min_score}")
        return min_score


def _detector_of(model: Model, coder: FrameCoder) -> Detector | None:
    if model.background is None:
        return None
    classes = [each.for_detector() for each in model.taught]
    return Detector(classes, model.background.features, model.weights, coder.widths)


def _checked_image(image: Array) -> Array:
    if not isinstance(image, np.ndarray):
        raise ImageError(f"an image must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ImageError(f"an image must be BGR or grey uint8, not {image.dtype} of shape {image.shape}")
    check_size(image.shape[1], image.shape[0], "the image")
    if image.ndim == 3 and image.shape[2] != 3:
        image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
    return np.ascontiguousarray(image)
