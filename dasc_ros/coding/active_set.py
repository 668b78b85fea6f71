"""Solves the lasso exactly on a few dozen atoms: a signal's support, and new candidates.

Each atom is turned to the sign that it will take, which leaves a non-negative quadratic programme.
That is solved by pivoting on the atoms' Gram matrix with the sweep operator (Goodnight, 1979): an
atom enters or leaves the support by one rank-one update, which vectorises well.

A ridge of the size of the Gram matrix's rounding keeps every pivot positive, also for atoms that depend
on each other. It acts on a pass's change of the code, not on the code, so the optimum stays the same.
"""

from typing import NamedTuple

import numpy as np

from dasc_ros.coding.search import Strongest
from dasc_ros.compiled import aligned, inlined, kernel
from dasc_ros.records import Array
from dasc_ros.simd import bits_above, converted, load, lowest_bit, peak_of, repeat, store, totals, where_above

_USED = np.finfo(np.float64).max  # the bar of an atom that is in the support
_ONE_HOT = np.eye(17)[8]


class Problem(NamedTuple):
    signals: Array
    atoms: Array
    half_lam: float
    tolerances: Array  # for each signal: a smaller violation is only rounding
    unit: float  # scales the longest atom to length 1, where the sweep is most precise


class Codes(NamedTuple):
    """A row for each signal."""

    support: Array  # the atoms in use, and then spare room
    values: Array
    counts: Array
    residuals: Array


