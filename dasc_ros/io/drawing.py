"""Draws what was recognised onto the frame."""

import colorsys
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import Any
from unicodedata import east_asian_width

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.io.images import as_bgr
from dasc_ros.io.text import as_utf8
from dasc_ros.records import Array, Box, Detection, Features, Result

Colour = tuple[int, int, int]  # BGR

_UNLABELLED = (150, 150, 150)
_SHADOW = (30, 30, 30)
_AXIS_COLOURS = ((0, 0, 255), (0, 255, 0), (255, 60, 0))
_AXIS_SHARE = 0.5  # of the object's longest side
_FRACTION_BITS, _FARTHEST = 4, 2**20
_BRIGHTNESS = (0.114, 0.587, 0.299)
_USUAL_FONT, _EAST_ASIAN_FONT = "DejaVuSans.ttf", "NotoSansCJK-Regular.ttc"
_GOLDEN_TURN = 0.381966
_USUAL_AREA = 640 * 480  # marks grow with larger frames


def annotate(
    image: Array,
    result: Result,
    detections: Sequence[Detection] | None = None,
    classes: tuple[str, ...] = (),
    camera: Intrinsics | None = None,
) -> Array:
    """A BGR copy with the features, coloured by class and sized by response, and the outlines and boxes.

    `detections`, such as tracks, give the boxes in place of the result's own. `classes` is as in `colour_of`.
    With the `camera` that they were found with, poses are drawn as axes.
    """
    canvas, colour = as_bgr(image).copy(), cache(partial(colour_of, classes=classes))
    _draw_features(canvas, result.features, colour)
    for detection in reversed(result.detections):
        if detection.outline is not None:
            _draw_outline(canvas, detection.outline, colour(detection.label))
        if camera and detection.pose is not None and detection.box3d:
            _draw_axes(canvas, detection.pose, _AXIS_SHARE * detection.box3d.size.max(), camera)
    boxes = result.detections if detections is None else detections
    for detection in reversed(boxes):
        track = f" #{detection.id}" if hasattr(detection, "id") else ""
        draw_box(
            canvas, detection.box, f"{detection.label}{track} {detection.score:.2f}", colour(detection.label)
        )
    if result.label is not None and not boxes:
        draw_caption(canvas, 0, 0, result.label, colour(result.label))
    return canvas


def colour_of(name: str, classes: tuple[str, ...] = ()) -> Colour:
    """Given the model's `classes`, their colours lie far apart; otherwise two may be alike by chance."""
    index = classes.index(name) if name in classes else zlib.crc32(as_utf8(name))
    red, green, blue = colorsys.hsv_to_rgb((0.3 + index * _GOLDEN_TURN) % 1, (0.9, 0.5)[index // 8 % 2], 255)
    return round(blue), round(green), round(red)


def draw_box(canvas: Array, box: Box, caption: str, colour: Colour, *, at_foot: bool = False) -> None:
    x1, y1, x2, y2 = (round(value) for value in box)
    cv2.rectangle(canvas, (x1, y1), (x2, y2), colour, round(2 * _zoom(canvas)))
    draw_caption(canvas, x1, y2 if at_foot else y1, caption, colour)


def _zoom(canvas: Array) -> float:
    return max(1.0, (canvas.shape[0] * canvas.shape[1] / _USUAL_AREA) ** 0.5)


def _draw_features(canvas: Array, features: Features, colour: Callable[[str], Colour]) -> None:
    zoom = _zoom(canvas)
    centres = np.rint(features.xy).astype(int).tolist()
    for (x, y), label, score in zip(centres, features.labels, features.scores.tolist(), strict=True):
        if label is None:
            cv2.circle(canvas, (x, y), round(zoom), _UNLABELLED, cv2.FILLED)
        else:
            cv2.circle(
                canvas, (x, y), round(zoom * (1 + 2.5 * score)), colour(label), round(zoom), cv2.LINE_AA
            )


def _draw_outline(canvas: Array, outline: Array, colour: Colour) -> None:
    """A line over a darker one, which sets it off from an object of its own colour."""
    corners = _fixed_point(outline)
    for ink, width in ((_SHADOW, 3), (colour, 2)):
        cv2.polylines(canvas, [corners], True, ink, round(width * _zoom(canvas)), cv2.LINE_AA, _FRACTION_BITS)


def _draw_axes(canvas: Array, pose: Array, length: float, camera: Intrinsics) -> None:
    """Red, green and blue for x, y and z, as in RViz. The nearest comes last."""
    origin = pose[:3, 3]
    ends = origin + length * pose[:3, :3].T
    if min(origin[2], *ends[:, 2]) <= 0:
        return
    lens = Intrinsics.for_image(camera, (canvas.shape[1], canvas.shape[0]))
    start, *tips = map(tuple, _fixed_point(lens.project(np.vstack([origin, ends]))).tolist())
    for axis in np.argsort(-ends[:, 2]):
        for ink, width in ((_SHADOW, 4), (_AXIS_COLOURS[axis], 2)):
            cv2.line(
                canvas, start, tips[axis], ink, round(width * _zoom(canvas)), cv2.LINE_AA, _FRACTION_BITS
            )


def _fixed_point(pixels: Array) -> Array:
    """Continuous positions as OpenCV draws them: from a pixel's middle, and not so far out as to overflow."""
    return np.rint((pixels.clip(-_FARTHEST, _FARTHEST) - 0.5) * 2**_FRACTION_BITS).astype(np.int32)


def draw_caption(canvas: Array, x: int, y: int, text: str, colour: Colour) -> None:
    """Above the point, or as near to it as the frame allows."""
    tag = _tag(text, round(13 * _zoom(canvas)), colour)[: canvas.shape[0], : canvas.shape[1]]
    height, width = tag.shape[:2]
    top = max(0, min(y, canvas.shape[0]) - height)
    left = max(0, min(x, canvas.shape[1] - width))
    canvas[top : top + height, left : left + width] = tag


@lru_cache(maxsize=256)
def _tag(text: str, size: int, colour: Colour) -> Array:
    """Pillow draws it in a font of the system's, because those of OpenCV 4 have only ASCII."""
    line, height = " ".join(text.split()), round(1.3 * size)
    ink = (0, 0, 0) if np.dot(colour, _BRIGHTNESS) > 125 else (255, 255, 255)
    east_asian = _system_font(_EAST_ASIAN_FONT, size) if "W" in map(east_asian_width, text) else None
    font = east_asian or _system_font(_USUAL_FONT, size)
    if font is None and hasattr(cv2, "FontFace"):  # OpenCV 5's has Cyrillic, which Pillow's own lacks
        face = cv2.FontFace("uni")
        width = cv2.getTextSize((0, 0), line, (0, 0), face, size)[2]
        blank = np.full((height, width + 6, 3), colour, np.uint8)
        return cv2.putText(blank, line, (3, size), ink, face, size)[1]
    font = font or ImageFont.load_default()
    tag = Image.new("RGB", (round(font.getlength(line)) + 6, height), colour)
    ImageDraw.Draw(tag).text((3, height / 2), line, anchor="lm", fill=ink, font=font)
    return np.asarray(tag)


@cache
def _system_font(name: str, size: int) -> Any:
    with suppress(OSError):
        return ImageFont.truetype(name, size)
    return None
