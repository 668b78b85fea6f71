"""Gives each missed object one cause."""

from collections.abc import Collection
from enum import Enum
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.evaluation.pairing import FALSE, OVERLAPS, Match, overlap
from dasc_ros.io.images import as_bgr
from dasc_ros.io.labels.shapes import Shape
from dasc_ros.records import Array, Detection

# On held-out training photos of groceries, recall falls to a third of the usual under this size, and to
# two thirds under this brightness.
SMALL = 64  # pixels that the detector works on, as the side of a square of the box's area
DARK = 85  # the grey level that 95% of the box lies under
WEAKEST = 0.1  # no useful threshold would let a weaker candidate through
NEAR = 0.1  # the overlap from which a box is an attempt at the object


class Cause(Enum):
    """In the order in which they are tried: what the detector did says more than how the object looks."""

    NOT_TAUGHT = "Not taught"
    ANOTHER_CLASS = "Taken for another class"
    UNDER_THRESHOLD = "Under the threshold"
    BAD_BOX = "A bad box"
    TOO_SMALL = "Too small"
    DARK = "Dark"
    NO_CANDIDATE = "No candidate"

    @property
    def key(self) -> str:
        return self.name.lower()


class Miss(NamedTuple):
    shape: Shape
    cause: Cause
    detail: str
    detection: Detection | None = None  # the one that explains it


def explain_misses(
    image: Array, match: Match, threshold: float, classes: Collection[str] = (), scale: float = 1.0
) -> list[Miss]:
    """`classes` are those that were taught, if known. The detector saw the image shrunk by `scale`."""
    return [
        Miss(shape, Cause.NOT_TAUGHT, "the model has no such class")
        if classes and shape.label not in classes
        else _by_detections(shape, match, threshold) or _by_looks(shape, image, scale)
        for shape in match.missed(threshold)
    ]


def _by_detections(shape: Shape, match: Match, threshold: float) -> Miss | None:
    false = [detection for detection, index in match.above(threshold) if index == FALSE]
    for each in false:
        if each.label != shape.label and overlap(each, shape) >= OVERLAPS[0]:
            return Miss(shape, Cause.ANOTHER_CLASS, f"taken for {each.label}", each)
    own = [each for each in match.detections if each.label == shape.label]
    fitting = [each for each in own if overlap(each, shape) >= OVERLAPS[0]]
    for each in fitting:
        if WEAKEST <= each.score < threshold:
            return Miss(shape, Cause.UNDER_THRESHOLD, f"scored only {each.score:.2f}", each)
    if fitting and fitting[0].score >= threshold:
        return Miss(shape, Cause.BAD_BOX, "one box covers it and its neighbour", fitting[0])
    attempts = [each for each in false if each.label == shape.label and overlap(each, shape) >= NEAR]
    if best := max(attempts, key=lambda each: overlap(each, shape), default=None):
        return Miss(
            shape, Cause.BAD_BOX, f"the best box overlaps it by only {overlap(best, shape):.2f}", best
        )
    return None


def _by_looks(shape: Shape, image: Array, scale: float) -> Miss:
    if shape.box and shape.size * scale < SMALL:
        shrunk = f", and {shape.size * scale:.0f} at the working resolution" if scale < 1 else ""
        return Miss(shape, Cause.TOO_SMALL, f"{shape.size:.0f} pixels across{shrunk}")
    x1, y1, x2, y2 = map(int, shape.box or (0, 0, *image.shape[1::-1]))
    part = image[y1 : y2 + 1, x1 : x2 + 1]
    if (level := np.percentile(cv2.cvtColor(as_bgr(part), cv2.COLOR_BGR2GRAY), 95)) < DARK:
        return Miss(shape, Cause.DARK, f"its bright parts reach only {level:.0f} of 255")
    return Miss(shape, Cause.NO_CANDIDATE, "nothing was detected")
