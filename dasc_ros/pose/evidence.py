"""What a closeup says for and against each pose."""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.pose.closeup import (
    BELONGING,
    COLOUR,
    COLOUR_CHANNELS,
    HUE_CHANNELS,
    LIGHTNESS,
    RED_GREEN,
    YELLOW_BLUE,
    Closeup,
    four_at,
)
from dasc_ros.pose.landmarks import Landmarks, closeness, fits_rotation
from dasc_ros.pose.probes import (
    HIDING,
    depth_at,
    edge_direction,
    edge_evidence_at,
    is_seen,
    unknown_part,
)
from dasc_ros.pose.refinement import Effort
from dasc_ros.pose.shape import EDGES, SPOTS, SideArrays
from dasc_ros.pose.steps import nearest_side, projected, turned_at
from dasc_ros.records import Array
from dasc_ros.simd import load, repeat, store, total

_OUTSIDE = 5.0  # pixels beyond the rim, where the surroundings are probed
_FAINT_LIGHTNESS, _FAINT_COLOUR = 0.04**2, 0.03**2  # variances that shading and noise alone give


class Evidence(NamedTuple):
    """About one pose. What cannot be known, such as colour in a grey frame, is 0."""

    rim: float  # the image has edges along the rim
    rim_belonging: float  # the box's colours end there
    inner_edges: float  # the print's edges and the creases are there
    outside_belonging: float  # the box's colours go on beyond the rim
    overlap: float  # of the posed object's box with the detection's
    free_rim: float  # the share of the rim with greater depth beyond it
    inside_belonging: float
    lightness_pattern: float  # the correlation over the spots
    colour_pattern: float
    hue: float  # spot by spot, the colours agree
    unseen: float  # the share of the spots outside the frame or the closeup
    depth_met: float  # the share of the spots at the measured depth
    depth_beyond: float  # the share that the camera sees through
    depth_hidden: float
    matches: float  # the logarithm of the weight of those that the pose meets
    match_share: float


_COUNT = len(Evidence._fields)


@kernel
def evidence_for(
    poses: Array,
    rim_offsets: Array,
    effort: Effort,
    closeup: Closeup,
    sides: SideArrays,
    landmarks: Landmarks,
) -> Array:
    """One row of `Evidence` for each pose."""
    rows, moments = np.empty((len(poses), _COUNT)), np.empty((5, 4), np.float32)
    level = closeup.levels[effort.level]
    for number, pose in enumerate(poses):
        side = nearest_side(sides.directions, pose)
        edges = _of_edges(closeup, level, sides, side, pose, rim_offsets[number], effort)
        spots = _of_spots(closeup, level, sides, side, pose, effort, moments)
        depth = _of_depth(closeup, sides, side, pose, effort)
        matches = _of_matches(closeup, landmarks, pose, effort)
        for column, value in enumerate(edges + spots + depth + matches):
            rows[number, column] = value
    return rows


@inlined
def _of_edges(
    closeup: Closeup,
    level: Array,
    sides: SideArrays,
    side: int,
    pose: Array,
    rim_offset: float,
    effort: Effort,
) -> tuple:
    shrink, of_colour, count = 0.5**effort.level, load(COLOUR_CHANNELS, 0, 4), min(effort.edges, EDGES)
    rim = rim_belonging = inner = outside = free = 0.0
    rim_count, inner_weight = 0.1 * count, 0.1 * count  # a few edges alone show little
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    for at in range(count):
        x, y, depth = projected(closeup, pose, turned_at(pose, sides.edge_points, side, at))
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
        if not is_seen(closeup, x, y):
            continue
        across, down = direction = edge_direction(sides, side, at, pose)
        if at % 2 == 0:
            x, y = x + rim_offset * across, y + rim_offset * down
        step = load(sides.edge_steps, (side, at, 0), 4)
        any_edge, expected = edge_evidence_at(level, x * shrink, y * shrink, direction, step, of_colour)
        if at % 2:
            inner += sides.edge_weights[side, at] * (unknown_part(step) * any_edge + expected)
            inner_weight += sides.edge_weights[side, at]
        else:
            x, y = x + _OUTSIDE * across, y + _OUTSIDE * down
            rim, rim_belonging, rim_count = rim + any_edge, rim_belonging + expected, rim_count + 1
            outside += _belonging(four_at(level, x * shrink, y * shrink, COLOUR), of_colour)
            free += depth_at(closeup, x, y) - depth > 2 * closeup.depth_noise > 0
    overlap = box_overlap(closeup, left, top, right, bottom)
    return (
        rim / rim_count,
        rim_belonging / rim_count,
        inner / inner_weight,
        outside / rim_count,
        overlap,
        free / rim_count,
    )


