"""How the picture moved between two frames, by sparse optical flow."""

import cv2
import numpy as np

from dasc_ros.records import Array

_SIDE = 320  # flow is measured on frames shrunk to this size
_ROUND_TRIP_ERROR = 1.0  # in those pixels
_FEWEST_VOTES = 7


class SmallFrame:
    """A frame, kept small and grey. Points that go in and come out are in the full frame's pixels."""

    def __init__(self, image: Array) -> None:
        self.size = image.shape[1], image.shape[0]
        self._scale = min(1.0, _SIDE / max(self.size))
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.shape[2:] > (1,) else image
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


class Grid:
    """Points on one thing, which vote on how it moves.

    Only points that moved with it last time may vote, so whatever passes in front does not carry it off.
    """

    def __init__(self, count: int) -> None:
        steps = np.linspace(0, 1, count + 2)[1:-1]
        self._shares = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
        self._voters = np.ones(count * count, bool)

    def points_in(self, box: Array) -> Array:
        return box[:2] + self._shares * (box[2:] - box[:2])

    def trust_all(self) -> None:
        self._voters[:] = True

    def voters_span(self) -> float:
        """The share of the box that the voters span, along its narrower spread."""
        return float(np.ptp(self._shares[self._voters], axis=0).min()) if self._voters.any() else 0.0

    def motion(self, before: Array, after: Array, tolerance: float) -> Array | None:
        """The 2 x 3 similarity that most voters share, if enough do. Lost points are NaN in `after`."""
        voters = self._voters & np.isfinite(after[:, 0])
        self._voters[:] = False
        if voters.sum() < _FEWEST_VOTES:
            return None
        start, end = (points[voters].astype(np.float32) for points in (before, after))
        motion, agreed = cv2.estimateAffinePartial2D(
            start, end, ransacReprojThreshold=tolerance, maxIters=100
        )
        if motion is None or agreed.sum() < _FEWEST_VOTES or not 0.7 < np.hypot(*motion[0, :2]) < 1.4:
            return None
        self._voters = np.linalg.norm(before @ motion[:, :2].T + motion[:, 2] - after, axis=1) < tolerance
        return motion


def moved_box(box: Array, motion: Array) -> Array:
    middle = motion @ [*centre_of(box), 1]
    half = np.hypot(*motion[0, :2]) * (box[2:] - box[:2]) / 2
    return np.concatenate([middle - half, middle + half])


def centre_of(box: Array) -> Array:
    return (box[:2] + box[2:]) / 2
