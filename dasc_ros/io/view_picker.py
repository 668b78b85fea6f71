"""Picks from a stream of frames the sharp ones that show something new."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import cv2
import numpy as np

from dasc_ros.records import Array

_View = TypeVar("_View")

_THUMBNAIL_SIDE = 32
_SHARPNESS_SIDE = 480
_SAME_VIEW = 0.015  # 1 - correlation of two thumbnails: low, as the object may be a small part of the frame
_BLURRED = 0.4  # of the median sharpness of the views kept
_FLAT = 2.0  # standard deviation of grey levels


@dataclass
class _Kept(Generic[_View]):
    view: _View
    look: Array
    sharpness: float


class ViewPicker(Generic[_View]):
    """Keeps the sharpest frame of each look. Past `most` views it becomes choosier, so memory is bounded."""

    def __init__(self, most: int = 60) -> None:
        self._most = most
        self._same_view = _SAME_VIEW
        self._kept: list[_Kept[_View]] = []

    def offer(self, view: _View, image: Array) -> bool:
        """`image` is what counts of `view`, such as a crop of the object. True if its look is new."""
        grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        shrink = max(1, max(grey.shape) // _SHARPNESS_SIDE)
        if shrink > 1 and min(grey.shape) >= shrink:
            grey = cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        if _deviation(grey) < _FLAT:
            return False
        offered = _Kept(view, _look(grey), _deviation(cv2.Laplacian(grey, cv2.CV_16S)))
        distances = [1 - kept.look @ offered.look for kept in self._kept]
        if distances and min(distances) < self._same_view:
            twin = self._kept[int(np.argmin(distances))]
            if offered.sharpness > twin.sharpness:  # the look stays, or a slow turn would drag it along
                twin.view, twin.sharpness = view, offered.sharpness
            return False
        self._kept.append(offered)
        if len(self._kept) > self._most:
            self._merge_closest()
        return True

    @property
    def views(self) -> list[_View]:
        """In the order of their looks' first appearance."""
        least = _BLURRED * np.median([kept.sharpness for kept in self._kept] or [0])
        return [kept.view for kept in self._kept if kept.sharpness >= least]

    def _merge_closest(self) -> None:
        looks = np.array([kept.look for kept in self._kept])
        distances = 1 - looks @ looks.T + 3 * np.eye(len(looks))
        pair = divmod(int(distances.argmin()), len(looks))
        self._same_view = max(self._same_view, distances[pair])
        del self._kept[min(pair, key=lambda index: self._kept[index].sharpness)]


def _deviation(values: Array) -> float:
    return float(cv2.meanStdDev(values)[1][0, 0])


def _look(grey: Array) -> Array:
    """A unit vector that is the same under another exposure."""
    small = cv2.resize(grey, (_THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    thumbnail = small.ravel().astype(np.float32)
    thumbnail -= thumbnail.mean()
    return thumbnail / max(float(np.linalg.norm(thumbnail)), 1e-6)
