"""A closer look at each hopeful candidate's best view: does the image agree with it in detail?

An unlike thing of the right colours and layout draws many responses, but its features vote for
scattered places, and its print does not match.
"""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.candidates import Candidates, Fits
from dasc_ros.detection.detail import compare_detail
from dasc_ros.detection.modes import Modes, members_of
from dasc_ros.detection.responses import CodedFrame
from dasc_ros.detection.templates import find_covered
from dasc_ros.detection.verification import Scene, scene_of
from dasc_ros.detection.views import ViewBank
from dasc_ros.detection.voting import Votes
from dasc_ros.features.sift.keypoints import SIZE
from dasc_ros.records import Array
from dasc_ros.threads import share_rows

_HOPEFUL = -4.0  # log-odds, or 2%: about a quarter of the candidates, which bounds the time
_DOUBT = 3.0  # features that show nothing are counted in, as a few alone show little
_AROUND = 1.6  # the surroundings' side, in the template's
_LARGEST_WINDOW = 1.5  # in object sizes: a larger feature sees mostly other things


class Scrutiny(NamedTuple):
    """One entry for each candidate that was looked at."""

    rows: Array  # in the candidates
    evidence: dict[str, Array]  # its best view's, with `odds` and the findings


class _Findings(NamedTuple):
    detail: Array  # `DetailLikeness`
    printed: Array
    features: Array  # how many lie on the object; the rest are means over these
    responding: Array  # the class's share of their responses
    placed: Array  # the weight of their votes for this place
    voting: Array  # the weight of their votes for this class, wherever they place it
    responding_around: Array  # as on the object, but of the features near it: a part of a larger thing
    voting_around: Array


def scrutinise(
    candidates: Candidates, odds: Array, modes: Modes, votes: Votes, frame: CodedFrame, bank: ViewBank
) -> Scrutiny:
    rows = np.flatnonzero(odds.max(axis=1) > _HOPEFUL)
    columns = odds[rows].argmax(axis=1)
    found = _Findings(*np.zeros((len(_Findings._fields), len(rows))))
    share_rows(_look, len(rows), rows, columns, candidates.fits, modes, votes, scene_of(frame), bank, found)
    evidence = {"odds": odds[rows, columns], "grey": np.full(len(rows), not frame.pyramid.has_colour)}
    for name, values in candidates.evidence.items():
        is_known = frame.pyramid.has_colour or not name.startswith("colour")
        evidence[name] = np.broadcast_to(values, odds.shape)[rows, columns] * is_known
    return Scrutiny(rows, evidence | _as_evidence(found))


def _as_evidence(found: _Findings) -> dict[str, Array]:
    """Roots and logarithms, as the first few features mean the most."""
    return {
        "detail": found.detail,
        "printed": found.printed,
        "features": np.log(found.features),
        "responding": np.sqrt(found.responding),
        "placed": np.sqrt(found.placed),
        "voting": np.sqrt(found.voting),
        "responding_around": np.sqrt(found.responding_around),
        "voting_around": np.sqrt(found.voting_around),
        "misplaced": np.sqrt(np.maximum(found.voting - found.placed, 0)),
    }


@kernel
def _look(
    turns: Array,
    rows: Array,
    columns: Array,
    fits: Fits,
    modes: Modes,
    votes: Votes,
    scene: Scene,
    bank: ViewBank,
    found: _Findings,
) -> None:
    everywhere = np.full_like(bank.templates[0], 127)
    pyramid, points, shares = scene
    for at in turns:
        row = rows[at]
        view, placement = fits.views[row, columns[at]], fits.placements[row, columns[at]]
        found.detail[at], found.printed[at] = compare_detail(bank.details[view], pyramid, placement)
        owner = modes.owner[row]
        members = members_of(votes, modes, row)
        placed = _heaviest_votes(votes.feature[members.votes], members.parts * members.mass, len(shares))
        start, stop = votes.edges[owner], votes.edges[owner + 1]
        voting = _heaviest_votes(
            votes.feature[start:stop], votes.weight[start:stop].astype(np.float64), len(shares)
        )
        is_small = points[SIZE, : len(shares)] < _LARGEST_WINDOW * np.exp(modes.log_size[row])
        on_object = _covers(bank.templates[view], placement, points, is_small)
        wider = placement.copy()
        wider[:, :2] *= _AROUND
        around = _covers(everywhere, wider, points, is_small & (on_object == 0))
        responses = shares[:, owner].astype(np.float32)
        found.features[at] = on_object.sum() + _DOUBT
        found.responding[at] = _mean(responses, on_object)
        found.placed[at] = _mean(placed, on_object)
        found.voting[at] = _mean(voting, on_object)
        found.responding_around[at] = _mean(responses, around)
        found.voting_around[at] = _mean(voting, around)


@kernel
def _covers(template: Array, placement: Array, points: Array, counts: Array) -> Array:
    """How far the template covers each feature that `counts`."""
    covered, covers = np.empty(len(counts), np.int64), np.empty(len(counts))
    each = np.zeros(len(counts), np.float32)
    for turn in range(find_covered(template, placement, points, covered, covers)):
        each[covered[turn]] = covers[turn] * counts[covered[turn]]
    return each


@inlined
def _mean(values: Array, weights: Array) -> float:
    total, count = np.float32(0), np.float32(_DOUBT)
    for at in range(len(values)):
        total += values[at] * weights[at]
        count += weights[at]
    return float(total / count)


@kernel
def _heaviest_votes(features: Array, weights: Array, count: int) -> Array:
    """For each of `count` features."""
    heaviest = np.zeros(count, np.float32)
    for at, feature in enumerate(features):
        heaviest[feature] = max(heaviest[feature], weights[at])
    return heaviest
