"""Small square pictures around outlines. An outline is (N, 2) points; maps are 3 x 3."""

import cv2
import numpy as np

from dasc_ros.learning.segmentation.recurring.photos import ClassPhoto
from dasc_ros.records import Array

SIDE = 72

_SUBPIXEL_BITS = 3


def mapped(mapping: Array, points: Array) -> Array:
    return points @ mapping[:2, :2].T + mapping[:2, 2]


def hull_of(points: Array) -> Array:
    return cv2.convexHull(points.astype(np.float32))[:, 0]


def size_of(points: Array) -> float:
    """The root of the convex hull's area."""
    return float(np.sqrt(cv2.contourArea(hull_of(points))))


def are_within(points: Array, hull: Array, slack: float) -> Array:
    """Which points lie in a convex outline, or at most `slack` outside."""
    edges = np.roll(hull, -1, axis=0) - hull
    normals = edges[:, ::-1] * (1, -1) / (np.linalg.norm(edges, axis=1, keepdims=True) + 1e-9)
    is_near = (points >= hull.min(axis=0) - slack) & (points <= hull.max(axis=0) + slack)
    return is_near.all(axis=1) & ((points @ normals.T - (hull * normals).sum(axis=1)).max(axis=1) <= slack)


def window_around(outline: Array, zoom: float) -> Array:
    """The map into a window that lies along the outline, and is `zoom` times as wide if that is square."""
    centre, sides, angle = cv2.minAreaRect(outline.astype(np.float32))
    spans = np.add(sides, (zoom - 1) * (np.sqrt(np.prod(sides)) + 4))
    linear = cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2] * (SIDE / spans[:, None])
    return np.vstack([np.c_[linear, (SIDE - 1) / 2 - linear @ centre], (0, 0, 1)])


def shrinking(photo: ClassPhoto, shape: tuple[int, ...]) -> Array:
    """The map from a photo to a copy of this shape."""
    across, down = np.divide(shape[1::-1], photo.image.shape[1::-1])
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def picture_in(window: Array, photo: ClassPhoto, side: int = SIDE) -> Array:
    """Sampled from the halving of the photo that does not alias."""
    zoom = side / SIDE
    window = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2]]) @ window
    level = int(np.clip(0.2 - np.log2(abs(np.linalg.det(window[:, :2]))) / 2, 0, len(photo.halvings) - 1))
    mapping = window * (2**level, 2**level, 1)
    return cv2.warpAffine(photo.halvings[level], mapping, (side, side), borderMode=cv2.BORDER_REPLICATE)


def shown_in(window: Array, photo: ClassPhoto) -> Array:
    """The part of the window that the photo covers."""
    height, width = photo.image.shape[:2]
    return filled(window, np.array([(0, 0), (width, 0), (width, height), (0, height)]) - 0.5)


def resampled(layers: Array, mapping: Array) -> Array:
    return cv2.warpAffine(layers, mapping[:2], (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)


def filled(window: Array, outline: Array, shape: tuple[int, ...] = (SIDE, SIDE)) -> Array:
    points = np.rint(mapped(window, outline) * 2**_SUBPIXEL_BITS).astype(np.int32)
    return cv2.fillPoly(np.zeros(shape[:2], np.uint8), [points], (1,), shift=_SUBPIXEL_BITS) > 0


def traced(window: Array, mask: Array) -> Array:
    """The outline of the mask's largest part, outside the window again."""
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return mapped(np.linalg.inv(window), max(outlines, key=cv2.contourArea)[:, 0])


def depth_in(mask: Array) -> Array:
    """Each pixel's distance from the outline: positive inside, and negative outside."""
    inner, outer = (cv2.distanceTransform(each.astype(np.uint8), cv2.DIST_L2, 3) for each in (mask, ~mask))
    return np.minimum(inner, SIDE) - np.minimum(outer, SIDE)
