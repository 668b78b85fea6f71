"""Keeps a tracked, symmetric object from jumping between its equally right poses."""

from dataclasses import replace

import numpy as np

from dasc_ros.pose.shape import Shape
from dasc_ros.records import Array, Detection, OrientedBox

_REMEMBERED = 256  # tracks, which is far more than a frame holds


class SteadyPoses:
    """A frame alone takes the one nearest to a fixed rotation, which flickers halfway between two."""

    def __init__(self) -> None:
        self._last: dict[int, Array] = {}  # by track, the longest unseen first

    def follow(self, detection: Detection, track_id: int | None, shape: Shape | None) -> Detection:
        """The detection with that of its poses which is nearest to its track's last one."""
        if shape is None or track_id is None or detection.pose is None or detection.covariance is None:
            return detection
        pose = shape.symmetry.nearest(detection.pose, self._last.pop(track_id, detection.pose))
        self._last[track_id] = pose
        if len(self._last) > _REMEMBERED:
            del self._last[next(iter(self._last))]
        lever = np.eye(6)  # the origin may have moved, and a turn then shifts it
        lever[:3, 3:] = np.cross(np.eye(3), pose[:3, 3] - detection.pose[:3, 3]).T
        box = OrientedBox(pose @ shape.box.pose, shape.box.size)
        return replace(detection, pose=pose, covariance=lever @ detection.covariance @ lever.T, box3d=box)
