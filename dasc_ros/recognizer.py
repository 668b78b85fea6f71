"""Recognition, one call a stage. Equation numbers are those of Fanello et al."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from dasc_ros.classification.ranking import Ranker
from dasc_ros.detection.depth import with_boxes
from dasc_ros.detection.detector import Detector
from dasc_ros.detection.focus import code_in_focus
from dasc_ros.detection.labelling import label_features
from dasc_ros.detection.responses import FrameCoder
from dasc_ros.errors import DataError, SettingsError
from dasc_ros.features.front_end import main_features
from dasc_ros.features.sift.pyramid import working_scale
from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.io.images import checked_image
from dasc_ros.joining import FAINTEST_FIND, Joiner
from dasc_ros.learning.clutter import dead_leaves
from dasc_ros.looks import Look, surest_look
from dasc_ros.model import Model
from dasc_ros.pose.poser import Poser
from dasc_ros.records import Array, Result
from dasc_ros.results import ResultWriter
from dasc_ros.settings import Settings
from dasc_ros.settings.frame_size import settings_for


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
        image = checked_image(image)
        min_score = self._checked_threshold(min_score)
        settings = settings_for(self.model.settings, image.shape[1::-1], resolution)
        if camera is None and depth is not None:
            raise DataError("depth is of no use without the camera's calibration: pass `camera` too")

        if self.joiner:
            by_corners = self.by_corners(image, FAINTEST_FIND, settings)
            result = self.joiner.result(image, working_scale(image.shape, settings), by_corners, min_score)
        else:
            result = self.by_corners(image, min_score, settings)
        return result if camera is None else self.placed(result, image, camera, depth)

    def by_corners(self, image: Array, min_score: float, settings: Settings | None = None) -> Result:
        """All that a model without patches does. The image is not checked."""
        look = surest_look(image, partial(self._look, settings=settings or self.model.settings))
        return self._writer.result(look, min_score)

    def _look(self, image: Array, settings: Settings) -> Look:
        """The method itself."""
        features = main_features(image, self.model.whitening, self.model.describer, settings)
        # Sparse codes (Eq. 4) and class responses (Eq. 12).
        frame = code_in_focus(features, self.coder, self.detector, settings)
        objects = self.detector.detect(frame, settings.max_candidates) if self.detector else None
        labels = label_features(frame, objects, len(self.model.taught))  # Eq. 13
        class_scores = self._ranker.scores(features, frame, labels, objects)
        return Look(features, objects, labels, class_scores)

    def placed(
        self, result: Result, image: Array, camera: Intrinsics | ArrayLike, depth: Array | None = None
    ) -> Result:
        """The last stages of `recognize` on their own, for a depth image that comes later."""
        threshold = self.model.settings.min_score
        result = self.poser.with_poses(result, checked_image(image), camera, depth, doubtful_below=threshold)
        return result if depth is None else with_boxes(result, depth, camera, image.shape[1::-1])

    def with_poses(
        self, result: Result, image: Array, camera: Intrinsics | ArrayLike, depth: Array | None = None
    ) -> Result:
        """Like `placed`, but only for the classes that have a 3D model, and no score or order changes."""
        return self.poser.with_poses(result, checked_image(image), camera, depth)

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
