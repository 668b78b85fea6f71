"""One robust Gauss-Newton step on a pose, for kernels.

Here a pose is 3 x 4, from the middle of the object's box to the closeup's camera, in diameters. A step shifts
it along that camera's axes, and turns it about them at the object's middle. Each row of `equations` asks for
one thing: six factors of the step, the wanted sum in standard deviations, and a weight.

The rows of the rim share a seventh unknown: how far outside the model's rim the image's lies. A scan is a
little fatter or leaner than the real thing, and blur moves a rim too. Neither must pass for distance.
"""

from typing import NamedTuple

import numpy as np

from dasc_ros.coding.elimination import solve_in_place
from dasc_ros.compiled import inlined, kernel
from dasc_ros.pose.closeup import Closeup
from dasc_ros.records import Array
from dasc_ros.simd import load, repeat, store, total

Vector3 = tuple[float, float, float]

ROW = 8
_WANTED, _WEIGHT = 6, 7
_REWEIGHTINGS = 3
_NEAREST = 0.05  # diameters from the camera


class Rim(NamedTuple):
    rows: int  # the first so many equations are the rim's
    slack: float  # the standard deviation of its offset, in theirs


NO_RIM = Rim(0, 0.0)


@inlined
def turned(pose: Array, x: float, y: float, z: float) -> Vector3:
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z,
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z,
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z,
    )


@inlined
def turned_at(pose: Array, vectors: Array, side: int, at: int) -> Vector3:
    return turned(pose, vectors[side, at, 0], vectors[side, at, 1], vectors[side, at, 2])


@inlined
def projected(closeup: Closeup, pose: Array, arm: Vector3) -> Vector3:
    """The pixel and the depth of the point that lies `arm` from the object's middle."""
    depth = max(arm[2] + pose[2, 3], _NEAREST)
    scale = closeup.focal / depth
    x, y = (arm[0] + pose[0, 3]) * scale, (arm[1] + pose[1, 3]) * scale
    return x + closeup.centre[0], y + closeup.centre[1], depth


@inlined
def nearest_side(directions: Array, pose: Array) -> int:
    x = pose[0, 0] * pose[0, 3] + pose[1, 0] * pose[1, 3] + pose[2, 0] * pose[2, 3]
    y = pose[0, 1] * pose[0, 3] + pose[1, 1] * pose[1, 3] + pose[2, 1] * pose[2, 3]
    z = pose[0, 2] * pose[0, 3] + pose[1, 2] * pose[1, 3] + pose[2, 2] * pose[2, 3]
    best, most = 0, -np.inf
    for side in range(len(directions)):
        along = directions[side, 0] * x + directions[side, 1] * y + directions[side, 2] * z
        if along > most:
            best, most = side, along
    return best


@inlined
def trace_between(first: Array, second: Array) -> float:
    """Of the rotation between two poses: 1 + 2 cos(angle)."""
    trace = 0.0
    for row in range(3):
        for column in range(3):
            trace += first[row, column] * second[row, column]
    return trace


@inlined
def ask_motion(row: Array, arm: Vector3, along: Vector3, wanted: float, weight: float) -> None:
    """Ask that the point at `arm` move so that its motion's product with `along` is `wanted`."""
    row[0], row[1], row[2] = along
    row[3] = arm[1] * along[2] - arm[2] * along[1]
    row[4] = arm[2] * along[0] - arm[0] * along[2]
    row[5] = arm[0] * along[1] - arm[1] * along[0]
    row[_WANTED], row[_WEIGHT] = wanted, weight


@inlined
def pixel_motion(closeup: Closeup, seen: Vector3, across: float, down: float) -> Vector3:
    """How far a point that is `projected` to `seen` goes along (across, down) when it moves."""
    outwards = (seen[0] - closeup.centre[0]) * across + (seen[1] - closeup.centre[1]) * down
    return closeup.focal * across / seen[2], closeup.focal * down / seen[2], -outwards / seen[2]


@kernel
def take_step(equations: Array, rim: Rim, freedom: float, pose: Array, information: Array) -> np.float32:
    """Changes `pose`, fills in the equations' 6 x 6 `information` about it, and returns the rim's offset.

    Where they say nothing, the pose moves by about `freedom` diameters or radians at most.
    """
    sums, system = np.empty((7, ROW), np.float32), np.empty((6, 7))
    step, offset = np.zeros(ROW, np.float32), np.float32(0)
    step[_WANTED] = -1
    for reweighting in range(_REWEIGHTINGS):
        rim_weight = _sum_up(equations, rim.rows, step, offset, np.float32(0.25 * 2**reweighting), sums)
        variance = rim.slack**2 / (1 + rim.slack**2 * rim_weight)
        for row in range(6):
            for column in range(7):  # Schur's complement takes the offset out
                system[row, column] = sums[row, column] - variance * sums[6, row] * sums[6, column]
            for column in range(6):
                information[row, column] = system[row, column]
            system[row, row] += (freedom * (pose[2, 3] / 2 if row == 2 else 1)) ** -2
        solve_in_place(system, 6)
        for row in range(6):
            step[row] = system[row, 6]
        offset = np.float32(-variance * total(load(sums, (6, 0), ROW) * load(step, 0, ROW)))
    move(pose, step)
    return offset


@inlined
def _sum_up(
    equations: Array, rims: int, step: Array, offset: np.float32, strictness: np.float32, sums: Array
) -> np.float32:
    """The normal equations, with Cauchy's weights for what is left unmet. Returns the rim's weight."""
    a = b = c = d = e = f = of_rim = repeat(np.float32(0), ROW)
    rim_weight = np.float32(0)
    for at in range(len(equations)):
        row, is_rim = load(equations, (at, 0), ROW), np.float32(at < rims)
        error = total(row * load(step, 0, ROW)) + is_rim * offset
        weight = equations[at, _WEIGHT] / (np.float32(1) + strictness * error * error)
        row = row * weight
        a, b, c = a + row * equations[at, 0], b + row * equations[at, 1], c + row * equations[at, 2]
        d, e, f = d + row * equations[at, 3], e + row * equations[at, 4], f + row * equations[at, 5]
        of_rim, rim_weight = of_rim + row * is_rim, rim_weight + weight * is_rim
    for at, row in enumerate((a, b, c, d, e, f, of_rim)):
        store(sums, (at, 0), row)
    return rim_weight


@inlined
def move(pose: Array, step: Array) -> None:
    """Turns by Cayley's formula, which gives an exact rotation without a sine."""
    x, y, z = np.float64(step[3]) / 2, np.float64(step[4]) / 2, np.float64(step[5]) / 2
    gain = 2 / (1 + x * x + y * y + z * z)
    for column in range(3):
        a, b, c = pose[0, column], pose[1, column], pose[2, column]
        d, e, f = y * c - z * b, z * a - x * c, x * b - y * a
        pose[0, column] += gain * (d + y * f - z * e)
        pose[1, column] += gain * (e + z * d - x * f)
        pose[2, column] += gain * (f + x * e - y * d)
    pose[0, 3] += step[0]
    pose[1, 3] += step[1]
    pose[2, 3] = max(pose[2, 3] + step[2], 0.5 * pose[2, 3])
