"""Reads an image between its pixels, at a vector of places."""

from typing import Any

from llvmlite import ir
from numba import types

from dasc_ros.simd.vectors import FAST, INT, Vector, as_vector, intrinsic, pick


@intrinsic
def interpolate(typing: Any, pixels: Any, stride: Any, x: Any, y: Any) -> Any:
    """Bilinear samples of a flattened float32 image with `stride` columns, at positions of 0 or more."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(pixels)(context, builder, values[0]).data
        whole = Vector(types.int32, x.lanes)
        column, row = (builder.fptosi(each, context.get_value_type(whole)) for each in values[2:])
        offsets = builder.add(builder.mul(row, as_vector(context, builder, values[1], stride, whole)), column)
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
    for lane in map(INT, range(lanes)):
        pointer = builder.gep(data, [builder.zext(builder.extract_element(offsets, lane), ir.IntType(64))])
        pairs = builder.insert_element(
            pairs, builder.load(builder.bitcast(pointer, pair.as_pointer()), align=1), lane
        )
    both = builder.bitcast(pairs, ir.VectorType(ir.FloatType(), 2 * lanes))
    return pick(builder, both, both, range(0, 2 * lanes, 2)), pick(
        builder, both, both, range(1, 2 * lanes, 2)
    )


def _blend(builder: Any, first: Any, second: Any, share: Any) -> Any:
    return builder.fadd(first, builder.fmul(builder.fsub(second, first), share, flags=FAST), flags=FAST)
