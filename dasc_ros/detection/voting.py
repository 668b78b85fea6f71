"""Each match votes for its object's class, centre, size and turn."""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.matches import MATCHES, Matches
from dasc_ros.features.sift.keypoints import ANGLE, SIZE, X, Y
from dasc_ros.records import Array

# Right votes scatter about this far, as a window's size and angle are only roughly repeatable.
_REACH = 0.4  # in object sizes
_SIZE_REACH = 0.6  # in the logarithm of the size


class Votes(NamedTuple):
    """One entry each, sorted by class and then by feature. A vote lays its view on the pyramid's level 0."""

    edges: Array  # (classes + 1,): where each class's votes begin
    x: Array  # float32: of the object's centre
    y: Array
    log_size: Array
    weight: Array
    turn: Array  # complex64: turns and scales the view
    point: Array  # complex64: where the stored feature lies in its view
    window: Array  # float32: that feature's side, in its view's units
    feature: Array  # int32: the frame's feature that votes
    stored: Array  # int32: the stored feature that it matches
    view_id: Array  # int32: in the bank


class Place(NamedTuple):
    """An object's centre and size, in float32."""

    x: float
    y: float
    log_size: float


@kernel
def _room_for(matches: Matches, owners: Array) -> Votes:
    counts = np.zeros(owners[-1] + 2, np.int64)
    for row, column in np.ndindex(*matches.views.shape):
        counts[owners[matches.views[row, column]] + 1] += matches.weights[row, column] > 0
    count = counts.sum()
    return Votes(
        edges=counts.cumsum(),
        x=np.empty(count, np.float32),
        y=np.empty(count, np.float32),
        log_size=np.empty(count, np.float32),
        weight=np.empty(count, np.float32),
        turn=np.empty(count, np.complex64),
        point=np.empty(count, np.complex64),
        window=np.empty(count, np.float32),
        feature=np.empty(count, np.int32),
        stored=np.empty(count, np.int32),
        view_id=np.empty(count, np.int32),
    )


@kernel
def cast_votes(keypoints: Array, matches: Matches, stored_keypoints: Array, owners: Array) -> Votes:
    """`stored_keypoints` are those of all classes' stored features, and `owners` gives each view's class."""
    votes = _room_for(matches, owners)
    free = votes.edges.copy()
    cast = np.flatnonzero(matches.weights)
    matched = stored_keypoints[matches.stored.ravel()[cast]]  # in one go, their trips to memory overlap
    for number in range(len(cast)):
        row, column = divmod(cast[number], MATCHES)
        here, there = keypoints[row], matched[number]
        size = here[SIZE] / there[SIZE]
        angle = here[ANGLE] - there[ANGLE]
        turn = complex(size * np.cos(angle), size * np.sin(angle))
        point = complex(there[X], there[Y])
        centre = complex(here[X], here[Y]) - turn * point
        view = matches.views[row, column]
        at = free[owners[view]]
        free[owners[view]] += 1
        votes.x[at] = centre.real
        votes.y[at] = centre.imag
        votes.log_size[at] = np.log(size)
        votes.weight[at] = matches.weights[row, column]
        votes.turn[at] = turn
        votes.point[at] = point
        votes.window[at] = there[SIZE]
        votes.feature[at] = row
        votes.stored[at] = matches.stored[row, column]
        votes.view_id[at] = view
    return votes


@inlined
def centre_of(votes: Votes, at: int) -> complex:
    return complex(votes.x[at], votes.y[at])


@inlined
def agreement(votes: Votes, owner: int, weights: Array, place: Place, out: Array) -> float:
    """Fill `out` with the `weights` of a class's votes, faded by their distance from `place`; and sum it."""
    start, stop = votes.edges[owner], votes.edges[owner + 1]
    xs, ys, sizes = votes.x[start:stop], votes.y[start:stop], votes.log_size[start:stop]
    per_pixel = np.float32(np.exp(-2 * place.log_size) / _REACH**2)
    per_size = np.float32(_SIZE_REACH**-2)
    mass = np.float32(0)
    for at in range(len(xs)):
        dx, dy, ds = xs[at] - place.x, ys[at] - place.y, sizes[at] - place.log_size
        distance = (dx * dx + dy * dy) * per_pixel + ds * ds * per_size
        out[at] = weights[at] * max(np.float32(1) - distance, np.float32(0))
        mass += out[at]
    return float(mass)
