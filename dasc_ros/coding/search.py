"""Finds the atoms that correlate most with each signal.

An 8-bit product screens the atoms, and the few that pass are scored again in full precision.
The screen allows for its own rounding, so the best atom is never lost.
"""

from typing import NamedTuple

import numpy as np

from dasc_ros.coding.dots import four_dots
from dasc_ros.coding.screen import (
    CELL,
    FULL_SCALE,
    AtomSizes,
    Guests,
    Signals,
    packed,
    prepare,
    room_for_signals,
    score_all,
    score_visited,
    step_for,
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

_LAST_BIT = -(2**63)
_CACHED = 2**17  # values: the cache holds so few anyway
BATCH = 16  # signals that share one trip through the atoms
_SHORTLIST_BATCH = 96  # each visits only some cells, so it takes more to share those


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


class Layout(NamedTuple):
    atoms: Array
    order: Array  # in which they fill the cells
    cells: Array
    sizes: AtomSizes
    centres: Array  # of the cells, packed like them
    visits: int  # 0 without a shortlist


class Query(NamedTuple):
    """One signal's."""

    signal: Array
    row: int  # in the batch that was screened
    floor: float
    mirror: float  # -1 to compare magnitudes, or else 1
    caution: float  # the part of the screen's margin that is allowed for; at 1, the best atom is never lost


class Room(NamedTuple):
    """Scratch space for one batch."""

    signals: Signals
    scores: Array
    every_cell: Array
    visits: Array  # a row for each signal: its cells in a shortlist
    visit_counts: Array
    guests: Guests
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
        step = max(step_for(self.atoms), step_for(centres)) or 1.0
        cells, sizes = packed(atoms, order, step)
        packed_centres, _ = packed(centres, np.arange(len(centres)), step)
        self.longest = sizes.longest
        self.layout = Layout(self.atoms, order.astype(np.int32), cells, sizes, packed_centres, visits)

    def room_for_scores(self) -> Array:
        """A row for each signal of a batch."""
        layout = self.layout
        batch = _SHORTLIST_BATCH if layout.visits else BATCH
        cells = max(_most_visits(layout), len(layout.centres))
        return aligned((batch, CELL * cells + 32), np.int16)  # rows on other cache sets

    def strongest(
        self, signals: Array, count: int, floor: float | Array = -np.inf, *, signed: bool = False
    ) -> Strongest:
        """For each signal, the `count` atoms (at most 64) of highest correlation above `floor`.

        If `signed`, magnitudes are compared. The first is the best of those searched; later ones may
        yield to a near tie.
        """
        shape = (len(signals), count)
        found = Strongest(np.full(shape, -1, np.int32), np.zeros(shape, signals.dtype))
        floors, mirror = np.full(len(signals), floor, np.float64), -1.0 if signed else 1.0

        def search_rows(start: int, stop: int) -> None:
            own = Strongest(*(each[start:stop] for each in found))
            _search(signals[start:stop], floors[start:stop], mirror, self.layout, self.room_for_scores(), own)

        if len(self.atoms):
            split_rows(search_rows, len(signals))
        return found


@inlined
def _most_visits(layout: Layout) -> int:
    """Ties could send a signal to every cell."""
    return min(3 * layout.visits or len(layout.cells), len(layout.cells))


@inlined
def dot(left: Array, row: int, right: Array, other_row: int) -> float:
    """The product of two `padded` rows."""
    sums = load(left, (row, 0), 16) * load(right, (other_row, 0), 16)
    for at in range(16, left.shape[1], 16):
        sums = sums + load(left, (row, at), 16) * load(right, (other_row, at), 16)
    return total(sums)


@inlined
def _bar_for(
    scores: Array, visits: Array, atoms: int, count: int, least: int, bins: Array
) -> tuple[int, int]:
    """A score that at least `count` atoms reach, and the best score. The peak of each lane over the
    cells is one such atom: that is far cheaper than sorting. No score under `least` is of interest."""
    last = len(visits) - 1
    for lane in range(atoms - visits[last] * CELL, CELL):  # the last cell's empty lanes
        scores[last * CELL + lane] = -FULL_SCALE - 1
    peaks = load(scores, 0, CELL)
    for turn in range(1, len(visits)):
        peaks = maximum(peaks, load(scores, turn * CELL, CELL))
    if count_bits(bits_above(peaks, least)) < count:
        return least, largest(peaks)
    store(bins, 0, peaks)
    reaching = repeat(np.int16(0), CELL)  # how many peaks reach each
    for peak in bins:
        reaching = where_above(peaks, peak, reaching, reaching + 1)
    return largest(where_above(reaching, count - 1, peaks, -FULL_SCALE)), largest(peaks)


@inlined
def _just_under(bar: float) -> int:
    return int(np.floor(min(max(bar, -FULL_SCALE), FULL_SCALE))) - 1


@inlined
def _collect(scores: Array, bar: float, visits: Array, passed: Array) -> int:
    """The places in the cells, of the atoms that reach the bar."""
    count, below = 0, _just_under(bar)
    for turn in range(np.uint64(len(visits))):
        bits, first = bits_above(load(scores, turn * np.uint64(CELL), CELL), below), visits[turn] * CELL
        at, count = count, count + count_bits(bits)
        while True:  # four at a time, also if there are fewer: a wrongly predicted branch costs more
            for _ in range(4):
                passed[np.uint64(at)] = first + lowest_bit(bits | _LAST_BIT)
                at, bits = at + 1, bits & (bits - 1)
            if not bits:
                break
    return count


@inlined
def _rescore(query: Query, layout: Layout, count: int, room: Room) -> int:
    """Turn the first `count` places that passed into atoms, and keep those above the floor."""
    passed = room.passed
    for at in range(np.uint64(count)):
        passed[at] = layout.order[np.uint32(passed[at])]
    for at in range(np.uint64(count if layout.atoms.size > _CACHED else 0)):
        for part in range(0, layout.atoms.shape[1], 16):
            prefetch(layout.atoms, (passed[at], part))
    store(passed, count, repeat(np.int32(0), 4))
    for first in range(0, count, 4):
        store(room.correlations, first, four_dots(query.signal, layout.atoms, passed, first))
    kept = np.uint64(0)
    for at in range(np.uint64(count)):
        correlation = room.correlations[at]
        strength = max(correlation, correlation * query.mirror)
        passed[kept] = passed[at]
        room.correlations[kept] = correlation
        room.strengths[kept] = strength
        kept += np.uint64(strength > query.floor)
    store(room.strengths, kept, repeat(room.strengths.dtype.type(-np.inf), 16))
    return int(kept)


@inlined
def rank(strengths: Array, count: int, at: int) -> int:
    """The place of one value among the first `count`, with earlier ones winning ties."""
    ahead, own = 0, strengths[at]
    for first in range(0, count, 16):
        others = load(strengths, first, 16)
        earlier = (1 << min(max(at - first, 0), 16)) - 1
        ahead += count_bits(bits_above(others, own) | (earlier & ~bits_above(others * -1, -own)))
    return ahead


@inlined
def _choose_cells(row: int, layout: Layout, room: Room) -> None:
    """Once the centres are scored."""
    scores, groups, guests = room.scores[row], room.every_cell[: len(layout.centres)], room.guests
    bar, _ = _bar_for(scores, groups, len(layout.cells), layout.visits, -FULL_SCALE - 1, room.peaks)
    room.visit_counts[row] = min(_collect(scores, bar, groups, room.visits[row]), _most_visits(layout))
    for turn in range(np.uint64(room.visit_counts[row])):
        cell = np.uint32(room.visits[row, turn])
        guest = np.uint32(guests.counts[cell])
        guests.rows[cell, guest], guests.places[cell, guest] = row, turn * np.uint64(CELL)
        guests.counts[cell] += 1


@inlined
def screen(signals: Array, numbers: Array, mirror: float, layout: Layout, room: Room) -> None:
    """Start the search for a batch, `signals[numbers]`."""
    for row, number in enumerate(numbers):
        prepare(signals[number], layout.sizes, room.signals, row)
    score_all(
        room.signals, len(numbers), mirror, layout.centres if layout.visits else layout.cells, room.scores
    )
    if layout.visits:
        for cell in range(len(layout.cells)):
            room.guests.counts[cell] = 0
        for row in range(len(numbers)):
            _choose_cells(row, layout, room)
        score_visited(room.signals, room.guests, mirror, layout.cells, room.scores)


@inlined
def pick(query: Query, layout: Layout, room: Room, out: Strongest) -> int:
    """Finish the search for one signal of the batch. Returns how much of `out` is filled.

    Whatever the caution, it finds none only if no atom is above the floor.
    """
    wanted, row, scores = len(out.atoms), query.row, room.scores[query.row]
    visits = room.visits[row, : room.visit_counts[row]] if layout.visits else room.every_cell
    floor, whole_margin = query.floor / room.signals.units[row], room.signals.margins[row]
    margin = query.caution * whole_margin
    bar, best = _bar_for(scores, visits, len(layout.atoms), wanted, _just_under(floor - margin), room.peaks)
    lowest = max(floor - margin, min(bar, best - 2 * margin))
    if best < floor + margin:  # there may well be none, and only the whole margin can tell
        lowest = floor - whole_margin
    while True:
        count = _collect(scores, lowest, visits, room.passed)
        kept = _rescore(query, layout, count, room)
        if kept or lowest <= floor - whole_margin:
            break
        lowest = floor - whole_margin
    for at in range(kept):
        place = rank(room.strengths, kept, at)
        if place < wanted:
            out.atoms[np.uint64(place)] = room.passed[np.uint64(at)]
            out.correlations[np.uint64(place)] = room.correlations[np.uint64(at)]
    return min(kept, wanted)


@kernel
def room_for_search(layout: Layout, scores: Array) -> Room:
    batch, places = scores.shape
    listed = len(layout.cells) if layout.visits else 0
    return Room(
        signals=room_for_signals(batch, layout.atoms.shape[1]),
        scores=scores,
        every_cell=np.arange(len(layout.cells), dtype=np.int32),
        visits=np.empty((batch, listed + 4), np.int32),
        visit_counts=np.empty(batch, np.int32),
        guests=Guests(
            np.empty(listed, np.int32),
            np.empty((listed, batch), np.uint16),
            np.empty((listed, batch), np.uint16),
        ),
        peaks=np.empty(CELL, np.int16),
        passed=np.empty(places, np.int32),
        correlations=np.empty(places, layout.atoms.dtype),
        strengths=np.empty(places, layout.atoms.dtype),
    )


@kernel
def _search(
    signals: Array, floors: Array, mirror: float, layout: Layout, scores: Array, out: Strongest
) -> None:
    room, numbers = room_for_search(layout, scores), np.arange(len(signals))
    for first in range(0, len(signals), len(scores)):
        batch = numbers[first : first + len(scores)]
        screen(signals, batch, mirror, layout, room)
        for row, at in enumerate(batch):
            pick(
                Query(signals[at], row, floors[at], mirror, 1.0),
                layout,
                room,
                Strongest(out.atoms[at], out.correlations[at]),
            )
