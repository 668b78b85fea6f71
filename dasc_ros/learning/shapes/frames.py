"""The box around a surface, and the frame that it gives an object that came without one."""

import numpy as np

from dasc_ros.geometry.rigid import pose_of
from dasc_ros.records import Array, OrientedBox

_NEARLY_AS_SMALL = 1.05  # in volume: then the axes that the object came with are the more useful ones


def box_around(points: Array) -> OrientedBox:
    """Along the points' own axes if that is about the smallest box."""
    own, smallest = (box_along(axes, points, 0) for axes in (np.eye(3), tightest_axes(points)))
    return own if own.size.prod() <= _NEARLY_AS_SMALL * smallest.size.prod() else smallest


def middle_and_axes(points: Array, strays: float) -> Array:
    """The pose of the smallest box: x runs along its longest side, and z along its shortest."""
    return box_along(tightest_axes(points), points, strays).pose


def tightest_axes(points: Array) -> Array:
    """The smallest box's, as the rows of a rotation, longest side first."""
    from trimesh.bounds import oriented_bounds  # slow to import, and only training needs it

    some = points[:: len(points) // 4000 + 1].astype(float)
    jitter = np.random.default_rng(0).normal(0, 1e-5 * np.ptp(some), some.shape)  # a sheet has no hull
    to_box, size = oriented_bounds(some + jitter, angle_digits=2, ordered=False)
    longest, middling, _ = to_box[:3, :3][np.argsort(-size)]
    return np.array([longest, middling, np.cross(longest, middling)])


def box_along(axes: Array, points: Array, strays: float) -> OrientedBox:
    """`axes` are rows, and `strays` is the share of the points that may lie past each face."""
    least, most = np.quantile(points @ axes.T, (strays, 1 - strays), axis=0)
    return OrientedBox(pose_of(axes.T, (least + most) / 2 @ axes), most - least)
