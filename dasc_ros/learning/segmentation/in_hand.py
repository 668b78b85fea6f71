"""The object that someone shows to a fixed camera, without the hand or gripper that holds it."""

import cv2
import numpy as np

from dasc_ros.learning.segmentation.pictures import Picture, from_middle, main_part, rim
from dasc_ros.learning.segmentation.scene_change import ComparablePhoto
from dasc_ros.records import Array

_SMALLEST = 0.004  # of the frame's area
_SMOOTHNESS = 8


def held_object(frame: ComparablePhoto, change: Array) -> Array | None:
    """Its mask, given the frame's `change_from` the empty scene. None if no object is there."""
    evidence = np.interp(change, (0.3, 0.9, 1.5), (-3, 0, 3)).astype(np.float32)
    changed = evidence > 0
    # Colour fills in the parts of the object that happen to look like the scene behind them.
    evidence += 0.5 * frame.colour_evidence(frame.colours(changed), frame.colours(~changed)).clip(-2, 2)
    newcomer = main_part(frame.cut(evidence, _SMOOTHNESS), 1.5 - from_middle(frame.shape))
    entry = newcomer & rim(frame.shape, 0.02)
    mask = _without_holder(frame, newcomer, entry) if entry.any() else newcomer
    return mask if mask is not None and mask.mean() > _SMALLEST else None


def _without_holder(frame: Picture, newcomer: Array, entry: Array) -> Array | None:
    """An arm comes in over the frame's edge, and the object is at its far end. Their colours part them."""
    reach = cv2.distanceTransform((~entry).astype(np.uint8), cv2.DIST_L2, 3)
    reach = reach / max(reach[newcomer].max(), 1)
    skin = skin_coloured(frame.image)
    far = newcomer & (reach > 0.7)
    if not far.any() or _is_bare_hand(frame, far, skin):
        return None
    hand = newcomer & skin & (reach < 0.7)
    # With no waist where a wrist would be, it is the object itself that crosses the edge.
    arm = hand if _is_convex(newcomer) else newcomer & (reach < 0.12)
    colours = frame.colour_evidence(frame.colours(far), np.maximum(frame.colours(arm), frame.colours(hand)))
    evidence = np.where(newcomer, colours + 1, -20)
    mask = main_part(frame.cut(evidence, _SMOOTHNESS / 2) & newcomer, far)
    return _without_stem(mask, entry, far) if (mask & entry).any() else mask


def _is_convex(mask: Array) -> bool:
    return bool(mask.sum() > 0.92 * cv2.contourArea(cv2.convexHull(np.argwhere(mask).astype(np.int32))))


def skin_coloured(image: Array) -> Array:
    """Skin of every tone lies in one small range of hue and saturation."""
    hsv = cv2.cvtColor(image, cv2.COLOR_BGR2HSV)
    return cv2.inRange(hsv, np.array([0, 35, 40]), np.array([18, 165, 255])) > 0


def _is_bare_hand(frame: Picture, far: Array, skin: Array) -> bool:
    """Cardboard has the colour of skin too, but one that is worth teaching has print on it."""
    inner = cv2.erode(far.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
    return not inner.any() or bool(skin[inner].mean() > 0.9 and (frame.contrast[inner] > 40).mean() < 0.1)


def _without_stem(mask: Array, entry: Array, far: Array) -> Array:
    """Cut off an arm of the object's own colour by its being thinner. If it is not, it is the object."""
    padded = np.pad(mask, 1).astype(np.uint8)
    radius = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 3)[entry].max() + 3
    core = cv2.distanceTransform(padded, cv2.DIST_L2, 3)[1:-1, 1:-1] > radius
    body = mask & (cv2.distanceTransform((~core).astype(np.uint8), cv2.DIST_L2, 3) <= 1.4 * radius)
    return main_part(body, far) if (body & far).any() else mask
