"""Finds the atoms that correlate most with each signal.

An 8-bit product with all atoms screens them, and the few that pass are scored again in full
precision. The screen allows for its own rounding, so the best atom is never lost.
"""

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.records import Array
from dasc_ros.simd import (
    HAS_BYTE_PRODUCTS,
    bits_above,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    repeat,
    store,
    total,
)
from dasc_ros.threads import split_rows

WIDTH_STEP = 16  # rows are padded with zeros to a multiple of this

# A word is four bytes where the CPU multiplies those at once, and one float32 elsewhere.
_WORD, _WORD_VALUES = (np.int32, 4) if HAS_BYTE_PRODUCTS else (np.float32, 1)
_ATOM_SHIFT = 128 if HAS_BYTE_PRODUCTS else 0  # that instruction wants one side unsigned
_SIGNAL_VALUE, _ATOM_VALUE = (np.int8, np.uint8) if HAS_BYTE_PRODUCTS else (np.float32, np.float32)
_BLOCK = 64 if HAS_BYTE_PRODUCTS else 16  # atoms whose sums with four signals fit in the registers
_BATCH = 8  # signals that share one trip through the atoms
_BINS = 64


def padded(rows: Array, dtype: np.dtype | type = np.float32) -> Array:
    """`rows` as the kernels take them: contiguous, and a whole number of vectors wide."""
    missing = -rows.shape[1] % WIDTH_STEP
    return np.require(np.pad(rows, ((0, 0), (0, missing))) if missing else rows, dtype, "CW")


