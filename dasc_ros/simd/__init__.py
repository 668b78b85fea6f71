"""Short vectors for kernels whose loops are too brief for the compiler to vectorise well.

They are LLVM's generic vectors, which it maps to AVX, SSE or NEON. They take `+`, `-`, `*` and `/`,
also with a scalar on the right. Nothing here checks bounds.
"""

from dasc_ros.simd.blocks import joined, quarters, totals, transposed
from dasc_ros.simd.products import BYTE_SHIFT, HAS_AVX512, MOST_PAIR, WORD, WORD_BYTES, multiply_add
from dasc_ros.simd.sampling import interpolate
from dasc_ros.simd.vectors import (
    bits_above,
    bits_equal,
    converted,
    count_bits,
    first_lanes,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    only_lanes,
    peak_of,
    prefetch,
    repeat,
    store,
    total,
    where_above,
    with_inserted,
    with_lane,
)

__all__ = [
    "BYTE_SHIFT",
    "HAS_AVX512",
    "MOST_PAIR",
    "WORD",
    "WORD_BYTES",
    "bits_above",
    "bits_equal",
    "converted",
    "count_bits",
    "first_lanes",
    "interpolate",
    "joined",
    "largest",
    "load",
    "lowest_bit",
    "maximum",
    "minimum",
    "multiply_add",
    "only_lanes",
    "peak_of",
    "prefetch",
    "quarters",
    "repeat",
    "store",
    "total",
    "totals",
    "transposed",
    "where_above",
    "with_inserted",
    "with_lane",
]
