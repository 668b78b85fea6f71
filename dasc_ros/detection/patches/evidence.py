"""What speaks for each class in each candidate, from the patches and from the corners."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Array

# A logistic regression on held-out training photos, by `python -m benchmarks.deep DATA score`.
JOINT_WEIGHTS = {
    "gallery": 8.1,
    "gallery_rival": -2.82,
    "nearest_lag": -4.57,
    "response": 3.39,
    "response_rival": 3.0,
    "corner_odds": 0.12,
    "corners": 2.68,
    "unmatched_print": -1.59,
    "proposal": 0.3,
    "crispness": 2.92,
    "steadiness": -2.21,
    "cut_off": -0.98,
    "few_classes": -3.12,
    "constant": -7.95,
}

_FAINTEST = -6.0  # log-odds: corners that say less say nothing
# A model of few classes has seen few other things, so its gallery is quicker to take a stranger for its own.
_FEW_AND_MANY = (4, 24)  # classes, as in the trials that the weights were fitted to


class CornerFinds(NamedTuple):
    """What the corners found by themselves. Boxes are in the picture's pixels."""

    owners: Array
    chances: Array
    boxes: Array
    are_enough: bool = False  # never overruled: so in a grey frame, where the gallery lacks its colours


class Inspected(NamedTuple):
    """The candidates after their close looks, one row each."""

    proposed: Array  # boxes, as they were looked at
    strengths: Array  # of the proposals; 0 for a box that the corners gave
    windows: Array
    masks: Array
    outlined: Array  # the masks' boxes
    detail: Array  # how much print shows under each mask, from 0 to 1
    responses: Array  # (candidates, classes): each dictionary's mean share under the mask
    regressed: Array  # (candidates, classes): the gallery's answer
    nearest: Array  # (candidates, classes): the kinship with the class's nearest entry


def evidence_for(seen: Inspected, boxes: Array, corners: CornerFinds) -> dict[str, Array]:
    """Each value broadcasts to (candidates, classes). `boxes` are the candidates' final ones."""
    overlap = overlaps(boxes, corners.boxes)
    odds = np.maximum(logit(np.minimum(corners.chances, 0.999)) - _FAINTEST, 0)
    classes = seen.responses.shape[1]
    # Corners that lie near the box vouch for its class; only those whose box agrees vouch for the box too.
    corner_odds = _best_by_class(odds * _ramp(overlap, 0.2, 0.65), corners.owners, classes)
    corner_chances = _best_by_class(corners.chances * _ramp(overlap, 0.4, 0.7), corners.owners, classes)
    areas = seen.masks.sum(axis=(1, 2)) + 1e-6
    rims = np.stack([seen.masks[:, 0], seen.masks[:, -1], seen.masks[:, :, 0], seen.masks[:, :, -1]])
    return {
        "gallery": np.sqrt(seen.regressed.clip(0, 1)),
        "gallery_rival": _best_other(seen.regressed.clip(0, 1)),
        "nearest_lag": seen.nearest.max(axis=1, keepdims=True) - seen.nearest,
        "response": np.sqrt(seen.responses),
        "response_rival": _best_other(seen.responses),
        "corner_odds": corner_odds,
        "corners": corner_chances,
        "unmatched_print": seen.detail[:, None] * np.exp(-corner_odds / 3),
        "proposal": np.log(seen.strengths + 0.02)[:, None],
        "crispness": (np.square(seen.masks).sum(axis=(1, 2)) / areas)[:, None],
        "steadiness": np.diag(overlaps(seen.proposed, seen.outlined))[:, None],
        "cut_off": rims.mean(axis=2).max(axis=0)[:, None],
        "few_classes": np.full((1, 1), np.interp(np.log(classes), np.log(_FEW_AND_MANY), (1, 0))),
        "constant": np.ones((len(boxes), 1)),
    }


def _ramp(values: Array, start: float, end: float) -> Array:
    return ((values - start) / (end - start)).clip(0, 1)


def _best_by_class(values: Array, owners: Array, classes: int) -> Array:
    best = np.zeros((len(values), classes))
    np.maximum.at(best.T, owners, values.T)
    return best


def _best_other(values: Array) -> Array:
    """For each class, the largest value of any other, or 0."""
    ranked = np.sort(np.pad(values, ((0, 0), (1, 0))), axis=1)
    return np.where(values >= ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
