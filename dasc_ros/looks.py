"""What one pass of the method finds in a frame, and a second pass for a frame in poor light."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dasc_ros.detection.labelling import FeatureLabels
from dasc_ros.detection.objects import Objects
from dasc_ros.features.sift.colour import in_better_light
from dasc_ros.features.sift.extraction import SiftFeatures
from dasc_ros.records import Array

_NOISE_OF_SURENESS = 0.05  # brightened noise gives doubtful detections, which must not win


class Look(NamedTuple):
    """By class numbers, and in working pixels."""

    features: SiftFeatures
    objects: Objects | None  # None if the model does not detect
    labels: FeatureLabels
    class_scores: Array  # as names of the whole frame


def surest_look(image: Array, look_at: Callable[[Array], Look]) -> Look:
    """A frame that seems dim or strongly cast is also tried relit. Only its objects can tell if it is."""
    first = look_at(image)
    if first.objects is None:
        return first
    relit = in_better_light(image, has_colour=first.features.pyramid.has_colour)
    if relit is None:
        return first
    second = look_at(relit)
    return second if _sureness(second) > _sureness(first) + _NOISE_OF_SURENESS else first


def _sureness(look: Look) -> float:
    """Squared, so that one sure object outweighs many doubtful ones."""
    assert look.objects is not None
    return float(np.sum(look.objects.chances**2))
