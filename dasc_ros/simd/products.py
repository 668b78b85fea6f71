"""Multiply and add, on floats or on four bytes at once."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from dasc_ros.simd.vectors import FAST, INT, as_vector, intrinsic, pick

HAS_BYTE_PRODUCTS = "+avx512vnni" in cpu_target.target_context.codegen().magic_tuple()[2]


@intrinsic
def multiply_add(typing: Any, sums: Any, words: Any, word: Any) -> Any:
    """`sums + words * word` on floats. On int32 each word is four bytes, unsigned in `words` and
    signed in `word`, and their four products are added."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [values[0], values[1], as_vector(context, builder, values[2], word, words)]
        if isinstance(sums.dtype, types.Float):
            return builder.fadd(operands[0], builder.fmul(*operands[1:], flags=FAST), flags=FAST)
        return (_native_byte_products if HAS_BYTE_PRODUCTS else _portable_byte_products)(builder, *operands)

    return sums(sums, words, word), emit


def _portable_byte_products(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    top = ir.Constant(sums.type, [24] * sums.type.count)
    for bits in (0, 8, 16, 24):
        to_top = ir.Constant(sums.type, [bits] * sums.type.count)
        left, right = (
            builder.lshr(builder.shl(unsigned, to_top), top),
            builder.ashr(builder.shl(signed, to_top), top),
        )
        sums = builder.add(sums, builder.mul(left, right))
    return sums


def _native_byte_products(builder: Any, *operands: Any) -> Any:
    shape = ir.FunctionType(ir.VectorType(INT, 16), [ir.VectorType(INT, 16)] * 3)
    product = cgutils.get_or_insert_function(builder.module, shape, "llvm.x86.avx512.vpdpbusd.512")
    parts = [
        builder.call(product, [pick(builder, each, each, range(at, at + 16)) for each in operands])
        for at in range(0, operands[0].type.count, 16)
    ]
    while len(parts) > 1:
        lanes = range(2 * parts[0].type.count)
        parts = [pick(builder, parts[at], parts[at + 1], lanes) for at in range(0, len(parts), 2)]
    return parts[0]