class AtomIndex:
    """Atoms, one a row, laid out for searching. Signals must be `padded` to the same type."""

    def __init__(self, atoms: Array) -> None:
        self.atoms = padded(atoms, np.float64 if atoms.dtype == np.float64 else np.float32)
        count, width = self.atoms.shape
        self._step = max(float(self.atoms.max(initial=0)), -float(self.atoms.min(initial=0))) / 127 or 1.0
        values = np.full((count + -count % _BINS, width), _ATOM_SHIFT, _ATOM_VALUE)
        self.longest, self._rounding = _quantise_atoms(self.atoms, self._step, values)
        blocks = values.view(_WORD).reshape(-1, _BLOCK, width // _WORD_VALUES)
        self._blocks = np.ascontiguousarray(blocks.transpose(0, 2, 1))

    def strongest(
        self, signals: Array, count: int, floor: float | Array = -np.inf, *, signed: bool = False
    ) -> tuple[Array, Array]:
        """For each signal, the `count` atoms (at most 64) of highest correlation above `floor`.

        Returns their numbers, best first and padded with -1, and the correlations. If `signed`,
        magnitudes are compared. The first is always the best; later ones may yield to a near tie.
        """
        found = np.full((len(signals), count), -1, np.int32)
        correlations = np.zeros((len(signals), count), signals.dtype)
        floors = np.full(len(signals), floor, np.float64)
        index = (self.atoms, self._blocks, self._step, self.longest, self._rounding)
        split_rows(_search, len(signals), signals, floors, signed, index, found, correlations)
        return found, correlations


@inlined
def dot(left: Array, row: int, right: Array, other_row: int) -> float:
    """The product of two `padded` rows."""
    sums = load(left, (row, 0), 16) * load(right, (other_row, 0), 16)
    for at in range(16, left.shape[1], 16):
        sums = sums + load(left, (row, at), 16) * load(right, (other_row, at), 16)
    return total(sums)


@inlined
def _quantise(
    rows: Array, row: int, step: float, shift: int, values: Array, into: int
) -> tuple[float, float]:
    """Round one row to whole steps. Returns the lengths of the row and of what was rounded off."""
    length = error = 0.0
    for at in range(rows.shape[1]):
        steps = np.rint(rows[row, at] / step)
        values[into, at] = np.int32(steps) + shift
        length += np.float64(rows[row, at]) ** 2
        error += (rows[row, at] - steps * step) ** 2
    return np.sqrt(length), np.sqrt(error)


@kernel
def _quantise_atoms(atoms: Array, step: float, values: Array) -> tuple[float, float]:
    longest = worst = 0.0
    for atom in range(len(atoms)):
        length, error = _quantise(atoms, atom, step, _ATOM_SHIFT, values, atom)
        longest, worst = max(longest, length), max(worst, error)
    return longest, worst


@inlined
def _multiply(words: Array, offsets: Array, blocks: Array, scores: Array) -> None:
    for block in range(len(blocks)):
        for row in range(0, _BATCH, 4):
            a, b = repeat(offsets[row], _BLOCK), repeat(offsets[row + 1], _BLOCK)
            c, d = repeat(offsets[row + 2], _BLOCK), repeat(offsets[row + 3], _BLOCK)
            for at in range(blocks.shape[1]):
                atoms = load(blocks, (block, at, 0), _BLOCK)
                a, b = multiply_add(a, atoms, words[row, at]), multiply_add(b, atoms, words[row + 1, at])
                c, d = multiply_add(c, atoms, words[row + 2, at]), multiply_add(d, atoms, words[row + 3, at])
            store(scores, (row, block * _BLOCK), a)
            store(scores, (row + 1, block * _BLOCK), b)
            store(scores, (row + 2, block * _BLOCK), c)
            store(scores, (row + 3, block * _BLOCK), d)


@inlined
def _bar_for(scores: Array, row: int, count: int, signed: bool, bins: Array) -> tuple[float, float]:
    """A score that at least `count` atoms reach, and the best score. Atoms are dealt into bins, and
    the peak of each bin is one such atom: that is far cheaper than sorting."""
    highest = lowest = load(scores, (row, 0), _BINS)
    for at in range(_BINS, scores.shape[1], _BINS):
        highest = maximum(highest, load(scores, (row, at), _BINS))
        lowest = minimum(lowest, load(scores, (row, at), _BINS))
    store(bins, (0, 0), highest)
    store(bins, (1, 0), lowest)
    for at in range(_BINS if signed else 0):
        bins[0, at] = max(bins[0, at], -bins[1, at])
    bar = best = -np.inf
    for at in range(_BINS):
        reached = 0
        for other in range(_BINS):
            reached += bins[0, other] >= bins[0, at]
        bar, best = max(bar, bins[0, at] if reached >= count else -np.inf), max(best, bins[0, at])
    return bar, best


@inlined
def _collect(scores: Array, row: int, bar: float, signed: bool, atoms: int, passed: Array) -> int:
    count, bar = 0, np.floor(min(max(bar, -2e9), 2e9)) - 1
    for at in range(0, scores.shape[1], _BINS):
        bits = bits_above(load(scores, (row, at), _BINS), bar)
        if signed:
            bits |= ~bits_above(load(scores, (row, at), _BINS), -bar)
        while bits:
            passed[count] = at + lowest_bit(bits)
            count += passed[count] < atoms
            bits &= bits - 1
    return count


@inlined
def _rank(strengths: Array, count: int, at: int) -> int:
    """The place of one value among the first `count`, with earlier ones winning ties."""
    ahead = 0
    for other in range(count):
        ahead += (strengths[other] > strengths[at]) | ((strengths[other] == strengths[at]) & (other < at))
    return ahead


@kernel
def _search(
    start: int, stop: int, signals: Array, floors: Array, signed: bool, index: tuple, found: Array, out: Array
) -> None:
    atoms, blocks, atom_step, longest, rounding = index
    values = np.zeros((_BATCH, signals.shape[1]), _SIGNAL_VALUE)
    scores, bins = np.empty((_BATCH, len(blocks) * _BLOCK), _WORD), np.empty((2, _BINS), _WORD)
    offsets, units, margins = np.zeros(_BATCH, _WORD), np.ones(_BATCH), np.zeros(_BATCH)
    passed = np.empty(scores.shape[1] + 1, np.int32)
    exact, strengths = np.empty(len(atoms), signals.dtype), np.empty(len(atoms), signals.dtype)
    for first in range(start, stop, _BATCH):
        for row in range(min(_BATCH, stop - first)):
            step = 1e-100
            for at in range(signals.shape[1]):
                step = max(step, abs(signals[first + row, at]) / 127)
            length, error = _quantise(signals, first + row, step, 0, values, row)
            offsets[row], units[row] = -_ATOM_SHIFT * values[row].sum(), step * atom_step
            margins[row] = ((length + error) * rounding + error * longest) / units[row]  # Cauchy-Schwarz
        _multiply(values.view(_WORD), offsets, blocks, scores)
        scores[:, len(atoms) :] = 0 if signed else -2e9
        for row in range(min(_BATCH, stop - first)):
            signal, kept = first + row, 0
            bar, best = _bar_for(scores, row, found.shape[1], signed, bins)
            bar = max(floors[signal] / units[row] - margins[row], min(bar, best - 2 * margins[row]))
            for at in range(_collect(scores, row, bar, signed, len(atoms), passed)):
                passed[kept], exact[kept] = passed[at], dot(signals, signal, atoms, passed[at])
                strengths[kept] = abs(exact[kept]) if signed else exact[kept]
                kept += strengths[kept] > floors[signal]
            for at in range(kept):
                place = _rank(strengths, kept, at)
                if place < found.shape[1]:
                    found[signal, place], out[signal, place] = passed[at], exact[at]
