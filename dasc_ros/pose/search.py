"""First poses from a box alone: each side, at each roll, is fitted into the box and compared."""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.geometry.rigid import looking_along
from dasc_ros.pose.closeup import BELONGING, COLOUR, COLOUR_CHANNELS, SLOPE_X, SLOPE_Y, Closeup
from dasc_ros.pose.evidence import correlations
from dasc_ros.pose.probes import edge_evidence
from dasc_ros.pose.shape import SideArrays
from dasc_ros.pose.steps import trace_between
from dasc_ros.records import Array
from dasc_ros.simd import load, repeat, store

_SIDES = 120  # the first of a shape's: 19 degrees apart
_ROLLS = 24
_RIM_POINTS, _SPOTS = 16, 32
_DISTANCE = 3.5  # diameters, from which the silhouettes are seen
_LEVEL = 2
_LEAST_FIT = 0.68  # of the two boxes' proportions; a hidden part changes them


class Silhouettes(NamedTuple):
    """The sides as flat pictures, in diameters."""

    rotations: Array  # (sides, 3, 3)
    boxes: Array  # (sides, _ROLLS, 4): around each at each roll
    rims: Array  # (sides, _RIM_POINTS, 4): x, y and the normal
    spots: Array  # (sides, _SPOTS, 3): x, y and the depth beyond the object's middle
    colours: Array  # (sides, _SPOTS, 4), less their mean
    variances: Array  # (sides, 4): of those


class Clues(NamedTuple):
    """About one side at one roll."""

    fit: float  # of its proportions to the box's
    rim: float
    rim_belonging: float
    inside_belonging: float
    lightness_pattern: float
    colour_pattern: float
    relief: float  # the depths of its spots agree with those measured, apart from a shift
    size: float  # by how much that distance disagrees with the box's size


_CLUES = len(Clues._fields)


def silhouettes_of(sides: SideArrays) -> Silhouettes:
    rotations = np.array([looking_along(each) for each in sides.directions[:_SIDES].astype(float)])
    rims, normals, spots = (
        each[:_SIDES] @ rotations.transpose(0, 2, 1)
        for each in (sides.edge_points[:, ::2], sides.edge_normals[:, ::2], sides.spot_points[:, :_SPOTS])
    )
    for points in (rims, spots):
        points[..., :2] /= 1 + points[..., 2:] / _DISTANCE
    headings = np.exp(2j * np.pi * np.arange(_ROLLS) / _ROLLS)
    rolled = (rims[..., 0] + 1j * rims[..., 1])[:, None] * headings[:, None]
    boxes = np.stack(
        [end(each, axis=2) for end in (np.min, np.max) for each in (rolled.real, rolled.imag)], 2
    )
    colours = sides.spot_colours[:_SIDES, :_SPOTS]
    colours = colours - colours.mean(axis=1, keepdims=True)
    rims = np.concatenate([rims[:, :_RIM_POINTS, :2], normals[:, :_RIM_POINTS, :2]], axis=2)
    flat = (
        np.ascontiguousarray(each, np.float32) for each in (boxes, rims, spots, colours, colours.var(axis=1))
    )
    return Silhouettes(rotations, *flat)


class Tried(NamedTuple):
    """One row for each side and roll whose proportions suit the box."""

    poses: Array  # (N, 3, 4)
    clues: Array  # (N, len(Clues))


