"""Vectors as four parts side by side, for products of four rows at a time."""

from typing import Any

from numba import types

from dasc_ros.simd.vectors import FAST, Vector, intrinsic, pick


@intrinsic
def joined(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = [pick(builder, values[at], values[at + 1], range(2 * a.lanes)) for at in (0, 2)]
        return pick(builder, halves[0], halves[1], range(4 * a.lanes))

    return Vector(a.dtype, 4 * a.lanes)(a, b, c, d), emit


@intrinsic
def quarters(typing: Any, vector: Any) -> Any:
    """Undoes `joined`."""
    lanes = vector.lanes // 4
    result = types.UniTuple(Vector(vector.dtype, lanes), 4)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [pick(builder, values[0], values[0], range(at * lanes, (at + 1) * lanes)) for at in range(4)]
        return context.make_tuple(builder, result, parts)

    return result(vector), emit


@intrinsic
def transposed(typing: Any, block: Any) -> Any:
    """Of 16 lanes, as four rows of four."""
    lanes = [4 * row + column for column in range(4) for row in range(4)]
    return block(block), lambda _, builder, __, values: pick(builder, values[0], values[0], lanes)


@intrinsic(prefer_literal=True)
def totals(typing: Any, vector: Any, parts: Any) -> Any:
    """The `total` of each of so many equal parts, for far less than the cost of each alone."""
    if not isinstance(parts, types.IntegerLiteral):
        return None
    count = parts.literal_value

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rest = values[0]
        while (half := rest.type.count // (2 * count)) > 0:
            lanes = [2 * half * part + at for part in range(count) for at in range(half)]
            low, high = (pick(builder, rest, rest, [lane + shift for lane in lanes]) for shift in (0, half))
            rest = builder.fadd(low, high, flags=FAST)
        return rest

    return Vector(vector.dtype, count)(vector, parts), emit
