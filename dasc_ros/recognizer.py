"""Recognition, one call a stage. Equation numbers are those of Fanello et al."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from dasc_ros.classification.ranking import Ranker
from dasc_ros.detection.detector import Detector
from dasc_ros.detection.labelling import label_features
from dasc_ros.detection.responses import FrameCoder
from dasc_ros.errors import ImageError, SettingsError
from dasc_ros.features.sift.extraction import extract_features
from dasc_ros.io.images import check_size
from dasc_ros.learning.clutter import dead_leaves
from dasc_ros.model import Model
from dasc_ros.records import Array, Result
from dasc_ros.results import ResultWriter


class Recognizer:
    """Keeps no state between frames, and may be shared between threads."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.coder = FrameCoder(model.atoms, model.settings)
        self.detector = _detector_of(model, self.coder)
        self._ranker = Ranker(model.classifier, model.atoms[: len(model.taught)], model.settings)
        self._writer = ResultWriter(model, self.detector)

    @classmethod
    def load(cls, path: str | Path) -> Recognizer:
        return cls(Model.load(path))

    def warm_up(self) -> None:
        """Compile or load the kernels now, so that the first real frame is as quick as the rest."""
        self.recognize(dead_leaves(np.random.default_rng(0), 320, 240), min_score=0)

    def recognize(self, image: Array, min_score: float | None = None) -> Result:
        """`image` is BGR or grey uint8. Detections below `min_score`, by default the model's, are dropped."""
        min_score = self._checked_threshold(min_score)
        features = extract_features(_checked_image(image), self.model.whitening, self.model.settings)
        frame = self.coder.code(features)  # sparse codes (Eq. 4) and class responses (Eq. 12)
        objects = self.detector.detect(frame) if self.detector else None
        labels = label_features(frame, objects, len(self.model.taught))  # Eq. 13
        class_scores = self._ranker.scores(features, frame, labels, objects)
        return self._writer.result(features, labels, objects, class_scores, min_score)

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
