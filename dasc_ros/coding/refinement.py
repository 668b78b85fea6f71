"""One pass for one signal: solves the lasso exactly on its support and some new candidates.

Each atom is turned to the sign that it will take, which leaves a non-negative quadratic programme.
"""

from typing import NamedTuple

import numpy as np

from dasc_ros.coding.active_set import Programme, Tableau, optimise, weight_of
from dasc_ros.coding.dots import SPARE, extend_gram
from dasc_ros.coding.search import Strongest
from dasc_ros.compiled import inlined
from dasc_ros.records import Array
from dasc_ros.simd import load, store

_RIDGE = 16.0  # times the atoms' precision: about the Gram matrix's rounding


class Problem(NamedTuple):
    atoms: Array
    half_lam: float
    longest: float  # the longest atom's length


class Code(NamedTuple):
    """One signal's support, and then spare room."""

    members: Array  # the atoms' numbers
    scales: Array  # turn each atom to its coefficient's sign, and the longest to length 1
    weights: Array  # of the scaled atoms
    gram: Array  # of the members


@inlined
def _keep_used(code: Code, size: int, tableau: Tableau) -> int:
    """Fill the place of each unused member with the last used one. Returns their count."""
    gram, used = code.gram, 0
    for member in range(size):
        code.weights[member] = weight_of(member, tableau)
        used += code.weights[member] > 0
    last = size
    for place in range(used):
        if not code.weights[place] > 0:
            last -= 1
            while not code.weights[last] > 0:
                last -= 1
            code.members[place] = code.members[last]
            code.scales[place] = code.scales[last]
            code.weights[place] = code.weights[last]
            gram[last, place] = gram[last, last]
            for other in range(np.uint64(last)):
                gram[np.uint64(place), other] = gram[other, np.uint64(place)] = gram[np.uint64(last), other]
    return used


@inlined
def refine(
    code: Code, used: int, found: Strongest, tolerance: float, problem: Problem, tableau: Tableau
) -> tuple[int, bool]:
    """Improve a code in place with the atoms found. Returns its new length, and whether it changed."""
    size, unit = used, 1 / problem.longest
    atoms, correlations = found
    for member in range(np.uint64(used)):
        tableau.state[member] = code.weights[member]
    for at in range(np.uint64(min(len(atoms), len(code.members) - SPARE - used))):
        place = np.uint64(size)
        code.members[place] = atoms[at]
        code.scales[place] = unit if correlations[at] > 0 else -unit
        tableau.state[place] = (abs(correlations[at]) - problem.half_lam) * unit
        size += 1
    extend_gram(problem.atoms, code.members, used, size, code.gram)
    ridge = _RIDGE * np.finfo(code.gram.dtype).eps
    has_changed = optimise(Programme(code.gram, code.scales, size, ridge, tolerance * unit), used, tableau)
    return _keep_used(code, size, tableau), has_changed


@inlined
def write_residual(signal: Array, code: Code, used: int, atoms: Array, residual: Array) -> None:
    for at in range(0, len(signal), 16):
        store(residual, at, load(signal, at, 16))
    for member in range(np.uint64(used)):
        atom, value = code.members[member], code.scales[member] * code.weights[member]
        for at in range(0, len(signal), 16):
            store(residual, at, load(residual, at, 16) - load(atoms, (atom, at), 16) * value)
