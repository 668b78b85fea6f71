"""Products of `padded` rows in full precision, for kernels."""

from typing import Any

import numpy as np

from dasc_ros.compiled import inlined
from dasc_ros.records import Array
from dasc_ros.simd import HAS_AVX512, joined, load, quarters, repeat, store, totals, transposed

SPARE = 4  # places that `extend_gram` needs after the last member, as it fills whole blocks

_STEP = 16 if HAS_AVX512 else 4  # lanes of which sixteen sums fit in the registers


@inlined
def _four_rows(rows: Array, numbers: Array, first: int, at: int) -> Any:
    a, b = numbers[np.uint64(first)], numbers[np.uint64(first + 1)]
    c, d = numbers[np.uint64(first + 2)], numbers[np.uint64(first + 3)]
    return joined(
        load(rows, (a, at), _STEP),
        load(rows, (b, at), _STEP),
        load(rows, (c, at), _STEP),
        load(rows, (d, at), _STEP),
    )


@inlined
def _add_products(sums: Any, four_rows: Any, own: Any) -> Any:
    return sums + four_rows * joined(own, own, own, own)


@inlined
def _no_sums(rows: Array) -> Any:
    zero = repeat(rows.dtype.type(0), _STEP)
    return joined(zero, zero, zero, zero)


@inlined
def four_dots(signal: Array, rows: Array, numbers: Array, first: int) -> Any:
    """Of a signal with the rows `numbers[first : first + 4]`."""
    sums = _no_sums(rows)
    for at in range(0, rows.shape[1], _STEP):
        sums = _add_products(sums, _four_rows(rows, numbers, first, at), load(signal, at, _STEP))
    return totals(sums, 4)


@inlined
def _gram_block(rows: Array, numbers: Array, top: int, left: int) -> Any:
    """Four rows of four from the Gram matrix of `rows[numbers]`."""
    a = b = c = d = _no_sums(rows)
    for at in range(0, rows.shape[1], _STEP):
        others = _four_rows(rows, numbers, left, at)
        own = quarters(_four_rows(rows, numbers, top, at))
        a, b = _add_products(a, others, own[0]), _add_products(b, others, own[1])
        c, d = _add_products(c, others, own[2]), _add_products(d, others, own[3])
    return totals(joined(a, b, c, d), 16)


@inlined
def _store_block(gram: Array, top: int, left: int, block: Any) -> None:
    first, second, third, fourth = quarters(block)
    store(gram, (top, left), first)
    store(gram, (top + 1, left), second)
    store(gram, (top + 2, left), third)
    store(gram, (top + 3, left), fourth)


@inlined
def extend_gram(rows: Array, members: Array, known: int, size: int, gram: Array) -> None:
    """From the Gram matrix of `rows[members[:known]]` to that of the first `size` members."""
    for top in range(known, size, 4):
        for left in range(0, min(top + 4, size), 4):
            block = _gram_block(rows, members, top, left)
            _store_block(gram, top, left, block)
            _store_block(gram, left, top, transposed(block))
