"""From a candidate's evidence to its box and its chance of being right."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dasc_ros.compiled import kernel
from dasc_ros.detection.candidates import Candidates
from dasc_ros.detection.scrutiny import Scrutiny
from dasc_ros.detection.views import NO_VIEW
from dasc_ros.detection.weights import Revision
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Array

_HOPELESS = -50.0  # log-odds
_VOTED_SHARE = 0.2  # of a box: the votes' mean steadies the fitted views
_SAME_OBJECT = 0.5  # boxes of one class that overlap more cannot both count as right
_SURE = 3.0  # log-odds, or 95%
_SMALLEST_SIDE = 4  # pixels; no smaller object is taught
_RIM = 0.05  # of a box's side: features just outside still see the object
_NEGLIGIBLE = 0.05  # a chance; skipping such rivals saves most of the time
_SAME_BOX = 0.8  # the overlap at which two classes surely claim one object
_IN_FRONT = 0.4  # the chance that what lies within another class's box is only a part of that object


class Judged(NamedTuple):
    """The candidates that stand, best first."""

    rows: Array  # in the candidates
    columns: Array  # each one's best view
    trust: Array  # (candidates, TRIED_VIEWS): each view's part in the box
    boxes: Array
    chances: Array


def view_odds(candidates: Candidates, weights: Mapping[str, float]) -> Array:
    """(modes, TRIED_VIEWS) log-odds that a view's box is right."""
    fits = candidates.fits
    odds = np.full(fits.views.shape, weights.get("constant", 0.0), np.float64)
    for name, evidence in candidates.evidence.items():
        odds += weights.get(name, 0.0) * evidence
    is_usable = (fits.views != NO_VIEW) & np.isfinite(odds + fits.boxes.sum(axis=2))
    return np.where(is_usable, odds, _HOPELESS)


def revised_odds(odds: Array, scrutiny: Scrutiny, revision: Revision) -> Array:
    """Each scrutinised mode's views move together, until the best has the odds of all its evidence."""
    nothing = np.zeros(len(scrutiny.rows))
    evidence = np.stack([scrutiny.evidence.get(name, nothing) for name in revision.evidence], axis=1)
    units = np.einsum("ne,eu->nu", evidence, list(revision.evidence.values())) + revision.unit_constants
    wanted = (np.maximum(units, 0) * revision.units).sum(axis=1) + revision.constant
    wanted += revision.kept * scrutiny.evidence["odds"]
    revised = odds.copy()
    revised[scrutiny.rows] += (wanted - scrutiny.evidence["odds"])[:, None]
    return revised


def judge(
    candidates: Candidates, odds: Array, offsets: Array, points: Array, size: tuple[int, int]
) -> Judged:
    """`offsets` are each class's calibration, in log-odds; `points` are the features' positions."""
    best = odds.max(axis=1)
    trust = np.exp(odds - best[:, None])
    trust /= trust.sum(axis=1, keepdims=True)
    boxes = _blended_boxes(candidates, trust, size)
    # One face may fit better than the whole object, so among sure candidates the heavier mode leads.
    rows = np.argsort(-np.minimum(best, _SURE), kind="stable")
    rows = rows[(boxes[rows, 2:] - boxes[rows, :2]).min(axis=1) >= _SMALLEST_SIDE]
    boxes, best, owners = boxes[rows], best[rows], candidates.owners[rows]
    chances = expit(best + offsets[owners]) * left_by_rivals(boxes, owners, expit(best))
    chances = _without_shared_votes(chances, boxes, owners, candidates.fits.support[rows], points)
    order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
    rows = rows[order]
    return Judged(rows, odds.argmax(axis=1)[rows], trust[rows], boxes[order], chances[order])


def _blended_boxes(candidates: Candidates, trust: Array, size: tuple[int, int]) -> Array:
    """Each mode's box within the image: its views' by their `trust`, drawn a little towards its votes'."""
    boxes = np.nan_to_num(candidates.fits.boxes).clip(0, size * 2)
    fitted = (boxes * trust[..., None]).sum(axis=1)
    voted = np.nan_to_num(candidates.fits.voted_boxes).clip(0, size * 2)
    return fitted + _VOTED_SHARE * (voted - fitted)


def left_by_rivals(boxes: Array, owners: Array, chances: Array) -> Array:
    """The chance that no better candidate, which comes earlier, accounts for the same pixels."""
    return _left_by_rivals(
        overlaps(boxes, boxes), (boxes[:, 2:] - boxes[:, :2]).prod(axis=1), owners, chances
    )


@kernel
def _left_by_rivals(overlap: Array, areas: Array, owners: Array, chances: Array) -> Array:
    left = np.ones(len(areas))
    for row in range(len(areas)):
        for better in range(row):
            own = overlap[row, better]
            shared = own * (areas[row] + areas[better]) / (1 + own)
            if owners[row] != owners[better]:
                # Another class may well stand in front of a larger object, but hardly in the very same box.
                conflict = max(own / _SAME_BOX, _IN_FRONT * shared / areas[row])
            elif own > _SAME_OBJECT:
                left[row] = 0
                break
            else:
                conflict = (shared / min(areas[row], areas[better])) ** 2
            left[row] = min(left[row], 1 - min(conflict, 1.0) * chances[better])
    return left


@kernel
def _without_shared_votes(given: Array, boxes: Array, owners: Array, support: Array, points: Array) -> Array:
    """Features that lie on a better object of the class, or vote for it, are no sign of a second one."""
    chances = given.copy()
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
    return chances
