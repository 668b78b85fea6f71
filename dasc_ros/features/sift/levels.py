"""Fills one plane of a pyramid, as OpenCV's `resize` and `sepFilter2D` would, but all levels in one call."""

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.records import Array
from dasc_ros.simd import load, repeat, store

SPARE_COLUMNS = 32  # these and one spare row let kernels read whole vectors past a level's edge

_SIGMA = 0.6
_SIDE_WEIGHT = 1 / (2 + np.exp(0.5 / _SIGMA**2))  # of a Gaussian of three values


@kernel
def fill_levels(plane: Array, levels: Array) -> None:
    """The first level holds the image. Each next one is shrunk from the last, and all are blurred."""
    lines = np.zeros((2, plane.shape[1]), np.float32)
    lefts, parts = np.empty(plane.shape[1], np.uint32), np.empty(plane.shape[1], np.float32)
    for at, (top, height, width) in enumerate(levels):
        level = plane[top : top + height + 1]
        if at:
            above, old_height, old_width = levels[at - 1]
            for x in range(width):
                lefts[x], parts[x] = _place(x, old_width / width)
            _shrink(
                plane[above : above + old_height], old_width, lefts[:width], parts, level[:height], lines[0]
            )
        _blur(level[:height], width, lines)
        level[height, : width + SPARE_COLUMNS] = 0


@inlined
def _place(at: int, ratio: float) -> tuple[int, float]:
    """The old pixel before a new one's middle, and how far the middle lies towards the next."""
    middle = (at + 0.5) * ratio - 0.5
    return int(middle), middle - int(middle)


@inlined
def _shrink(old: Array, old_width: int, lefts: Array, parts: Array, new: Array, line: Array) -> None:
    for y in range(len(new)):
        upper, part = _place(y, len(old) / len(new))
        for x in range(0, old_width + 1, 16):
            first = load(old, (upper, x), 16)
            store(line, x, first + (load(old, (min(upper + 1, len(old) - 1), x), 16) - first) * part)
        for x in range(np.uint64(len(lefts))):
            left = line[lefts[x]]
            new[y, x] = left + (line[lefts[x] + np.uint64(1)] - left) * parts[x]


@inlined
def _blurred(before: Array, own: Array, after: Array) -> Array:
    return own * (1 - 2 * _SIDE_WEIGHT) + (before + after) * _SIDE_WEIGHT


@inlined
def _blur(level: Array, width: int, lines: Array) -> None:
    """In place, mirrored at the edges. Zeros follow each row."""
    last, nothing = len(level) - 1, repeat(np.float32(0), SPARE_COLUMNS)
    for y in range(len(level)):
        store(level, (y, width), nothing)
    for x in range(0, width, 16):
        store(lines, (0, x), load(level, (min(1, last), x), 16))
    for y in range(len(level)):
        for x in range(0, width, 16):  # line 0 keeps the row above as it was
            above, own = load(lines, (0, x), 16), load(level, (y, x), 16)
            store(lines, (1, x + 1), _blurred(above, own, load(level, (y + 1, x), 16) if y < last else above))
            store(lines, (0, x), own)
        lines[1, 0], lines[1, width + 1] = lines[1, min(2, width)], lines[1, max(width - 1, 1)]
        for x in range(0, width, 16):
            across = _blurred(
                load(lines, (1, x), 16), load(lines, (1, x + 1), 16), load(lines, (1, x + 2), 16)
            )
            store(level, (y, x), across)
        store(level, (y, width), nothing)