@inlined
def _belonging(channels: Array, of_colour: Array) -> float:
    return total(channels - channels * of_colour)


@inlined
def box_overlap(closeup: Closeup, left: float, top: float, right: float, bottom: float) -> float:
    """With the detection's box, whose sides on the frame's border the object may well pass."""
    box, is_cut = closeup.box, closeup.is_cut
    left, top = max(left, box[0]) if is_cut[0] else left, max(top, box[1]) if is_cut[1] else top
    right, bottom = min(right, box[2]) if is_cut[2] else right, min(bottom, box[3]) if is_cut[3] else bottom
    wide, high = min(right, box[2]) - max(left, box[0]), min(bottom, box[3]) - max(top, box[1])
    shared = max(wide, 0.0) * max(high, 0.0)
    own = max(right - left, 0.0) * max(bottom - top, 0.0)
    return shared / (own + (box[2] - box[0]) * (box[3] - box[1]) - shared)


@inlined
def _of_spots(
    closeup: Closeup, level: Array, sides: SideArrays, side: int, pose: Array, effort: Effort, moments: Array
) -> tuple:
    shrink, spots, of_hue = 0.5**effort.level, min(effort.edges, SPOTS), load(HUE_CHANNELS, 0, 4)
    own_sum = seen_sum = own_squares = seen_squares = products = repeat(np.float32(0), 4)
    count, hue = 1e-3, 0.0
    for at in range(spots):
        x, y, _ = projected(closeup, pose, turned_at(pose, sides.spot_points, side, at))
        if is_seen(closeup, x, y):
            own = load(sides.spot_colours, (side, at, 0), 4)
            seen = four_at(level, x * shrink, y * shrink, COLOUR)
            own_sum, seen_sum, products = own_sum + own, seen_sum + seen, products + own * seen
            own_squares, seen_squares = own_squares + own * own, seen_squares + seen * seen
            change = (own - seen) * of_hue
            hue += 1 - total(change * change) / (total((own * own + seen * seen) * of_hue) + 0.01)
            count += 1
    own_mean, seen_mean = own_sum / count, seen_sum / count
    store(moments, (0, 0), seen_mean)
    store(moments, (1, 0), own_squares / count - own_mean * own_mean)
    store(moments, (2, 0), seen_squares / count - seen_mean * seen_mean)
    store(moments, (3, 0), products / count - own_mean * seen_mean)
    lightness, colour = correlations(moments[1], moments[2], moments[3])
    return (
        np.float64(moments[0, BELONGING]),
        lightness,
        colour,
        (hue / count - 0.7) * closeup.has_colour,
        1 - count / spots,
    )


@inlined
def correlations(own: Array, seen: Array, shared: Array) -> tuple[float, float]:
    """Of lightness and of colour, from each channel's variances and covariance."""
    lightness = (own[LIGHTNESS] + _FAINT_LIGHTNESS) * (seen[LIGHTNESS] + _FAINT_LIGHTNESS)
    colour = own[RED_GREEN] + own[YELLOW_BLUE] + _FAINT_COLOUR
    colour *= seen[RED_GREEN] + seen[YELLOW_BLUE] + _FAINT_COLOUR
    return shared[LIGHTNESS] / np.sqrt(lightness), (shared[RED_GREEN] + shared[YELLOW_BLUE]) / np.sqrt(colour)


@inlined
def _of_depth(closeup: Closeup, sides: SideArrays, side: int, pose: Array, effort: Effort) -> tuple:
    met = beyond = hidden = 0.0
    spots, noise = min(effort.edges, SPOTS), closeup.depth_noise * effort.depth_spread**0.5
    count = 0.1 * spots
    for at in range(spots if noise else 0):
        x, y, depth = projected(closeup, pose, turned_at(pose, sides.spot_points, side, at))
        gap = (depth_at(closeup, x, y) - depth) / noise
        if abs(gap) < np.inf:
            met, count = met + 1 / (1 + gap * gap) - 0.5, count + 1
            beyond, hidden = beyond + (gap > HIDING), hidden + (gap < -HIDING)
    return met / count, beyond / count, hidden / count


@inlined
def _of_matches(closeup: Closeup, landmarks: Landmarks, pose: Array, effort: Effort) -> tuple:
    met, everything = 0.0, 1.0
    for at in range(len(landmarks.weights)):
        everything += landmarks.weights[at]
        if fits_rotation(landmarks, at, pose):
            met += landmarks.weights[at] * closeness(landmarks, at, closeup, pose, 2 * effort.match_spread)
    return np.log1p(met), met / everything
