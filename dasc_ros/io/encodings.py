"""Camera messages to arrays, alike for the node's messages and a bag's."""

import io
import re
import struct
from types import SimpleNamespace
from typing import Any, NamedTuple

import cv2
import numpy as np

from dasc_ros.errors import ImageError
from dasc_ros.io.bit_depth import eight_bits
from dasc_ros.io.images import check_size, decode_bytes, opened
from dasc_ros.io.rvl import decode_rvl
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
_ZSTD_HEADER = struct.Struct("<II?II")  # height, width, is_bigendian, step, and the encoding's length
_WIDEST_PIXEL = 16  # bytes, with room for padding
_VIDEO_CODECS = re.compile(r"\b(h\.?26[456]|hevc|avc|av1|vp[89]|theora)\b", re.IGNORECASE)

ENCODINGS = tuple(_LAYOUTS)


def decode_image(message: Any) -> Array:
    """A `sensor_msgs/Image` as BGR or grey uint8. It may share the message's memory."""
    layout = _layout(message.encoding, _LAYOUTS)
    values = _unpack(message, layout)
    return _convert(values if layout.value == "u1" else eight_bits(values), message.encoding)


def decode_compressed(message: Any) -> Array:
    """A `sensor_msgs/CompressedImage` as BGR or grey uint8."""
    if message.format == "zstd":
        return decode_image(_unzipped(message))
    if "compressedDepth" in message.format:
        raise ImageError(f"the frame holds depth ({message.format!r}), not a picture")
    check_still(message)
    image = decode_bytes(message.data, f"the compressed frame (format {message.format!r})")
    stored = _stored_encoding(message.format)
    if image.ndim == 3:
        return cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if stored.startswith("rgb") else image
    return _convert(image, stored) if stored.startswith("bayer") and stored in _LAYOUTS else image


def decode_frame(message: Any) -> Array:
    """A raw or compressed image."""
    return decode_image(message) if hasattr(message, "encoding") else decode_compressed(message)


def encoding_of(message: Any) -> str:
    """A raw image's encoding, or a compressed one's format, which starts with the original's encoding."""
    if hasattr(message, "encoding"):
        return str(message.encoding)
    if message.format != "zstd":
        return str(message.format)
    length = int.from_bytes(message.data[_ZSTD_HEADER.size - 4 : _ZSTD_HEADER.size], "little")
    return bytes(message.data[_ZSTD_HEADER.size : _ZSTD_HEADER.size + length]).decode(errors="replace")


def check_still(message: Any) -> None:
    """Refuse a packet of a video stream, which cannot be decoded on its own."""
    if codec := _VIDEO_CODECS.search(getattr(message, "format", "")):
        raise ImageError(f"{codec[0]} video is not supported; republish the camera as raw, JPEG or PNG")


def decode_depth(message: Any) -> Array:
    """A raw or compressed depth image as float32 metres, with NaN for holes."""
    if getattr(message, "format", None) == "zstd":
        message = _unzipped(message)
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


def _stored_encoding(form: str) -> str:
    """What image_transport handed to OpenCV's encoder: `bgr8` in `rgb8; jpeg compressed bgr8`.

    If the format ends before that word, the original went in as it was.
    """
    original, _, compression = form.partition(";")
    _, is_transports, target = compression.partition("compressed")
    return target.strip() or (original if is_transports or original.startswith("bayer") else "")


def _unzipped(message: Any) -> Any:
    """The raw image in a frame of the `zstd` transport. Despite that name, Jazzy's holds zlib's format."""
    from dasc_ros.io.compression import ZSTD_MAGIC, unpack  # not at the top: it needs what rosbags brings

    try:
        height, width, is_bigendian, step, length = _ZSTD_HEADER.unpack_from(message.data)
        check_size(width, height, "the frame")
        packed = bytes(message.data[_ZSTD_HEADER.size + length :])
        most = width * height * _WIDEST_PIXEL
        data = unpack(packed, "zstd" if packed.startswith(ZSTD_MAGIC) else "zlib", most)
    except (struct.error, ValueError) as error:
        raise ImageError(f"cannot read the compressed frame (format 'zstd'): {error}") from error
    encoding = encoding_of(message)
    return SimpleNamespace(
        width=width, height=height, step=step, encoding=encoding, is_bigendian=is_bigendian, data=data
    )


def _decompress_depth(message: Any) -> Array:
    data, source = bytes(message.data), f"the depth frame (format {message.format!r})"
    has_header = "compressedDepth" in message.format
    decode = decode_rvl if "rvl" in message.format else _decode_grey16
    values = decode(data[_DEPTH_HEADER.size :] if has_header else data, source)
    if not (has_header and message.format.startswith("32FC1")):
        return values
    _, scale, offset = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(values > 0, scale / (values.astype(np.float32) - offset), np.nan)


def _decode_grey16(data: bytes, source: str) -> Array:
    with opened(io.BytesIO(data), source) as picture:
        if not picture.mode.startswith("I"):
            raise ImageError(f"{source} is not a 16-bit grey image")
        return np.asarray(picture).astype(np.uint16)
