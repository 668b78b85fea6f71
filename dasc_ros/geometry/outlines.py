"""Outlines as N x 2 continuous pixels, and the masks that they enclose."""

import cv2
import numpy as np

from dasc_ros.records import Array, Detection

_FRACTION_BITS = 4


def outline_of(detection: Detection) -> Array:
    """Its own, or else its box's corners."""
    if detection.outline is not None:
        return detection.outline
    x1, y1, x2, y2 = detection.box
    return np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)])


def fill_outline(canvas: Array, outline: Array, value: int) -> None:
    corners = np.rint((outline - 0.5) * 2**_FRACTION_BITS).astype(np.int32)
    cv2.fillPoly(canvas, [corners], (value,), shift=_FRACTION_BITS)
