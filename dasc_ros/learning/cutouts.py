"""Cuts taught objects out of their photos, and makes the copies that stand for other viewpoints."""

from dataclasses import dataclass

import cv2
import numpy as np

from dasc_ros.features.sift.pyramid import rescaled
from dasc_ros.learning.segmentation.in_box import mask_in_box
from dasc_ros.records import Array, Box, Instance

_SMALLEST, _LARGEST = 80, 150  # an object's size, the root of its area, is brought into this range
_MARGIN = 0.35  # of that size: windows near the outline see some surroundings
_MOST_TILT = 0.55  # a copy is squeezed by at most exp(-this), as if seen 55 degrees aside


@dataclass(frozen=True, eq=False)
class Cutout:
    """One object with a little of its surroundings."""

    image: Array
    mask: Array  # uint8, 0 or 1
    is_outlined: bool  # otherwise the mask is only a guess inside a box
    in_photo: Box | None = None  # the part that it shows, unless it was warped


def cut_out(image: Array, instance: Instance) -> Cutout | None:
    """None if the object is too small to hold a feature."""
    assert instance.box is not None
    left, top, right, bottom = instance.box
    size = np.sqrt(max(right - left, 0) * max(bottom - top, 0))
    if min(right - left, bottom - top) < 4:
        return None
    margin = _MARGIN * size
    x, y = int(max(left - margin, 0)), int(max(top - margin, 0))
    window = np.s_[y : int(bottom + margin) + 1, x : int(right + margin) + 1]
    whole_mask = mask_in_box(image, instance.box) if instance.mask is None else instance.mask
    mask = whole_mask[window].astype(np.uint8)
    if not mask.any():
        return None
    size = np.sqrt(np.count_nonzero(mask))
    scale = min(np.clip(size, _SMALLEST, _LARGEST) / size, 2.0, 4 * _LARGEST / max(mask.shape))
    mask = (rescaled(mask * 255, scale) > 127).astype(np.uint8)
    if np.count_nonzero(mask) < 16:
        return None
    in_photo = (x, y, x + image[window].shape[1], y + image[window].shape[0])
    return Cutout(rescaled(image[window], scale).copy(), mask, instance.mask is not None, in_photo)


def random_tilt(random: np.random.Generator, number: int) -> Array:
    """A 2 x 2 squeeze and zoom. Successive numbers spread their directions and zooms evenly."""
    angle = np.pi * (number * 0.618 + random.uniform(0, 0.1))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    squeeze = np.exp(-_MOST_TILT * random.uniform(0.4, 1))
    return turn @ np.diag([squeeze, 1]) @ turn.T * 2 ** (0.25 - 0.5 * (number * 0.382 % 1))


def warped(cutout: Cutout, linear: Array) -> tuple[Cutout, Array]:
    """The cutout under a 2 x 2 map, and the 2 x 3 map of its continuous positions."""
    height, width = cutout.mask.shape
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) @ linear.T
    mapping = np.c_[linear, -corners.min(axis=0)]
    size = tuple(int(side) + 1 for side in np.ptp(corners, axis=0))
    on_pixels = np.c_[linear, mapping[:, 2] + linear.sum(axis=1) / 2 - 0.5]
    image = cv2.warpAffine(cutout.image, on_pixels, size, borderMode=cv2.BORDER_REPLICATE)
    mask = cv2.warpAffine(cutout.mask, on_pixels, size, flags=cv2.INTER_NEAREST)
    return Cutout(image, mask, cutout.is_outlined), mapping


def pasted(cutout: Cutout, scene: Array) -> Array:
    """The object in front of `scene`, an image of the cutout's size."""
    inner = cv2.erode(cutout.mask, np.ones((3, 3)))  # the outermost pixels hold the old backdrop
    share = cv2.blur(inner.astype(np.float32), (2, 2))
    return cv2.blendLinear(cutout.image, scene, share, 1 - share)


def relit(image: Array, random: np.random.Generator) -> Array:
    """Another exposure, white balance, saturation and focus."""
    saturation = random.uniform(0.7, 1.1)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    gains = np.exp(random.normal(0, 0.06, (3, 1))) * random.uniform(0.6, 1.1)
    image = cv2.transform(image, np.c_[gains * mixing, np.full(3, random.uniform(0, 15))])
    return cv2.GaussianBlur(image, (5, 5), random.uniform(0.3, 1.0))
