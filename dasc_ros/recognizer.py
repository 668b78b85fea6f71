"""Recognition: image -> features -> sparse codes -> class responses -> clusters -> result."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from scipy import sparse

from dasc_ros.classification import Described, ImageClassifier
from dasc_ros.coding.dictionary import GlobalDictionary, response_shares
from dasc_ros.coding.search import unit_rows
from dasc_ros.detection.detector import CodedFrame, Detector
from dasc_ros.detection.labelling import NO_OWNER, sharpen, strongest_responses
from dasc_ros.errors import ImageError, SettingsError
from dasc_ros.features.sift.extraction import descriptor_width, embed, measure, pyramid_of
from dasc_ros.io.images import check_size
from dasc_ros.learning.clutter import dead_leaves
from dasc_ros.model import Model
from dasc_ros.records import NO_CLUSTER, NO_LABEL, Array, Detection, Features, Result


class Recognizer:
    """Keeps no state between frames, and may be shared between threads."""

    def __init__(self, model: Model) -> None:
        self.model, settings = model, model.settings
        self._names = np.array([*model.classes, None], object)  # NO_OWNER picks the last
        self._numbers = np.array([*model.label_numbers, NO_LABEL], np.uint16)
        # A grey frame is coded against the atoms' SIFT part alone.
        self._widths = {
            colour: descriptor_width(settings, colour=colour or not settings.detect)
            for colour in (True, False)
        }
        atoms = [each.atoms for each in model.dictionaries]
        self._dictionaries = {
            width: GlobalDictionary([unit_rows(each[:, :width]) for each in atoms], settings, settings.detect)
            for width in set(self._widths.values())
            if len(atoms[0])
        }
        self._classifier = ImageClassifier(model.classifier, atoms[: len(model.taught)], settings)
        catalogues = [each.catalogue for each in model.dictionaries if each.catalogue]
        offsets = np.array([each.offset for each in model.taught])
        self.detector = Detector(catalogues, offsets, list(self._dictionaries)) if catalogues else None

    @classmethod
    def load(cls, path: str | Path) -> Recognizer:
        return cls(Model.load(path))

    def warm_up(self) -> None:
        """Compile or load the kernels now, so that the first real frame is as quick as the rest."""
        self.recognize(dead_leaves(np.random.default_rng(0), 320, 240))

    def recognize(self, image: Array, min_score: float | None = None) -> Result:
        """`image` is BGR or grey uint8. Detections below `min_score`, by default the model's, are dropped."""
        if min_score is not None and not 0 <= min_score <= 1:
            raise SettingsError(f"min_score must be from 0 to 1, not {min_score}")
        image = _checked(image)
        frame = self.code(image)
        to_input = np.divide(image.shape[1::-1], frame.pyramid.size)
        owners, scores = strongest_responses(frame.shares, len(self.model.taught))
        clusters, detections = np.full(len(owners), NO_CLUSTER, np.int32), []
        if self.detector:
            objects = self.detector.detect(frame)
            scores, clusters = sharpen(frame.keypoints, frame.shares, frame.pyramid.size, objects[:4], owners)
            corners = np.minimum(objects.boxes * np.tile(to_input, 2), image.shape[1::-1] * 2)
            boxes = map(tuple, corners.tolist())
            detections = list(map(Detection, self._names[objects.owners], objects.chances.tolist(), boxes))
        xy = (frame.keypoints[:, :2] * to_input).astype(np.float32)
        features = Features(xy, self._names[owners].tolist(), self._numbers[owners], scores, clusters)
        ranking = self._ranking(frame, owners, scores, detections[0].score if detections else 0.0)
        result = Result(ranking[0][0] if ranking else None, ranking, features, detections)
        return result.above(self.model.settings.min_score if min_score is None else min_score)

    def code(self, image: Array) -> CodedFrame:
        """The image's features with their codes (Eq. 4) and the dictionaries' responses (Eq. 12)."""
        pyramid = pyramid_of(image, self.model.settings)
        measured, width = measure(pyramid, self.model.settings), self._widths[pyramid.has_colour]
        embedded = embed(measured, self.model.whitening, self.model.settings)
        descriptors = np.ascontiguousarray(embedded[:, :width])
        if dictionary := self._dictionaries.get(width):
            codes = dictionary.encode(descriptors)
            shares = response_shares(dictionary.responses(codes))
        else:
            codes, shares = sparse.csr_matrix((len(measured), 0)), np.zeros((len(measured), 1), np.float32)
        return CodedFrame(pyramid, measured.keypoints, descriptors, codes, shares, bool(measured.sift.any()))

    def _ranking(
        self, frame: CodedFrame, owners: Array, scores: Array, best_chance: float
    ) -> list[tuple[str, float]]:
        if not frame.has_detail:
            return []
        if self.detector and self.model.settings.classifier == "response":
            # Clutter responds too, so only labelled features count, and only if an object was found.
            labelled = np.flatnonzero(owners != NO_OWNER)
            sums = np.bincount(owners[labelled], frame.shares[labelled, owners[labelled]] * scores[labelled])
            confidence = best_chance if best_chance >= self.model.settings.min_score else 0.0
            ranked = sums / max(sums.sum(), 1e-9) * confidence
        else:
            missing = descriptor_width(self.model.settings) - frame.descriptors.shape[1]
            descriptors = np.pad(frame.descriptors, ((0, 0), (0, missing)))
            described = Described(frame.keypoints[:, :2] / frame.pyramid.size, descriptors)
            ranked = self._classifier.scores(described, frame.codes if self._dictionaries else None)
        best_first = np.argsort(-ranked, kind="stable")
        return [(self._names[at], float(ranked[at])) for at in best_first if ranked[at] > 0]


def _checked(image: Array) -> Array:
    if not isinstance(image, np.ndarray):
        raise ImageError(f"an image must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ImageError(f"an image must be BGR or grey uint8, not {image.dtype} of shape {image.shape}")
    check_size(image.shape[1], image.shape[0], "the image")
    if image.ndim == 3 and image.shape[2] != 3:
        image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
    return np.ascontiguousarray(image)
