"""Finds the places where votes gather. Each is a candidate for an object."""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.voting import Place, Votes, agreement
from dasc_ros.records import Array
from dasc_ros.simd import bits_above, load, lowest_bit, peak_of
from dasc_ros.threads import share_rows

# The search starts at the strongest eighth of a class's votes. Each seed costs a pass over them all.
_FEWEST_SEEDS, _MOST_SEEDS = 128, 2000
_HALVINGS = 16  # of the range of weights, to find that eighth
_WEAKEST_MODE = 0.1  # about two doubtful votes
_SHIFTS = 2  # of the mean shift; verification refines the place anyway


class Modes(NamedTuple):
    """One entry for each mode."""

    owner: Array  # int32: the class
    x: Array  # float32, like a vote's
    y: Array
    log_size: Array
    weight: Array


class Members(NamedTuple):
    """The votes near one mode."""

    votes: Array  # their numbers
    parts: Array  # their shares of the mass
    mass: float


def find_modes(votes: Votes, most: int) -> Modes:
    """The `most` heaviest modes, heaviest first."""
    counts = np.diff(votes.edges)
    voted = np.flatnonzero(counts)
    owners = voted[np.argsort(-counts[voted])]  # the most work first, to share it evenly
    modes = Modes(np.repeat(owners.astype(np.int32), most), *np.zeros((4, len(owners) * most), np.float32))
    share_rows(_search, len(owners), owners, votes, modes, most)
    found = np.flatnonzero(modes.weight > 0)
    heaviest = found[np.argsort(-modes.weight[found], kind="stable")[:most]]
    return Modes(*(each[heaviest] for each in modes))


@kernel
def _search(rows: Array, owners: Array, votes: Votes, modes: Modes, most: int) -> None:
    for row in rows:
        seeds = _seeds(votes.weight[votes.edges[owners[row]] : votes.edges[owners[row] + 1]])
        _class_modes(votes, owners[row], seeds, modes, row * most, most)


@kernel
def _seeds(weights: Array) -> Array:
    """The strongest of a class's votes. A sort would take as long as the whole search."""
    wanted = min(max(len(weights) // 8, _FEWEST_SEEDS), _MOST_SEEDS)
    if len(weights) <= wanted:
        return np.arange(len(weights))
    low, high = np.float32(0), weights.max()
    for _ in range(_HALVINGS):
        bar, stronger = (low + high) / np.float32(2), 0
        for weight in weights:
            stronger += weight > bar
        low, high = (bar, high) if stronger >= wanted else (low, bar)
    seeds = np.flatnonzero(weights > low)
    return seeds[np.arange(wanted) * len(seeds) // wanted]  # evenly, if many are equally strong


@kernel
def members_of(votes: Votes, modes: Modes, row: int) -> Members:
    owner = modes.owner[row]
    start, stop = votes.edges[owner], votes.edges[owner + 1]
    near = np.empty(stop - start, np.float32)
    place = Place(modes.x[row], modes.y[row], modes.log_size[row])
    mass = agreement(votes, owner, votes.weight[start:stop], place, near) + 1e-3
    members = np.flatnonzero(near)
    return Members(members + start, near[members] / mass, mass)


@kernel
def _class_modes(votes: Votes, owner: int, seeds: Array, modes: Modes, first: int, most: int) -> None:
    """Take the heaviest mode, use up its features, and repeat. They go into `modes` from `first` on."""
    start, stop = votes.edges[owner], votes.edges[owner + 1]
    weights = votes.weight[start:stop].copy()
    voters = votes.feature[start:stop]
    near = np.zeros(stop - start + 16, np.float32)[: stop - start]  # it is read in whole vectors
    masses = np.full(len(seeds) + -len(seeds) % 16, -1, np.float32)
    for at, seed in enumerate(seeds):
        masses[at] = agreement(votes, owner, weights, _place_of(votes, start + seed), near)
    for row in range(first, first + most):
        best = _heaviest_seed(votes, owner, weights, seeds, masses, near)
        mass = masses[best]
        if not mass >= _WEAKEST_MODE:
            return
        masses[best] = 0
        for _ in range(_SHIFTS):
            place = _mean_place(votes, start, near, mass)
            mass = agreement(votes, owner, weights, place, near)
        modes.x[row], modes.y[row], modes.log_size[row] = place
        modes.weight[row] = mass
        _use_up(voters, near, weights)


@inlined
def _use_up(voters: Array, near: Array, weights: Array) -> None:
    """Strike out all votes of each feature that has one `near` the mode. They are neighbours."""
    for first in range(0, len(voters), 16):
        bits = bits_above(load(near, first, 16), 0)
        while bits:
            at = first + lowest_bit(bits)
            bits &= bits - 1
            voter = voters[at]
            while at > 0 and voters[at - 1] == voter:
                at -= 1
            while at < len(voters) and voters[at] == voter:
                weights[at], at = 0, at + 1


@inlined
def _heaviest_seed(votes: Votes, owner: int, weights: Array, seeds: Array, masses: Array, near: Array) -> int:
    """Masses only fall, so only those that lead are brought up to date. `near` is left as the winner's."""
    best = _largest_at(masses)
    while True:
        masses[best] = agreement(
            votes, owner, weights, _place_of(votes, votes.edges[owner] + seeds[best]), near
        )
        rival = _largest_at(masses)
        if not masses[best] < masses[rival]:
            return best
        best = rival


@inlined
def _largest_at(masses: Array) -> int:
    best, most = 0, np.float32(-1)
    for at in range(0, len(masses), 16):
        lane, mass = peak_of(load(masses, at, 16))
        if mass > most:
            best, most = at + lane, mass
    return best


@inlined
def _place_of(votes: Votes, at: int) -> Place:
    return Place(votes.x[at], votes.y[at], votes.log_size[at])


@inlined
def _mean_place(votes: Votes, start: int, near: Array, mass: float) -> Place:
    return Place(
        _weighted_sum(votes.x[start:], near) / mass,
        _weighted_sum(votes.y[start:], near) / mass,
        _weighted_sum(votes.log_size[start:], near) / mass,
    )


@inlined
def _weighted_sum(values: Array, weights: Array) -> float:
    result = np.float32(0)
    for at in range(len(weights)):
        result += values[at] * weights[at]
    return float(result)
