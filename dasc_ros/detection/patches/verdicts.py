"""From the candidates' evidence to the objects that stand, each with its class, box and chance."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from dasc_ros.detection.patches.evidence import CornerFinds, Inspected, evidence_for
from dasc_ros.detection.scoring import left_by_rivals
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Array

NO_FIND = -1

_PROPOSED_SHARE = 0.3  # of a box; the rest is its mask's
_CORNER_SHARE = 0.5  # of a box, if the corners are sure of one that agrees
_AGREEING, _TOUCHING = 0.45, 0.1  # overlaps of boxes
_CLASSES_TRIED = 2  # for each candidate
_NEGLIGIBLE, _SUREST = 1e-3, 0.999
_SMALLEST_SIDE = 4  # pixels


class Verdicts(NamedTuple):
    """One row for each object, best first."""

    rows: Array  # in the candidates
    owners: Array
    chances: Array
    boxes: Array
    finds: Array  # the corners' find of the same object, or NO_FIND


def drawn_towards(outlined: Array, proposed: Array) -> Array:
    """The masks' boxes, steadied by those that were looked at."""
    return outlined + _PROPOSED_SHARE * (proposed - outlined)


def blended_boxes(seen: Inspected, corners: CornerFinds) -> Array:
    return drawn_to_corners(drawn_towards(seen.outlined, seen.proposed), corners)


def drawn_to_corners(boxes: Array, corners: CornerFinds) -> Array:
    """A mask runs on into a touching copy, which only the print tells apart. There the corners decide."""
    if not len(corners.boxes):
        return boxes
    overlap = overlaps(boxes, corners.boxes)
    pulls = (overlap > _AGREEING) * corners.chances
    finds = pulls.argmax(axis=1)
    is_copy = corners.owners[finds, None] == corners.owners
    is_copy &= overlaps(corners.boxes[finds], corners.boxes) < _AGREEING
    crowding = (is_copy * (overlap > _TOUCHING) * corners.chances).max(axis=1)
    shares = pulls.max(axis=1) * (_CORNER_SHARE + (1 - _CORNER_SHARE) * crowding)
    return boxes + shares[:, None] * (corners.boxes[finds] - boxes)


def reach_verdicts(
    seen: Inspected, corners: CornerFinds, weights: Mapping[str, float], offsets: Array
) -> Verdicts:
    """`offsets` are each class's calibration, in log-odds."""
    boxes = blended_boxes(seen, corners)
    odds = np.zeros(seen.responses.shape)
    evidence = evidence_for(seen, boxes, corners)
    for name, values in evidence.items():
        odds += weights.get(name, 0.0) * values
    if corners.are_enough:
        odds = np.maximum(odds, logit(np.minimum(evidence["corners"], _SUREST)) - offsets)
    odds[(boxes[:, 2:] - boxes[:, :2]).min(axis=1) < _SMALLEST_SIDE] = -np.inf
    tried = np.argsort(-odds, axis=1, kind="stable")[:, :_CLASSES_TRIED]
    rows, owners = np.indices(tried.shape)[0].ravel(), tried.ravel()
    order = np.argsort(-odds[rows, owners], kind="stable")[: np.count_nonzero(odds[rows, owners] > -np.inf)]
    rows, owners = rows[order], owners[order]
    left = left_by_rivals(boxes[rows], owners, expit(odds[rows, owners]))
    chances = expit(odds[rows, owners] + offsets[owners]) * left
    order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances > _NEGLIGIBLE)]
    rows, owners = rows[order], owners[order]
    return Verdicts(rows, owners, chances[order], boxes[rows], _finds_of(boxes[rows], owners, corners))


def _finds_of(boxes: Array, owners: Array, corners: CornerFinds) -> Array:
    fits = (
        (overlaps(boxes, corners.boxes) > _AGREEING) * (owners[:, None] == corners.owners) * corners.chances
    )
    return np.pad(fits, ((0, 0), (1, 0))).argmax(axis=1) + NO_FIND
