"""First poses from matched features. A single match tells a rough pose: its view's, turned and scaled."""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.pose.closeup import Closeup
from dasc_ros.pose.shape import Shape
from dasc_ros.pose.steps import (
    NO_RIM,
    ROW,
    ask_motion,
    move,
    pixel_motion,
    projected,
    take_step,
    trace_between,
    turned,
)
from dasc_ros.records import Array

_SEEDS = 32  # the strongest matches, whose poses are tried
_GROUPS = 4
_ROUGH_REACH = 14.0  # pixels by which one match's pose misses the other right matches
_SAME_ROTATION = 2.0  # the trace of the rotation between two: 60 degrees
_SPREADS = (8.0, 6.0, 4.0, 3.0, 2.0, 1.5)  # pixels, step by step
_ONE_PIXEL = np.array([1.0, 0.0])
_FREEDOM = 0.3
# A flat face looks much the same when it leans the other way. One of these steps leads to that pose.
_TILTS = np.pad(0.75 * np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]), ((0, 0), (3, 1)))


class PointMatches(NamedTuple):
    """Features of a frame that match points on an object, strongest first."""

    pixels: Array  # (N, 2)
    points: Array  # (N, 3), in the object's frame
    weights: Array  # (N,)
    rotations: Array  # (N, 3, 3): of the view in which each point was taught
    turns: Array  # (N,) complex: how the frame shows that view turned, and its pixels a metre


class Landmarks(NamedTuple):
    """The same for a closeup."""

    pixels: Array  # (N, 2)
    points: Array  # (N, 3): from the middle of its box, in diameters
    weights: Array  # (N,)
    rotations: Array  # (N, 3, 3): what each alone says of the pose
    distances: Array  # (N,)


_NO_LANDMARKS = Landmarks(np.zeros((0, 2)), np.zeros((0, 3)), np.zeros(0), np.zeros((0, 3, 3)), np.zeros(0))


def landmarks_in(
    closeup: Closeup, camera: Intrinsics, shape: Shape, matches: PointMatches | None
) -> Landmarks:
    if matches is None or not len(matches.weights):
        return _NO_LANDMARKS
    rays = camera.rays(np.concatenate([matches.pixels, matches.pixels[:1] + _ONE_PIXEL]))
    return _landmarks(matches, rays, closeup, np.array(shape.middle), shape.diameter)


@kernel
def _landmarks(
    matches: PointMatches, rays: Array, closeup: Closeup, middle: Array, diameter: float
) -> Landmarks:
    """`rays` are the matches', and then that of the pixel beside the first."""
    count, pixels = len(rays) - 1, np.empty((len(rays), 2))
    for at in range(len(rays)):
        x, y, z = turned(closeup.rotation, rays[at, 0], rays[at, 1], 1.0)
        pixels[at, 0] = closeup.focal * x / z + closeup.centre[0]
        pixels[at, 1] = closeup.focal * y / z + closeup.centre[1]
    to_closeup = complex(pixels[count, 0] - pixels[0, 0], pixels[count, 1] - pixels[0, 1])
    found = Landmarks(
        pixels[:count], np.empty((count, 3)), np.empty(count), np.empty((count, 3, 3)), np.empty(count)
    )
    for at in range(count):
        turn = matches.turns[at] * to_closeup * diameter
        taught, own = matches.rotations[at], found.rotations[at]
        found.weights[at], found.distances[at] = matches.weights[at], closeup.focal / abs(turn)
        for axis in range(3):
            found.points[at, axis] = (matches.points[at, axis] - middle[axis]) / diameter
            rolled = complex(taught[0, axis], taught[1, axis]) * turn * (found.distances[at] / closeup.focal)
            own[0, axis], own[1, axis], own[2, axis] = rolled.real, rolled.imag, taught[2, axis]
    return found


