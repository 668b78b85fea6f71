"""Slides and warps a template until it lies on the image: Lucas-Kanade, blind to brightness and contrast."""

import numpy as np

from dasc_ros.coding.elimination import solve_in_place
from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.likeness import gradient, moments
from dasc_ros.detection.templates import COVERAGE, INNER, SIDE
from dasc_ros.features.sift.pyramid import GREY
from dasc_ros.geometry.affine import compose
from dasc_ros.records import Array

_DAMPING = (400.0, 400.0, 2.0)  # of an axis's two linear terms and its shift: plain pictures barely move
_OVERSHOOT = 1.5  # steps fall short where the pictures differ


@inlined
def _linearise(taught: Array, seen: Array, terms: Array) -> None:
    """Rows 0-5: each sample's change with the six terms of the warp. Row 6: its error."""
    grey = moments(taught, seen, GREY)
    taught_gain = np.float32((grey.taught_variance + 1) ** -0.5)
    seen_gain = np.float32((grey.seen_variance + 1) ** -0.5)
    offset = np.float32(grey.taught_mean * taught_gain - grey.seen_mean * seen_gain)
    middle = np.float32((SIDE - 1) / 2)
    for at in range(INNER):
        here = at + SIDE + 1
        error = taught[GREY, here] * taught_gain - seen[GREY, here] * seen_gain - offset
        trust = np.sqrt(taught[COVERAGE, here] / (np.float32(1) + error * error))  # less where it is hidden
        tx, ty = gradient(taught, GREY, at)
        sx, sy = gradient(seen, GREY, at)
        dx = trust * (tx * taught_gain + sx * seen_gain) * np.float32(0.25)
        dy = trust * (ty * taught_gain + sy * seen_gain) * np.float32(0.25)
        x = np.float32(np.int32(here % SIDE)) - middle
        y = np.float32(np.int32(here // SIDE)) - middle
        terms[at], terms[INNER + at], terms[2 * INNER + at] = dx * x, dx * y, dx
        terms[3 * INNER + at], terms[4 * INNER + at], terms[5 * INNER + at] = dy * x, dy * y, dy
        terms[6 * INNER + at] = error * trust


@kernel
def align(taught: Array, seen: Array, placement: Array, scratch: Array) -> None:
    """Take one step, changing `placement`. `scratch` has room for 7 * INNER float32."""
    _linearise(taught, seen, scratch)
    terms = scratch.reshape(7, INNER)
    system = np.empty((7, 7))
    for row in range(6):
        for column in range(row, 7):
            product = np.float32(0)
            for at in range(INNER):
                product += terms[row, at] * terms[column, at]
            system[row, column] = system[column, row] = product + _DAMPING[row % 3] * (row == column)
    solve_in_place(system, 6)
    step = np.empty((2, 3))
    for row in range(6):
        step[row // 3, row % 3] = _OVERSHOOT * system[row, 6] + (row % 4 == 0)
    compose(placement, step, placement)
