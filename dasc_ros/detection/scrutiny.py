"""A closer look at each hopeful candidate's best view: does the image agree with it in detail?

An unlike thing of the right colours and layout draws many responses, but its features vote for
scattered places, and its print does not match.
"""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import kernel
from dasc_ros.detection.candidates import Candidates, Fits
from dasc_ros.detection.detail import compare_detail
from dasc_ros.detection.modes import Modes, members_of
from dasc_ros.detection.responses import CodedFrame
from dasc_ros.detection.templates import as_columns, find_covered
from dasc_ros.detection.views import ViewBank
from dasc_ros.detection.voting import Votes
from dasc_ros.features.sift.keypoints import SIZE
from dasc_ros.features.sift.pyramid import Pyramid
from dasc_ros.records import Array

_HOPEFUL = -4.0  # log-odds, or 2%: about a quarter of the candidates, which bounds the time
_DOUBT = 3.0  # features that show nothing are counted in, as a few alone show little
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


def scrutinise(
    candidates: Candidates, odds: Array, modes: Modes, votes: Votes, frame: CodedFrame, bank: ViewBank
) -> Scrutiny:
    rows = np.flatnonzero(odds.max(axis=1) > _HOPEFUL)
    columns = odds[rows].argmax(axis=1)
    found = _Findings(*np.zeros((len(_Findings._fields), len(rows))))
    points = as_columns(frame.keypoints)
    _look(rows, columns, candidates.fits, modes, votes, frame.pyramid, points, frame.shares, bank, found)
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
        "misplaced": np.sqrt(np.maximum(found.voting - found.placed, 0)),
    }


@kernel
def _look(
    rows: Array,
    columns: Array,
    fits: Fits,
    modes: Modes,
    votes: Votes,
    pyramid: Pyramid,
    points: Array,
    shares: Array,
    bank: ViewBank,
    found: _Findings,
) -> None:
    covered, covers = np.empty(len(shares), np.int64), np.empty(len(shares))
    for at, row in enumerate(rows):
        view, placement = fits.views[row, columns[at]], fits.placements[row, columns[at]]
        found.detail[at], found.printed[at] = compare_detail(bank.details[view], pyramid, placement)
        owner = modes.owner[row]
        members = members_of(votes, modes, row)
        placed = _heaviest_votes(votes.feature[members.votes], members.parts * members.mass, len(shares))
        start, stop = votes.edges[owner], votes.edges[owner + 1]
        voting = _heaviest_votes(
            votes.feature[start:stop], votes.weight[start:stop].astype(np.float64), len(shares)
        )
        largest = _LARGEST_WINDOW * np.exp(modes.log_size[row])
        count = _DOUBT
        for turn in range(find_covered(bank.templates[view], placement, points, covered, covers)):
            feature = covered[turn]
            cover = covers[turn] * (points[SIZE, feature] < largest)
            count += cover
            found.responding[at] += cover * shares[feature, owner]
            found.placed[at] += cover * placed[feature]
            found.voting[at] += cover * voting[feature]
        found.features[at] = count
        found.responding[at] /= count
        found.placed[at] /= count
        found.voting[at] /= count


@kernel
def _heaviest_votes(features: Array, weights: Array, count: int) -> Array:
    """For each of `count` features."""
    heaviest = np.zeros(count)
    for at, feature in enumerate(features):
        heaviest[feature] = max(heaviest[feature], weights[at])
    return heaviest
