"""Turns what the stages found, by number and in working pixels, into the result that users get."""

import numpy as np

from dasc_ros.detection.detector import Detector
from dasc_ros.detection.objects import Objects, voters_of
from dasc_ros.features.sift.extraction import SiftFeatures
from dasc_ros.looks import Look
from dasc_ros.model import Model
from dasc_ros.records import NO_CLUSTER, NO_LABEL, Array, Detection, Features, Result, Sighting


class ResultWriter:
    def __init__(self, model: Model, detector: Detector | None) -> None:
        self._names = np.array([*model.classes, None], object)  # NO_OWNER picks the last
        self._numbers = np.array([*model.label_numbers, NO_LABEL], np.uint16)
        self._detector = detector

    def result(self, look: Look, min_score: float) -> Result:
        features, objects, labels, class_scores = look
        detections = [] if objects is None else self._detections(objects, features, min_score)
        labelled = Features(
            xy=(features.keypoints[:, :2] * features.to_input).astype(np.float32),
            labels=self._names[labels.owners].tolist(),
            label_numbers=self._numbers[labels.owners],
            scores=labels.scores,
            clusters=np.where(labels.clusters < len(detections), labels.clusters, np.int32(NO_CLUSTER)),
        )
        best_first = np.argsort(-class_scores, kind="stable")
        ranking = [(self._names[at], float(class_scores[at])) for at in best_first if class_scores[at] > 0]
        return Result(ranking[0][0] if ranking else None, ranking, labelled, detections)

    def _detections(self, objects: Objects, features: SiftFeatures, min_score: float) -> list[Detection]:
        assert self._detector
        count = int(np.count_nonzero(objects.chances >= min_score))
        to_input = features.to_input
        boxes = np.minimum(objects.boxes * np.tile(to_input, 2), features.input_size * 2).tolist()
        maps = objects.maps * to_input[:, None]
        outlines = (objects.outlines[:count] * to_input).clip(0, features.input_size).astype(np.float32)
        return [
            Detection(
                self._names[objects.owners[row]],
                float(objects.chances[row]),
                tuple(boxes[row]),
                outline=outlines[row],
                sighting=self._sighting(objects, row, maps[row], voters, float(to_input.mean())),
            )
            for row, voters in enumerate(voters_of(objects, count))
        ]

    def _sighting(self, objects: Objects, row: int, to_image: Array, voters: Array, scale: float) -> Sighting:
        assert self._detector
        votes, owner = objects.votes, objects.owners[row]
        first_view = self._detector.bank.firsts[owner]
        return Sighting(
            view=int(objects.views[row] - first_view),
            to_image=to_image,
            features=votes.feature[voters],
            stored=votes.stored[voters] - self._detector.first_stored[owner],
            views=votes.view_id[voters] - first_view,
            points=votes.point[voters].view(np.float32).reshape(-1, 2),
            turns=votes.turn[voters] * scale,
            weights=votes.weight[voters],
        )
