"""Affine maps of the plane as 2 x 3 arrays, for use inside kernels."""

import numpy as np

from dasc_ros.compiled import inlined
from dasc_ros.records import Array
from dasc_ros.simd import largest, load, maximum, repeat


@inlined
def set_map(out: Array, turn: complex, shear: complex, centre: complex) -> None:
    """`out` becomes q -> turn * q + shear * conj(q) + centre, on the complex plane."""
    out[0, 0], out[0, 1], out[0, 2] = turn.real + shear.real, shear.imag - turn.imag, centre.real
    out[1, 0], out[1, 1], out[1, 2] = turn.imag + shear.imag, turn.real - shear.real, centre.imag


@inlined
def compose(outer: Array, inner: Array, out: Array) -> None:
    """`out` becomes the map that applies `inner` and then `outer`. It may be `outer`."""
    for row in range(2):
        a, b, shift = outer[row, 0], outer[row, 1], outer[row, 2]
        for column in range(3):
            out[row, column] = a * inner[0, column] + b * inner[1, column] + shift * (column == 2)


@inlined
def invert(mapping: Array, out: Array) -> None:
    a, b, x = mapping[0, 0], mapping[0, 1], mapping[0, 2]
    c, d, y = mapping[1, 0], mapping[1, 1], mapping[1, 2]
    scale = 1 / (a * d - b * c)
    out[0, 0], out[0, 1], out[0, 2] = d * scale, -b * scale, (b * y - d * x) * scale
    out[1, 0], out[1, 1], out[1, 2] = -c * scale, a * scale, (c * x - a * y) * scale


@inlined
def mapped_box(points: Array, mapping: Array) -> tuple[float, float, float, float]:
    """The box of the mapped `points`: a row of x and a row of y, in whole vectors of 8."""
    left = top = right = bottom = repeat(np.float32(-np.inf), 8)  # the first two are negated
    for at in range(0, points.shape[1], 8):
        along, down = load(points, (0, at), 8), load(points, (1, at), 8)
        x = along * mapping[0, 0] + down * mapping[0, 1] + mapping[0, 2]
        y = along * mapping[1, 0] + down * mapping[1, 1] + mapping[1, 2]
        left, right = maximum(x * -1, left), maximum(x, right)
        top, bottom = maximum(y * -1, top), maximum(y, bottom)
    return -largest(left), -largest(top), largest(right), largest(bottom)