@kernel
def starts_from(landmarks: Landmarks, closeup: Closeup) -> Array:
    """(N, 3, 4) poses, each fitted to a group of matches that agree: the best group's come first."""
    count = len(landmarks.weights)
    seeds, agreement = np.empty((min(count, _SEEDS), 3, 4)), np.zeros((min(count, _SEEDS), count))
    for seed in range(len(seeds)):
        _pose_of(landmarks, seed, closeup, seeds[seed])
        for at in range(count):
            if trace_between(landmarks.rotations[at], seeds[seed]) > _SAME_ROTATION:
                agreement[seed, at] = closeness(landmarks, at, closeup, seeds[seed], _ROUGH_REACH)
    starts, unexplained = np.empty((len(_TILTS) + _GROUPS if count else 0, 3, 4)), landmarks.weights.copy()
    equations, information = np.empty((2 * count, ROW), np.float32), np.empty((6, 6))
    best = 0
    for number, start in enumerate(starts):
        if 0 < number <= len(_TILTS):
            _set_rotation(start, starts[0])
            move(start, _TILTS[number - 1])
            _lay_on(landmarks, best, closeup, start)
        else:
            best = _best_supported(agreement, unexplained)
            _pose_of(landmarks, best, closeup, start)
            for at in range(count):
                unexplained[at] *= 1 - agreement[best, at]
        for spread in _SPREADS:
            asked = ask_landmarks(landmarks, closeup, start, spread, equations)
            take_step(equations[:asked], NO_RIM, _FREEDOM, start, information)
    return starts


@inlined
def _pose_of(landmarks: Landmarks, at: int, closeup: Closeup, pose: Array) -> None:
    _set_rotation(pose, landmarks.rotations[at])
    _lay_on(landmarks, at, closeup, pose)


@inlined
def _set_rotation(pose: Array, rotation: Array) -> None:
    for row in range(3):
        for column in range(3):
            pose[row, column] = rotation[row, column]


@inlined
def _lay_on(landmarks: Landmarks, at: int, closeup: Closeup, pose: Array) -> None:
    """Shifts the pose so that it meets one match."""
    arm, distance = _arm(landmarks, at, pose), landmarks.distances[at]
    for axis in range(2):
        slope = (landmarks.pixels[at, axis] - closeup.centre[axis]) / closeup.focal
        pose[axis, 3] = slope * distance - arm[axis]
    pose[2, 3] = max(distance - arm[2], distance / 2)


@inlined
def _arm(landmarks: Landmarks, at: int, pose: Array) -> tuple[float, float, float]:
    return turned(pose, landmarks.points[at, 0], landmarks.points[at, 1], landmarks.points[at, 2])


@inlined
def _best_supported(agreement: Array, weights: Array) -> int:
    best, most = 0, -1.0
    for seed in range(len(agreement)):
        support = 0.0
        for at in range(len(weights)):
            support += agreement[seed, at] * weights[at]
        if support > most:
            best, most = seed, support
    return best


@inlined
def closeness(landmarks: Landmarks, at: int, closeup: Closeup, pose: Array, reach: float) -> float:
    """1 if the pose puts a match's point on its pixel, and 0 from `reach` pixels on."""
    x, y, _ = projected(closeup, pose, _arm(landmarks, at, pose))
    return max(1 - ((x - landmarks.pixels[at, 0]) ** 2 + (y - landmarks.pixels[at, 1]) ** 2) / reach**2, 0.0)


@inlined
def fits_rotation(landmarks: Landmarks, at: int, pose: Array) -> bool:
    """Within a right angle. A logo on the far face would otherwise count for the near one's."""
    return trace_between(landmarks.rotations[at], pose) > 1


@inlined
def ask_landmarks(
    landmarks: Landmarks, closeup: Closeup, pose: Array, spread: float, equations: Array
) -> int:
    """Write two equations for each match that lies within a few `spread` pixels. Returns their number."""
    count = 0
    for at in range(len(landmarks.weights)):
        arm = _arm(landmarks, at, pose)
        seen = projected(closeup, pose, arm)
        across = (landmarks.pixels[at, 0] - seen[0]) / spread
        down = (landmarks.pixels[at, 1] - seen[1]) / spread
        weight = landmarks.weights[at] * (1 - (across * across + down * down) / 16)
        if weight > 0 and fits_rotation(landmarks, at, pose):
            ask_motion(equations[count], arm, pixel_motion(closeup, seen, 1 / spread, 0.0), across, weight)
            ask_motion(equations[count + 1], arm, pixel_motion(closeup, seen, 0.0, 1 / spread), down, weight)
            count += 2
    return count
