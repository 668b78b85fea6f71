"""Brings frames, and boxes in them, to the size and brightness at which the network sees them."""

import cv2
import numpy as np

from dasc_ros.features.patches.quadtree import BLOCK
from dasc_ros.features.patches.weights import PATCH
from dasc_ros.features.sift.pyramid import rescaled
from dasc_ros.records import Array

USUAL_SIZE = (672, 504)  # what a VGA frame becomes
CROP_CELLS = 8  # a side
CROP_SIDE = CROP_CELLS * PATCH
_CROP_MARGIN = 1.3  # a crop shows this many times its box, so that a box that was too small can grow
_MOST_STRETCH = 2.0  # of a slim box, to fill its square crop
_BRIGHT = 220  # the brightest hundredth of a dim picture is raised towards this
_MOST_GAIN = 4.0


def picture_of(image: Array, scale: float) -> Array:
    """BGR bytes at about SIFT's working `scale`, with sides that are multiples of BLOCK."""
    scale *= USUAL_SIZE[0] / 640
    size = tuple(max(round(side * scale / BLOCK), 1) * BLOCK for side in image.shape[1::-1])
    picture = cv2.resize(rescaled(image, min(scale, 1)), size, interpolation=cv2.INTER_CUBIC)
    return brightened(cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture)


def frames_in(picture: Array) -> float:
    """How many times a usual frame's work the picture gets: more for a larger one, but less than its area."""
    return max(picture.shape[0] * picture.shape[1] / (USUAL_SIZE[0] * USUAL_SIZE[1]) / 1.1, 1) ** 0.8


def without_colour(picture: Array) -> Array:
    return cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def brightened(picture: Array) -> Array:
    gain = _BRIGHT / max(float(np.percentile(picture[::4, ::4], 99)), _BRIGHT / _MOST_GAIN)
    return cv2.convertScaleAbs(picture, alpha=gain) if gain > 1 else picture


def windows_around(boxes: Array) -> Array:
    """The (N, 4) boxes that the crops of (N, 4) `boxes` show."""
    sides = np.maximum(boxes[:, 2:] - boxes[:, :2], PATCH)
    reach = _CROP_MARGIN / 2 * np.maximum(sides, sides[:, ::-1] / _MOST_STRETCH)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    return np.c_[centres - reach, centres + reach]


def cropped(image: Array, window: Array, side: int = CROP_SIDE) -> Array:
    """What a window shows, as a square. Beyond the image it is black."""
    sides = window[2:] - window[:2]
    drawn = side * np.ceil(sides / side / 1.5)  # then averaged down, against aliasing
    steps = sides / drawn
    mapping = np.c_[np.diag(steps), window[:2] + steps / 2 - 0.5]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = cv2.warpAffine(image, mapping, drawn.astype(int).tolist(), flags=flags)
    return cv2.resize(large, (side, side), interpolation=cv2.INTER_AREA)
