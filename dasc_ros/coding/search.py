"""Finds the atoms that correlate most with each signal.

An 8-bit product screens the atoms, and the few that pass are scored again in full precision.
The screen allows for its own rounding, so the best atom is never lost.
"""

from typing import NamedTuple

import numpy as np

from dasc_ros.coding.screen import (
    CELL,
    FULL_SCALE,
    AtomSizes,
    Signals,
    packed,
    prepare,
    room_for_signals,
    score_all,
    score_some,
)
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


class Strongest(NamedTuple):
    """A row for each signal, best first."""

    atoms: Array  # their numbers, padded with -1
    correlations: Array


class _Layout(NamedTuple):
    atoms: Array
    order: Array  # in which they fill the cells
    cells: Array
    sizes: AtomSizes
    centres: Array  # of the cells, packed like them
    visits: int  # 0 without a shortlist


class _Query(NamedTuple):
    signals: Array
    floors: Array
    mirror: float  # -1 to compare magnitudes, or else 1


class _Room(NamedTuple):
    """Scratch space for one batch."""

    scores: Array
    every_cell: Array
    chosen_cells: Array
    peaks: Array
    passed: Array  # the atoms that pass the screen
    correlations: Array  # of those, exactly
    strengths: Array


class AtomIndex:
    """Atoms, one a row, laid out for searching. Signals must be `padded` to the same type."""

    def __init__(self, atoms: Array, shortlist: Shortlist | None = None) -> None:
        atoms = padded(atoms, np.float64 if atoms.dtype == np.float64 else np.float32)
        order, centres, visits = shortlist or (np.arange(len(atoms)), atoms[:0], 0)
        self.atoms = aligned(atoms.shape, atoms.dtype)
        self.atoms[:] = atoms
        step = max(max(each.max(initial=0), -each.min(initial=0)) for each in (atoms, centres))
        step = float(step) / 127 or 1.0
        cells, sizes = packed(atoms, order, step)
        packed_centres, _ = packed(centres, np.arange(len(centres)), step)
        self.longest = sizes.longest
        self._layout = _Layout(self.atoms, order.astype(np.int32), cells, sizes, packed_centres, visits)
        self._places = CELL * len(cells)

    def strongest(
        self, signals: Array, count: int, floor: float | Array = -np.inf, *, signed: bool = False
    ) -> Strongest:
        """For each signal, the `count` atoms (at most 64) of highest correlation above `floor`.

        If `signed`, magnitudes are compared. The first is the best of those searched; later ones may
        yield to a near tie.
        """
        shape = (len(signals), count)
        found = Strongest(np.full(shape, -1, np.int32), np.zeros(shape, signals.dtype))
        query = _Query(signals, np.full(len(signals), floor, np.float64), -1.0 if signed else 1.0)

        def search(start: int, stop: int) -> None:
            scores = aligned((_BATCH, self._places + 32), np.int16)  # rows on other cache sets
            _search(start, stop, query, self._layout, scores, found)

        if len(self.atoms):
            split_rows(search, len(signals))
        return found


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
    count = 0
    below = int(np.floor(min(max(bar, -FULL_SCALE), FULL_SCALE))) - 1
    for turn in range(len(visits)):
        bits = bits_above(load(scores, turn * CELL, CELL), below)
        while bits:
            passed[np.uint64(count)] = visits[turn] * CELL + lowest_bit(bits)
            count += 1
            bits &= bits - 1
    return count


@inlined
def _rescore(query: _Query, signal: int, layout: _Layout, count: int, room: _Room) -> int:
    """Turn the first `count` places that passed into atoms, and keep those above the floor."""
    passed = room.passed[:count]
    for at in range(count):
        passed[at] = layout.order[np.uint32(passed[at])]
        for part in range(0, layout.atoms.shape[1], 16):
            prefetch(layout.atoms, (passed[at], part))
    kept = np.uint64(0)
    for atom in passed:
        correlation = dot(query.signals, signal, layout.atoms, atom)
        strength = max(correlation, correlation * query.mirror)
        passed[kept] = atom
        room.correlations[kept] = correlation
        room.strengths[kept] = strength
        kept += np.uint64(strength > query.floors[signal])
    store(room.strengths, kept, repeat(room.strengths.dtype.type(-np.inf), 16))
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
def _search_batch(
    first: int, count: int, query: _Query, layout: _Layout, batch: Signals, room: _Room, out: Strongest
) -> None:
    wanted = out.atoms.shape[1]
    screened = layout.centres if layout.visits else layout.cells
    score_all(batch, count, query.mirror, screened, room.scores)
    for row in range(count):
        signal = first + row
        scores = room.scores[row]
        visits = room.every_cell[: len(screened)]
        if layout.visits:
            bar, _ = _bar_for(scores, visits, len(layout.cells), layout.visits, room.peaks)
            visits = room.chosen_cells[: _collect(scores, bar, visits, room.chosen_cells)]
            score_some(batch, row, visits, query.mirror, layout.cells, room.scores)
        bar, best = _bar_for(scores, visits, len(layout.atoms), wanted, room.peaks)
        margin = batch.margins[row]
        bar = max(query.floors[signal] / batch.units[row] - margin, min(bar, best - 2 * margin))
        kept = _rescore(query, signal, layout, _collect(scores, bar, visits, room.passed), room)
        for at in range(kept):
            place = _rank(room.strengths, kept, at)
            if place < wanted:
                out.atoms[signal, place] = room.passed[at]
                out.correlations[signal, place] = room.correlations[at]


@kernel
def _search(start: int, stop: int, query: _Query, layout: _Layout, scores: Array, out: Strongest) -> None:
    places = scores.shape[1]
    batch = room_for_signals(_BATCH, query.signals.shape[1])
    room = _Room(
        scores=scores,
        every_cell=np.arange(len(layout.cells), dtype=np.int32),
        chosen_cells=np.empty(len(layout.cells), np.int32),
        peaks=np.empty(CELL, np.int16),
        passed=np.empty(places, np.int32),
        correlations=np.empty(places, query.signals.dtype),
        strengths=np.empty(places, query.signals.dtype),
    )
    for first in range(start, stop, _BATCH):
        count = min(_BATCH, stop - first)
        for row in range(count):
            prepare(query.signals[first + row], layout.sizes, batch, row)
        _search_batch(first, count, query, layout, batch, room, out)
