"""The object inside a box label."""

import numpy as np

from dasc_ros.learning.segmentation.pictures import Picture, enlarged, from_middle, shrunk
from dasc_ros.records import Array, Box

_SIDE = 72
_MARGIN = 0.2  # of the box's sides: the surroundings that show what is not the object
_LEAST_FILLED = 0.35  # an outline that leaves less of its box is not believed


def mask_in_box(image: Array, box: Box) -> Array:
    """A bool mask of the image's size: the box without the parts that look like its surroundings."""
    size = image.shape[1::-1]
    start, end = np.clip(np.round(np.reshape(box, (2, 2))), 0, size).astype(int)
    mask = np.zeros(image.shape[:2], bool)
    mask[start[1] : end[1], start[0] : end[0]] = True
    if min(end - start) < 8:
        return mask
    margin = (_MARGIN * (end - start)).astype(int)
    (left, top), (right, bottom) = np.maximum(start - margin, 0), np.minimum(end + margin, size)
    window = np.s_[top:bottom, left:right]
    picture = Picture(shrunk(image[window], _SIDE))
    scale = np.divide(picture.shape[::-1], (right - left, bottom - top))
    inner = np.array([np.floor((start - (left, top)) * scale), np.ceil((end - (left, top)) * scale)], int)
    mask[window] &= enlarged(_object_in(picture, inner), mask[window].shape)
    return mask


def _object_in(picture: Picture, corners: Array) -> Array:
    prior = np.full(picture.shape, -50, np.float32)
    box = prior[slice(*corners[:, 1]), slice(*corners[:, 0])]
    box[:] = 4 * (1.05 - from_middle(box.shape, power=3))
    likely = found = prior > 0
    for _ in range(2):
        colours = picture.colour_evidence(picture.colours(found), picture.colours(~found))
        found = picture.cut(prior + colours, smoothness=6)
    return found if found.sum() > _LEAST_FILLED * box.size else likely
