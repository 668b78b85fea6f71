"""How clues and evidence add up to the odds of a pose. `benchmarks.pose_weights` fits and prints them."""

from typing import NamedTuple

import numpy as np

from dasc_ros.pose.evidence import Evidence
from dasc_ros.pose.search import Clues
from dasc_ros.records import Array

_SEARCH = {
    "fit": 2.2,
    "rim": 4.8,
    "rim_belonging": 4.3,
    "inside_belonging": 3.1,
    "lightness_pattern": 4.5,
    "colour_pattern": 8.4,
    "relief": 6.1,
    "size": -1.9,
}
# For the order of poses after each of the three rounds, and for the chance that the best is right.
_EVIDENCE = {
    "rim": (5.0, 4.3, 3.7, 5.4),
    "rim_belonging": (2.3, 2.0, 1.7, 2.5),
    "inner_edges": (4.3, 4.3, 3.4, 3.0),
    "outside_belonging": (-2.7, -1.7, -1.4, -2.0),
    "overlap": (0.1, 0.6, 0.2, 2.2),
    "free_rim": (0.7, 0.6, 0.3, 3.2),
    "inside_belonging": (-0.2, -0.2, 0.0, -1.3),
    "lightness_pattern": (1.1, 1.2, 0.8, 0.5),
    "colour_pattern": (2.5, 2.3, 2.2, 0.7),
    "hue": (1.9, 1.4, 1.2, 0.4),
    "unseen": (-0.3, 0.0, 0.0, 0.4),
    "depth_met": (2.3, 1.8, 1.3, 2.2),
    "depth_beyond": (-1.0, -1.2, -0.8, -1.9),
    "depth_hidden": (-1.2, -0.9, -0.6, 0.2),
    "matches": (2.1, 1.7, 1.5, 0.4),
    "match_share": (0.8, 0.7, 0.9, 0.8),
}
_CHANCE_CONSTANT, _SPREAD = -4.4, 0.9


class PoseWeights(NamedTuple):
    search: Array  # of `Clues`
    rounds: Array  # of `Evidence`, a row for each round
    chance: Array
    chance_constant: float
    spread: float  # of right poses' errors, in the standard deviations that the fit claims


_COLUMNS: Array = np.array(Evidence(**_EVIDENCE)).T.copy()  # type: ignore[arg-type]
WEIGHTS = PoseWeights(np.array(Clues(**_SEARCH)), _COLUMNS[:-1], _COLUMNS[-1], _CHANCE_CONSTANT, _SPREAD)
