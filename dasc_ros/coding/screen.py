"""The 8-bit product of signals with atoms, which tells the few atoms that are worth a precise one.

Atoms lie in cells of 64, with a word of each side by side, so that a load feeds a byte product.
Both sides are rounded so coarsely that their product fits 16 bits, and it is then the score as it stands.
"""

from typing import Any, NamedTuple

import numpy as np

from dasc_ros.compiled import aligned, inlined, kernel
from dasc_ros.records import Array
from dasc_ros.simd import (
    BYTE_SHIFT,
    HAS_AVX512,
    MOST_PAIR,
    WORD,
    WORD_BYTES,
    converted,
    largest,
    load,
    maximum,
    multiply_add,
    repeat,
    store,
    total,
)
from dasc_ros.threads import split_rows

CELL = 64
FULL_SCALE = 32000  # no score is larger

_LONGEST = FULL_SCALE**0.5  # of an atom, in steps: the signals may then be as long
_TILE = 64 if HAS_AVX512 else 64 // WORD_BYTES  # atoms whose sums with four signals fit in the registers


_Four = tuple[Any, Any, Any, Any]


class AtomSizes(NamedTuple):
    step: float  # what a byte's 1 stands for
    longest: float  # the longest atom's length
    rounding: float  # the most that is rounded off an atom, as a length


class Signals(NamedTuple):
    """A batch of quantised signals, one row each."""

    values: Array  # int8
    words: Array  # the same memory, as WORD
    offsets: Array  # what undoes the atoms' BYTE_SHIFT
    units: Array  # the correlation that a score of 1 stands for
    margins: Array  # the most that a score can be off, by Cauchy-Schwarz


class Guests(NamedTuple):
    """For each cell, the signals of a batch that search it."""

    counts: Array
    rows: Array  # in the batch
    places: Array  # where the cell's scores go, in each one's row of them


@kernel
def room_for_signals(count: int, width: int) -> Signals:
    values = np.zeros((count, width), np.int8)
    return Signals(
        values=values,
        words=values.view(WORD),
        offsets=np.zeros(count, WORD),
        units=np.ones(count),
        margins=np.zeros(count),
    )


@inlined
def _quantise(row: Array, step: float, shift: int, values: Array) -> tuple[float, float]:
    """Round to whole steps. Returns the lengths of the row and of what was rounded off, in steps."""
    length = error = np.float32(0)
    per_step = 1 / step
    for at in range(len(row)):
        exact = np.float32(row[at] * per_step)
        steps = np.rint(exact)
        values[at] = np.int32(steps) + shift
        length += exact * exact
        error += (exact - steps) * (exact - steps)
    return np.sqrt(length), np.sqrt(error)


@inlined
def _extent(row: Array) -> tuple[float, float]:
    """The largest magnitude, and the length."""
    peaks, squares = repeat(row.dtype.type(0), 16), repeat(0.0, 16)
    for at in range(0, len(row), 16):
        values = load(row, at, 16)
        peaks = maximum(peaks, maximum(values, values * -1))
        squares = squares + converted(values, np.float64) * converted(values, np.float64)
    return largest(peaks), np.sqrt(total(squares))


@inlined
def prepare(signal: Array, atoms: AtomSizes, batch: Signals, row: int) -> None:
    """Quantise a signal into a row of the batch."""
    peak, length = _extent(signal)
    allowed = FULL_SCALE / ((atoms.longest + atoms.rounding) / atoms.step + 1)
    allowed -= min(np.sqrt(len(signal)), allowed) / 2  # the most that rounding can add
    step = max(peak / (MOST_PAIR / 2), length / allowed) + 1e-100
    length, error = _quantise(signal, step, 0, batch.values[row])
    offset = np.int32(0)
    for value in batch.values[row]:
        offset -= np.int32(BYTE_SHIFT) * value
    batch.offsets[row] = offset
    batch.units[row] = step * atoms.step
    batch.margins[row] = ((length + error) * atoms.rounding + error * atoms.longest) / atoms.step + 2


