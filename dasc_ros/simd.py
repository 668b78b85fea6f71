"""Short vectors for kernels whose loops are too brief for the compiler to vectorise well.

They are LLVM's generic vectors, which it maps to AVX, SSE or NEON. They take `+`, `-`, `*` and `/`,
also with a scalar on the right. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

HAS_BYTE_PRODUCTS = "+avx512vnni" in cpu_target.target_context.codegen().magic_tuple()[2]

_INT = ir.IntType(32)
_FAST = ("contract", "reassoc", "arcp", "nsz")


class _Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes)))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: _Vector) -> Any:
    if isinstance(kind, _Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, kind, vector.dtype), _INT(0))
    return _pick(builder, first, blank, [0] * vector.lanes)


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: _Vector) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    is_tuple = isinstance(index_type, types.BaseTuple)
    parts = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True) if is_tuple else None
    index = [context.cast(builder, *part, types.intp) for part in parts or [(values[1], index_type)]]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`lanes` neighbours in memory, from `array[index]` on. `lanes` is a constant power of two."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = _Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, vector), align=1)

    return vector(array, index, lanes), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=1)

    return (types.void(array, index, vector), emit) if array.dtype == vector.dtype else None


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring `array[index]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = builder.bitcast(
            _address(context, builder, signature, values, _Vector(array.dtype, 1)), cgutils.voidptr_t
        )
        shape = ir.FunctionType(ir.VoidType(), [pointer.type, _INT, _INT, _INT])
        fetch = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0i8")
        builder.call(fetch, [pointer, _INT(0), _INT(3), _INT(1)])  # to read, to keep, of data

    return types.void(array, index), emit


@intrinsic(prefer_literal=True)
def repeat(typing: Any, value: Any, lanes: Any) -> Any:
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = _Vector(value, lanes.literal_value)
    return vector(value, lanes), lambda c, b, _, values: _as_vector(c, b, values[0], value, vector)


@intrinsic
def converted(typing: Any, vector: Any, kind: Any) -> Any:
    """Signed integers or floats as floats that are no narrower; or floats cut down to int16."""
    result = _Vector(kind.dtype, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if isinstance(result.dtype, types.Integer):
            return builder.fptosi(values[0], context.get_value_type(result))
        convert = builder.fpext if isinstance(vector.dtype, types.Float) else builder.sitofp
        return convert(values[0], context.get_value_type(result))

    return result(vector, kind), emit


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rest = values[0]
        while (half := rest.type.count // 2) > 0:
            low, high = (_pick(builder, rest, rest, range(at, at + half)) for at in (0, half))
            rest = builder.fadd(low, high, flags=_FAST)
        return builder.extract_element(rest, _INT(0))

    return vector.dtype(vector), emit


@intrinsic
def totals(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The `total` of each, as a vector of four, for little more than the cost of one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = [_pick(builder, *values[at : at + 2], range(2 * a.lanes)) for at in (0, 2)]
        rest = _pick(builder, *halves, range(4 * a.lanes))
        while (half := rest.type.count // 8) > 0:
            lanes = [2 * half * part + at for part in range(4) for at in range(half)]
            low, high = (_pick(builder, rest, rest, [lane + shift for lane in lanes]) for shift in (0, half))
            rest = builder.fadd(low, high, flags=_FAST)
        return rest

    return _Vector(a.dtype, 4)(a, b, c, d), emit


def _greater(builder: Any, left: Any, right: Any) -> Any:
    is_whole = isinstance(left.type.element, ir.IntType)
    return (builder.icmp_signed if is_whole else builder.fcmp_ordered)(">", left, right)


@intrinsic
def bits_above(typing: Any, vector: Any, bound: Any) -> Any:
    """Bit i tells whether lane i exceeds `bound`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        above = _greater(builder, values[0], _as_vector(context, builder, values[1], bound, vector))
        return builder.zext(builder.bitcast(above, ir.IntType(vector.lanes)), ir.IntType(64))

    return types.int64(vector, bound), emit


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def multiply_add(typing: Any, sums: Any, words: Any, word: Any) -> Any:
    """`sums + words * word` on floats. On int32 each word is four bytes, unsigned in `words` and
    signed in `word`, and their four products are added."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [values[0], values[1], _as_vector(context, builder, values[2], word, words)]
        if isinstance(sums.dtype, types.Float):
            return builder.fadd(operands[0], builder.fmul(*operands[1:], flags=_FAST), flags=_FAST)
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
    shape = ir.FunctionType(ir.VectorType(_INT, 16), [ir.VectorType(_INT, 16)] * 3)
    product = cgutils.get_or_insert_function(builder.module, shape, "llvm.x86.avx512.vpdpbusd.512")
    parts = [
        builder.call(product, [_pick(builder, each, each, range(at, at + 16)) for each in operands])
        for at in range(0, operands[0].type.count, 16)
    ]
    while len(parts) > 1:
        lanes = range(2 * parts[0].type.count)
        parts = [_pick(builder, parts[at], parts[at + 1], lanes) for at in range(0, len(parts), 2)]
    return parts[0]


@intrinsic
def interpolate(typing: Any, pixels: Any, stride: Any, x: Any, y: Any) -> Any:
    """Bilinear samples of a flattened float32 image with `stride` columns, at positions of 0 or more."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, whole = (
            context.make_array(pixels)(context, builder, values[0]).data,
            _Vector(types.int32, x.lanes),
        )
        column, row = (builder.fptosi(each, context.get_value_type(whole)) for each in values[2:])
        offsets = builder.add(
            builder.mul(row, _as_vector(context, builder, values[1], stride, whole)), column
        )
        across = builder.fsub(values[2], builder.sitofp(column, values[2].type))
        down = builder.fsub(values[3], builder.sitofp(row, values[3].type))
        lines = (data, builder.gep(data, [values[1]]))
        above, below = (_blend(builder, *_neighbours(builder, line, offsets), across) for line in lines)
        return _blend(builder, above, below, down)

    return x(pixels, stride, x, y), emit


