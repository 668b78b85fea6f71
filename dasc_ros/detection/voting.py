"""Each match votes for its object's centre and size; the places where votes gather are the candidates."""

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.features.sift.keypoints import ANGLE, SIZE, X, Y
from dasc_ros.records import Array
from dasc_ros.simd import load, peak_of
from dasc_ros.threads import share_rows

# A vote is a column of these. It says that its view is turned and scaled by the complex number TURN.
CENTRE_X, CENTRE_Y, LOG_SIZE, WEIGHT, TURN_X, TURN_Y, VIEW_X, VIEW_Y, WINDOW, FEATURE, VIEW, OWNER = range(12)
# A mode is a row of the first four, and then the range of its class's votes.
START, STOP = 4, 5

_REACH = 0.4  # votes further off than this, in object sizes, do not agree
_SIZE_REACH = 0.6  # the same for the logarithm of the size
_SEEDS = 128  # a class's strongest votes, where the search for modes starts
_WEAKEST_MODE = 0.1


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
            votes[CENTRE_X, at], votes[CENTRE_Y, at] = centre.real, centre.imag
            votes[LOG_SIZE, at], votes[WEIGHT, at] = np.log(size), weights[row, column]
            votes[TURN_X, at], votes[TURN_Y, at] = turn.real, turn.imag
            votes[VIEW_X, at], votes[VIEW_Y, at], votes[WINDOW, at] = there[X], there[Y], there[SIZE]
            votes[FEATURE, at], votes[VIEW, at], votes[OWNER, at] = row, view, owners[view]
            places[owners[view]] += 1
    return votes


@inlined
def turn_of(votes: Array, at: int) -> complex:
    return complex(votes[TURN_X, at], votes[TURN_Y, at])


@inlined
def centre_of(votes: Array, at: int) -> complex:
    return complex(votes[CENTRE_X, at], votes[CENTRE_Y, at])


@inlined
def agreement(votes: Array, start: int, stop: int, weights: Array, place: Array, out: Array) -> float:
    """Fill `out` with each vote's weight, faded by its distance from `place`. Returns their sum."""
    xs, ys, sizes = votes[CENTRE_X, start:stop], votes[CENTRE_Y, start:stop], votes[LOG_SIZE, start:stop]
    x, y, size, own = place[CENTRE_X], place[CENTRE_Y], place[LOG_SIZE], weights[start:stop]
    per_pixel, per_size = np.float32(np.exp(-2 * size) / _REACH**2), np.float32(_SIZE_REACH**-2)
    mass = np.float32(0)
    for at in range(len(xs)):
        dx, dy, ds = xs[at] - x, ys[at] - y, sizes[at] - size
        distance = (dx * dx + dy * dy) * per_pixel + ds * ds * per_size
        out[at] = own[at] * max(np.float32(1) - distance, np.float32(0))
        mass += out[at]
    return float(mass)


@inlined
def _weighted_sum(values: Array, weights: Array) -> float:
    result = np.float32(0)
    for at in range(len(values)):
        result += values[at] * weights[at]
    return float(result)


@inlined
def _move_to(votes: Array, at: int, place: Array) -> None:
    for axis in range(3):
        place[axis] = votes[axis, at]


@inlined
def _heaviest(masses: Array) -> int:
    best, most = 0, np.float32(-1)
    for at in range(0, len(masses), 16):
        lane, mass = peak_of(load(masses, at, 16))
        if mass > most:
            best, most = at + lane, mass
    return best


@kernel
def _class_modes(votes: Array, start: int, stop: int, seeds: Array, features: int, modes: Array) -> None:
    """Take the heaviest mode, use up its features, and repeat. Masses are brought up to date lazily."""
    weights, near = votes[WEIGHT].copy(), np.empty(stop - start, np.float32)
    masses, is_used = np.full(len(seeds) + -len(seeds) % 16, -1, np.float32), np.zeros(features, np.bool_)
    for at, seed in enumerate(seeds):
        _move_to(votes, seed, modes[0])
        masses[at] = agreement(votes, start, stop, weights, modes[0], near)
    for number in range(len(modes)):
        mode, best = modes[number], _heaviest(masses)
        while True:
            _move_to(votes, seeds[best], mode)
            masses[best] = mass = agreement(votes, start, stop, weights, mode, near)
            rival = _heaviest(masses)
            if not mass < masses[rival]:
                break
            best = rival
        if not mass >= _WEAKEST_MODE:
            return
        for _ in range(2):  # mean shift
            for axis in range(3):
                mode[axis] = _weighted_sum(votes[axis, start:stop], near) / mass
            mass = agreement(votes, start, stop, weights, mode, near)
        mode[WEIGHT], mode[START], mode[STOP], masses[best] = mass, start, stop, 0
        for at in range(start, stop):
            is_used[int(votes[FEATURE, at])] |= near[at - start] > 0
        for at in range(start, stop):
            weights[at] *= not is_used[int(votes[FEATURE, at])]


def find_modes(votes: Array, features: int, most: int) -> Array:
    """The `most` heaviest modes, heaviest first."""
    edges = np.flatnonzero(np.diff(votes[OWNER], prepend=-1, append=-1))
    by_size = np.argsort(-np.diff(edges))
    modes = np.zeros((len(by_size), most, 6), np.float32)

    def search(rows: Array) -> None:
        for row in by_size[rows]:
            start, stop = edges[row], edges[row + 1]
            seeds = start + np.argsort(-votes[WEIGHT, start:stop])[: max(_SEEDS, (stop - start) // 8)]
            _class_modes(votes, start, stop, seeds, features, modes[row])

    share_rows(search, len(by_size))
    found = modes[modes[..., WEIGHT] > 0]
    return found[np.argsort(-found[:, WEIGHT], kind="stable")[:most]]
