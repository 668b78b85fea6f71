"""Finds the rotations that change neither an object's form nor its print."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.spatial import KDTree

from dasc_ros.geometry.rigid import angle_between, looking_along, rotation_about
from dasc_ros.learning.shapes.fusion import spacing_of
from dasc_ros.pose.closeup import channels_of
from dasc_ros.pose.shape import Surface, Symmetry
from dasc_ros.records import Array

_PROBES = 600
_GAP = 2.5  # spacings of the surface's points: under 2% of its size
_COLOUR_GAP = 0.15  # in a closeup's channels: more than the shading that fusion leaves
_MISFITS = 0.01  # of the probes. A mug's handle has several times as many
_ORDERS = (12, 10, 8, 7, 6, 5, 4, 3, 2)
_ANY_ANGLES = (0.4, 1.0, 2.3)  # radians; no order has them all
_SAME_TURN = 0.1  # radians
_MOST_TURNS = 60  # of a dodecahedron


class _Test:
    def __init__(self, surface: Surface) -> None:
        self.centre = _centroid(surface)
        self.points = surface.points - self.centre
        self._tree, self._colours = KDTree(self.points), channels_of(surface.colours)
        self._probes = np.random.default_rng(0).permutation(len(self.points))[:_PROBES]
        self._gap = _GAP * spacing_of(surface.points)

    def misfit(self, turn: Array) -> float:
        """The probes' mean distance from a point of their colour; infinite if too many have none."""
        gaps, rows = self._tree.query(self.points[self._probes] @ turn.T, 4, distance_upper_bound=self._gap)
        changes = self._colours.take(rows, axis=0, mode="clip") - self._colours[self._probes, None]
        gaps = np.where(np.linalg.norm(changes, axis=2) < _COLOUR_GAP, gaps, np.inf).min(axis=1)
        return float(np.minimum(gaps, self._gap).mean()) if np.isinf(gaps).mean() <= _MISFITS else np.inf

    def allows(self, axis: Array, angles: Iterable[float]) -> bool:
        return all(self.misfit(rotation_about(axis * angle)) < np.inf for angle in angles)


def symmetry_of(surface: Surface, box_axes: Array) -> Symmetry:
    """Axes are sought among the rows of `box_axes` and the surface's principal axes, and across those."""
    test = _Test(surface)
    axes = [*box_axes, *np.linalg.eigh(np.cov(test.points.T))[1].T]
    round_axes = [axis for axis in axes if test.allows(axis, _ANY_ANGLES)]
    if round_axes:
        axis = min(round_axes, key=lambda each: test.misfit(rotation_about(each * np.pi)))
        across = looking_along(axis)[0]
        if test.allows(across, _ANY_ANGLES):
            return Symmetry(test.centre, np.eye(3)[None], np.eye(3))
        flips = [rotation_about(across * np.pi)] * test.allows(across, [np.pi])
        return Symmetry(test.centre, np.array([np.eye(3), *flips]), np.array([axis]))
    turns, flips = [], []
    for axis in axes:
        order = next((each for each in _ORDERS if test.allows(axis, _steps(each))), 1)
        turns.append(rotation_about(axis * 2 * np.pi / order))
        flips += _flips(test, axis) if order > 2 else []
    # Flips are found less exactly, so they only add what the turns do not give.
    return Symmetry(
        test.centre, _with_products(_with_products([np.eye(3)], turns), flips + turns), np.zeros((0, 3))
    )


def _centroid(surface: Surface) -> Array:
    """By area: a grid's cells cut a slanted face into more points than a straight one."""
    return np.average(surface.points.astype(float), 0, 1 / np.maximum(np.abs(surface.normals).sum(axis=1), 1))


def _steps(order: int) -> Array:
    return 2 * np.pi * np.arange(1, order // 2 + 1) / order


def _flips(test: _Test, axis: Array) -> list[Array]:
    """The best half turn about a line across `axis`, if any will do."""
    first, second, _ = looking_along(axis)
    angles = np.radians(np.arange(0, 60, 1.5))  # with three or more steps about the axis, these are all
    flips = [rotation_about(np.pi * (np.cos(angle) * first + np.sin(angle) * second)) for angle in angles]
    misfits = [test.misfit(flip) for flip in flips]
    return [flips[np.argmin(misfits)]] * bool(min(misfits) < np.inf)


def _with_products(first: Iterable[Array], turns: Sequence[Array]) -> Array:
    group = list(first)
    for known in group:  # which grows meanwhile
        for turn in turns:
            is_new = all(angle_between(known @ turn, each) > _SAME_TURN for each in group)
            if is_new and len(group) < _MOST_TURNS:
                group.append(known @ turn)
    return np.array(group)