def _neighbours(builder: Any, data: Any, offsets: Any) -> tuple[Any, Any]:
    """The floats at `offsets` and those after them, fetched in pairs."""
    lanes, pair = offsets.type.count, ir.DoubleType()
    pairs = ir.Constant(ir.VectorType(pair, lanes), ir.Undefined)
    for lane in map(_INT, range(lanes)):
        pointer = builder.gep(data, [builder.zext(builder.extract_element(offsets, lane), ir.IntType(64))])
        pairs = builder.insert_element(
            pairs, builder.load(builder.bitcast(pointer, pair.as_pointer()), align=1), lane
        )
    both = builder.bitcast(pairs, ir.VectorType(ir.FloatType(), 2 * lanes))
    return _pick(builder, both, both, range(0, 2 * lanes, 2)), _pick(
        builder, both, both, range(1, 2 * lanes, 2)
    )


def _blend(builder: Any, first: Any, second: Any, share: Any) -> Any:
    return builder.fadd(first, builder.fmul(builder.fsub(second, first), share, flags=_FAST), flags=_FAST)


def _lanewise(combine: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return combine(builder, values[0], _as_vector(context, builder, values[1], right, left))

        return left(left, right), emit

    return apply


def _define(operation: Any, instruction: str) -> None:
    apply = _lanewise(lambda builder, left, right: getattr(builder, instruction)(left, right, flags=_FAST))

    @overload(operation)
    def on_vectors(left, right):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda left, right: apply(left, right)) if isinstance(left, _Vector) else None


# Where the left side is NaN, both give the right.
maximum = _lanewise(lambda builder, left, right: builder.select(_greater(builder, left, right), left, right))
minimum = _lanewise(lambda builder, left, right: builder.select(_greater(builder, right, left), left, right))
_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
