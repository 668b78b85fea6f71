"""The 8-bit product of signals with atoms, which tells the few atoms that are worth a precise one.

Atoms lie in cells of 64, with four values of each side by side, so that a load feeds a byte product.
"""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import aligned, inlined, kernel
from dasc_ros.records import Array
from dasc_ros.simd import (
    BYTE_SHIFT,
    HAS_AVX512,
    converted,
    largest,
    load,
    maximum,
    multiply_add,
    repeat,
    store,
)
from dasc_ros.threads import split_rows

CELL = 64
FULL_SCALE = 32000  # scores are kept as int16, to stay in the cache

_TILE = 64 if HAS_AVX512 else 16  # atoms whose sums with four signals fit in the registers


class AtomSizes(NamedTuple):
    step: float  # what a byte's 1 stands for
    longest: float  # the longest atom's length
    rounding: float  # the most that is rounded off an atom, as a length


class Signals(NamedTuple):
    """A batch of quantised signals, one row each."""

    values: Array  # int8
    words: Array  # the same memory, four values to an int32
    offsets: Array  # what undoes the atoms' BYTE_SHIFT
    factors: Array  # from a sum of products to a score
    units: Array  # the correlation that a score of 1 stands for
    margins: Array  # the most that a score can be off, by Cauchy-Schwarz


@kernel
def room_for_signals(count: int, width: int) -> Signals:
    values = np.zeros((count, width), np.int8)
    return Signals(
        values=values,
        words=values.view(np.int32),
        offsets=np.zeros(count, np.int32),
        factors=np.zeros(count, np.float32),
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
def _largest(row: Array) -> float:
    peaks = repeat(row.dtype.type(0), 16)
    for at in range(0, len(row), 16):
        values = load(row, at, 16)
        peaks = maximum(peaks, maximum(values, values * -1))
    return largest(peaks)


@inlined
def prepare(signal: Array, atoms: AtomSizes, batch: Signals, row: int) -> None:
    """Quantise a signal into a row of the batch."""
    step = _largest(signal) / 127 + 1e-100
    length, error = _quantise(signal, step, 0, batch.values[row])
    unit = (length + error + 1) * step * (atoms.longest + atoms.rounding + atoms.step) / FULL_SCALE
    offset = 0
    for value in batch.values[row]:
        offset -= BYTE_SHIFT * value
    batch.offsets[row] = offset
    batch.factors[row] = step * atoms.step / unit
    batch.units[row] = unit
    batch.margins[row] = ((length + error) * atoms.rounding + error * atoms.longest) * step / unit + 2


def packed(atoms: Array, order: Array, step: float) -> tuple[Array, AtomSizes]:
    """The atoms as cells of whole steps."""
    cells = aligned((-(-len(atoms) // CELL), atoms.shape[1] // 4, CELL), np.int32)
    sizes = np.zeros((2, len(cells)))
    split_rows(_pack, len(cells), atoms, order, step, cells, sizes)
    longest, rounding = sizes.max(axis=1, initial=0).tolist()
    return cells, AtomSizes(step, longest, rounding)


@kernel
def _pack(start: int, stop: int, atoms: Array, order: Array, step: float, cells: Array, sizes: Array) -> None:
    values = np.empty(atoms.shape[1], np.int8)
    words = values.view(np.int32)
    for cell in range(start, stop):
        for lane in range(CELL):
            atom = order[min(cell * CELL + lane, len(atoms) - 1)]
            length, error = _quantise(atoms[atom], step, BYTE_SHIFT, values)
            sizes[0, cell] = max(sizes[0, cell], length * step)
            sizes[1, cell] = max(sizes[1, cell], error * step)
            for at in range(len(words)):
                cells[cell, at, lane] = words[at]


@inlined
def _keep(sums: Array, factor: float, mirror: float, scores: Array, row: int, place: int) -> None:
    scaled = converted(sums, np.float32) * factor
    store(scores, (row, place), converted(maximum(scaled, scaled * mirror), np.int16))


@inlined
def score_all(batch: Signals, count: int, mirror: float, cells: Array, scores: Array) -> None:
    """Score every atom, for `count` signals, four at a time. `mirror` is -1 for magnitudes, or else 1."""
    words, offsets, factors = batch.words, batch.offsets, batch.factors
    for place in range(0, len(cells) * CELL, _TILE):
        for row in range(0, count, 4):
            a, b = repeat(offsets[row], _TILE), repeat(offsets[row + 1], _TILE)
            c, d = repeat(offsets[row + 2], _TILE), repeat(offsets[row + 3], _TILE)
            for at in range(cells.shape[1]):
                atoms = load(cells, (place // CELL, at, place % CELL), _TILE)
                a, b = multiply_add(a, atoms, words[row, at]), multiply_add(b, atoms, words[row + 1, at])
                c, d = multiply_add(c, atoms, words[row + 2, at]), multiply_add(d, atoms, words[row + 3, at])
            _keep(a, factors[row], mirror, scores, row, place)
            _keep(b, factors[row + 1], mirror, scores, row + 1, place)
            _keep(c, factors[row + 2], mirror, scores, row + 2, place)
            _keep(d, factors[row + 3], mirror, scores, row + 3, place)


@inlined
def score_some(batch: Signals, row: int, visits: Array, mirror: float, cells: Array, scores: Array) -> None:
    """Like `score_all`, for one signal and the cells that it `visits`, in that order."""
    words, offsets, factors = batch.words, batch.offsets, batch.factors
    for turn in range(len(visits)):
        sums = repeat(offsets[row], CELL)
        for at in range(cells.shape[1]):
            sums = multiply_add(sums, load(cells, (visits[turn], at, 0), CELL), words[row, at])
        _keep(sums, factors[row], mirror, scores, row, turn * CELL)
