"""The vector type, with its loads, stores and arithmetic."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from dasc_ros.compiled import inlined

intrinsic: Any = extending.intrinsic  # its own annotations do not know that callers omit `typing`

_Combine = Callable[[Any, Any, Any], Any]  # emits an operation on two vectors, given the builder

INT = ir.IntType(32)
FAST = ("contract", "reassoc", "arcp", "nsz")


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT, len(lanes)), list(lanes)))


def as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, kind, vector.dtype), INT(0))
    return pick(builder, first, blank, [0] * vector.lanes)


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Vector) -> Any:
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
    vector = Vector(array.dtype, lanes.literal_value)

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
            _address(context, builder, signature, values, Vector(array.dtype, 1)), cgutils.voidptr_t
        )
        shape = ir.FunctionType(ir.VoidType(), [pointer.type, INT, INT, INT])
        fetch = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0i8")
        builder.call(fetch, [pointer, INT(0), INT(3), INT(1)])  # to read, to keep, of data

    return types.void(array, index), emit


@intrinsic(prefer_literal=True)
def repeat(typing: Any, value: Any, lanes: Any) -> Any:
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(value, lanes.literal_value)
    return vector(value, lanes), lambda c, b, _, values: as_vector(c, b, values[0], value, vector)


@intrinsic
def converted(typing: Any, vector: Any, kind: Any) -> Any:
    """Signed integers or floats as floats that are no narrower; or integers cut down."""
    result = Vector(kind.dtype, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if isinstance(result.dtype, types.Integer):
            return builder.trunc(values[0], context.get_value_type(result))
        convert = builder.fpext if isinstance(vector.dtype, types.Float) else builder.sitofp
        return convert(values[0], context.get_value_type(result))

    return result(vector, kind), emit


def _compared(builder: Any, comparison: str, left: Any, right: Any) -> Any:
    is_whole = isinstance(left.type.element, ir.IntType)
    return (builder.icmp_signed if is_whole else builder.fcmp_ordered)(comparison, left, right)


def _greater(builder: Any, left: Any, right: Any) -> Any:
    return _compared(builder, ">", left, right)


def _equal(builder: Any, left: Any, right: Any) -> Any:
    return _compared(builder, "==", left, right)


def _as_bits(test: _Combine) -> Any:
    @intrinsic
    def apply(typing: Any, vector: Any, bound: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            holds = test(builder, values[0], as_vector(context, builder, values[1], bound, vector))
            return builder.zext(builder.bitcast(holds, ir.IntType(vector.lanes)), ir.IntType(64))

        return types.int64(vector, bound), emit

    return apply


bits_above, bits_equal = _as_bits(_greater), _as_bits(_equal)  # bit i is lane i's answer


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def where_above(typing: Any, vector: Any, bound: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if `vector` exceeds `bound`, else `otherwise`. The others may be scalars."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        own = [
            as_vector(context, builder, *each, vector) for each in zip(values, signature.args, strict=True)
        ]
        return builder.select(_greater(builder, own[0], own[1]), own[2], own[3])

    return vector(vector, bound, then, otherwise), emit


def _lane_test(context: Any, builder: Any, comparison: str, number: Any, kind: Any, lanes: int) -> Any:
    """Compares each lane's own number with `number`."""
    numbers = ir.Constant(ir.VectorType(INT, lanes), list(range(lanes)))
    return builder.icmp_signed(
        comparison, numbers, as_vector(context, builder, number, kind, Vector(types.int32, lanes))
    )


@intrinsic
def with_lane(typing: Any, vector: Any, lane: Any, value: Any) -> Any:
    """`value` in one lane, if there is such a lane. A store of one number would stall the next load."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_own = _lane_test(context, builder, "==", values[1], lane, vector.lanes)
        return builder.select(is_own, as_vector(context, builder, values[2], value, vector), values[0])

    return vector(vector, lane, value), emit


@intrinsic
def with_inserted(typing: Any, vector: Any, lane: Any, last: Any, value: Any) -> Any:
    """`value` in `lane`, whose own and the next move up as far as `last`. If that lies before, no change."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def test(comparison: str, at: int) -> Any:
            return _lane_test(context, builder, comparison, values[at], signature.args[at], vector.lanes)

        moved = pick(builder, values[0], values[0], [0, *range(vector.lanes - 1)])
        new = builder.select(test("==", 1), as_vector(context, builder, values[3], value, vector), moved)
        return builder.select(builder.and_(test(">=", 1), test("<=", 2)), new, values[0])

    return vector(vector, lane, last, value), emit


@intrinsic
def first_lanes(typing: Any, vector: Any, count: Any) -> Any:
    """With zeros in the lanes from `count` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_kept = _lane_test(context, builder, "<", values[1], count, vector.lanes)
        return builder.select(is_kept, values[0], ir.Constant(values[0].type, None))

    return vector(vector, count), emit


@intrinsic
def only_lanes(typing: Any, vector: Any, bits: Any) -> Any:
    """With zeros in the lanes whose bit is not set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = builder.trunc(values[1], ir.IntType(vector.lanes))
        is_kept = builder.bitcast(mask, ir.VectorType(ir.IntType(1), vector.lanes))
        return builder.select(is_kept, values[0], ir.Constant(values[0].type, None))

    return vector(vector, types.int64), emit


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(_greater(builder, left, right), left, right)


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(_greater(builder, right, left), left, right)


def _arithmetic(instruction: str) -> _Combine:
    def combine(builder: Any, left: Any, right: Any) -> Any:
        if isinstance(left.type.element, ir.IntType):
            return getattr(builder, instruction)(left, right)
        return getattr(builder, f"f{instruction}")(left, right, flags=FAST)

    return combine


def _lanewise(combine: _Combine) -> Any:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return combine(builder, values[0], as_vector(context, builder, values[1], right, left))

        return left(left, right), emit

    return apply


def _over_lanes(combine: _Combine) -> Any:
    @intrinsic
    def apply(typing: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            rest = values[0]
            while (half := rest.type.count // 2) > 0:
                rest = combine(
                    builder, *(pick(builder, rest, rest, range(at, at + half)) for at in (0, half))
                )
            return builder.extract_element(rest, INT(0))

        return vector.dtype(vector), emit

    return apply


def _define(operation: Any, instruction: str) -> None:
    apply = _lanewise(_arithmetic(instruction))

    @overload(operation)
    def on_vectors(left, right):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda left, right: apply(left, right)) if isinstance(left, Vector) else None


maximum, minimum = _lanewise(_larger), _lanewise(_smaller)  # where the left side is NaN, both give the right
total, largest = _over_lanes(_arithmetic("add")), _over_lanes(_larger)


@inlined
def peak_of(vector: Any) -> tuple[int, Any]:
    """The first lane that holds the largest value, and that value."""
    peak = largest(vector)
    return lowest_bit(~bits_above(vector * -1, -peak)), peak


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")
_define(operator.truediv, "div")
