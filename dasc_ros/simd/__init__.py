"""Short vectors for kernels whose loops are too brief for the compiler to vectorise well.

They are LLVM's generic vectors, which it maps to AVX, SSE or NEON. They take `+`, `-`, `*` and `/`,
also with a scalar on the right. Nothing here checks bounds.
"""

from dasc_ros.simd.products import HAS_BYTE_PRODUCTS, multiply_add
from dasc_ros.simd.sampling import interpolate
from dasc_ros.simd.vectors import (
    bits_above,
    converted,
    count_bits,
    load,
    lowest_bit,
    maximum,
    minimum,
    prefetch,
    repeat,
    store,
    total,
    totals,
)

__all__ = [
    "HAS_BYTE_PRODUCTS",
    "bits_above",
    "converted",
    "count_bits",
    "interpolate",
    "load",
    "lowest_bit",
    "maximum",
    "minimum",
    "multiply_add",
    "prefetch",
    "repeat",
    "store",
    "total",
    "totals",
]
