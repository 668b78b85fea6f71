"""How well the image agrees with a template. Both are (planes, SIDE * SIDE), as `templates` makes them."""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import inlined
from dasc_ros.detection.templates import COVERAGE, INNER, SIDE
from dasc_ros.features.sift.pyramid import GREY, RED_GREEN, YELLOW_BLUE
from dasc_ros.records import Array

_FAINT = 0.1  # of a picture's variance: a weaker gradient counts less, as its direction is mostly noise


class Moments(NamedTuple):
    """Of one plane, on the object."""

    taught_mean: float
    seen_mean: float
    taught_variance: float
    seen_variance: float
    covariance: float


class Likeness(NamedTuple):
    gradients: float  # how well they agree in direction, up to 1
    outline: float  # how well the image's edges follow it, up to 1
    colour_pattern: float  # the correlation of the colours
    colour_shift: float  # the distance of their means, against how vivid they are
    colour_spread: float  # the distance of their variances' logarithms


@inlined
def compare(taught: Array, seen: Array) -> Likeness:
    gradients, outline = _compare_shapes(taught, seen)
    pattern, shift, spread = _compare_colours(taught, seen)
    return Likeness(gradients, outline, pattern, shift, spread)


@inlined
def moments(taught: Array, seen: Array, plane: int) -> Moments:
    mass = np.float32(1e-6)
    a = b = aa = bb = ab = np.float32(0)
    for at in range(SIDE * SIDE):
        weight, x, y = taught[COVERAGE, at], taught[plane, at], seen[plane, at]
        mass += weight
        a += weight * x
        b += weight * y
        aa += weight * x * x
        bb += weight * y * y
        ab += weight * x * y
    a, b = a / mass, b / mass
    taught_variance, seen_variance = abs(aa / mass - a * a), abs(bb / mass - b * b)
    return Moments(float(a), float(b), float(taught_variance), float(seen_variance), float(ab / mass - a * b))


@inlined
def gradient(template: Array, plane: int, at: int) -> tuple[float, float]:
    """At the sample `at + SIDE + 1`, so that no index is negative."""
    across = template[plane, at + SIDE + 2] - template[plane, at + SIDE]
    down = template[plane, at + 2 * SIDE + 1] - template[plane, at + 1]
    return across, down


@inlined
def _compare_shapes(taught: Array, seen: Array) -> tuple[float, float]:
    grey = moments(taught, seen, GREY)
    taught_noise = np.float32(_FAINT * grey.taught_variance + 1)
    seen_noise = np.float32(_FAINT * grey.seen_variance + 1)
    agreement = energy = edge = outline = np.float32(0)
    for at in range(INNER):
        tx, ty = gradient(taught, GREY, at)
        sx, sy = gradient(seen, GREY, at)
        nx, ny = gradient(taught, COVERAGE, at)
        weight = taught[COVERAGE, at + SIDE + 1]
        taught_norm = tx * tx + ty * ty + taught_noise
        seen_norm = sx * sx + sy * sy + seen_noise
        agreement += weight * (tx * sx + ty * sy) / np.sqrt(taught_norm * seen_norm)
        energy += weight * ((tx * tx + ty * ty) / taught_norm + (sx * sx + sy * sy) / seen_norm)
        across, along = nx * sx + ny * sy, nx * sy - ny * sx
        edge += (across * across - along * along) / seen_norm
        outline = outline + nx * nx + ny * ny
    return float(2 * agreement / (energy + 1e-3)), float(edge / (outline + 1e-3))


@inlined
def _compare_colours(taught: Array, seen: Array) -> tuple[float, float, float]:
    """The small terms keep a nearly grey object's noise from counting as a difference."""
    shift = vividness = taught_spread = seen_spread = shared = 0.0
    for plane in range(RED_GREEN, YELLOW_BLUE + 1):
        colour = moments(taught, seen, plane)
        shift += (colour.taught_mean - colour.seen_mean) ** 2
        vividness = vividness + colour.taught_mean * colour.taught_mean + colour.seen_mean * colour.seen_mean
        vividness = vividness + colour.taught_variance + colour.seen_variance
        taught_spread += colour.taught_variance
        seen_spread += colour.seen_variance
        shared += colour.covariance
    return (
        shared / np.sqrt((taught_spread + 1e-3) * (seen_spread + 1e-3)),
        np.sqrt(shift / (vividness + 0.02)),
        abs(np.log((taught_spread + 2e-3) / (seen_spread + 2e-3))),
    )
