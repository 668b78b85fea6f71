"""The object in a photo with depth: the near thing in the middle, without the table or the hand under it."""

import cv2
import numpy as np

from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.geometry.planes import depth_noise, largest_plane
from dasc_ros.learning.segmentation.in_hand import held_object, skin_coloured
from dasc_ros.learning.segmentation.pictures import from_middle, main_part, rim, shrunk
from dasc_ros.learning.segmentation.scene_change import ComparablePhoto
from dasc_ros.records import Array, Photo

_SIDE = 256
_PLANES = 2  # a table and a wall
_LEAST_RIM = 0.2  # of the frame's: a face of the object does not reach so much of it
_JUMP = 0.04  # of the depth, within three pixels
_SMALLEST = 0.004  # of the frame's area
_DEEPEST = 0.3  # metres behind its nearest part; further back is whoever holds it


def object_in_depth(photo: Photo) -> Array | None:
    """A small mask that spans the photo, or None if nothing stands out."""
    assert photo.depth is not None
    frame = ComparablePhoto(shrunk(photo.image, _SIDE))
    depth = small_depth(photo.depth, frame.shape)
    camera = Intrinsics.for_image(photo.camera, photo.image.shape[1::-1])
    x, y = np.meshgrid(*((np.arange(count) + 0.5) for count in frame.shape[::-1]))
    pixels = np.dstack([x, y]) * np.divide(photo.image.shape[1::-1], frame.shape[::-1])
    points = camera.points(pixels, depth).reshape(*frame.shape, 3)
    piece = _nearest_piece(depth, _before_the_planes(points))
    if piece is None:
        return None
    near = piece & (depth < np.quantile(depth[piece], 0.02) + _DEEPEST)
    near &= ~_hand_at(piece & ~near, near, frame.image)
    is_unsure = np.isnan(depth) & (cv2.distanceTransform((~near).view(np.uint8), cv2.DIST_L2, 3) < 12)
    return held_object(frame, np.where(near, 1.5, np.where(is_unsure, 0.85, 0.0)))


def small_depth(depth: Array, shape: tuple[int, ...]) -> Array:
    """At another height and width, without strays, and with NaN for every kind of hole."""
    small = cv2.resize(depth.astype(np.float32), shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    small = cv2.medianBlur(np.nan_to_num(small, posinf=0, neginf=0), 3)
    return np.where(small > 0, small, np.nan)


def _before_the_planes(points: Array) -> Array:
    """What stands before the large planes that reach the frame's rim."""
    is_free, at_rim = np.isfinite(points[..., 2]), rim(points.shape, 0.1)
    least = _LEAST_RIM * np.count_nonzero(at_rim & is_free)
    for _ in range(_PLANES):
        outer = points[at_rim & is_free]
        plane = largest_plane(outer)
        if plane is None or np.count_nonzero(plane.holds(outer)) <= least:
            break
        is_free &= plane.heights(points) > 1.5 * depth_noise(points[..., 2])
    return is_free


def _nearest_piece(depth: Array, is_free: Array) -> Array | None:
    """Pieces end where the depth jumps. Those that are near and in the middle weigh most."""
    window = np.ones((3, 3), np.uint8)
    farthest = cv2.dilate(np.nan_to_num(depth), window)
    nearest = cv2.erode(np.nan_to_num(depth, nan=np.inf), window)
    is_smooth = is_free & (farthest - nearest < _JUMP * depth)
    count, pieces = cv2.connectedComponents(is_smooth.view(np.uint8), connectivity=4)
    owners = pieces[is_smooth].astype(int)
    sizes = np.bincount(owners, minlength=count)
    weights = np.exp(-4 * from_middle(depth.shape) ** 2) / depth**3
    merits = np.bincount(owners, weights[is_smooth], count) * (sizes > _SMALLEST * depth.size)
    if not merits.any():
        return None
    return (cv2.dilate((pieces == merits.argmax()).view(np.uint8), window) > 0) & is_free


def _hand_at(cut_off: Array, near: Array, image: Array) -> Array:
    """The skin that goes on into what was cut off."""
    skin = near & skin_coloured(image)
    wrist = skin & (cv2.dilate(cut_off.view(np.uint8), np.ones((5, 5), np.uint8)) > 0)
    hand = main_part(skin, wrist) if wrist.any() else wrist
    return hand if hand.sum() < 0.7 * near.sum() else wrist  # or it is the object that has skin's colour