@kernel
def try_silhouettes(silhouettes: Silhouettes, closeup: Closeup) -> Tried:
    sides, level = len(silhouettes.rotations), closeup.levels[_LEVEL]
    poses, clues = np.empty((sides * _ROLLS, 3, 4)), np.zeros((sides * _ROLLS, _CLUES))
    fits, sums, count = np.empty((sides, _ROLLS)), np.empty((3, 4), np.float32), 0
    for side in range(sides):
        for roll in range(_ROLLS):
            fits[side, roll] = _fitted(silhouettes.boxes[side, roll], closeup)[0]
    least, distance = _LEAST_FIT * fits.max(), _typical_depth(closeup)
    for roll in range(_ROLLS):
        heading = np.exp(2j * np.pi * roll / _ROLLS)
        for side in range(sides):
            if fits[side, roll] >= least:
                fit, scale, shift = _fitted(silhouettes.boxes[side, roll], closeup)
                rims = _of_rim(silhouettes.rims[side], level, heading, scale, shift)
                spots = _of_spots(silhouettes, side, level, heading * scale, shift, sums)
                relief, away = _of_depth(silhouettes.spots[side], closeup, heading * scale, shift, distance)
                size = abs(np.log(away * scale / closeup.focal)) if distance else 0.0
                for column, value in enumerate((fit, *rims, *spots, relief, size)):
                    clues[count, column] = value
                away = away if distance else closeup.focal / scale
                _set_pose(poses[count], silhouettes.rotations[side], heading, shift, away, closeup)
                count += 1
    return Tried(poses[:count], clues[:count])


@inlined
def _fitted(own: Array, closeup: Closeup) -> tuple[float, float, complex]:
    """How well a silhouette's box fits the detection's, and the scale and shift that lay it there."""
    box, is_cut = closeup.box, closeup.is_cut
    wide = (box[2] - box[0]) / max(own[2] - own[0], 1e-3)
    high = (box[3] - box[1]) / max(own[3] - own[1], 1e-3)
    # Where the frame cuts the box, the object is at least that large.
    free_wide = max(wide, high) if is_cut[0] or is_cut[2] else wide
    free_high = max(wide, high) if is_cut[1] or is_cut[3] else high
    scale = np.sqrt(free_wide * free_high)
    x = _laid(box[0] - scale * own[0], box[2] - scale * own[2], is_cut[0], is_cut[2])
    y = _laid(box[1] - scale * own[1], box[3] - scale * own[3], is_cut[1], is_cut[3])
    shown = (wide * high / scale**2) ** 0.25
    return shown * min(free_wide, free_high) / max(free_wide, free_high), scale, complex(x, y)


@inlined
def _laid(by_start: float, by_end: float, is_start_cut: bool, is_end_cut: bool) -> float:
    if is_start_cut == is_end_cut:
        return (by_start + by_end) / 2
    return by_end if is_start_cut else by_start


@inlined
def _pixel(image: Array, place: complex, shrink: float) -> tuple[int, int]:
    row, column = int(place.imag * shrink + 0.5), int(place.real * shrink + 0.5)
    return min(max(row, 0), image.shape[0] - 1), min(max(column, 0), image.shape[1] - 1)


@inlined
def _of_rim(rim: Array, level: Array, heading: complex, scale: float, shift: complex) -> tuple[float, float]:
    of_colour, edges, belonging = load(COLOUR_CHANNELS, 0, 4), 0.0, 0.0
    for at in range(_RIM_POINTS):
        y, x = _pixel(level, complex(rim[at, 0], rim[at, 1]) * heading * scale + shift, 0.5**_LEVEL)
        normal = complex(rim[at, 2], rim[at, 3]) * heading
        slope_x, slope_y = load(level, (y, x, SLOPE_X), 4), load(level, (y, x, SLOPE_Y), 4)
        edge, falling = edge_evidence(slope_x, slope_y, normal.real, normal.imag, of_colour - 1, of_colour)
        edges, belonging = edges + edge, belonging + falling
    return edges / _RIM_POINTS, belonging / _RIM_POINTS


