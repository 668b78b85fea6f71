"""Finds the atoms that correlate most with each signal.

An 8-bit product with all atoms screens them, and the few that pass are scored again in full
precision. The screen allows for its own rounding, so the best atom is never lost.
"""

import numpy as np

from dasc_ros.compiled import aligned, inlined, kernel
from dasc_ros.records import Array
from dasc_ros.simd import (
    HAS_BYTE_PRODUCTS,
    bits_above,
    converted,
    count_bits,
    load,
    lowest_bit,
    maximum,
    multiply_add,
    prefetch,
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
_BATCH = 16  # signals that share one trip through the atoms
_BINS = 64
_FULL_SCALE = 32000  # scores are kept as int16, to stay in the cache


def padded(rows: Array, dtype: np.dtype | type = np.float32) -> Array:
    """`rows` as the kernels take them: contiguous, and a whole number of vectors wide."""
    missing = -rows.shape[1] % WIDTH_STEP
    return np.require(np.pad(rows, ((0, 0), (0, missing))) if missing else rows, dtype, ["C", "W"])


class AtomIndex:
    """Atoms, one a row, laid out for searching. Signals must be `padded` to the same type."""

    def __init__(self, atoms: Array) -> None:
        atoms = padded(atoms, np.float64 if atoms.dtype == np.float64 else np.float32)
        count, width = atoms.shape
        self.atoms = aligned(atoms.shape, atoms.dtype)
        self._blocks = aligned((-(-count // _BINS) * _BINS // _BLOCK, width // _WORD_VALUES, _BLOCK), _WORD)
        self._step = max(float(atoms.max(initial=0)), -float(atoms.min(initial=0))) / 127 or 1.0
        sizes = np.zeros((2, len(self._blocks)))
        split_rows(_pack, len(self._blocks), atoms, self._step, self.atoms, self._blocks, sizes)
        self.longest, self._rounding = sizes.max(axis=1, initial=0).tolist()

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

        def search(start: int, stop: int) -> None:
            scores = aligned((_BATCH, len(self._blocks) * _BLOCK + 32), np.int16)  # rows on other cache sets
            _search(start, stop, signals, floors, -1.0 if signed else 1.0, index, scores, found, correlations)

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
def _largest(row: Array) -> float:
    largest = 0.0
    for value in row:
        largest = abs(value) if abs(value) > largest else largest
    return largest


@inlined
def _quantise(row: Array, step: float, shift: int, values: Array) -> tuple[float, float]:
    """Round to whole steps. Returns the lengths of the row and of what was rounded off, in steps."""
    length, error, per_step = np.float32(0), np.float32(0), 1 / step
    for at in range(len(row)):
        exact = np.float32(row[at] * per_step)
        steps = np.rint(exact)
        values[at] = np.int32(steps) + shift
        length, error = length + exact * exact, error + (exact - steps) * (exact - steps)
    return np.sqrt(length), np.sqrt(error)


@kernel
def _pack(start: int, stop: int, atoms: Array, step: float, copy: Array, blocks: Array, sizes: Array) -> None:
    """Fill `copy` and `blocks`, and `sizes` with each block's longest atom and largest rounding."""
    values = np.empty(atoms.shape[1], _ATOM_VALUE)
    words = values.view(_WORD)
    for block in range(start, stop):
        for lane in range(_BLOCK):
            atom = min(block * _BLOCK + lane, len(atoms) - 1)
            length, error = _quantise(atoms[atom], step, _ATOM_SHIFT, values)
            sizes[0, block], sizes[1, block] = (
                max(sizes[0, block], length * step),
                max(sizes[1, block], error * step),
            )
            for at in range(0, atoms.shape[1], 16):
                store(copy, (atom, at), load(atoms, (atom, at), 16))
            for at in range(len(words)):
                blocks[block, at, lane] = words[at]


@inlined
def _keep(sums: Array, factor: float, mirror: float, scores: Array, row: int, block: int) -> None:
    scaled = converted(sums, np.float32) * factor
    store(scores, (row, block * _BLOCK), converted(maximum(scaled, scaled * mirror), np.int16))


@inlined
def _multiply(
    words: Array, offsets: Array, factors: Array, mirror: float, blocks: Array, scores: Array
) -> None:
    for block in range(len(blocks)):
        for row in range(0, len(words), 4):
            a, b = repeat(offsets[row], _BLOCK), repeat(offsets[row + 1], _BLOCK)
            c, d = repeat(offsets[row + 2], _BLOCK), repeat(offsets[row + 3], _BLOCK)
            for at in range(blocks.shape[1]):
                atoms = load(blocks, (block, at, 0), _BLOCK)
                a, b = multiply_add(a, atoms, words[row, at]), multiply_add(b, atoms, words[row + 1, at])
                c, d = multiply_add(c, atoms, words[row + 2, at]), multiply_add(d, atoms, words[row + 3, at])
            _keep(a, factors[row], mirror, scores, row, block)
            _keep(b, factors[row + 1], mirror, scores, row + 1, block)
            _keep(c, factors[row + 2], mirror, scores, row + 2, block)
            _keep(d, factors[row + 3], mirror, scores, row + 3, block)


@inlined
def _bar_for(scores: Array, atoms: int, count: int, bins: Array) -> tuple[int, int]:
    """A score that at least `count` atoms reach, and the best score. Atoms are dealt into bins, and
    the peak of each bin is one such atom: that is far cheaper than sorting."""
    scores[atoms:] = -_FULL_SCALE - 1
    peaks = load(scores, 0, _BINS)
    for at in range(_BINS, atoms, _BINS):
        peaks = maximum(peaks, load(scores, at, _BINS))
    store(bins, 0, peaks)
    bar = best = -_FULL_SCALE
    for peak in bins:
        bar = max(bar, peak if count_bits(bits_above(peaks, peak - 1)) >= count else bar)
        best = max(best, peak)
    return bar, best


@inlined
def _collect(scores: Array, bar: float, atoms: Array, passed: Array) -> int:
    count, below = 0, int(np.floor(min(max(bar, -_FULL_SCALE), _FULL_SCALE))) - 1
    for at in range(0, len(atoms), _BINS):
        bits = bits_above(load(scores, at, _BINS), below)
        while bits:
            passed[count] = at + lowest_bit(bits)
            for part in range(0, atoms.shape[1], 16):
                prefetch(atoms, (passed[count], part))
            count, bits = count + (passed[count] < len(atoms)), bits & (bits - 1)
    return count


@inlined
def _rank(strengths: Array, count: int, at: int) -> int:
    """The place of one value among the first `count`, with earlier ones winning ties."""
    ahead, own = 0, strengths[at]
    for first in range(0, count, 16):
        others = load(strengths, first, 16)
        earlier = (1 << min(max(at - first, 0), 16)) - 1
        ahead += count_bits(bits_above(others, own) | (earlier & ~bits_above(others * -1, -own)))
    return ahead


@kernel
def _search(
    start: int,
    stop: int,
    signals: Array,
    floors: Array,
    mirror: float,
    index: tuple,
    scores: Array,
    found: Array,
    out: Array,
) -> None:
    """`mirror` is -1 to compare magnitudes, and 1 otherwise."""
    atoms, blocks, atom_step, longest, rounding = index
    values, bins = np.zeros((_BATCH, signals.shape[1]), _SIGNAL_VALUE), np.empty(_BINS, np.int16)
    offsets, factors = np.zeros(_BATCH, _WORD), np.zeros(_BATCH, np.float32)
    units, margins, passed = np.ones(_BATCH), np.zeros(_BATCH), np.empty(len(atoms) + 1, np.int32)
    exact, strengths = np.empty(len(atoms), signals.dtype), np.empty(len(atoms) + 16, signals.dtype)
    for first in range(start, stop if len(atoms) else start, _BATCH):
        rows = min(_BATCH, stop - first)
        for row in range(rows):
            step = _largest(signals[first + row]) / 127 + 1e-100
            length, error = _quantise(signals[first + row], step, 0, values[row])
            units[row] = (length + error + 1) * step * (longest + rounding + atom_step) / _FULL_SCALE
            offsets[row], factors[row] = -_ATOM_SHIFT * values[row].sum(), step * atom_step / units[row]
            margins[row] = ((length + error) * rounding + error * longest) * step / units[
                row
            ] + 2  # Cauchy-Schwarz
        _multiply(values.view(_WORD)[: rows + -rows % 4], offsets, factors, mirror, blocks, scores)
        for row in range(rows):
            signal, kept = first + row, 0
            bar, best = _bar_for(scores[row], len(atoms), found.shape[1], bins)
            bar = max(floors[signal] / units[row] - margins[row], min(bar, best - 2 * margins[row]))
            for at in range(_collect(scores[row], bar, atoms, passed)):
                passed[kept], exact[kept] = passed[at], dot(signals, signal, atoms, passed[at])
                strengths[kept] = max(exact[kept], exact[kept] * mirror)
                kept += strengths[kept] > floors[signal]
            strengths[kept : kept + 16] = -np.inf
            for at in range(kept):
                place = _rank(strengths, kept, at)
                if place < found.shape[1]:
                    found[signal, place], out[signal, place] = passed[at], exact[at]
