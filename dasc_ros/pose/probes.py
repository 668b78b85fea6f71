"""Reads a closeup where a pose puts the object's edges and spots, for kernels."""

import numpy as np

from dasc_ros.compiled import inlined
from dasc_ros.pose.closeup import SLOPE_X, SLOPE_Y, Closeup, four_at
from dasc_ros.pose.shape import SideArrays
from dasc_ros.pose.steps import turned_at
from dasc_ros.records import Array
from dasc_ros.simd import total

HIDING = 4.0  # depth noises by which something must be nearer to hide the object


@inlined
def is_seen(closeup: Closeup, x: float, y: float) -> bool:
    height, width = closeup.is_seen.shape
    return 1 <= x < width - 2 and 1 <= y < height - 2 and closeup.is_seen[int(y + 0.5), int(x + 0.5)]


@inlined
def depth_at(closeup: Closeup, x: float, y: float) -> float:
    """NaN where it is unknown."""
    return closeup.depth[int(y + 0.5), int(x + 0.5)] if is_seen(closeup, x, y) else np.nan


@inlined
def edge_direction(sides: SideArrays, side: int, at: int, pose: Array) -> tuple[float, float]:
    """The edge's normal in the closeup."""
    across, down, _ = turned_at(pose, sides.edge_normals, side, at)
    scale = 1 / np.sqrt(across * across + down * down + 1e-9)
    return across * scale, down * scale


@inlined
def edge_evidence(
    slope_x: Array, slope_y: Array, across: float, down: float, step: Array, of_colour: Array
) -> tuple:
    """How much the colours change across the edge rather than along it, and how much as `step` expects."""
    crossing, running = slope_x * across + slope_y * down, slope_y * across - slope_x * down
    return total((crossing * crossing - running * running) * of_colour), total(crossing * step)


@inlined
def edge_evidence_at(
    level: Array, x: float, y: float, direction: tuple, step: Array, of_colour: Array
) -> tuple:
    slope_x, slope_y = four_at(level, x, y, SLOPE_X), four_at(level, x, y, SLOPE_Y)
    return edge_evidence(slope_x, slope_y, direction[0], direction[1], step, of_colour)


@inlined
def unknown_part(step: Array) -> float:
    """How much of an edge's evidence is that there is any edge at all."""
    return np.float32(1) - np.sqrt(total(step * step))
