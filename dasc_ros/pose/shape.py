"""A class's 3D model, as a model file holds it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dasc_ros.geometry.rigid import moved, pose_of, rotation_about
from dasc_ros.records import Array, OrientedBox, is_array

EDGES = 96  # of a side. The first half serve alone while a pose is rough
SPOTS = 96


@dataclass(frozen=True, eq=False)
class Surface:
    """Points all over an object, in its own frame."""

    points: Array  # (N, 3) float32, in metres
    normals: Array  # (N, 3) float16, outwards
    colours: Array  # (N, 3) uint8, BGR

    def __getitem__(self, rows: Array | slice) -> Surface:
        return Surface(self.points[rows], self.normals[rows], self.colours[rows])

    def some(self, count: int) -> Surface:
        return self[np.random.default_rng(0).permutation(len(self.points))[:count]]

    def moved(self, pose: Array) -> Surface:
        normals = self.normals @ pose[:3, :3].T
        return Surface(moved(self.points, pose).astype(np.float32), normals.astype(np.float16), self.colours)

    def is_sound(self) -> bool:
        count = self.points.size // 3
        return (
            count > 0
            and is_array(self.points, np.float32, count, 3)
            and is_array(self.normals, np.float16, count, 3)
            and is_array(self.colours, np.uint8, count, 3)
        )


class SideArrays(NamedTuple):
    """`Sides` as float32, for kernels."""

    directions: Array
    edge_points: Array
    edge_normals: Array
    edge_steps: Array
    edge_weights: Array
    spot_points: Array
    spot_normals: Array
    spot_colours: Array


@dataclass(frozen=True, eq=False)
class Sides:
    """What shows of the object from each of many directions: some edges, and some spots on its surface.

    Points are counted from the middle of its box, in diameters. All is float16. Colours and steps have
    the four channels of a `Closeup`. Any first part of the sides is spread all around the object.
    """

    directions: Array  # (S, 3): from the camera to the object
    edge_points: Array  # (S, EDGES, 3). Those with even numbers lie on the rim
    edge_normals: Array  # (S, EDGES, 3): across the edge; outwards on the rim
    edge_steps: Array  # (S, EDGES, 4): the known part of the change along the normal; at most 1 long
    edge_weights: Array  # (S, EDGES): 0 to 1
    spot_points: Array  # (S, SPOTS, 3)
    spot_normals: Array  # (S, SPOTS, 3)
    spot_colours: Array  # (S, SPOTS, 4)

    def for_kernels(self) -> SideArrays:
        return SideArrays(**{name: values.astype(np.float32) for name, values in vars(self).items()})

    def is_sound(self) -> bool:
        count = self.directions.size // 3
        shapes = [(3,), (EDGES, 3), (EDGES, 3), (EDGES, 4), (EDGES,), (SPOTS, 3), (SPOTS, 3), (SPOTS, 4)]
        arrays = zip(vars(self).values(), shapes, strict=True)
        return count > 0 and all(is_array(values, np.float16, count, *shape) for values, shape in arrays)


@dataclass(frozen=True, eq=False)
class Symmetry:
    """The rotations about `centre` after which an object looks the same, print included."""

    centre: Array  # (3,)
    turns: Array  # (K, 3, 3), the identity among them
    axes: Array  # (0, 3); or (1, 3) if any turn about that axis will do; or (3, 3) for a ball

    def nearest(self, pose: Array, wanted: Array) -> Array:
        """Of the poses that look like `pose`, the one whose rotation is nearest to that of `wanted`."""
        if len(self.turns) == 1 and not len(self.axes):
            return pose
        best = pose[:3, :3].T @ wanted[:3, :3]
        if len(self.axes) < 3:
            turns = [self._spun(turn, best) for turn in self.turns] if len(self.axes) else self.turns
            best = max(turns, key=lambda turn: float((turn * best).sum()))
        return pose @ pose_of(best, self.centre - best @ self.centre)

    def _spun(self, turn: Array, wanted: Array) -> Array:
        left, axis = turn.T @ wanted, self.axes[0]
        sine = axis @ (left - left.T)[[2, 0, 1], [1, 2, 0]]
        return turn @ rotation_about(axis * np.arctan2(sine, np.trace(left) - axis @ left @ axis))

    def is_sound(self) -> bool:
        turns, axes = self.turns.size // 9, self.axes.size // 3
        return (
            turns > 0
            and is_array(self.centre, np.float64, 3)
            and is_array(self.turns, np.float64, turns, 3, 3)
            and is_array(self.axes, np.float64, axes, 3)
        )


@dataclass(frozen=True, eq=False)
class Shape:
    surface: Surface
    box: OrientedBox  # in the object's frame
    sides: Sides
    symmetry: Symmetry

    @property
    def size(self) -> tuple[float, ...]:
        """The sides of its box, in metres."""
        return tuple(self.box.size.tolist())

    @property
    def middle(self) -> Array:
        return self.box.pose[:3, 3]

    @cached_property
    def diameter(self) -> float:
        """The diagonal of its box."""
        return float(np.linalg.norm(self.box.size))

    def is_sound(self) -> bool:
        """Whether kernels, which check no bounds, may read it."""
        return (
            is_array(self.box.pose, np.float64, 4, 4)
            and is_array(self.box.size, np.float64, 3)
            and self.diameter > 0
            and all(part.is_sound() for part in (self.surface, self.sides, self.symmetry))
        )
