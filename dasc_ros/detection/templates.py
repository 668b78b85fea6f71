"""Small pictures of whole taught views, and how well the image agrees with one.

A placement is a 2 x 3 map from a template's samples, counted from its centre, to the pyramid's level 0.
"""

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.fitting import invert
from dasc_ros.features.sift.keypoints import X, Y
from dasc_ros.features.sift.pyramid import GREY, RED_GREEN, YELLOW_BLUE, sample, square_of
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
    frame = (
        placement[0, 2],
        placement[1, 2],
        placement[0, 0],
        placement[1, 0],
        placement[0, 1],
        placement[1, 1],
    )
    for plane in range(count):
        sample(planes, levels, plane, frame, _POINTS, out[plane])


@inlined
def moments(taught: Array, seen: Array, plane: int) -> tuple:
    """Both means, both variances and the covariance of one plane, on the object."""
    mass = np.float32(1e-6)
    a = b = aa = bb = ab = np.float32(0)
    for at in range(SIDE * SIDE):
        weight, x, y = taught[COVERAGE, at], taught[plane, at], seen[plane, at]
        mass, a, b = mass + weight, a + weight * x, b + weight * y
        aa, bb, ab = aa + weight * x * x, bb + weight * y * y, ab + weight * x * y
    a, b = a / mass, b / mass
    return a, b, abs(aa / mass - a * a), abs(bb / mass - b * b), ab / mass - a * b


@inlined
def gradient(template: Array, plane: int, at: int) -> tuple[float, float]:
    """At the sample `at + SIDE + 1`, so that no index is negative."""
    across = template[plane, at + SIDE + 2] - template[plane, at + SIDE]
    return across, template[plane, at + 2 * SIDE + 1] - template[plane, at + 1]


@inlined
def compare_shapes(taught: Array, seen: Array) -> tuple:
    """How well the gradients agree in direction, and how well the image's edges follow the outline."""
    _, _, taught_variance, seen_variance, _ = moments(taught, seen, GREY)
    taught_noise, seen_noise = np.float32(0.1 * taught_variance + 1), np.float32(0.1 * seen_variance + 1)
    agreement = energy = edge = outline = np.float32(0)
    for at in range(INNER):
        (tx, ty), (sx, sy) = gradient(taught, GREY, at), gradient(seen, GREY, at)
        (nx, ny), weight = gradient(taught, COVERAGE, at), taught[COVERAGE, at + SIDE + 1]
        taught_norm, seen_norm = tx * tx + ty * ty + taught_noise, sx * sx + sy * sy + seen_noise
        agreement += weight * (tx * sx + ty * sy) / np.sqrt(taught_norm * seen_norm)
        energy += weight * ((tx * tx + ty * ty) / taught_norm + (sx * sx + sy * sy) / seen_norm)
        across, along = nx * sx + ny * sy, nx * sy - ny * sx
        edge, outline = edge + (across * across - along * along) / seen_norm, outline + nx * nx + ny * ny
    return 2 * agreement / (energy + 1e-3), edge / (outline + 1e-3)


@inlined
def compare_colours(taught: Array, seen: Array) -> tuple[float, float, float]:
    """The correlation of the colour patterns, the distance of the mean colours, and that of the spreads."""
    shift = vividness = taught_spread = seen_spread = shared = 0.0
    for plane in range(RED_GREEN, YELLOW_BLUE + 1):
        a, b, aa, bb, ab = moments(taught, seen, plane)
        shift, vividness = shift + (a - b) ** 2, vividness + a * a + b * b + aa + bb
        taught_spread, seen_spread, shared = taught_spread + aa, seen_spread + bb, shared + ab
    return (
        shared / np.sqrt((taught_spread + 1e-3) * (seen_spread + 1e-3)),
        np.sqrt(shift / (vividness + 0.02)),
        abs(np.log((taught_spread + 2e-3) / (seen_spread + 2e-3))),
    )


def as_columns(keypoints: Array) -> Array:
    """Points for `find_covered`: the keypoints' transpose, filled up to whole vectors with NaN."""
    points = np.full((keypoints.shape[1], len(keypoints) + -len(keypoints) % 16), np.nan, np.float32)
    points[:, : len(keypoints)] = keypoints.T
    return points


@kernel
def find_covered(template: Array, placement: Array, points: Array, found: Array, covers: Array) -> int:
    """List the points that a packed template's object covers, and how far it does, up to 1."""
    inverse, places, count = np.empty((2, 3)), np.empty((2, 16), np.float32), 0
    invert(placement, inverse)
    for first in range(0, points.shape[1], 16):
        x, y, bits = load(points, (X, first), 16), load(points, (Y, first), 16), 0xFFFF
        for axis in range(2):
            along = x * inverse[axis, 0] + y * inverse[axis, 1] + (inverse[axis, 2] + SIDE / 2)
            bits &= bits_above(along, 0) & ~bits_above(along, SIDE - 0.001)
            store(places, (axis, 0), along)
        while bits:
            lane, bits = lowest_bit(bits), bits & (bits - 1)
            cover = template[COVERAGE, np.uint32(places[1, lane]), np.uint32(places[0, lane])]
            found[count], covers[count] = first + lane, cover * _FROM_BYTES[COVERAGE]
            count += cover > 0
    return count
