"""Weights from regressions on withheld outlines; `benchmarks.outline_weights` fits them."""

from typing import NamedTuple

import numpy as np

from dasc_ros.learning.segmentation.recurring.cues import Cues
from dasc_ros.learning.segmentation.recurring.outlining import Signs
from dasc_ros.records import Array

# Each cue's log-odds in the first round, in its own photo and among its neighbours; then in later rounds.
_CUES = {
    "same_colour": (1.17, 0.29, 1.09, -0.72),
    "same_edges": (1.21, 0.48, 1.29, -0.24),
    "class_colour": (0.21, -0.00, 0.39, 0.07),
    "enclosure": (0.37, -1.61, 0.22, -0.04),
    "last_outline": (0.70, -0.42, 0.16, 2.21),
    "near_core": (-0.83, 2.63, 0.00, -0.45),
    "other_copy": (-0.89, -1.25, -0.34, 0.11),
    "photo_enclosure": (1.83, 5.57, 1.38, 1.28),
    "clutter": (-0.25, 0.47, -0.45, -2.19),
    "arm": (-0.35, -1.90, -0.48, -0.35),
}
_CONSTANTS = (-1.14, -0.43)
_FIT = Signs(convexity=1.24, consensus=0.37, margin=0.24, company=0.09, constant=-1.17)


class Round(NamedTuple):
    zoom: float  # of the window around the outline
    weights: Array  # of `Weighed.layers`


def _weights(later: bool) -> Array:
    columns = np.array([_CUES[name] for name in Cues._fields]).T.reshape(2, -1)
    return np.array([*columns[int(later)], _CONSTANTS[later]], np.float32)


ROUNDS = [Round(3.5, _weights(False)), *(Round(zoom, _weights(True)) for zoom in (2.6, 2.4, 2.2))]


def expected_fit(signs: Signs) -> float:
    """The IoU of an outline's box with the true one."""
    return float(np.dot(signs, _FIT))
