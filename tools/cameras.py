"""A picture as cameras send it, in every raw encoding: test input that shares no code with the decoder."""

from typing import Any

import cv2
import numpy as np

from dasc_ros.records import Array

_ALIASES = {
    "8UC1": "mono8",
    "8UC3": "bgr8",
    "8UC4": "bgra8",
    "16UC1": "mono16",
    "16UC3": "bgr16",
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
}


def image_fields(bgr: Array, encoding: str, padding: int = 0) -> dict[str, Any]:
    """The fields of a `sensor_msgs/Image`, with `padding` stray bytes after each row."""
    values = _values(bgr, _ALIASES.get(encoding, encoding))
    rows = np.ascontiguousarray(values).reshape(len(values), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=0xAB)
    height, width = bgr.shape[:2]
    return {
        "height": height,
        "width": width,
        "encoding": encoding,
        "is_bigendian": 0,
        "step": rows.shape[1],
        "data": rows.ravel(),
    }


def _values(bgr: Array, encoding: str) -> Array:
    if encoding.endswith("16"):
        return _channels(bgr, encoding.removesuffix("16")).astype("<u2") * 257
    return _channels(bgr, encoding.removesuffix("8")) if encoding.endswith("8") else _yuv(bgr, encoding)


def _channels(bgr: Array, order: str) -> Array:
    planes = dict(zip("bgr", cv2.split(bgr), strict=True), a=np.full(bgr.shape[:2], 255, np.uint8))
    if order == "mono":
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    if not order.startswith("bayer_"):
        return np.dstack([planes[letter] for letter in order])
    mosaic = np.empty(bgr.shape[:2], np.uint8)
    for (row, column), letter in zip(np.ndindex(2, 2), order.removeprefix("bayer_"), strict=True):
        mosaic[row::2, column::2] = planes[letter][row::2, column::2]
    return mosaic


def _yuv(bgr: Array, encoding: str) -> Array:
    height, width = bgr.shape[:2]
    planar = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
    y, (u, v) = planar[:height], planar[height:].reshape(2, height // 2, width // 2)
    chroma = np.dstack((v, u) if encoding == "nv21" else (u, v)).reshape(height // 2, width)
    if encoding.startswith("nv"):
        return np.vstack([y, chroma])
    chroma = chroma.repeat(2, axis=0)
    return np.dstack((y, chroma) if encoding == "yuyv" else (chroma, y))
