"""Comparing photos of one scene: what stays the same is not the object."""

from functools import cached_property

import cv2
import numpy as np

from dasc_ros.learning.segmentation.pictures import Picture, rim
from dasc_ros.records import Array

# Tolerances, as natural logarithms of ratios of brightness.
_TINT = 0.07
_LIGHTER = 0.16
_DARKER = 0.75  # a shadow may halve the light
_DETAIL = 0.07

_DARK = 20  # grey levels added before taking logarithms, since noise rules the darkest pixels
_OVEREXPOSED = 245
_BLACK = 8
_FEWEST_MATCHES = 12
_SAME_SCENE = 0.6  # the share of the rim that two photos of one scene agree on


class ComparablePhoto(Picture):
    """A small BGR photo, prepared for comparison with others."""

    @cached_property
    def _rim_colours(self) -> Array:
        return np.sqrt(self.colours(rim(self.shape, 0.1)))

    @cached_property
    def _planes(self) -> Array:
        return np.array(cv2.split(cv2.GaussianBlur(self.image, (3, 3), 0)), np.float32)

    @cached_property
    def _light(self) -> Array:
        return np.log(self._planes + _DARK)

    @cached_property
    def _slack(self) -> Array:
        """How much a slight shift would change each pixel."""
        return 0.15 * cv2.morphologyEx(
            self._light.mean(axis=0), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)
        )

    @cached_property
    def _landmarks(self) -> tuple[Array, Array | None]:
        grey = cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)
        points, descriptors = cv2.SIFT.create(300, contrastThreshold=0.015).detectAndCompute(grey, None)
        return np.array([point.pt for point in points], np.float32), descriptors

    def rim_likeness(self, other: "ComparablePhoto") -> float:
        """From 0 to 1, by colours: a quick guess at whether two photos show one scene."""
        return float(self._rim_colours @ other._rim_colours)

    def has_bare_rim(self) -> bool:
        contrast = self.contrast[_between_bars(self.image)]
        return bool(np.quantile(contrast[rim(contrast.shape, 0.03)], 0.6) < 7)

    def change_from(self, scene: "ComparablePhoto", steady: Array) -> Array:
        """How unlike `scene` each pixel is: over 1 if exposure, shadows and noise do not explain it.

        Exposure is measured where `steady` is true.
        """
        gain = _exposure_gain(self._planes[:, ::3, ::3], scene._planes[:, ::3, ::3], steady[::3, ::3])
        ratio = self._light - np.log(scene._planes * gain[:, None, None] + _DARK)
        # An overexposed pixel may be any amount lighter than it looks.
        ratio[(scene._planes > _OVEREXPOSED) & (ratio > 0)] = 0
        ratio[(self._planes > _OVEREXPOSED) & (ratio < 0)] = 0
        light = ratio.mean(axis=0)
        tint = np.abs(ratio - light).max(axis=0)
        detail = cv2.blur(np.abs(light - cv2.blur(light, (5, 5))), (3, 3))
        shade = np.maximum(-light, 0)
        slack = np.minimum(self._slack, scene._slack)
        return np.maximum.reduce(
            [
                tint / (_TINT + 0.1 * shade + 0.5 * slack),
                light / (_LIGHTER + slack),
                shade / (_DARKER + slack),
                detail / (_DETAIL + slack),
            ]
        )

    def compared_with(self, other: "ComparablePhoto") -> Array | None:
        """`change_from` a photo of the same scene, NaN where that does not reach; None for another scene."""
        if self.rim_likeness(other) < 0.6:
            return None
        if other.shape == self.shape:
            change = self._change_if_same_scene(other, np.ones(self.shape, bool), 0.9)
            if change is not None:
                return change
        homography = self._homography_from(other)
        if homography is None:
            return None
        size = self.shape[::-1]
        warped = cv2.warpPerspective(other.image, homography, size, borderMode=cv2.BORDER_REPLICATE)
        shared = cv2.warpPerspective(
            np.ones(other.shape, np.uint8), homography, size, flags=cv2.INTER_NEAREST
        )
        return self._change_if_same_scene(ComparablePhoto(warped), shared > 0, _SAME_SCENE)

    def _change_if_same_scene(
        self, other: "ComparablePhoto", shared: Array, agreement: float
    ) -> Array | None:
        frame = rim(self.shape, 0.15)
        steady = frame & shared
        if steady.sum() < 0.25 * frame.sum():
            return None
        change = self.change_from(other, steady)
        return np.where(shared, change, np.nan) if (change[steady] < 1).mean() >= agreement else None

    def _homography_from(self, other: "ComparablePhoto") -> Array | None:
        (here, ours), (there, theirs) = self._landmarks, other._landmarks
        if ours is None or theirs is None or min(len(here), len(there)) < _FEWEST_MATCHES:
            return None
        pairs = cv2.BFMatcher(cv2.NORM_L2).knnMatch(theirs, ours, 2)
        matches = np.array([(a.queryIdx, a.trainIdx) for a, b in pairs if a.distance < 0.8 * b.distance])
        if len(matches) < _FEWEST_MATCHES:
            return None
        homography, inliers = cv2.findHomography(
            there[matches[:, 0]], here[matches[:, 1]], cv2.RANSAC, 1.5, maxIters=500
        )
        return homography if homography is not None and inliers.sum() >= _FEWEST_MATCHES else None


def _between_bars(image: Array) -> tuple[slice, slice]:
    """Black on two opposite sides is padding. All around, it is a backdrop."""
    rows, columns = (np.flatnonzero(image.max(axis=(axis, 2)) > _BLACK) for axis in (1, 0))
    if min(len(rows), len(columns)) >= 8:
        if len(rows) == image.shape[0] and columns[0] > 0:
            return np.s_[:, columns[0] + 2 : columns[-1] - 1]
        if len(columns) == image.shape[1] and rows[0] > 0:
            return np.s_[rows[0] + 2 : rows[-1] - 1, :]
    return np.s_[:, :]


def _exposure_gain(planes: Array, scene: Array, steady: Array) -> Array:
    """The usual ratio of brightness in each channel, among the pixels that are neither dark nor clipped."""
    gain = np.ones(3, np.float32)
    for channel, (now, before) in enumerate(zip(planes, scene, strict=True)):
        usable = steady & (np.minimum(now, before) > _DARK) & (np.maximum(now, before) < _OVEREXPOSED)
        if usable.sum() > 0.05 * steady.sum():
            gain[channel] = np.median(now[usable] / before[usable])
    return gain