def scratch_table(members: int) -> Array:
    """Room for a Gram matrix of whole vectors. Its last rows hold the diagonal, and the pivot's row."""
    table = aligned(((members + 15) // 16 * 16 + 8,) * 2, np.float64)
    table[:] = 0
    return table


@inlined
def _up_to(size: int) -> range:
    return range(np.uint64(size))  # unsigned indices skip the test for counting from the end


@inlined
def _fill_gram(atoms: Array, members: Array, signs: Array, size: int, table: Array) -> None:
    zero = repeat(atoms.dtype.type(0), 16)
    for row in _up_to(size):
        for column in range(0, np.int64(row) + 1, 4):
            a = b = c = d = zero
            for at in range(0, atoms.shape[1], 16):
                own = load(atoms, (members[row], at), 16)
                a = a + own * load(atoms, (members[column], at), 16)
                b = b + own * load(atoms, (members[column + 1], at), 16)
                c = c + own * load(atoms, (members[column + 2], at), 16)
                d = d + own * load(atoms, (members[column + 3], at), 16)
            products = converted(totals(a, b, c, d), np.float64)
            store(table, (row, column), products * load(signs, column, 4) * signs[row])
    for row in _up_to(size):
        for column in range(row):
            table[column, row] = table[row, column]
        table[row, row] *= 1 + 16 * np.finfo(atoms.dtype).eps
        table[len(table) - 2, row] = table[row, row]


@inlined
def _sweep(table: Array, size: int, pivot: int, direction: float) -> None:
    """Take an atom into the support (direction 1) or out of it (-1)."""
    own, spare, diagonal = np.uint64(pivot), np.uint64(len(table) - 1), np.uint64(len(table) - 2)
    inverse = 1 / table[own, own]
    for at in range(0, size, 8):  # the pivot's row, changed so that one update also sets its row and column
        is_own = load(_ONE_HOT, 8 - min(max(pivot - at, -1), 8), 8)
        store(table, (spare, at), load(table, (own, at), 8) - is_own * direction)
    for at in range(0, size, 8):
        changes = load(table, (spare, at), 8)
        scaled = changes * inverse
        store(table, (diagonal, at), load(table, (diagonal, at), 8) - scaled * changes)
        for row in _up_to(size):
            store(table, (row, at), load(table, (row, at), 8) - scaled * table[spare, row])
    table[own, own] = table[diagonal, own] = -inverse


@inlined
def _longest_step(table: Array, size: int, atom: int, state: Array, bars: Array) -> tuple[float, int]:
    """How far an atom can rise, and the used atom that reaches zero there; -1 if it gets to its optimum."""
    step, blocker = state[atom] / table[atom, atom], -1
    for at in range(0, size, 8):
        bits = bits_above(load(table, (atom, at), 8) * step, load(state, at, 8))
        bits &= bits_above(load(bars, at, 8), _USED / 2) & ((1 << min(size - at, 8)) - 1)
        while bits:
            other = at + lowest_bit(bits)
            bits &= bits - 1
            if table[atom, other] > 0 and state[other] < step * table[atom, other]:
                step, blocker = max(state[other], 0.0) / table[atom, other], other
    return step, blocker


@inlined
def _enter(table: Array, size: int, atom: int, tolerance: float, state: Array, bars: Array) -> None:
    """Raise an atom to its optimum, and drop each atom that this pushes to zero."""
    weight = 0.0
    while True:
        step, blocker = _longest_step(table, size, atom, state, bars)
        for at in range(0, size, 8):
            store(state, at, load(state, at, 8) - load(table, (atom, at), 8) * step)
        weight += step
        if blocker < 0:
            state[atom], bars[atom] = weight, _USED
            _sweep(table, size, atom, 1.0)
            return
        state[blocker], bars[blocker] = 0, tolerance
        _sweep(table, size, blocker, -1.0)


@inlined
def _most_gainful(table: Array, size: int, state: Array, bars: Array) -> int:
    """The unused atom that would lower the objective most, or -1 if none would."""
    best, most = -1, 0.0
    for at in range(0, size, 16):
        pulls, diagonal = load(state, at, 16), load(table, (len(table) - 2, at), 16)
        lane, gain = peak_of(where_above(pulls, load(bars, at, 16), pulls * pulls / diagonal, 0))
        if gain > most:
            best, most = at + lane, gain
    return best


@inlined
def _optimise(table: Array, size: int, weights: Array, tolerance: float, state: Array, bars: Array) -> bool:
    """Tells whether any atom was added. `state` holds a used atom's weight, and an unused one's pull.
    `bars` holds the pull that an atom needs to enter."""
    store(bars, size, repeat(np.inf, 16))
    for atom in range(size):
        bars[atom] = _USED if weights[atom] > 0 else tolerance
        if weights[atom] > 0:
            _sweep(table, size, atom, 1.0)
            state[atom] = weights[atom]
    for added in range(8 * size):  # rounding could make it cycle
        best = _most_gainful(table, size, state, bars)
        if best < 0:
            return added > 0
        _enter(table, size, best, tolerance, state, bars)
    return True


@kernel
def refine(rows: Array, found: Strongest, problem: Problem, codes: Codes, table: Array) -> Array:
    """Improve the codes of `rows` in place with the atoms `found`. Tells which ones changed.

    `table` is from `scratch_table`.
    """
    signals, atoms, unit = problem.signals, problem.atoms, problem.unit
    support, values, counts, residuals = codes
    room = len(table)
    state, bars = np.zeros(room), np.zeros(room + 16)
    members, signs, weights = np.zeros(room, np.int32), np.ones(room), np.zeros(room)
    changed = np.zeros(len(rows), np.bool_)
    for turn, row in enumerate(rows):
        if found.atoms[turn, 0] < 0:
            continue
        size = counts[row]
        for at in range(size):
            members[at] = support[row, at]
            signs[at] = np.sign(values[row, at]) * unit
            weights[at] = abs(values[row, at]) / unit
        for at in range(found.atoms.shape[1]):
            members[size] = max(found.atoms[turn, at], 0)
            signs[size] = np.sign(found.correlations[turn, at]) * unit
            weights[size] = 0
            state[size] = (abs(found.correlations[turn, at]) - problem.half_lam) * unit
            size += found.atoms[turn, at] >= 0
        _fill_gram(atoms, members, signs, size, table)
        changed[turn] = _optimise(table, size, weights, problem.tolerances[row] * unit, state, bars)
        counts[row] = 0
        for at in range(0, atoms.shape[1], 16):
            store(residuals, (row, at), load(signals, (row, at), 16))
        for member in range(size):
            if bars[member] == _USED and state[member] > 0 and counts[row] < support.shape[1]:
                value = signs[member] * state[member]
                support[row, counts[row]] = members[member]
                values[row, counts[row]] = value
                counts[row] += 1
                for at in range(0, atoms.shape[1], 16):
                    rest = load(residuals, (row, at), 16) - load(atoms, (members[member], at), 16) * value
                    store(residuals, (row, at), rest)
    return changed
