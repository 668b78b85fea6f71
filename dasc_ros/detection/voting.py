"""Each match votes for its object's centre and size; the places where votes gather are the candidates."""

from itertools import pairwise

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.features.keypoints import ANGLE, SIZE, X, Y
from dasc_ros.records import Array

# A vote is a column of these. It says that its view is turned and scaled by the complex number TURN.
CENTRE_X, CENTRE_Y, LOG_SIZE, WEIGHT, TURN_X, TURN_Y, VIEW_X, VIEW_Y, WINDOW, FEATURE, VIEW, OWNER = range(12)
# A mode is a row of the first four, and then the range of its class's votes.
START, STOP = 4, 5

_REACH = 0.4  # votes further off than this, in object sizes, do not agree
_SIZE_REACH = 0.6  # the same for the logarithm of the size
_SEEDS = 128  # a class's strongest votes, where the search for modes starts
_WEAKEST_MODE = 0.1
_MOST_MODES = 64  # for one class


@kernel
def cast_votes(
    keypoints: Array, nearest: Array, weights: Array, stored: Array, views: Array, owners: Array
) -> Array:
    """(12, votes) float32, sorted by class. `stored` holds the keypoints of `nearest`."""
    places = np.zeros(owners[-1] + 2, np.int64)
    for row, column in np.ndindex(*nearest.shape):
        places[owners[views[nearest[row, column]]] + 1] += weights[row, column] > 0
    places = places.cumsum()
    votes = np.empty((12, places[-1]), np.float32)
    for row, column in np.ndindex(*nearest.shape):
        if weights[row, column] > 0:
            here, there, view = keypoints[row], stored[row, column], views[nearest[row, column]]
            size, angle, at = here[SIZE] / there[SIZE], here[ANGLE] - there[ANGLE], places[owners[view]]
            turn = complex(size * np.cos(angle), size * np.sin(angle))
            centre = complex(here[X], here[Y]) - turn * complex(there[X], there[Y])
            votes[CENTRE_X, at], votes[CENTRE_Y, at], votes[LOG_SIZE, at] = (
                centre.real,
                centre.imag,
                np.log(size),
            )
            votes[TURN_X, at], votes[TURN_Y, at], votes[WEIGHT, at] = (
                turn.real,
                turn.imag,
                weights[row, column],
            )
            votes[VIEW_X, at], votes[VIEW_Y, at], votes[WINDOW, at] = there[X], there[Y], there[SIZE]
            votes[FEATURE, at], votes[VIEW, at], votes[OWNER, at] = row, view, owners[view]
            places[owners[view]] += 1
    return votes


@inlined
def agreement(votes: Array, start: int, stop: int, weights: Array, place: Array, out: Array) -> float:
    """Fill `out` with each vote's weight, faded by its distance from `place`. Returns their sum."""
    xs, ys, sizes = votes[CENTRE_X, start:stop], votes[CENTRE_Y, start:stop], votes[LOG_SIZE, start:stop]
    x, y, size, own = place[CENTRE_X], place[CENTRE_Y], place[LOG_SIZE], weights[start:stop]
    per_pixel, per_size = np.float32(np.exp(-2 * size) / _REACH**2), np.float32(_SIZE_REACH**-2)
    mass = np.float32(0)
    for at in range(len(xs)):
        dx, dy, ds = xs[at] - x, ys[at] - y, sizes[at] - size
        out[at] = own[at] * max(
            np.float32(1) - (dx * dx + dy * dy) * per_pixel - ds * ds * per_size, np.float32(0)
        )
        mass += out[at]
    return mass


@inlined
def _weighted_sum(values: Array, weights: Array) -> float:
    result = np.float32(0)
    for at in range(len(values)):
        result += values[at] * weights[at]
    return result


@kernel
def _class_modes(
    votes: Array, start: int, stop: int, seeds: Array, features: int, modes: Array, count: int
) -> int:
    """Take the heaviest mode, use up its features, and repeat. Masses are brought up to date lazily."""
    weights, near, place = votes[WEIGHT].copy(), np.empty(stop - start, np.float32), np.empty(3, np.float32)
    masses, is_used = np.full(len(seeds), np.inf), np.zeros(features, np.bool_)
    for _ in range(_MOST_MODES):
        for at in range(len(seeds)):
            if masses[at] == np.inf:
                masses[at] = agreement(votes, start, stop, weights, votes[:3, seeds[at]].copy(), near)
        while True:
            best = masses.argmax()
            for axis in range(3):
                place[axis] = votes[axis, seeds[best]]
            masses[best] = mass = agreement(votes, start, stop, weights, place, near)
            if not mass < masses.max():
                break
        if mass < _WEAKEST_MODE:
            break
        for _ in range(2):
            for axis in range(3):
                place[axis] = _weighted_sum(votes[axis, start:stop], near) / mass
            mass = agreement(votes, start, stop, weights, place, near)
        modes[count, 0], modes[count, 1], modes[count, 2] = place[0], place[1], place[2]
        modes[count, WEIGHT], modes[count, START], modes[count, STOP] = mass, start, stop
        count, masses[best] = count + 1, 0
        for at in range(start, stop):
            is_used[int(votes[FEATURE, at])] |= near[at - start] > 0
        for at in range(start, stop):
            weights[at] *= not is_used[int(votes[FEATURE, at])]
    return count


def find_modes(votes: Array, features: int, most: int) -> Array:
    """The `most` heaviest modes, heaviest first."""
    edges = np.r_[0, np.flatnonzero(np.diff(votes[OWNER])) + 1, votes.shape[1]] if votes.shape[1] else [0]
    modes, count = np.empty((_MOST_MODES * len(edges), 6), np.float32), 0
    for start, stop in pairwise(edges):
        seeds = start + np.argsort(-votes[WEIGHT, start:stop])[: max(_SEEDS, (stop - start) // 8)]
        count = _class_modes(votes, start, stop, seeds, features, modes, count)
    return modes[np.argsort(-modes[:count, WEIGHT], kind="stable")[:most]]
