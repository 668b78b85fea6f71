"""From a close look's mask to polygons and boxes in the picture."""

import cv2
import numpy as np

from dasc_ros.features.patches.pictures import cropped
from dasc_ros.records import Array

_FINE_SIDE = 96  # at which a mask is cut
_LEAST_PART = 0.25  # of a mask's largest part; smaller ones are specks
_GUIDED_SIDE = 5  # points of a mask
_FAINT_EDGE = 0.001  # a variance of the colours, from 0 to 1, that hardly moves an outline
_SMOOTHED_LEVEL = 0.42  # below a half, as smoothing wears corners away


def outlined_boxes(masks: Array, windows: Array) -> Array:
    points = [np.concatenate(_parts(*each)) for each in zip(masks, windows, strict=True)]
    boxes = np.array([np.r_[each.min(axis=0), each.max(axis=0)] for each in points])
    half_step = (
        (windows[:, 2:] - windows[:, :2]) / _FINE_SIDE / 2
    )  # outlines run through their pixels' centres
    return boxes + np.c_[-half_step, half_step]


def rough_outline(mask: Array, window: Array) -> Array:
    return _parts(mask, window)[0]


def fine_outline(mask: Array, window: Array, picture: Array) -> Array:
    """It follows the picture's edges."""
    return _parts(_drawn_to_edges(mask, window, picture), window, _SMOOTHED_LEVEL)[0]


def _drawn_to_edges(mask: Array, window: Array, picture: Array) -> Array:
    """A finer mask, by a guided filter: within each small square, it is a linear function of the colours."""
    fine = cropped(picture, window, _FINE_SIDE) / np.float32(255)
    colours = cv2.resize(fine, mask.shape, interpolation=cv2.INTER_AREA)
    terms = np.dstack([colours, np.ones_like(mask)])

    def around(values: Array) -> Array:
        return cv2.blur(values.reshape(*mask.shape, -1), (_GUIDED_SIDE, _GUIDED_SIDE)).reshape(values.shape)

    moments = around(terms[..., None] * terms[..., None, :]) + np.diag([_FAINT_EDGE] * 3 + [0])
    factors = around(np.linalg.solve(moments, around(terms * mask[..., None])[..., None])[..., 0])
    factors = cv2.resize(factors, fine.shape[:2])
    return (np.einsum("yxc,yxc->yx", factors[..., :3], fine) + factors[..., 3]).astype(np.float32)


def _parts(mask: Array, window: Array, level: float = 0.5) -> list[Array]:
    """The mask's main parts as polygons in the picture, largest first. Even an unsure mask has one."""
    fine = cv2.resize(mask, (_FINE_SIDE, _FINE_SIDE))
    is_object = fine >= min(level, 0.7 * fine.max())
    contours, _ = cv2.findContours(is_object.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    parts = sorted(contours, key=cv2.contourArea, reverse=True)
    least, step = _LEAST_PART * cv2.contourArea(parts[0]), (window[2:] - window[:2]) / _FINE_SIDE
    return [window[:2] + (part[:, 0] + 0.5) * step for part in parts if cv2.contourArea(part) >= least]
