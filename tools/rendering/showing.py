"""What a real room and camera add to a rendered scene: a hand, a shadow, exposure and noise."""

import cv2
import numpy as np

from dasc_ros.geometry.boxes import mask_box
from dasc_ros.records import Array

Colour = tuple[int, int, int]


def hold_in_hand(
    image: Array, mask: Array, skin: Colour = (125, 155, 205), sleeve: Colour = (110, 60, 40)
) -> tuple[Array, Array]:
    """Draw an arm from the lower right that grips the masked object. Returns the image and the arm's mask."""
    start, end = np.reshape(np.array(mask_box(mask)), (2, 2))
    unit = (end - start)[1] / 10
    palm = np.array([end[0], end[1] - 2 * unit])
    reach = np.array([0.7, 0.7]) * max(mask.shape)
    parts = np.zeros(mask.shape, np.uint8)

    def limb(first: Array, last: Array, width: float, part: int) -> None:
        cv2.line(parts, first.astype(int).tolist(), last.astype(int).tolist(), (part,), int(width * unit) + 1)

    limb(palm, palm + reach, 3, 1)
    limb(palm, palm + unit, 4.4, 1)
    limb(palm + 5.5 * unit, palm + reach, 3.8, 2)
    parts[mask] = 0
    for finger in range(3):
        knuckle = palm + unit * np.array([0.5, finger - 1.0])
        limb(knuckle, knuckle - unit * np.array([2.2, 0.5]), 0.8, 1)
    arm = parts > 0
    roundness = 0.6 + 0.4 * cv2.GaussianBlur(arm.astype(np.float32), (0, 0), unit / 2)
    held = image.copy()
    held[arm] = np.array([skin, sleeve])[parts[arm] - 1] * roundness[arm, None]
    return held, arm


def with_shadow(image: Array, mask: Array, darkness: float = 0.35) -> Array:
    """The soft shadow that whatever is masked casts down and to the left."""
    size = max(mask.shape) / 40
    shift = np.array([[1, 0, -1.5 * size], [0, 1, size]])
    shadow = cv2.warpAffine(mask.astype(np.float32), shift, mask.shape[::-1])
    light = 1 - darkness * cv2.GaussianBlur(shadow, (0, 0), size / 2) * ~mask
    return (image * light[..., None]).astype(np.uint8)


def photograph(image: Array, rng: np.random.Generator, drift: float = 0.12, noise: float = 2.0) -> Array:
    """With the exposure off by up to `drift`, a slight tint, noise and JPEG compression."""
    gain = (rng.uniform(1 - drift, 1 + drift) * rng.uniform(0.98, 1.02, 3)).astype(np.float32)
    exposed = np.clip(image * gain + noise * rng.standard_normal(image.shape, np.float32), 0, 255)
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", exposed.astype(np.uint8))[1], cv2.IMREAD_COLOR))
