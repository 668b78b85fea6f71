"""The product of a word's bytes with another's, in each lane: one instruction on most CPUs."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.registry import cpu_target

from dasc_ros.simd.vectors import INT, as_vector, intrinsic, pick

MOST_PAIR = 128  # the magnitudes of two neighbouring bytes together; AVX2 would saturate on more

_BYTE = ir.IntType(8)


class _Instruction(NamedTuple):
    name: str
    lanes: int
    shift: int  # x86 takes the bytes of one side as unsigned
    operand: ir.IntType
    word: type = np.int32  # those for int16 only multiply, and the sum is a second instruction


_INSTRUCTIONS = {  # the quickest first
    "+avx512vnni": _Instruction("llvm.x86.avx512.vpdpbusd.512", 16, 128, INT),
    "+avxvnni": _Instruction("llvm.x86.avx512.vpdpbusd.256", 8, 128, INT),
    "+avx2": _Instruction("llvm.x86.avx2.pmadd.ub.sw", 16, 128, _BYTE, np.int16),
    "+ssse3": _Instruction("llvm.x86.ssse3.pmadd.ub.sw.128", 8, 128, _BYTE, np.int16),
    "+dotprod": _Instruction("llvm.aarch64.neon.sdot.v4i32.v16i8", 4, 0, _BYTE),
}
_SUM_OF_PRODUCTS = """
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
define i32 @dot(<16 x i8> %left, <16 x i8> %right) {
  %a = sext <16 x i8> %left to <16 x i32>
  %b = sext <16 x i8> %right to <16 x i32>
  %products = mul <16 x i32> %a, %b
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %products)
  ret i32 %sum
}"""


def _cpu_features() -> list[str]:
    """On ARM, LLVM knows of the byte product but does not list it, so this looks whether LLVM uses it."""
    triple, name, features = cpu_target.target_context.codegen().magic_tuple()
    if triple.startswith("aarch64"):
        machine = binding.Target.from_triple(triple).create_target_machine(name, features)
        if "sdot" in machine.emit_assembly(binding.parse_assembly(_SUM_OF_PRODUCTS)):
            features += ",+dotprod"
    return features.split(",")


CPU_FEATURES = _cpu_features()

BYTE_INSTRUCTION = next((each for feature, each in _INSTRUCTIONS.items() if feature in CPU_FEATURES), None)
BYTE_SHIFT = BYTE_INSTRUCTION.shift if BYTE_INSTRUCTION else 0
WORD: Any = BYTE_INSTRUCTION.word if BYTE_INSTRUCTION else np.int32
WORD_BYTES = np.dtype(WORD).itemsize
HAS_AVX512 = "+avx512f" in CPU_FEATURES


@intrinsic
def multiply_add(typing: Any, sums: Any, words: Any, word: Any) -> Any:
    """`sums + words * word` on WORD, whose signed bytes are multiplied in pairs and added up.

    The bytes of `words` must be stored with BYTE_SHIFT added, and the caller takes that out of the sums.
    Those of `word` keep to MOST_PAIR. Sums may wrap on the way, but the true product must fit an int16.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = (values[0], values[1], as_vector(context, builder, values[2], word, words))
        if BYTE_INSTRUCTION:
            return _native_products(builder, BYTE_INSTRUCTION, operands)
        return _portable_products(builder, *operands)

    return sums(sums, words, word), emit


def _portable_products(builder: Any, sums: Any, left: Any, right: Any) -> Any:
    """By way of 16-bit pairs, whose product LLVM knows how to make quickly."""
    count = 2 * sums.type.count
    halves, wide = ir.VectorType(ir.IntType(16), count), ir.VectorType(INT, count)

    def byte_of(words: Any, to_top: int) -> Any:
        raised = builder.shl(builder.bitcast(words, halves), ir.Constant(halves, [to_top] * count))
        return builder.sext(builder.ashr(raised, ir.Constant(halves, [8] * count)), wide)

    for to_top in (0, 8):
        products = builder.mul(byte_of(left, to_top), byte_of(right, to_top))
        even, odd = (pick(builder, products, products, range(first, count, 2)) for first in (0, 1))
        sums = builder.add(sums, builder.add(even, odd))
    return sums


def _native_products(builder: Any, instruction: _Instruction, operands: tuple[Any, ...]) -> Any:
    step, adds = instruction.lanes, instruction.word is np.int32
    part = ir.VectorType(operands[0].type.element, step)
    factor = ir.VectorType(instruction.operand, step * part.element.width // instruction.operand.width)
    shape = ir.FunctionType(part, [part] * adds + [factor, factor])
    product = cgutils.get_or_insert_function(builder.module, shape, instruction.name)
    parts = []
    for at in range(0, operands[0].type.count, step):
        sums, *words = (pick(builder, each, each, range(at, at + step)) for each in operands)
        result = builder.call(product, [sums] * adds + [builder.bitcast(each, factor) for each in words])
        parts.append(result if adds else builder.add(sums, result))
    while len(parts) > 1:
        lanes = range(2 * parts[0].type.count)
        parts = [pick(builder, parts[at], parts[at + 1], lanes) for at in range(0, len(parts), 2)]
    return parts[0]
