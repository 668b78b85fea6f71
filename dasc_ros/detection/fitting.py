"""Chooses the taught views that explain a mode's votes, and fits a pose to each.

A pose is a 2 x 3 map from a view's own units to the pyramid's level 0. On the complex plane it is
q -> turn * q + shear * conj(q) + centre, in which form least squares has a short solution.
"""

import numpy as np

from dasc_ros.compiled import inlined
from dasc_ros.detection.voting import VIEW, VIEW_X, VIEW_Y, WEIGHT, WINDOW, centre_of, turn_of
from dasc_ros.records import Array
from dasc_ros.simd import largest, load, maximum, repeat

_WINDOW_TRUST = 0.3  # a vote's turn and size count like points this many window sides from its feature
_INLIER_DISTANCE = 0.17  # in object sizes
_INLIER_TURN = 0.64  # relative to the pose's
_STIFFNESS = 0.02  # against shear that only a few votes ask for
_MOST_SHEAR = 0.6


@inlined
def best_views(votes: Array, members: Array, parts: Array, sums: Array, views: Array, turns: Array) -> None:
    """Fill in the views whose votes agree most on a turn, and the sums of those turns (0 for none).

    `parts` weighs the votes `members`. `sums` holds a complex 0 for each view, and is left so.
    """
    turns[:] = 0
    for number, at in enumerate(members):
        turn = turn_of(votes, at)
        sums[int(votes[VIEW, at])] += turn * (parts[number] / np.sqrt(_squared(turn)))
    for at in members:
        view, weakest = int(votes[VIEW, at]), 0
        for other in range(len(turns)):
            weakest = other if _squared(turns[other]) < _squared(turns[weakest]) else weakest
        if _squared(sums[view]) > _squared(turns[weakest]):
            views[weakest], turns[weakest] = view, sums[view]
        sums[view] = 0


@inlined
def _squared(value: complex) -> float:
    return value.real**2 + value.imag**2


@inlined
def fit_pose(votes: Array, own: Array, turn: complex, centre: complex, pose: Array) -> float:
    """Reweighted least squares on the votes `own`, from a first guess. Returns the inliers' weight."""
    shear, support = 0j, 0.0
    for slack in (3.0, 2.0, 1.3, 1.0):
        sum_q = sum_p = sum_qq = sum_pq = sum_p_conj_q = 0j
        support = sum_norm = 0.0
        for at in own:
            q, own_turn = complex(votes[VIEW_X, at], votes[VIEW_Y, at]), turn_of(votes, at)
            p = centre_of(votes, at) + own_turn * q
            error = _squared(turn * q + shear * q.conjugate() + centre - p) / (slack * _INLIER_DISTANCE) ** 2
            error += _squared(own_turn - turn) / (slack * _INLIER_TURN**2)
            weight = votes[WEIGHT, at] * max(1 - error / _squared(turn), 0.0) ** 2
            window = (_WINDOW_TRUST * votes[WINDOW, at]) ** 2
            support, sum_q, sum_p = support + weight, sum_q + weight * q, sum_p + weight * p
            sum_qq, sum_pq = sum_qq + weight * q * q, sum_pq + weight * p * q
            sum_norm += weight * (_squared(q) + window)
            sum_p_conj_q += weight * (p * q.conjugate() + window * own_turn)
        if not support > 1e-6:
            break
        mean_q = sum_q * (1 / support)
        spread, skew = sum_norm - support * _squared(mean_q), sum_qq - sum_q * mean_q
        along, mirrored = sum_p_conj_q - sum_p * mean_q.conjugate(), sum_pq - sum_p * mean_q
        stiff = spread + _STIFFNESS
        new_turn = (along * stiff - mirrored * skew.conjugate()) * (1 / (spread * stiff - _squared(skew)))
        new_shear = (mirrored - new_turn * skew) * (1 / stiff)
        if not _squared(new_shear) < _MOST_SHEAR**2 * _squared(new_turn):
            break
        turn, shear = new_turn, new_shear
        centre = sum_p * (1 / support) - turn * mean_q - shear * mean_q.conjugate()
    set_pose(pose, turn, shear, centre)
    return support


@inlined
def set_pose(pose: Array, turn: complex, shear: complex, centre: complex) -> None:
    pose[0, 0], pose[0, 1], pose[0, 2] = turn.real + shear.real, shear.imag - turn.imag, centre.real
    pose[1, 0], pose[1, 1], pose[1, 2] = turn.imag + shear.imag, turn.real - shear.real, centre.imag


@inlined
def compose(outer: Array, inner: Array, out: Array) -> None:
    """`out` becomes the map that applies `inner` and then `outer`. It may be `outer`."""
    for row in range(2):
        a, b, shift = outer[row, 0], outer[row, 1], outer[row, 2]
        for column in range(3):
            out[row, column] = a * inner[0, column] + b * inner[1, column] + shift * (column == 2)


@inlined
def invert(pose: Array, out: Array) -> None:
    a, b, x, c, d, y = pose[0, 0], pose[0, 1], pose[0, 2], pose[1, 0], pose[1, 1], pose[1, 2]
    scale = 1 / (a * d - b * c)
    out[0, 0], out[0, 1], out[0, 2] = d * scale, -b * scale, (b * y - d * x) * scale
    out[1, 0], out[1, 1], out[1, 2] = -c * scale, a * scale, (c * x - a * y) * scale


@inlined
def box_of(outline: Array, pose: Array) -> tuple[float, float, float, float]:
    """`outline` holds a row of x and a row of y, in whole vectors."""
    left = top = right = bottom = repeat(np.float32(-np.inf), 8)  # the first two are negated
    for at in range(0, outline.shape[1], 8):
        along, down = load(outline, (0, at), 8), load(outline, (1, at), 8)
        x = along * pose[0, 0] + down * pose[0, 1] + pose[0, 2]
        y = along * pose[1, 0] + down * pose[1, 1] + pose[1, 2]
        left, right = maximum(x * -1, left), maximum(x, right)
        top, bottom = maximum(y * -1, top), maximum(y, bottom)
    return -largest(left), -largest(top), largest(right), largest(bottom)
