"""Keeps a picture of each of the worst mistakes, and of no others."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from dasc_ros.evaluation.pairing import FALSE, OVERLAPS, Match, overlap
from dasc_ros.evaluation.scores import Scores
from dasc_ros.evaluation.truth import Case
from dasc_ros.io.drawing import draw_box
from dasc_ros.io.images import as_bgr, encode_image
from dasc_ros.io.labels.shapes import Shape
from dasc_ros.records import Box, Detection, Result

_SHOWN = 12
_SIDE = 360  # pixels
_TRUE_COLOUR, _DETECTED_COLOUR = (255, 220, 90), (60, 150, 255)


@dataclass(frozen=True)
class Mistake:
    badness: float
    source: str
    explanation: str
    jpeg: bytes


class Mistakes:
    """At most one of each kind from a frame; the worst come first."""

    def __init__(self) -> None:
        self.misses: list[Mistake] = []
        self.false_detections: list[Mistake] = []
        self.wrong_labels: list[Mistake] = []

    def add(self, case: Case, match: Match, result: Result, scores: Scores) -> None:
        if scores.detects:
            if missed := match.missed(scores.threshold):
                self._add_miss(case, match, max(missed, key=partial(_share_of_frame, case)), scores.threshold)
            if false := [detection for detection, index in match.above(scores.threshold) if index == FALSE]:
                self._add_false_detection(case, match, false[0])
        elif result.label not in match.shown:
            text = f"{match.shown[0] or 'Nothing'} was labelled as {result.label or 'nothing'}"
            badness = result.ranking[0][1] if result.ranking else 0
            _keep(self.wrong_labels, badness, case, text, partial(_picture, case, None, None))

    def _add_miss(self, case: Case, match: Match, shape: Shape, threshold: float) -> None:
        near = [each for each in match.detections if _is_near(each, shape)]
        near = [each for each in near if each.label == shape.label or each.score >= threshold]
        closest = max(near, key=lambda each: (overlap(each, shape) >= OVERLAPS[0], each.score), default=None)
        if closest is None:
            reason = "nothing was detected"
        elif closest.label != shape.label:
            reason = f"taken for {closest.label}"
        elif overlap(closest, shape) < OVERLAPS[0]:
            reason = f"the best box overlaps it by only {overlap(closest, shape):.2f}"
        elif closest.score < threshold:
            reason = f"scored only {closest.score:.2f}"
        else:
            reason = "its detection counted for another label"
        picture = partial(_picture, case, shape, closest)
        _keep(self.misses, _share_of_frame(case, shape), case, f"{shape.label}: {reason}", picture)

    def _add_false_detection(self, case: Case, match: Match, detection: Detection) -> None:
        near = [each for each in match.objects if _is_near(detection, each)]
        under = max(near, key=partial(overlap, detection), default=None)
        if under is None:
            reason = "nothing is labelled there"
        elif under.label != detection.label:
            reason = f"the label says {under.label}"
        elif overlap(detection, under) >= OVERLAPS[0]:
            reason = "a second box on one object"
        else:
            reason = f"it overlaps the true box by only {overlap(detection, under):.2f}"
        text = f"{detection.label}, scored {detection.score:.2f}: {reason}"
        _keep(self.false_detections, detection.score, case, text, partial(_picture, case, under, detection))


def _is_near(detection: Detection, shape: Shape) -> bool:
    """Near enough for one to explain the other."""
    return overlap(detection, shape) >= (0.1 if detection.label == shape.label else OVERLAPS[0])


def _keep(worst: list[Mistake], badness: float, case: Case, text: str, picture: Callable[[], bytes]) -> None:
    if len(worst) < _SHOWN or badness > worst[-1].badness:
        worst.append(Mistake(badness, case.source, text, picture()))
        worst.sort(key=lambda mistake: -mistake.badness)
        del worst[_SHOWN:]


def _share_of_frame(case: Case, shape: Shape) -> float:
    """The larger an object, the less excuse there is for missing it."""
    x1, y1, x2, y2 = shape.box or (0, 0, 0, 0)
    return (x2 - x1) * (y2 - y1) / (case.image.shape[0] * case.image.shape[1])


def _picture(case: Case, truth: Shape | None, detection: Detection | None) -> bytes:
    marks = [(truth.box, truth.label, _TRUE_COLOUR)] if truth and truth.box else []
    if detection:
        marks.append((detection.box, f"{detection.label} {detection.score:.2f}", _DETECTED_COLOUR))
    left, top, right, bottom = _surroundings([box for box, _, _ in marks], *case.image.shape[1::-1])
    zoom = _SIDE / max(right - left, bottom - top)
    size = (max(1, round(zoom * (right - left))), max(1, round(zoom * (bottom - top))))
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    canvas = as_bgr(cv2.resize(case.image[top:bottom, left:right], size, interpolation=method))
    for (x1, y1, x2, y2), caption, colour in marks:
        box = (zoom * (x1 - left), zoom * (y1 - top), zoom * (x2 - left), zoom * (y2 - top))
        draw_box(canvas, box, caption, colour, at_foot=colour == _TRUE_COLOUR)
    return encode_image(canvas, ".jpg")


def _surroundings(boxes: list[Box], width: int, height: int) -> list[int]:
    corners = np.clip(np.reshape(boxes or [(0, 0, width, height)], (-1, 2)), 0, (width, height))
    centre, reach = (corners.min(0) + corners.max(0)) / 2, max(0.8 * np.ptp(corners, axis=0).max(), 40)
    return np.clip([*(centre - reach), *(centre + reach)], 0, (width, height) * 2).astype(int).tolist()
