"""Finds the atoms that correlate most with each signal.

An 8-bit product screens the atoms, and the few that pass are scored again in full precision.
The screen allows for its own rounding, so the best atom is never lost.
"""

from typing import NamedTuple

import numpy as np

from dasc_ros.coding.screen import CELL, FULL_SCALE, packed, prepare, score_all, score_some
from dasc_ros.compiled import aligned, inlined, kernel
from dasc_ros.records import Array
from dasc_ros.simd import (
    bits_above,
    count_bits,
    largest,
    load,
    lowest_bit,
    maximum,
    prefetch,
    repeat,
    store,
    total,
    where_above,
)
from dasc_ros.threads import split_rows

WIDTH_STEP = 16  # rows are padded with zeros to a multiple of this

_BATCH = 16  # signals that share one trip through the atoms


def padded(rows: Array, dtype: np.dtype | type = np.float32) -> Array:
    """`rows` as the kernels take them: contiguous, and a whole number of vectors wide."""
    missing = -rows.shape[1] % WIDTH_STEP
    return np.require(np.pad(rows, ((0, 0), (0, missing))) if missing else rows, dtype, ["C", "W"])


def unit_rows(rows: Array) -> Array:
    return (rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)).astype(np.float32)


class Shortlist(NamedTuple):
    """Lets a signal search only the cells whose centres it resembles most."""

    order: Array  # in which the atoms fill the cells
    centres: Array  # a row for each cell, no longer than the atoms
    visits: int  # cells that a signal searches, at least; under 64


class AtomIndex:
    """Atoms, one a row, laid out for searching. Signals must be `padded` to the same type."""

    def __init__(self, atoms: Array, shortlist: Shortlist | None = None) -> None:
        atoms = padded(atoms, np.float64 if atoms.dtype == np.float64 else np.float32)
        order, centres, visits = shortlist or (np.arange(len(atoms)), atoms[:0], 0)
        self.atoms = aligned(atoms.shape, atoms.dtype)
        self.atoms[:] = atoms
        step = max(max(each.max(initial=0), -each.min(initial=0)) for each in (atoms, centres))
        step = float(step) / 127 or 1.0
        cells, self.longest, rounding = packed(atoms, order, step)
        guide = (packed(centres, np.arange(len(centres)), step)[0], visits)
        self._layout = (self.atoms, order.astype(np.int32), cells, guide, (step, self.longest, rounding))
        self._places = CELL * len(cells)

    def strongest(
        self, signals: Array, count: int, floor: float | Array = -np.inf, *, signed: bool = False
    ) -> tuple[Array, Array]:
        """For each signal, the `count` atoms (at most 64) of highest correlation above `floor`.

        Returns their numbers, best first and padded with -1, and the correlations. If `signed`,
        magnitudes are compared. The first is the best of those searched; later ones may yield to a near tie.
        """
        found = np.full((len(signals), count), -1, np.int32)
        correlations = np.zeros((len(signals), count), signals.dtype)
        query = (signals, np.full(len(signals), floor, np.float64), -1.0 if signed else 1.0)

        def search(start: int, stop: int) -> None:
            scores = aligned((_BATCH, self._places + 32), np.int16)  # rows on other cache sets
            _search(start, stop, query, self._layout, scores, (found, correlations))

        if len(self.atoms):
            split_rows(search, len(signals))
        return found, correlations


@inlined
def dot(left: Array, row: int, right: Array, other_row: int) -> float:
    """The product of two `padded` rows."""
    sums = load(left, (row, 0), 16) * load(right, (other_row, 0), 16)
    for at in range(16, left.shape[1], 16):
        sums = sums + load(left, (row, at), 16) * load(right, (other_row, at), 16)
    return total(sums)


@inlined
def _bar_for(scores: Array, visits: Array, atoms: int, count: int, bins: Array) -> tuple[int, int]:
    """A score that at least `count` atoms reach, and the best score. The peak of each lane over the
    cells is one such atom: that is far cheaper than sorting."""
    for turn in range(len(visits)):
        for lane in range(atoms - visits[turn] * CELL, CELL):  # the last cell's empty lanes
            scores[turn * CELL + lane] = -FULL_SCALE - 1
    peaks = load(scores, 0, CELL)
    for turn in range(1, len(visits)):
        peaks = maximum(peaks, load(scores, turn * CELL, CELL))
    store(bins, 0, peaks)
    reaching = repeat(np.int16(0), CELL)  # how many peaks reach each
    for peak in bins:
        reaching = where_above(peaks, peak, reaching, reaching + 1)
    return largest(where_above(reaching, count - 1, peaks, -FULL_SCALE)), largest(peaks)


