"""Small pictures of whole taught views, and the same samples of an image.

A placement is a 2 x 3 map from a template's samples, counted from its centre, to the pyramid's level 0.
"""

import numpy as np

from dasc_ros.compiled import kernel
from dasc_ros.features.sift.keypoints import X, Y
from dasc_ros.features.sift.pyramid import axes_of, sample, square_of
from dasc_ros.geometry.affine import invert
from dasc_ros.records import Array
from dasc_ros.simd import bits_above, load, lowest_bit, store

SIDE = 32
INNER = SIDE * (SIDE - 2) - 2  # samples of a flattened plane that have four neighbours
COVERAGE = 3  # a template's planes are the pyramid's three, and then how far the object covers each sample

_POINTS = square_of(SIDE)
_TO_BYTES = np.array([1, 63, 63, 127 / 255])
_FROM_BYTES = np.array([1, 1 / 63, 1 / 63, 1 / 127], np.float32)


def packed(template: Array) -> Array:
    """Four planes as int8. The coverage comes in as 0 to 255; grey's mean is of no use and is shifted."""
    centred = template - np.array([127.5, 0, 0, 0])[:, None]
    return np.rint(centred * _TO_BYTES[:, None]).clip(-127, 127).astype(np.int8).reshape(4, SIDE, SIDE)


@kernel
def unpack(template: Array, out: Array) -> None:
    """Into (4, SIDE * SIDE) float32, with a coverage from 0 to 1."""
    values = template.reshape(4, -1)
    for plane in range(4):
        for at in range(SIDE * SIDE):
            out[plane, at] = values[plane, at] * _FROM_BYTES[plane]


@kernel
def sample_template(planes: Array, levels: Array, count: int, placement: Array, out: Array) -> None:
    """Sample the pyramid's first `count` planes into (planes, SIDE * SIDE)."""
    for plane in range(count):
        sample(planes, levels, plane, axes_of(placement), _POINTS, out[plane])


def as_columns(keypoints: Array) -> Array:
    """Points for `find_covered`: the keypoints' transpose, filled up to whole vectors with NaN."""
    points = np.full((keypoints.shape[1], len(keypoints) + -len(keypoints) % 16), np.nan, np.float32)
    points[:, : len(keypoints)] = keypoints.T
    return points


@kernel
def find_covered(template: Array, placement: Array, points: Array, found: Array, covers: Array) -> int:
    """List the points that a packed template's object covers, and how far it does, up to 1."""
    inverse = np.empty((2, 3))
    invert(placement, inverse)
    places = np.empty((2, 16), np.float32)
    count = 0
    for first in range(0, points.shape[1], 16):
        x, y = load(points, (X, first), 16), load(points, (Y, first), 16)
        bits = 0xFFFF
        for axis in range(2):
            along = x * inverse[axis, 0] + y * inverse[axis, 1] + (inverse[axis, 2] + SIDE / 2)
            bits &= bits_above(along, 0) & ~bits_above(along, SIDE - 0.001)
            store(places, (axis, 0), along)
        while bits:
            lane = lowest_bit(bits)
            bits &= bits - 1
            cover = template[COVERAGE, np.uint32(places[1, lane]), np.uint32(places[0, lane])]
            found[count] = first + lane
            covers[count] = cover * _FROM_BYTES[COVERAGE]
            count += cover > 0
    return count
