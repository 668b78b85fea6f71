"""The rivals: SIFT keypoint matchers, as commonly set up and as well as they can be tuned."""

from collections.abc import Iterator

import cv2
import numpy as np

from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Array, Dataset, Detection


class DefaultMatcher:
    """The textbook recipe: a KD-forest, Lowe's ratio test, and one RANSAC homography for each view."""

    neighbours, least_inliers = 2, 10

    def __init__(self, dataset: Dataset) -> None:
        self._sift, self._names, self._outlines, parts = cv2.SIFT_create(), [], [], []
        for photo in (sample.load() for sample in dataset.samples):
            points, descriptors = self._describe(photo.image)
            for each in photo.objects:
                if each.mask is None or not each.mask.any():
                    continue
                own = each.mask[points[:, 1].astype(int), points[:, 0].astype(int)]
                parts.append((points[own], descriptors[own], np.full(own.sum(), len(self._names))))
                self._names.append(each.label)
                self._outlines.append(
                    cv2.convexHull(cv2.findNonZero(each.mask.view(np.uint8))).astype(np.float32)
                )
        self._points, self._descriptors, self._views = map(np.concatenate, zip(*parts, strict=True))
        self._classes = np.unique(self._names, return_inverse=True)[1][self._views]
        self._forest = cv2.flann_Index(self._descriptors, {"algorithm": 1, "trees": 4})

    def detect(self, image: Array) -> list[Detection]:
        """Best first. A score grows with the inliers, and passes 0.5 at 8 of them."""
        points, descriptors = self._describe(image)
        if not len(points):
            return []
        nearest, squares = self._forest.knnSearch(descriptors, self.neighbours, params={"checks": 32})
        rows, columns = np.nonzero(self._distinctive(nearest, squares))
        matched, found = nearest[rows, columns], []
        for view in np.flatnonzero(np.bincount(self._views[matched]) >= self.least_inliers):
            own = self._views[matched] == view
            for homography, inliers in self._poses(self._points[matched[own]], points[rows[own]]):
                outline = cv2.perspectiveTransform(self._outlines[view], homography)[:, 0]
                box = np.clip([*outline.min(axis=0), *outline.max(axis=0)], 0, image.shape[1::-1] * 2)
                if min(box[2:] - box[:2]) > 10:
                    found.append(Detection(self._names[view], inliers / (inliers + 8), tuple(box)))
        return _without_repeats(found)

    def _describe(self, image: Array) -> tuple[Array, Array]:
        keypoints, descriptors = self._sift.detectAndCompute(image, None)
        points = np.reshape([each.pt for each in keypoints], (-1, 2)).astype(np.float32)
        return points, descriptors if keypoints else np.empty((0, 128), np.float32)

    def _distinctive(self, nearest: Array, squares: Array) -> Array:
        return squares[:, :1] < 0.8**2 * squares[:, 1:]

    def _poses(self, taught: Array, seen: Array) -> Iterator[tuple[Array, int]]:
        homography, inliers = cv2.findHomography(taught, seen, cv2.RANSAC, 3.0)
        if homography is not None and inliers.sum() >= self.least_inliers:
            yield homography, int(inliers.sum())


class TunedMatcher(DefaultMatcher):
    """Views of one class do not compete in the ratio test, four inliers of a similarity are enough,
    and each view may be found several times."""

    neighbours, least_inliers = 8, 4

    def _distinctive(self, nearest: Array, squares: Array) -> Array:
        is_rival = self._classes[nearest] != self._classes[nearest[:, :1]]
        bar = np.where(is_rival, squares, squares[:, -1:]).min(axis=1, keepdims=True)
        return ~is_rival & (squares <= 0.8 * bar)

    def _poses(self, taught: Array, seen: Array) -> Iterator[tuple[Array, int]]:
        left = np.arange(len(seen))
        while len(left) >= self.least_inliers:
            similarity, fits = cv2.estimateAffinePartial2D(taught[left], seen[left], ransacReprojThreshold=6)
            if similarity is None or fits.sum() < self.least_inliers:
                return
            yield np.r_[similarity, [[0, 0, 1]]], len(set(map(tuple, seen[left[fits[:, 0] > 0]])))
            left = left[fits[:, 0] == 0]


def _without_repeats(found: list[Detection]) -> list[Detection]:
    kept: list[Detection] = []
    for each in sorted(found, key=lambda each: -each.score):
        if (
            overlaps(each.box, [other.box for other in kept if other.label == each.label]).max(initial=0)
            <= 0.4
        ):
            kept.append(each)
    return kept
