"""Scores each class as the name of a whole frame."""

from collections.abc import Sequence

import numpy as np

from dasc_ros.classification.classifier import Classifier, ImageClassifier
from dasc_ros.classification.described import Described
from dasc_ros.detection.labelling import NO_OWNER, FeatureLabels
from dasc_ros.detection.objects import Objects
from dasc_ros.detection.responses import CodedFrame
from dasc_ros.features.front_end import main_width
from dasc_ros.features.sift.extraction import SiftFeatures
from dasc_ros.records import Array
from dasc_ros.settings import Settings


class Ranker:
    def __init__(
        self, classifier: Classifier | None, dictionaries: Sequence[Array], settings: Settings
    ) -> None:
        self._classifier = ImageClassifier(classifier, dictionaries, settings)
        self._settings = settings

    def scores(
        self, features: SiftFeatures, frame: CodedFrame, labels: FeatureLabels, objects: Objects | None
    ) -> Array:
        """From 0 to 1, for the classes in their order. Those that are missing at the end score 0."""
        if not features.has_detail:
            return np.zeros(0)
        if objects is not None and self._settings.classifier == "response":
            return self._by_labelled_features(frame, labels, objects)
        missing = main_width(self._settings) - frame.descriptors.shape[1]
        descriptors = np.pad(frame.descriptors, ((0, 0), (0, missing)))
        described = Described(frame.keypoints[:, :2] / frame.pyramid.size, descriptors)
        return self._classifier.scores(described, frame.codes if frame.codes.shape[1] else None)

    def _by_labelled_features(self, frame: CodedFrame, labels: FeatureLabels, objects: Objects) -> Array:
        """Clutter responds too, so only labelled features count, and only if an object was found."""
        best_chance = objects.chances.max(initial=0)
        if best_chance < self._settings.min_score:
            return np.zeros(0)
        labelled = np.flatnonzero(labels.owners != NO_OWNER)
        owners = labels.owners[labelled]
        sums = np.bincount(owners, frame.shares[labelled, owners] * labels.scores[labelled])
        return sums / max(sums.sum(), 1e-9) * best_chance
