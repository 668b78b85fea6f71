"""Solves the lasso exactly on a few dozen atoms: a signal's support, and new candidates.

Each atom is turned to the sign that it will take, which leaves a non-negative quadratic programme.
That is solved by pivoting on the atoms' Gram matrix with the sweep operator (Goodnight, 1979): an
atom enters or leaves the support by one rank-one update, which vectorises well.

A ridge of the size of the Gram matrix's rounding keeps every pivot positive, also for atoms that depend
on each other. It acts on a pass's change of the code, not on the code, so the optimum stays the same.
"""

from typing import Any

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.records import Array
from dasc_ros.simd import converted, load, repeat, store, totals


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
            store(
                table,
                (row, column),
                converted(totals(a, b, c, d), np.float64) * load(signs, column, 4) * signs[row],
            )
    for row in _up_to(size):
        for column in range(row):
            table[column, row] = table[row, column]
        table[row, row] *= 1 + 16 * np.finfo(atoms.dtype).eps


@inlined
def _sweep(table: Array, size: int, pivot: Any, direction: float) -> None:
    """Take an atom into the support (direction 1) or out of it (-1)."""
    inverse = 1 / table[pivot, pivot]
    spare = len(table) - 1  # holds the pivot's row, changed so that one update also sets its row and column
    for at in range(0, size, 8):
        store(table, (spare, at), load(table, (pivot, at), 8))
    table[spare, pivot] -= direction
    for at in range(0, size, 8):
        scaled = load(table, (spare, at), 8) * inverse
        for row in _up_to(size):
            store(table, (row, at), load(table, (row, at), 8) - scaled * table[np.uint64(spare), row])
    table[pivot, pivot] = -inverse


@inlined
def _enter(table: Array, size: int, atom: Any, state: Array, used: Array) -> None:
    """Raise an atom to its optimum, and drop each atom that this pushes to zero."""
    weight = 0.0
    while True:
        step, blocker = state[atom] / table[atom, atom], np.int64(-1)
        for other in _up_to(size):
            if used[other] & (table[atom, other] > 0) & (state[other] < step * table[atom, other]):
                step, blocker = max(state[other], 0.0) / table[atom, other], np.int64(other)
        for at in range(0, size, 8):
            store(state, at, load(state, at, 8) - load(table, (atom, at), 8) * step)
        weight += step
        if blocker < 0:
            _sweep(table, size, atom, 1.0)
            state[atom], used[atom] = weight, True
            return
        _sweep(table, size, blocker, -1.0)
        state[blocker], used[blocker] = 0, False


@inlined
def _optimise(table: Array, size: int, weights: Array, tolerance: float, state: Array, used: Array) -> bool:
    """`state` holds a used atom's weight, and an unused one's gain. Tells whether any atom was added."""
    for atom in range(size):
        used[atom] = weights[atom] > 0
        if used[atom]:
            _sweep(table, size, atom, 1.0)
            state[atom] = weights[atom]
    for added in range(8 * size):  # rounding could make it cycle
        best, most = np.int64(-1), 0.0
        for atom in _up_to(size):
            gain = state[atom] ** 2 / table[atom, atom] * ((not used[atom]) & (state[atom] > tolerance))
            best, most = np.int64(atom) if gain > most else best, max(gain, most)
        if best < 0:
            return added > 0
        _enter(table, size, best, state, used)
    return True


@kernel
def refine(rows: Array, found: tuple, problem: tuple, codes: tuple, residuals: Array, table: Array) -> Array:
    """Improve the codes of `rows` in place with the candidates `found`. Tells which ones changed.

    `unit` scales the longest atom to length 1, where the sweep is most precise. `table` is
    square scratch space, a multiple of 8 and at least 8 wider than a support and its candidates.
    """
    (candidates, correlations), (signals, atoms, half_lam, tolerances, unit) = found, problem
    support, values, counts = codes
    room = len(table)
    state, used = np.zeros(room), np.zeros(room, np.bool_)
    members, signs, weights = np.zeros(room, np.int32), np.ones(room), np.zeros(room)
    changed = np.zeros(len(rows), np.bool_)
    for turn, row in enumerate(rows):
        if candidates[turn, 0] < 0:
            continue
        size = counts[row]
        for at in range(size):
            members[at], signs[at] = support[row, at], np.sign(values[row, at]) * unit
            weights[at] = abs(values[row, at]) / unit
        for at in range(candidates.shape[1]):
            members[size], signs[size] = max(candidates[turn, at], 0), np.sign(correlations[turn, at]) * unit
            weights[size], state[size] = 0, (abs(correlations[turn, at]) - half_lam) * unit
            size += candidates[turn, at] >= 0
        _fill_gram(atoms, members, signs, size, table)
        changed[turn] = _optimise(table, size, weights, tolerances[row] * unit, state, used)
        counts[row] = 0
        for at in range(0, atoms.shape[1], 16):
            store(residuals, (row, at), load(signals, (row, at), 16))
        for member in range(size):
            if used[member] and state[member] > 0 and counts[row] < support.shape[1]:
                value = signs[member] * state[member]
                support[row, counts[row]], values[row, counts[row]] = members[member], value
                counts[row] += 1
                for at in range(0, atoms.shape[1], 16):
                    rest = load(residuals, (row, at), 16) - load(atoms, (members[member], at), 16) * value
                    store(residuals, (row, at), rest)
    return changed
