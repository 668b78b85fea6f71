"""Camera messages to arrays, alike for the node's messages and a bag's."""

import io
import struct
from typing import Any, NamedTuple

import cv2
import numpy as np

from dasc_ros.errors import ImageError
from dasc_ros.io.images import check_size, decode_bytes, eight_bits, opened
from dasc_ros.records import Array


class _Layout(NamedTuple):
    value: str  # NumPy's code for one value
    channels: int
    conversion: int | None = None  # to BGR


_ORDERS = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    # OpenCV names a Bayer pattern by its second row and column.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
_LAYOUTS = {
    **{f"{order}8": _Layout("u1", *rest) for order, rest in _ORDERS.items()},
    **{f"{order}16": _Layout("u2", *rest) for order, rest in _ORDERS.items()},
    "8UC1": _Layout("u1", *_ORDERS["mono"]),
    "8UC3": _Layout("u1", *_ORDERS["bgr"]),
    "8UC4": _Layout("u1", *_ORDERS["bgra"]),
    "16UC1": _Layout("u2", *_ORDERS["mono"]),
    "16UC3": _Layout("u2", *_ORDERS["bgr"]),
    "uyvy": _Layout("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422": _Layout("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "yuyv": _Layout("u1", 2, cv2.COLOR_YUV2BGR_YUY2),
    "yuv422_yuy2": _Layout("u1", 2, cv2.COLOR_YUV2BGR_YUY2),
    "nv12": _Layout("u1", 1, cv2.COLOR_YUV2BGR_NV12),
    "nv21": _Layout("u1", 1, cv2.COLOR_YUV2BGR_NV21),
}
_DEPTH_LAYOUTS = {"32FC1": _Layout("f4", 1), "16UC1": _Layout("u2", 1), "mono16": _Layout("u2", 1)}
_DEPTH_HEADER = struct.Struct("<iff")  # a format number, and the two constants of inverse depth

ENCODINGS = tuple(_LAYOUTS)


def decode_image(message: Any) -> Array:
    """A `sensor_msgs/Image` as BGR or grey uint8. It may share the message's memory."""
    layout = _layout(message.encoding, _LAYOUTS)
    values = _unpack(message, layout)
    return _convert(values if layout.value == "u1" else eight_bits(values), message.encoding)


def decode_compressed(message: Any) -> Array:
    """A `sensor_msgs/CompressedImage` as BGR or grey uint8."""
    if "compressedDepth" in message.format:
        raise ImageError(f"the frame holds depth ({message.format!r}), not a picture")
    image = decode_bytes(message.data, f"the compressed frame (format {message.format!r})")
    original = message.format.partition(";")[0]
    is_mosaic = original.startswith("bayer") and original in _LAYOUTS and image.ndim == 2
    return _convert(image, original) if is_mosaic else image


def decode_frame(message: Any) -> Array:
    """A raw or compressed image."""
    return decode_image(message) if hasattr(message, "encoding") else decode_compressed(message)


def decode_depth(message: Any) -> Array:
    """A raw or `compressedDepth` image as float32 metres, with NaN for holes."""
    if hasattr(message, "encoding"):
        values = _unpack(message, _layout(message.encoding, _DEPTH_LAYOUTS))
    else:
        values = _decompress_depth(message)
    if values.dtype.kind == "f":
        metres, measured = values, np.isfinite(values)
    else:
        metres, measured = values * np.float32(0.001), values < np.iinfo(np.uint16).max  # out of range
    return np.where(measured & (metres > 0), metres, np.nan).astype(np.float32, copy=False)


def _layout(encoding: str, layouts: dict[str, _Layout]) -> _Layout:
    if encoding not in layouts:
        raise ImageError(f"unknown encoding {encoding!r}; the known ones are {', '.join(layouts)}")
    return layouts[encoding]


def _unpack(message: Any, layout: _Layout) -> Array:
    """The values without the rows' padding, in this machine's byte order."""
    width, height, step = int(message.width), int(message.height), int(message.step)
    check_size(width, height, "the frame")
    value = np.dtype((">" if message.is_bigendian else "<") + layout.value)
    rows = height * 3 // 2 if message.encoding in ("nv12", "nv21") else height
    row_bytes = width * layout.channels * value.itemsize
    if step < row_bytes:
        raise ImageError(
            f"step {step} is too short for {width} {message.encoding} pixels ({row_bytes} bytes)"
        )
    if len(message.data) < rows * step:
        raise ImageError(f"the frame is truncated: {len(message.data)} bytes of {rows * step}")
    padded = np.frombuffer(message.data, np.uint8, rows * step).reshape(rows, step)
    values = np.ascontiguousarray(padded[:, :row_bytes]).view(value).astype(layout.value, copy=False)
    return values if layout.channels == 1 else values.reshape(rows, width, layout.channels)


def _convert(values: Array, encoding: str) -> Array:
    layout = _LAYOUTS[encoding]
    if layout.conversion is None:
        return values
    if layout.channels == 2 and values.shape[1] % 2:
        raise ImageError(f"a {encoding} frame needs an even width, not {values.shape[1]}")
    try:
        return cv2.cvtColor(values, layout.conversion)
    except cv2.error as error:
        raise ImageError(f"a {encoding} frame needs an even width and height") from error


def _decompress_depth(message: Any) -> Array:
    data, source = bytes(message.data), f"the depth frame (format {message.format!r})"
    if "rvl" in message.format:
        raise ImageError(f"{source} is RVL; set the camera's compressedDepth format to png")
    has_header = "compressedDepth" in message.format
    with opened(io.BytesIO(data[_DEPTH_HEADER.size :] if has_header else data), source) as picture:
        if not picture.mode.startswith("I"):
            raise ImageError(f"{source} is not a 16-bit grey image")
        values = np.asarray(picture).astype(np.uint16)
    if not (has_header and message.format.startswith("32FC1")):
        return values
    _, scale, offset = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(values > 0, scale / (values.astype(np.float32) - offset), np.nan)
