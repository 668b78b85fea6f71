"""Generated clutter, which stands for the unknown world when training shows little or none of it.

Shapes of all sizes that hide each other ("dead leaves") have the edges and corners of real photos.
"""

import cv2
import numpy as np

from dasc_ros.records import Array

_SHAPES = 700


def dead_leaves(random: np.random.Generator, width: int = 640, height: int = 480) -> Array:
    image = np.full((height, width, 3), 128, np.uint8)
    vividness = random.uniform(0.05, 0.35)
    radii = np.sort(5 / random.uniform(0.02, 1, _SHAPES) ** random.uniform(0.8, 1.1))[::-1]
    lights = random.uniform(10, 235, (_SHAPES, 1))
    colours = np.clip(lights * np.exp(random.laplace(0, vividness, (_SHAPES, 3))), 0, 255)
    centres = random.uniform(0, (width, height), (_SHAPES, 2))
    for radius, colour, centre in zip(radii, colours.tolist(), centres, strict=True):
        _draw_shape(image, centre, radius, colour, random)
    coarse = random.normal(1, 0.15, (height // 16 + 1, width // 16 + 1)).astype(np.float32)
    shading = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return cv2.GaussianBlur(cv2.multiply(image, cv2.merge([shading] * 3), dtype=cv2.CV_8U), (3, 3), 0.7)


def _draw_shape(
    image: Array, centre: Array, radius: float, colour: list, random: np.random.Generator
) -> None:
    kind, slimness, angle = random.random(3)
    outline = (tuple(centre), (2 * radius, 2 * radius * max(slimness, 0.05)), 180 * angle)
    if kind < 0.3:
        cv2.ellipse(image, outline, colour, cv2.FILLED)
    elif kind < 0.9:
        corners = cv2.boxPoints(outline) + random.normal(0, radius * 0.1, (4, 2))
        cv2.fillPoly(image, [corners.astype(np.int32)], colour)
    else:  # print is common on the things that a robot must not confuse with its own
        text = "".join(map(chr, random.integers(48, 123, 6)))
        size = min(radius / 20, 2.0)
        cv2.putText(image, text, centre.astype(int).tolist(), int(angle * 5), size, colour, int(size * 2) + 1)
