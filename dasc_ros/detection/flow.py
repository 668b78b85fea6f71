"""How the picture moved between two frames, by sparse optical flow."""

import cv2
import numpy as np

from dasc_ros.records import Array

_SIDE = 320  # flow is measured on frames shrunk to this size
_ROUND_TRIP_ERROR = 1.0  # in those pixels


class SmallFrame:
    """A frame, kept small and grey. Points that go in and come out are in the full frame's pixels."""

    def __init__(self, image: Array) -> None:
        self.size = image.shape[1], image.shape[0]
        self._scale = min(1.0, _SIDE / max(self.size))
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.shape[2:] == (3,) else image
        small_size = [max(1, round(side * self._scale)) for side in self.size]
        self._grey = cv2.resize(grey, small_size, interpolation=cv2.INTER_AREA)

    def follow(self, points: Array, into: "SmallFrame") -> Array:
        """Where `points` are in a later frame. NaN for those that do not lead back to where they were."""
        start = (points * self._scale).astype(np.float32)
        there, found = _flow(self._grey, into._grey, start)
        back, found_again = _flow(into._grey, self._grey, there)
        sure = found & found_again & (np.linalg.norm(back - start, axis=1) < _ROUND_TRIP_ERROR)
        return np.where(sure[:, None], there / self._scale, np.nan)


def _flow(before: Array, after: Array, points: Array) -> tuple[Array, Array]:
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
    moved, status, _ = cv2.calcOpticalFlowPyrLK(
        before, after, points, points.copy(), winSize=(11, 11), maxLevel=3, criteria=stop
    )
    return moved.reshape(-1, 2), status.ravel() == 1


def grid_in(box: Array, count: int) -> Array:
    """`count` by `count` points spread over a box, away from its edges."""
    steps = np.linspace(0, 1, count + 2)[1:-1]
    return box[:2] + np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2) * (box[2:] - box[:2])


def common_motion(before: Array, after: Array, tolerance: float, fewest: int) -> tuple[Array, Array] | None:
    """The 2 x 3 similarity that most points share, and which they are; None unless `fewest` do."""
    followed = np.isfinite(after[:, 0])
    if followed.sum() < fewest:
        return None
    motion, inliers = cv2.estimateAffinePartial2D(
        before[followed].astype(np.float32),
        after[followed].astype(np.float32),
        ransacReprojThreshold=tolerance,
        maxIters=100,
    )
    if motion is None or inliers.sum() < fewest or not 0.7 < np.hypot(*motion[0, :2]) < 1.4:
        return None
    followed[followed] = inliers.ravel() == 1
    return motion, followed


def moved_box(box: Array, motion: Array) -> Array:
    middle = motion @ [*centre_of(box), 1]
    half = np.hypot(*motion[0, :2]) * (box[2:] - box[:2]) / 2
    return np.concatenate([middle - half, middle + half])


def centre_of(box: Array) -> Array:
    return (box[:2] + box[2:]) / 2
