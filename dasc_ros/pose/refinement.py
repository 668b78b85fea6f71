"""Moves poses until the object's edges lie on the image's, its matches meet, and the depth fits."""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.pose.closeup import COLOUR_CHANNELS, Closeup
from dasc_ros.pose.landmarks import Landmarks, ask_landmarks
from dasc_ros.pose.probes import HIDING, depth_at, edge_direction, edge_evidence_at, is_seen, unknown_part
from dasc_ros.pose.shape import EDGES, SPOTS, SideArrays
from dasc_ros.pose.steps import (
    ROW,
    Rim,
    ask_motion,
    nearest_side,
    pixel_motion,
    projected,
    take_step,
    turned_at,
)
from dasc_ros.records import Array
from dasc_ros.simd import load

_RIM_SLACK = 1.0  # pixels, or 1% of the size. On rendered heaps, half and twice as much are both worse


class Effort(NamedTuple):
    """How poses are refined on one level of the closeup."""

    level: int
    steps: int
    edges: int  # the first so many of a side's, and as many spots
    reach: int  # an edge is sought this many of the level's pixels to either side
    freedom: float  # see `take_step`
    match_spread: float  # pixels
    depth_spread: float  # in depth noises


class Fits(NamedTuple):
    """One row for each pose."""

    information: Array  # (N, 6, 6)
    rim_offsets: Array  # pixels, outwards


@kernel
def refine(poses: Array, effort: Effort, closeup: Closeup, sides: SideArrays, landmarks: Landmarks) -> Fits:
    """Changes the (N, 3, 4) `poses`."""
    equations = np.empty((EDGES + SPOTS + 2 * len(landmarks.weights), ROW), np.float32)
    fits = Fits(np.zeros((len(poses), 6, 6)), np.zeros(len(poses)))
    level, shrink = closeup.levels[effort.level], 0.5**effort.level
    line = np.empty(2 * effort.reach + 1, np.float32)
    for number, pose in enumerate(poses):
        for _ in range(effort.steps):
            side = nearest_side(sides.directions, pose)
            count = _ask_edges(closeup, level, sides, side, True, pose, effort, line, equations)
            rim = Rim(count, _RIM_SLACK * shrink)
            count += _ask_edges(closeup, level, sides, side, False, pose, effort, line, equations[count:])
            count += ask_landmarks(landmarks, closeup, pose, effort.match_spread, equations[count:])
            if closeup.depth_noise:
                count += _ask_depth(closeup, sides, side, pose, effort, equations[count:])
            offset = take_step(equations[:count], rim, effort.freedom, pose, fits.information[number])
            fits.rim_offsets[number] = offset / shrink
    return fits


@inlined
def _ask_edges(
    closeup: Closeup,
    level: Array,
    sides: SideArrays,
    side: int,
    of_rim: bool,
    pose: Array,
    effort: Effort,
    line: Array,
    equations: Array,
) -> int:
    count, shrink, of_colour = 0, 0.5**effort.level, load(COLOUR_CHANNELS, 0, 4)
    for at in range(0 if of_rim else 1, min(effort.edges, EDGES), 2):
        weight, arm = sides.edge_weights[side, at], turned_at(pose, sides.edge_points, side, at)
        x, y, depth = seen = projected(closeup, pose, arm)
        is_hidden = depth - depth_at(closeup, x, y) > HIDING * closeup.depth_noise * effort.depth_spread > 0
        if weight < 0.1 or is_hidden or not is_seen(closeup, x, y):
            continue
        across, down = direction = edge_direction(sides, side, at, pose)
        step = load(sides.edge_steps, (side, at, 0), 4)
        unknown = unknown_part(step)
        for place in range(len(line)):
            offset = place - effort.reach
            any_edge, expected = edge_evidence_at(
                level, x * shrink + offset * across, y * shrink + offset * down, direction, step, of_colour
            )
            line[place] = unknown * any_edge + expected
        found, strength = _peak(line)
        along = pixel_motion(closeup, seen, across * shrink, down * shrink)
        ask_motion(equations[count], arm, along, found, weight * min(strength, 1.0) ** 2)
        count += 1
    return count


@inlined
def _peak(line: Array) -> tuple[float, float]:
    """The offset from the middle of the line's best peak, and its height. Near peaks are preferred."""
    reach, best, most = len(line) // 2, 0, 0.0
    for at in range(1, len(line) - 1):
        merit = line[at] * (1 - 0.5 * ((at - reach) / reach) ** 2)
        if (merit > most) & (line[at] >= line[at - 1]) & (line[at] > line[at + 1]):
            best, most = at, merit
    if best == 0:
        return 0.0, 0.0
    before, peak, after = line[best - 1], line[best], line[best + 1]
    return best - reach + 0.5 * (before - after) / (before - 2 * peak + after), peak


@inlined
def _ask_depth(
    closeup: Closeup, sides: SideArrays, side: int, pose: Array, effort: Effort, equations: Array
) -> int:
    """Each spot should lie in the plane of the point that was measured at its pixel."""
    count, scale = 0, 1 / (closeup.depth_noise * effort.depth_spread)
    for at in range(min(effort.edges, SPOTS)):
        arm = turned_at(pose, sides.spot_points, side, at)
        x, y, depth = projected(closeup, pose, arm)
        beyond = depth_at(closeup, x, y) - depth
        if abs(beyond) * scale < 10:
            a, b, c = turned_at(pose, sides.spot_normals, side, at)
            slant = (a * (x - closeup.centre[0]) + b * (y - closeup.centre[1])) / closeup.focal + c
            ask_motion(
                equations[count], arm, (a * scale, b * scale, c * scale), beyond * slant * scale, abs(c)
            )
            count += 1
    return count
