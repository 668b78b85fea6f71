"""The lasso's passes, for a few signals at a time, so that all that they need stays in the cache."""

from typing import NamedTuple

import numpy as np

from dasc_ros.coding.active_set import LANES, Tableau, tableau_for
from dasc_ros.coding.dots import SPARE
from dasc_ros.coding.refinement import Code, Problem, refine, write_residual
from dasc_ros.coding.search import (
    AtomIndex,
    Layout,
    Query,
    Room,
    Strongest,
    dot,
    pick,
    rank,
    room_for_search,
    screen,
)
from dasc_ros.compiled import aligned, inlined, kernel
from dasc_ros.records import Array
from dasc_ros.simd import repeat, store

_CHUNK = 1024  # signals in one call of the kernel, which bounds the room for their codes
_CAUTION = 0.12  # the screen is seldom off by more, and a later pass finds what it hid
_LAST_KEY = -(2**31) + 1


class Plan(NamedTuple):
    passes: int  # at most
    candidates: int  # new atoms in each
    mirror: float  # -1 to allow negative coefficients, or else 1


class Codes(NamedTuple):
    """Some signals' codes, one after the other, each in the order of its atoms."""

    values: Array
    atoms: Array
    counts: Array


class _Group(NamedTuple):
    """Signals that go through their passes together. The arrays have a row for each."""

    members: Array
    scales: Array
    weights: Array
    grams: Array
    counts: Array
    residuals: Array
    tolerances: Array  # a smaller violation is only rounding
    unsolved: Array


class _Scratch(NamedTuple):
    group: _Group
    found: Strongest  # for one signal
    tableau: Tableau


def solve(signals: Array, index: AtomIndex, problem: Problem, plan: Plan) -> list[Codes]:
    """On the calling thread."""
    longest_code = min(min(index.atoms.shape) + plan.candidates, plan.passes * plan.candidates)
    places = -(-(longest_code + SPARE) // LANES) * LANES
    scores = index.room_for_scores()
    scratch = _scratch_for(signals, len(scores), places, plan)
    room = min(len(signals), _CHUNK) * places
    values, atoms, chunks = np.empty(room, signals.dtype), np.empty(room, np.int32), []
    for first in range(0, len(signals), _CHUNK):
        some = signals[first : first + _CHUNK]
        out = Codes(values, atoms, np.empty(len(some), np.int32))
        filled = _solve(some, problem, plan, index.layout, scores, scratch, out)
        chunks.append(Codes(values[:filled].copy(), atoms[:filled].copy(), out.counts))
    return chunks


def _scratch_for(signals: Array, batch: int, places: int, plan: Plan) -> _Scratch:
    dtype = signals.dtype
    group = _Group(
        members=np.zeros((batch, places), np.uint32),
        scales=np.ones((batch, places)),
        weights=np.empty((batch, places)),
        grams=aligned((batch, places, places), dtype),
        counts=np.empty(batch, np.int64),
        residuals=aligned((batch, signals.shape[1]), dtype),
        tolerances=np.empty(batch),
        unsolved=np.empty(batch, np.int64),
    )
    found = Strongest(np.empty(plan.candidates, np.int32), np.empty(plan.candidates, dtype))
    return _Scratch(group, found, tableau_for(places))


@inlined
def _code_of(group: _Group, row: int) -> Code:
    """Only for `inlined` callers: a kernel would release references that were never counted."""
    return Code(group.members[row], group.scales[row], group.weights[row], group.grams[row])


@inlined
def _improve(turn: int, problem: Problem, plan: Plan, layout: Layout, room: Room, scratch: _Scratch) -> bool:
    """One pass for one of the unsolved signals. Tells whether its code changed."""
    group, found, tableau = scratch
    row = group.unsolved[turn]
    tolerance = group.tolerances[row]
    query = Query(group.residuals[row], turn, problem.half_lam + tolerance, plan.mirror, _CAUTION)
    count = pick(query, layout, room, found)
    if not count:
        return False
    candidates = Strongest(found.atoms[:count], found.correlations[:count])
    group.counts[row], has_changed = refine(
        _code_of(group, row), group.counts[row], candidates, tolerance, problem, tableau
    )
    return has_changed


@inlined
def _solve_group(
    signals: Array, problem: Problem, plan: Plan, layout: Layout, room: Room, scratch: _Scratch
) -> None:
    group, unsolved = scratch.group, len(signals)
    for row in range(unsolved):
        group.counts[row], group.unsolved[row] = 0, row
        length = np.sqrt(dot(signals, row, signals, row))
        group.tolerances[row] = np.finfo(signals.dtype).eps ** 0.8 * problem.longest * length
        write_residual(signals[row], _code_of(group, row), 0, problem.atoms, group.residuals[row])
    passes_left = plan.passes
    while unsolved:
        screen(group.residuals, group.unsolved[:unsolved], plan.mirror, layout, room)
        passes_left -= 1
        changed = 0
        for turn in range(unsolved):
            if _improve(turn, problem, plan, layout, room, scratch) and passes_left:
                row = group.unsolved[changed] = group.unsolved[turn]
                code = _code_of(group, row)
                write_residual(signals[row], code, group.counts[row], problem.atoms, group.residuals[row])
                changed += 1
        unsolved = changed


@inlined
def _write_in_order(group: _Group, row: int, keys: Array, out: Codes, first: int) -> None:
    code, count = _code_of(group, row), group.counts[row]
    for at in range(np.uint64(count)):
        keys[at] = -np.int32(code.members[at])
    store(keys, count, repeat(np.int32(_LAST_KEY), 16))
    for at in range(count):
        place = first + rank(keys, count, at)
        out.atoms[place] = code.members[at]
        out.values[place] = code.scales[at] * code.weights[at]


@kernel
def _solve(
    signals: Array, problem: Problem, plan: Plan, layout: Layout, scores: Array, scratch: _Scratch, out: Codes
) -> int:
    """Returns how much of `out` is filled."""
    room, group, filled = room_for_search(layout, scores), scratch.group, 0
    keys = np.empty(group.members.shape[1] + 16, np.int32)
    for first in range(0, len(signals), len(scores)):
        some = signals[first : first + len(scores)]
        _solve_group(some, problem, plan, layout, room, scratch)
        for row in range(len(some)):
            _write_in_order(group, row, keys, out, filled)
            out.counts[first + row] = group.counts[row]
            filled += group.counts[row]
    return filled