@inlined
def _collect(scores: Array, bar: float, visits: Array, passed: Array) -> int:
    """The places in the cells, of the atoms that reach the bar."""
    count, below = 0, int(np.floor(min(max(bar, -FULL_SCALE), FULL_SCALE))) - 1
    for turn in range(len(visits)):
        bits = bits_above(load(scores, turn * CELL, CELL), below)
        while bits:
            passed[np.uint64(count)] = visits[turn] * CELL + lowest_bit(bits)
            count, bits = count + 1, bits & (bits - 1)
    return count


@inlined
def _rescore(query: tuple, signal: int, atoms: Array, order: Array, passed: Array, exact: Array) -> int:
    """Turn places into atoms, and keep those above the floor. `exact` gets correlations and strengths."""
    (signals, floors, mirror), kept = query, np.uint64(0)
    for at in range(len(passed)):
        passed[at] = order[np.uint32(passed[at])]
        for part in range(0, atoms.shape[1], 16):
            prefetch(atoms, (passed[at], part))
    for atom in passed:
        correlation = dot(signals, signal, atoms, atom)
        strength = max(correlation, correlation * mirror)
        passed[kept], exact[0, kept], exact[1, kept] = atom, correlation, strength
        kept += np.uint64(strength > floors[signal])
    store(exact, (1, kept), repeat(exact.dtype.type(-np.inf), 16))
    return int(kept)


@inlined
def _rank(strengths: Array, count: int, at: int) -> int:
    """The place of one value among the first `count`, with earlier ones winning ties."""
    ahead, own = 0, strengths[at]
    for first in range(0, count, 16):
        others = load(strengths, first, 16)
        earlier = (1 << min(max(at - first, 0), 16)) - 1
        ahead += count_bits(bits_above(others, own) | (earlier & ~bits_above(others * -1, -own)))
    return ahead


@inlined
def _search_batch(first: int, query: tuple, layout: tuple, batch: tuple, room: tuple, out: tuple) -> None:
    (_, floors, mirror), (atoms, order, cells, (centres, least_visits), _) = query, layout
    (prepared, units, margins), (scores, every, chosen, bins, passed, exact) = batch, room
    found, correlations = out
    screened = centres if least_visits else cells
    score_all(prepared, mirror, screened, scores)
    for row in range(len(units)):
        signal, own, visits = first + row, scores[row], every[: len(screened)]
        if least_visits:
            bar, _ = _bar_for(own, visits, len(cells), least_visits, bins)
            visits = chosen[: _collect(own, bar, visits, chosen)]
            score_some(prepared, row, visits, mirror, cells, scores)
        bar, best = _bar_for(own, visits, len(atoms), found.shape[1], bins)
        bar = max(floors[signal] / units[row] - margins[row], min(bar, best - 2 * margins[row]))
        kept = _rescore(query, signal, atoms, order, passed[: _collect(own, bar, visits, passed)], exact)
        for at in range(kept):
            place = _rank(exact[1], kept, at)
            if place < found.shape[1]:
                found[signal, place], correlations[signal, place] = passed[at], exact[0, at]


@kernel
def _search(start: int, stop: int, query: tuple, layout: tuple, scores: Array, out: tuple) -> None:
    signals, cells, sizes, places = query[0], layout[2], layout[4], scores.shape[1]
    values, offsets = np.zeros((_BATCH, signals.shape[1]), np.int8), np.zeros(_BATCH, np.int32)
    factors, units, margins = np.zeros(_BATCH, np.float32), np.ones(_BATCH), np.zeros(_BATCH)
    every, chosen = np.arange(len(cells), dtype=np.int32), np.empty(len(cells), np.int32)
    passed, exact = np.empty(places, np.int32), np.empty((2, places), signals.dtype)
    room = (scores, every, chosen, np.empty(CELL, np.int16), passed, exact)
    for first in range(start, stop, _BATCH):
        rows = min(_BATCH, stop - first)
        for at in range(rows):
            offsets[at], factors[at], units[at], margins[at] = prepare(signals[first + at], sizes, values[at])
        prepared = (values.view(np.int32)[: rows + -rows % 4], offsets, factors)
        _search_batch(first, query, layout, (prepared, units[:rows], margins), room, out)
