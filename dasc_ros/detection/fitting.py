"""Chooses the taught views that explain a mode's votes, and fits an affine map to each.

The map leads from a view's own units to the pyramid's level 0. On the complex plane it is
q -> turn * q + shear * conj(q) + centre, in which form least squares has a short solution.
"""

import numpy as np

from dasc_ros.compiled import inlined
from dasc_ros.detection.modes import Members
from dasc_ros.detection.voting import Votes, centre_of
from dasc_ros.geometry.affine import set_map
from dasc_ros.records import Array

_WINDOW_TRUST = 0.3  # a vote's turn and size count like points this many window sides from its feature
_INLIER_DISTANCE = 0.17  # in object sizes: room for the perspective that an affine map cannot follow
_INLIER_TURN = 0.64  # relative to the map's: about 37 degrees, or a pyramid level and a half
_SLACKS = (3.0, 2.0, 1.3, 1.0)  # of those two limits, round after round, as the first guess is rough
_STIFFNESS = 0.02  # against shear that only a few votes ask for
_MOST_SHEAR = 0.6  # of the turn: a squeeze to a quarter, as of a face seen 75 degrees aside


@inlined
def choose_views(votes: Votes, members: Members, sums: Array, views: Array, turns: Array) -> None:
    """Fill in the views whose votes agree most on a turn, and the sums of those turns (0 for none).

    `sums` holds a complex 0 for each view of the bank, and is left so.
    """
    turns[:] = 0
    for number, at in enumerate(members.votes):
        turn = votes.turn[at]
        sums[votes.view_id[at]] += turn * (members.parts[number] / np.sqrt(_squared(turn)))
    for at in members.votes:
        view = votes.view_id[at]
        weakest = 0
        for other in range(len(turns)):
            weakest = other if _squared(turns[other]) < _squared(turns[weakest]) else weakest
        if _squared(sums[view]) > _squared(turns[weakest]):
            views[weakest] = view
            turns[weakest] = sums[view]
        sums[view] = 0


@inlined
def fit_map(votes: Votes, chosen: Array, turn: complex, centre: complex, out: Array) -> float:
    """Reweighted least squares on the `chosen` votes, from a first guess. Returns the inliers' weight."""
    shear, support = 0j, 0.0
    for slack in _SLACKS:
        sum_q = sum_p = sum_qq = sum_pq = sum_p_conj_q = 0j  # q lies in the view, and p in the image
        support = sum_norm = 0.0
        per_distance = 1 / ((slack * _INLIER_DISTANCE) ** 2 * _squared(turn))
        per_turn = 1 / (slack * _INLIER_TURN**2 * _squared(turn))
        for at in chosen:
            q, own_turn = votes.point[at], votes.turn[at]
            p = centre_of(votes, at) + own_turn * q
            error = _squared(turn * q + shear * q.conjugate() + centre - p) * per_distance
            error += _squared(own_turn - turn) * per_turn
            if not error < 1:
                continue
            weight = votes.weight[at] * (1 - error) ** 2
            window = (_WINDOW_TRUST * votes.window[at]) ** 2
            support += weight
            sum_q += weight * q
            sum_p += weight * p
            sum_qq += weight * q * q
            sum_pq += weight * p * q
            sum_norm += weight * (_squared(q) + window)
            sum_p_conj_q += weight * (p * q.conjugate() + window * own_turn)
        if not support > 1e-6:
            break
        mean_q = sum_q * (1 / support)
        spread = sum_norm - support * _squared(mean_q)
        skew = sum_qq - sum_q * mean_q
        along = sum_p_conj_q - sum_p * mean_q.conjugate()
        mirrored = sum_pq - sum_p * mean_q
        stiff = spread + _STIFFNESS
        new_turn = (along * stiff - mirrored * skew.conjugate()) * (1 / (spread * stiff - _squared(skew)))
        new_shear = (mirrored - new_turn * skew) * (1 / stiff)
        if not _squared(new_shear) < _MOST_SHEAR**2 * _squared(new_turn):
            break
        turn, shear = new_turn, new_shear
        centre = sum_p * (1 / support) - turn * mean_q - shear * mean_q.conjugate()
    set_map(out, turn, shear, centre)
    return support


@inlined
def _squared(value: complex) -> float:
    return value.real**2 + value.imag**2
