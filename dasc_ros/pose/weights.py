"""How clues and evidence add up to the odds of a pose. `benchmarks.pose_weights` fits and prints them."""

from typing import NamedTuple

import numpy as np

from dasc_ros.pose.evidence import Evidence
from dasc_ros.pose.search import Clues
from dasc_ros.records import Array

_SEARCH = {
    "fit": 2.8,
    "rim": 4.9,
    "rim_belonging": 3.9,
    "inside_belonging": 2.7,
    "lightness_pattern": 4.3,
    "colour_pattern": 7.6,
    "relief": 5.5,
    "size": -2.3,
}
# For the order of poses after each of the three rounds, and for the chance that the best is right.
_EVIDENCE = {
    "rim": (4.6, 4.7, 3.7, 4.4),
    "rim_belonging": (2.0, 2.2, 1.5, 2.4),
    "inner_edges": (3.9, 4.6, 3.8, 4.1),
    "outside_belonging": (-2.7, -1.8, -1.4, -1.4),
    "overlap": (-0.7, 0.0, 0.0, 2.6),
    "free_rim": (0.9, 0.9, 0.5, 3.7),
    "inside_belonging": (-0.3, 0.1, 0.0, -0.4),
    "lightness_pattern": (1.3, 1.0, 1.0, 0.9),
    "colour_pattern": (2.7, 2.2, 2.1, -0.1),
    "hue": (2.0, 1.5, 1.3, 0.2),
    "unseen": (0.3, 0.1, 0.3, 1.1),
    "depth_met": (2.3, 1.9, 1.6, 1.8),
    "depth_beyond": (-1.5, -1.2, -0.8, -1.3),
    "depth_hidden": (-1.0, -1.0, -0.9, 0.5),
    "matches": (1.9, 1.6, 1.7, 0.5),
    "match_share": (0.5, 0.6, 0.6, 0.7),
}
_CHANCE_CONSTANT, _SPREAD = -5.2, 1.3


class PoseWeights(NamedTuple):
    search: Array  # of `Clues`
    rounds: Array  # of `Evidence`, a row for each round
    chance: Array
    chance_constant: float
    spread: float  # of right poses' errors, in the standard deviations that the fit claims


_COLUMNS: Array = np.array(Evidence(**_EVIDENCE)).T.copy()  # type: ignore[arg-type]
WEIGHTS = PoseWeights(np.array(Clues(**_SEARCH)), _COLUMNS[:-1], _COLUMNS[-1], _CHANCE_CONSTANT, _SPREAD)
