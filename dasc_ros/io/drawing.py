"""Draws what was recognised onto the frame."""

import colorsys
import zlib
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dasc_ros.io.images import as_bgr
from dasc_ros.records import Array, Box, Detection, Features, Result

Colour = tuple[int, int, int]  # BGR

_UNLABELLED = (150, 150, 150)
_USUAL_SIDE = 640  # marks grow with larger frames


def annotate(image: Array, result: Result, detections: Sequence[Detection] | None = None) -> Array:
    """A BGR copy with the features, coloured by class and sized by response, and the boxes.

    `detections`, such as tracks, are drawn in place of the result's own.
    """
    canvas = as_bgr(image).copy()
    _draw_features(canvas, result.features)
    for detection in reversed(result.detections if detections is None else detections):
        track = f" #{detection.id}" if hasattr(detection, "id") else ""
        draw_box(
            canvas,
            detection.box,
            f"{detection.label}{track} {detection.score:.2f}",
            colour_of(detection.label),
        )
    if result.label is not None and not result.detections:
        _draw_caption(canvas, 0, 0, result.label, colour_of(result.label))
    return canvas


@lru_cache(maxsize=1024)
def colour_of(name: str) -> Colour:
    """By name, so that a class keeps its colour from model to model."""
    code = zlib.crc32(name.encode(errors="replace"))
    red, green, blue = colorsys.hsv_to_rgb(code % 360 / 360, (0.55, 0.9)[code >> 16 & 1], 255)
    return round(blue), round(green), round(red)


def draw_box(canvas: Array, box: Box, caption: str, colour: Colour, *, at_foot: bool = False) -> None:
    x1, y1, x2, y2 = (round(value) for value in box)
    cv2.rectangle(canvas, (x1, y1), (x2, y2), colour, round(2 * _zoom(canvas)))
    _draw_caption(canvas, x1, y2 if at_foot else y1, caption, colour)


def _zoom(canvas: Array) -> float:
    return max(1.0, max(canvas.shape[:2]) / _USUAL_SIDE)


def _draw_features(canvas: Array, features: Features) -> None:
    zoom = _zoom(canvas)
    centres = np.rint(features.xy).astype(int).tolist()
    for (x, y), label, score in zip(centres, features.labels, features.scores.tolist(), strict=True):
        if label is None:
            cv2.circle(canvas, (x, y), round(zoom), _UNLABELLED, cv2.FILLED)
        else:
            cv2.circle(
                canvas, (x, y), round(zoom * (2 + 4 * score)), colour_of(label), round(zoom), cv2.LINE_AA
            )


def _draw_caption(canvas: Array, x: int, y: int, text: str, colour: Colour) -> None:
    """Above the point, or as near to it as the frame allows."""
    tag = _tag(text, round(13 * _zoom(canvas)), colour)[: canvas.shape[0], : canvas.shape[1]]
    height, width = tag.shape[:2]
    top = max(0, min(y, canvas.shape[0]) - height)
    left = max(0, min(x, canvas.shape[1] - width))
    canvas[top : top + height, left : left + width] = tag


@lru_cache(maxsize=256)
def _tag(text: str, size: int, colour: Colour) -> Array:
    """Pillow draws it, because OpenCV's fonts have only ASCII."""
    font, line = _font(size), " ".join(text.split())
    tag = Image.new("RGB", (round(font.getlength(line)) + 6, round(1.3 * size)), colour)
    ImageDraw.Draw(tag).text((3, 0), line, fill="black", font=font)
    return np.asarray(tag)


@cache
def _font(size: int) -> Any:
    # matplotlib ships this font, and Pillow looks among the system's for one that is not at its path.
    matplotlib = find_spec("matplotlib")
    home = Path(matplotlib.origin).parent if matplotlib and matplotlib.origin else Path()
    try:
        return ImageFont.truetype(str(home / "mpl-data/fonts/ttf/DejaVuSans.ttf"), size)
    except OSError:
        return ImageFont.load_default()
