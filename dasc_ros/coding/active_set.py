"""Minimises a small non-negative quadratic programme, by pivoting on its Gram matrix.

A member enters or leaves the support by the sweep operator (Goodnight, 1979), which is one rank-one update.
The updates are only listed, and applied to the one row that a step needs.

A ridge of the size of the Gram matrix's rounding keeps every pivot positive, also for members that depend
on each other. It acts on the change of the weights, not on the weights, so repeated calls reach the optimum.
"""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import aligned, inlined
from dasc_ros.records import Array
from dasc_ros.simd import (
    bits_above,
    converted,
    first_lanes,
    load,
    lowest_bit,
    peak_of,
    repeat,
    store,
    where_above,
    with_lane,
)

LANES = 16

_SWEEPS_A_MEMBER = 8  # rounding could make the steps cycle


class Programme(NamedTuple):
    gram: Array  # of the members; rows are a whole number of LANES long
    scales: Array  # of the members; they bring the diagonal to 1 or less, where the sweep is most precise
    size: int
    ridge: float  # the share that is added to the diagonal
    tolerance: float  # a smaller pull is only rounding


class Tableau(NamedTuple):
    """The swept matrix: the Gram matrix, less `outer(rows[k], rows[k]) * inverses[k]` for each sweep k."""

    rows: Array
    inverses: Array
    diagonal: Array  # negative for the members that are used
    state: Array  # a used member's weight, and an unused one's pull


def tableau_for(members: int) -> Tableau:
    """`members` is a multiple of LANES."""
    sweeps = _SWEEPS_A_MEMBER * members
    lines = aligned((2 + sweeps, members + 8), np.float64)  # rows on other cache sets
    return Tableau(lines[2:], np.empty(sweeps), *lines[:2])


@inlined
def _read_row(programme: Programme, tableau: Tableau, sweeps: int, member: int, direction: float) -> None:
    """Write a member's row after those of the sweeps so far.

    Its own entry is changed so that one update also sets its row and column.
    `direction` is 1 if it is to enter the support, and -1 if it is to leave.
    """
    rows, own = tableau.rows, np.uint64(member)
    for at in range(0, programme.size, LANES):
        row = converted(load(programme.gram, (own, at), LANES), np.float64)
        row = first_lanes(
            row * load(programme.scales, at, LANES) * programme.scales[own], programme.size - at
        )
        for sweep in range(np.uint64(sweeps)):
            row = row - load(rows, (sweep, at), LANES) * (rows[sweep, own] * tableau.inverses[sweep])
        store(rows, (sweeps, at), with_lane(row, member - at, tableau.diagonal[own] - direction))


@inlined
def _sweep(programme: Programme, tableau: Tableau, sweeps: int, member: int) -> None:
    """Count the row that was just read as an update."""
    inverse = 1 / tableau.diagonal[np.uint64(member)]
    tableau.inverses[np.uint64(sweeps)] = inverse
    for at in range(0, programme.size, LANES):
        row, before = load(tableau.rows, (sweeps, at), LANES), load(tableau.diagonal, at, LANES)
        after = before - row * row * inverse
        after = where_above(after * before, 0, after, before * programme.ridge)  # only rounding turns a sign
        store(tableau.diagonal, at, with_lane(after, member - at, -inverse))


@inlined
def _longest_step(tableau: Tableau, size: int, sweeps: int, member: int) -> tuple[float, int]:
    """How far a member can rise, and the used one that reaches zero there; -1 if it gets to its optimum."""
    state, row = tableau.state, tableau.rows[np.uint64(sweeps)]
    step, blocker = state[np.uint64(member)] / tableau.diagonal[np.uint64(member)], -1
    for at in range(0, size, LANES):
        bits = bits_above(load(row, at, LANES) * step, load(state, at, LANES))
        bits &= bits_above(repeat(0.0, LANES), load(tableau.diagonal, at, LANES))
        while bits:
            other = np.uint64(at + lowest_bit(bits))
            bits &= bits - 1
            if row[other] > 0 and state[other] < step * row[other]:
                step, blocker = max(state[other], 0.0) / row[other], int(np.int64(other))
    return step, blocker


@inlined
def _enter(programme: Programme, tableau: Tableau, sweeps: int, member: int) -> int:
    """Raise a member to its optimum, and drop each that this pushes to zero. Returns the count of sweeps."""
    size, state, own = programme.size, tableau.state, np.uint64(member)
    weight = 0.0
    while True:
        _read_row(programme, tableau, sweeps, member, 1.0)
        step, blocker = _longest_step(tableau, size, sweeps, member)
        weight += step
        left = weight if blocker < 0 else state[own] - step * tableau.diagonal[own]
        for at in range(0, size, LANES):
            moved = load(state, at, LANES) - load(tableau.rows, (sweeps, at), LANES) * step
            store(state, at, with_lane(with_lane(moved, member - at, left), blocker - at, 0.0))
        if blocker < 0:
            _sweep(programme, tableau, sweeps, member)
            return sweeps + 1
        _read_row(programme, tableau, sweeps, blocker, -1.0)
        _sweep(programme, tableau, sweeps, blocker)
        sweeps += 1


@inlined
def _most_pulled(programme: Programme, tableau: Tableau) -> int:
    """The unused member with the greatest pull, or -1 if none has any."""
    best, most = -1, programme.tolerance
    for at in range(0, programme.size, LANES):
        pulls = where_above(load(tableau.diagonal, at, LANES), 0, load(tableau.state, at, LANES), 0)
        lane, pull = peak_of(pulls)
        if pull > most:
            best, most = at + lane, pull
    return best


@inlined
def optimise(programme: Programme, used: int, tableau: Tableau) -> bool:
    """Tells whether any member entered. `tableau.state` holds the weights of the first `used` members, which
    are optimal without the others, and then the others' pulls."""
    size, ridge = programme.size, programme.ridge
    for member in range(np.uint64(size)):
        tableau.diagonal[member] = (
            programme.gram[member, member] * programme.scales[member] ** 2 * (1 + ridge)
        )
    for at in range(0, size, LANES):
        store(tableau.state, at, first_lanes(load(tableau.state, at, LANES), size - at))
        store(tableau.diagonal, at, first_lanes(load(tableau.diagonal, at, LANES), size - at))
    for member in range(used):
        _read_row(programme, tableau, member, member, 1.0)
        _sweep(programme, tableau, member, member)
    sweeps = used
    while sweeps + size < len(tableau.rows):
        best = _most_pulled(programme, tableau)
        if best < 0:
            break
        sweeps = _enter(programme, tableau, sweeps, best)
    return sweeps > used


@inlined
def weight_of(member: int, tableau: Tableau) -> float:
    own = np.uint64(member)
    return tableau.state[own] if tableau.diagonal[own] < 0 else 0.0
