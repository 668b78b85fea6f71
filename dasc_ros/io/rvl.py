"""RVL, the lossless code for depth images of Wilson (2017), as `compressedDepth` sends it."""

import struct

import numpy as np

from dasc_ros.errors import ImageError
from dasc_ros.io.images import check_size
from dasc_ros.records import Array

_SIZE = struct.Struct("<II")
_MOST_DIGITS = 11  # octal ones, in a 32-bit number


def decode_rvl(data: bytes, source: str) -> Array:
    """uint16 values. Runs of holes alternate with runs of steps, each from the last value to the next."""
    if len(data) <= _SIZE.size:
        raise ImageError(f"{source} is truncated")
    width, height = _SIZE.unpack_from(data)
    check_size(width, height, source)
    numbers = _numbers(data[_SIZE.size :])
    counts = []  # where the numbers are that count holes and steps, and so are no steps themselves
    at = pixels = 0
    while pixels < width * height and at + 2 <= len(numbers):
        holes, steps = numbers.item(at), numbers.item(at + 1)
        counts += [at, at + 1]
        pixels += holes + steps
        at += 2 + steps
    if pixels != width * height or at > len(numbers):
        raise ImageError(f"{source} is truncated or damaged: its runs do not fill {width} x {height} pixels")
    zigzag = np.delete(numbers[:at], counts)
    is_measured = np.repeat(np.arange(len(counts)) % 2 == 1, numbers[counts])
    values = np.zeros(pixels, np.uint16)
    values[is_measured] = np.cumsum(zigzag >> 1 ^ -(zigzag & 1))
    return values.reshape(height, width)


def _numbers(data: bytes) -> Array:
    """A nibble is an octal digit, the lowest first, with its top bit set if another follows."""
    pairs = np.frombuffer(data, "<u4", len(data) // 4).byteswap().view(np.uint8)  # words fill from the top
    nibbles = np.column_stack([pairs >> 4, pairs & 15]).ravel()
    ends = np.flatnonzero(nibbles < 8)
    numbers = nibbles[ends].astype(np.int64)
    lengths = np.diff(ends, prepend=-1)
    longer = np.flatnonzero(lengths > 1)
    for digit in range(1, _MOST_DIGITS):
        longer = longer[lengths[longer] > digit]
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - digit] & 7
    return numbers
