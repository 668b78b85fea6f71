"""From a candidate's evidence to its box and its chance of being right.

The weights are those of a logistic regression on held-out training views; `benchmarks.weights` fits them.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dasc_ros.compiled import kernel
from dasc_ros.detection.verification import EVIDENCE, Candidates
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Array

_WEIGHTS = {  # in a colour frame, and in a grey one
    "votes": (0.4, 0.4),
    "inliers": (0.7, 1.0),
    "visible": (2.5, 3.8),
    "size": (0.5, 0.4),
    "response": (0.7, 2.2),
    "gradients": (1.5, 3.1),
    "outline": (4.3, 3.3),
    "colour_pattern": (2.4, 0.0),
    "colour_shift": (-3.0, 0.0),
    "colour_spread": (-0.6, 0.0),
    "constant": (-7.5, -11.0),
}
_VOTED_SHARE = 0.2  # of a box: the votes' mean steadies the fitted views
_SAME_OBJECT = 0.5  # boxes of one class that overlap more than this
_SURE = 3.0  # log-odds
_SMALLEST_SIDE = 4
_RIM = 0.05  # of a box's side: features just outside still see the object
_NEGLIGIBLE = 0.05


class Judged(NamedTuple):
    """The candidates that stand, best first."""

    rows: Array  # in the candidates
    columns: Array  # each one's best view
    boxes: Array
    chances: Array


def view_odds(candidates: Candidates, has_colour: bool) -> Array:
    """(modes, VIEWS) log-odds that a view's box is right."""
    *weights, constant = (_WEIGHTS[name][not has_colour] for name in (*EVIDENCE, "constant"))
    odds = (candidates.evidence * weights).sum(axis=2) + constant
    return np.where((candidates.views >= 0) & np.isfinite(odds + candidates.boxes.sum(axis=2)), odds, -50)


def judge(
    candidates: Candidates, odds: Array, offsets: Array, points: Array, size: tuple[int, int]
) -> Judged:
    """`offsets` are each class's calibration, in log-odds; `points` are the features' positions."""
    best = odds.max(axis=1)
    trust = np.exp(odds - best[:, None])[..., None]
    fitted = (np.nan_to_num(candidates.boxes).clip(0, size * 2) * trust).sum(axis=1) / trust.sum(axis=1)
    boxes = fitted + _VOTED_SHARE * (np.nan_to_num(candidates.voted_boxes).clip(0, size * 2) - fitted)
    # One face may fit better than the whole object, so among sure candidates the heavier mode leads.
    rows = np.argsort(-np.minimum(best, _SURE), kind="stable")
    rows = rows[(boxes[rows, 2:] - boxes[rows, :2]).min(axis=1) >= _SMALLEST_SIDE]
    owners = candidates.owners[rows]
    chances = expit(best[rows] + offsets[owners]) * _left_by_rivals(boxes[rows], owners, expit(best[rows]))
    _discount_shared_votes(boxes[rows], owners, candidates.support[rows], points, chances)
    order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
    return Judged(rows[order], odds.argmax(axis=1)[rows[order]], boxes[rows[order]], chances[order])


def _left_by_rivals(boxes: Array, owners: Array, chances: Array) -> Array:
    """The chance that no better candidate, which comes earlier, accounts for the same pixels."""
    overlap, areas = overlaps(boxes, boxes), (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    shared = overlap * (areas[:, None] + areas) / (1 + overlap)
    is_same, is_better = owners[:, None] == owners, np.tri(len(boxes), k=-1, dtype=bool)
    nested = shared / np.minimum(areas[:, None], areas)
    # Another class may well stand in front of a larger object, but hardly in the very same box.
    conflict = np.where(
        is_same, nested**2, np.maximum(np.minimum(1.25 * overlap, 1), 0.4 * shared / areas[:, None])
    )
    left = (1 - np.minimum(conflict, 1) * chances * is_better).min(axis=1, initial=1)
    return left * ~(is_same & is_better & (overlap > _SAME_OBJECT)).any(axis=1)


@kernel
def _discount_shared_votes(
    boxes: Array, owners: Array, support: Array, points: Array, chances: Array
) -> None:
    """Features that lie on a better object of the class, or vote for it, are no sign of a second one."""
    claims = np.zeros(len(points))
    for row in range(len(boxes)):
        claims[:] = 0
        for better in range(row):
            if owners[better] == owners[row] and chances[better] > _NEGLIGIBLE:
                left, top, right, bottom = boxes[better]
                rim = _RIM * min(right - left, bottom - top)
                for at in range(len(points)):
                    x, y = points[at, 0], points[at, 1]
                    is_inside = (left - rim < x) & (x < right + rim) & (top - rim < y) & (y < bottom + rim)
                    is_claimed = is_inside | (support[better, at] > 0)
                    claims[at] = max(claims[at], chances[better] * is_claimed)
        claimed = 0.0
        for at in range(len(points)):
            claimed += claims[at] * support[row, at]
        chances[row] *= max(1 - claimed, 0.0)
