"""The box around the part of an object that a depth camera sees."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from dasc_ros.geometry.planes import Plane, depth_noise, largest_plane
from dasc_ros.records import Array, OrientedBox

_TURNS = np.radians(np.arange(0, 90, 2))
_VOTERS = 300
_STRAYS = 0.005  # the share of the points that may lie beyond each face
_UPRIGHT_BONUS = 0.7  # most things stand or lie square to their table, and round ones give no other hint
_LEVEL = np.cos(np.radians(8))
_FROM_ABOVE = np.sin(np.radians(20))


def fit_box(points: Array, supports: Sequence[Plane] = ()) -> OrientedBox:
    """For N x 3 points, with axes near the camera's. If it stands on a support, it reaches down to it."""
    voters = points[np.random.default_rng(0).permutation(len(points))[:_VOTERS]]
    face = largest_plane(points)
    axes, misfit = _best_turn(voters, face.normal if face else np.array([0.0, 0.0, -1.0]))
    floor = None
    if table := next((plane for plane in supports if _rests_on(points, plane)), None):
        upright, upright_misfit = _best_turn(voters, table.normal)
        is_level = np.abs(table.normal @ axes).max() > _LEVEL
        if is_level or _UPRIGHT_BONUS * upright_misfit <= misfit:
            axes, floor = upright, -table.offset
    low, high = np.quantile(points @ axes, (_STRAYS, 1 - _STRAYS), axis=0)
    if floor is not None:
        low[2] = floor
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = axes, axes @ (low + high) / 2
    return _square_to_camera(OrientedBox(pose, high - low))


def _rests_on(points: Array, table: Plane) -> bool:
    """Whether the gap between the two is no more than the object would hide of itself."""
    lowest, highest = np.quantile(table.heights(points), (_STRAYS, 1 - _STRAYS))
    middle = points.mean(axis=0)
    noise, slant = (
        depth_noise(middle[2]),
        np.linalg.norm(np.cross(table.normal, middle)) / np.linalg.norm(middle),
    )
    if lowest < -noise or highest < noise:
        return False
    # From straight above no side shows. It may be as thick as it is wide, and still lie steadily.
    width = np.sqrt(12 * np.linalg.eigvalsh(np.cov(points.T))[1])
    if slant < _FROM_ABOVE and highest < width:
        return True
    return bool(lowest < max(3 * noise, highest * (1 - slant) / 2))  # as much as a ball hides


def _best_turn(points: Array, up: Array) -> tuple[Array, float]:
    """The axes, as columns with `up` last, of a small box with its faces on the points; and its misfit.

    The smallest box would not do: around two sides of a carton, a diagonal one is as small.
    """
    across = np.cross(up, np.eye(3)[np.abs(up).argmin()])
    across /= np.linalg.norm(across)
    first = np.outer(np.cos(_TURNS), across) + np.outer(np.sin(_TURNS), np.cross(up, across))
    axes = np.stack([first, np.cross(up, first), np.broadcast_to(up, first.shape)], axis=1)
    along = np.einsum("tai,ip->tap", axes, points.T.copy())
    ordered, strays = np.sort(along.astype(np.float32), axis=2), len(points) // 50
    low, high = ordered[..., [strays]], ordered[..., [-1 - strays]]
    # The camera is at 0, so it sees only a face that has 0 on its outer side.
    to_low = np.where(low > 0, np.abs(along - low), np.inf)
    to_high = np.where(high < 0, np.abs(along - high), np.inf)
    distances = np.minimum(to_low, to_high).min(axis=1).mean(axis=1)
    noise = depth_noise(points[:, 2].mean(keepdims=True))
    misfits = (distances + noise) * (high - low + noise).prod(axis=(1, 2))
    return axes[misfits.argmin()].T, float(misfits.min())


def _square_to_camera(box: OrientedBox) -> OrientedBox:
    """The same box, with the order and signs of its axes as near the camera's as they can be."""
    axes = box.pose[:3, :3]
    order = max(map(list, permutations(range(3))), key=lambda order: np.abs(axes[:, order].diagonal()).sum())
    x, y, _ = (axes[:, order] * np.sign(axes[:, order].diagonal())).T
    pose = box.pose.copy()
    pose[:3, :3] = np.column_stack([x, y, np.cross(x, y)])
    return OrientedBox(pose, box.size[order])
