"""BGR frames as grey cameras and poor light give them. Input for tests and benchmarks."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dasc_ros.records import Array, Box


def grey(image: Array) -> Array:
    """Still in three channels."""
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def lit(image: Array, gains: ArrayLike = 1, *, haze: ArrayLike = 0, noise: float = 0) -> Array:
    """`gains` multiply the channels and `haze` adds to them. Each channel has noise of its own."""
    values = image * np.asarray(gains, np.float32) + np.asarray(haze, np.float32)
    if noise:
        values += noise * np.random.default_rng(0).standard_normal(image.shape, np.float32)
    return np.rint(values).clip(0, 255).astype(np.uint8)


def overlaid(image: Array) -> Array:
    """With a recorder's red dot and yellow clock."""
    canvas = image.copy()
    cv2.circle(canvas, (30, 30), 12, (0, 0, 255), cv2.FILLED)
    cv2.putText(canvas, "2025-01-05 12:34:56", (55, 40), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (0, 255, 255), 2)
    return canvas


def coloured_only_in(image: Array, boxes: Iterable[Box]) -> Array:
    canvas = grey(image)
    for box in boxes:
        left, top, right, bottom = np.rint(box).clip(0).astype(int)
        canvas[top:bottom, left:right] = image[top:bottom, left:right]
    return canvas
