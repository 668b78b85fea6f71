"""Counts the mistakes, and keeps a picture of each of the worst."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from dasc_ros.evaluation.causes import NEAR, Cause, Miss
from dasc_ros.evaluation.pairing import FALSE, OVERLAPS, Match, overlap
from dasc_ros.evaluation.truth import Case
from dasc_ros.io.drawing import draw_box
from dasc_ros.io.images import as_bgr, encode_image
from dasc_ros.io.labels.shapes import Shape
from dasc_ros.records import Box, Detection, Result

_SHOWN = 8  # of each kind
_SIDE = 360  # pixels
_TRUE_COLOUR, _DETECTED_COLOUR = (255, 220, 90), (60, 150, 255)


@dataclass(frozen=True)
class Mistake:
    badness: float
    source: str
    explanation: str
    jpeg: bytes


class Mistakes:
    """A frame gives at most one picture of each kind. The worst come first."""

    def __init__(self) -> None:
        self.causes: defaultdict[str, Counter[Cause]] = defaultdict(Counter)
        self.rivals: defaultdict[str, Counter[str]] = defaultdict(Counter)  # what each class was taken for
        self.misses: dict[Cause, list[Mistake]] = {cause: [] for cause in Cause}
        self.false_detections: list[Mistake] = []
        self.wrong_labels: list[Mistake] = []

    @property
    def totals(self) -> Counter[Cause]:
        return sum(self.causes.values(), Counter())

    def add_objects(self, case: Case, match: Match, misses: Sequence[Miss], threshold: float) -> None:
        for miss in misses:
            self.causes[miss.shape.label][miss.cause] += 1
            if miss.cause is Cause.ANOTHER_CLASS and miss.detection:
                self.rivals[miss.shape.label][miss.detection.label] += 1
        # The larger an object, the less excuse there is for missing it.
        largest = {miss.cause: miss for miss in sorted(misses, key=lambda miss: miss.shape.size)}
        for shape, cause, detail, detection in largest.values():
            picture = partial(_picture, case, shape, detection)
            _keep(self.misses[cause], shape.size, case, f"{shape.label}: {detail}", picture)
        if false := [detection for detection, index in match.above(threshold) if index == FALSE]:
            self._add_false_detection(case, match, false[0])

    def add_label(self, case: Case, match: Match, result: Result) -> None:
        """For a model that labels only whole images."""
        if result.label not in match.shown:
            text = f"{match.shown[0] or 'Nothing'} was labelled as {result.label or 'nothing'}"
            badness = result.ranking[0][1] if result.ranking else 0
            _keep(self.wrong_labels, badness, case, text, partial(_picture, case, None, None))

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
    return overlap(detection, shape) >= (NEAR if detection.label == shape.label else OVERLAPS[0])


def _keep(worst: list[Mistake], badness: float, case: Case, text: str, picture: Callable[[], bytes]) -> None:
    if len(worst) < _SHOWN or badness > worst[-1].badness:
        worst.append(Mistake(badness, case.source, text, picture()))
        worst.sort(key=lambda mistake: -mistake.badness)
        del worst[_SHOWN:]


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