@inlined
def _of_spots(
    silhouettes: Silhouettes, side: int, level: Array, turn: complex, shift: complex, sums: Array
) -> tuple:
    spots = silhouettes.spots[side]
    seen_sum = squares = products = repeat(np.float32(0), 4)
    for at in range(_SPOTS):
        y, x = _pixel(level, complex(spots[at, 0], spots[at, 1]) * turn + shift, 0.5**_LEVEL)
        seen = load(level, (y, x, COLOUR), 4)
        seen_sum, squares = seen_sum + seen, squares + seen * seen
        products = products + seen * load(silhouettes.colours, (side, at, 0), 4)
    mean = seen_sum / _SPOTS
    store(sums, (0, 0), mean)
    store(sums, (1, 0), squares / _SPOTS - mean * mean)
    store(sums, (2, 0), products / _SPOTS)
    lightness, colour = correlations(silhouettes.variances[side], sums[1], sums[2])
    return np.float64(sums[0, BELONGING]), lightness, colour


@kernel
def _typical_depth(closeup: Closeup) -> float:
    """The depth about which most of the pixels lie that belong to the box; 0 without depth."""
    level, (left, top, right, bottom) = closeup.levels[0], closeup.box
    depths, weights = np.zeros(144), np.zeros(144)
    for at in range(144 if closeup.depth_noise else 0):
        place = complex(
            left + (right - left) * (at % 12 + 1) / 13, top + (bottom - top) * (at // 12 + 1) / 13
        )
        y, x = _pixel(level, place, 1.0)
        if closeup.depth[y, x] > 0:
            depths[at], weights[at] = closeup.depth[y, x], 0.1 + level[y, x, COLOUR + BELONGING]
    best, most = 0.0, 0.0
    for depth in depths:
        mass = 0.0
        for at in range(144 if depth else 0):
            mass += weights[at] * max(1 - ((depths[at] - depth) / 0.3) ** 2, 0.0)
        if mass > most:
            best, most = depth, mass
    return best


@inlined
def _of_depth(
    spots: Array, closeup: Closeup, turn: complex, shift: complex, typical: float
) -> tuple[float, float]:
    """How well the spots' depths agree among those near the `typical` one, and the distance they give."""
    if not typical:
        return 0.0, 0.0
    count, gaps, squares = 1e-3, 0.0, 0.0
    for at in range(_SPOTS):
        y, x = _pixel(closeup.depth, complex(spots[at, 0], spots[at, 1]) * turn + shift, 1.0)
        beyond = closeup.depth[y, x] - typical
        if abs(beyond) < 0.4:
            gap = beyond - spots[at, 2]
            count, gaps, squares = count + 1, gaps + gap, squares + gap * gap
    variance = squares / count - (gaps / count) ** 2
    return count / _SPOTS / (1 + variance / 0.06**2), max(typical + gaps / count, typical / 2)


@inlined
def _set_pose(
    pose: Array, rotation: Array, heading: complex, middle: complex, distance: float, closeup: Closeup
) -> None:
    for column in range(3):
        rolled = complex(rotation[0, column], rotation[1, column]) * heading
        pose[0, column], pose[1, column], pose[2, column] = rolled.real, rolled.imag, rotation[2, column]
    pose[0, 3] = (middle.real - closeup.centre[0]) * distance / closeup.focal
    pose[1, 3] = (middle.imag - closeup.centre[1]) * distance / closeup.focal
    pose[2, 3] = distance


def best_distinct(poses: Array, odds: Array, count: int, least_angle: float) -> Array:
    """Up to `count` of the poses, best first, no two of which are much the same."""
    return poses[_distinct(poses, np.argsort(-odds), count, least_angle)]


@kernel
def _distinct(poses: Array, order: Array, most: int, least_angle: float) -> Array:
    rows, count, same_trace = np.empty(most, np.int64), 0, 1 + 2 * np.cos(least_angle)
    for row in order:
        if count == most:
            break
        for other in rows[:count]:
            is_as_far = abs(poses[row, 2, 3] / poses[other, 2, 3] - 1) < least_angle / 2
            if is_as_far and trace_between(poses[row], poses[other]) > same_trace:
                break
        else:
            rows[count], count = row, count + 1
    return rows[:count]