@kernel
def step_for(atoms: Array) -> float:
    """The finest at which they fit both their bytes and their share of a score."""
    step = 0.0
    for atom in atoms:
        peak, length = _extent(atom)
        step = max(step, peak / 127, length / _LONGEST)
    return step


def packed(atoms: Array, order: Array, step: float) -> tuple[Array, AtomSizes]:
    """The atoms as cells of whole steps."""
    cells = aligned((-(-len(atoms) // CELL), atoms.shape[1] // WORD_BYTES, CELL), WORD)
    sizes = np.zeros((2, len(cells)))
    split_rows(_pack, len(cells), atoms, order, step, cells, sizes)
    longest, rounding = sizes.max(axis=1, initial=0).tolist()
    return cells, AtomSizes(step, longest, rounding)


@kernel
def _pack(start: int, stop: int, atoms: Array, order: Array, step: float, cells: Array, sizes: Array) -> None:
    values = np.empty(atoms.shape[1], np.int8)
    words = values.view(WORD)
    for cell in range(start, stop):
        for lane in range(CELL):
            atom = order[min(cell * CELL + lane, len(atoms) - 1)]
            length, error = _quantise(atoms[atom], step, BYTE_SHIFT, values)
            sizes[0, cell] = max(sizes[0, cell], length * step)
            sizes[1, cell] = max(sizes[1, cell], error * step)
            for at in range(len(words)):
                cells[cell, at, lane] = words[at]


@inlined
def _keep(sums: Array, mirror: float, scores: Array, row: int, place: int) -> None:
    own = converted(sums, np.int16)
    store(scores, (row, place), maximum(own, own * np.int16(mirror)))


@inlined
def _score_four(
    batch: Signals, rows: _Four, cell: Array, mirror: float, scores: Array, places: _Four
) -> None:
    """Score a cell for four signals. `mirror` is -1 for magnitudes, or else 1."""
    words, offsets = batch.words, batch.offsets
    for lane in range(0, CELL, _TILE):
        a, b = repeat(offsets[rows[0]], _TILE), repeat(offsets[rows[1]], _TILE)
        c, d = repeat(offsets[rows[2]], _TILE), repeat(offsets[rows[3]], _TILE)
        for at in range(np.uint64(len(cell))):
            atoms = load(cell, (at, lane), _TILE)
            a, b = multiply_add(a, atoms, words[rows[0], at]), multiply_add(b, atoms, words[rows[1], at])
            c, d = multiply_add(c, atoms, words[rows[2], at]), multiply_add(d, atoms, words[rows[3], at])
        _keep(a, mirror, scores, rows[0], places[0] + lane)
        _keep(b, mirror, scores, rows[1], places[1] + lane)
        _keep(c, mirror, scores, rows[2], places[2] + lane)
        _keep(d, mirror, scores, rows[3], places[3] + lane)


@inlined
def score_all(batch: Signals, count: int, mirror: float, cells: Array, scores: Array) -> None:
    """Score every atom, for the first `count` signals."""
    for cell in range(len(cells)):
        place = cell * CELL
        for row in range(0, count, 4):
            rows = (np.uint32(row), np.uint32(row + 1), np.uint32(row + 2), np.uint32(row + 3))
            _score_four(batch, rows, cells[cell], mirror, scores, (place, place, place, place))


@inlined
def score_visited(batch: Signals, guests: Guests, mirror: float, cells: Array, scores: Array) -> None:
    """Score each cell for its guests, so that it comes from memory once for all of them."""
    for cell in range(len(cells)):
        rows, places, last = guests.rows[cell], guests.places[cell], guests.counts[cell] - 1
        for a in range(0, last + 1, 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            four = (rows[a], rows[b], rows[c], rows[d])
            _score_four(
                batch, four, cells[cell], mirror, scores, (places[a], places[b], places[c], places[d])
            )
