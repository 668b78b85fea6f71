"""Where features are taken: corners spread over the pyramid, or a regular grid.

Keypoints are (N, 4) float32 rows of x, y, the window's side and its angle, in level 0's pixels.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.features.sift.pyramid import GREY, STEP, Pyramid
from dasc_ros.limits import MAX_FEATURES
from dasc_ros.records import Array
from dasc_ros.settings.method import FeatureSettings
from dasc_ros.simd import bits_above, load, lowest_bit, maximum, store
from dasc_ros.threads import side_by_side

X, Y, SIZE, ANGLE = range(4)

_WEAKEST = 1.0  # rounding to whole grey levels alone gives corners nearly this strong
_CLEAR = 25.0  # noise gives no corner this strong; an image without one is blank
_BORDER = 4  # pixels that the corner measure and its neighbours need
_CELL = 24  # corners compete with the others in a square of this side, in their level's pixels
_SPREAD = 0.6  # 0 takes the strongest corners of the image, 1 the strongest of each square
_COARSE_BONUS = 1.15  # for each level: coarse corners are few, and see more of an object


class _Points(NamedTuple):
    """The places that could become keypoints, as float32 arrays."""

    x: Array
    y: Array
    level: Array
    priority: Array
    strength: Array


def find_keypoints(
    pyramid: Pyramid, settings: FeatureSettings, within: Array | None = None, *, clear_only: bool = False
) -> Array:
    """Upright keypoints. `within` is a mask of level 0's size that they must lie on.

    `clear_only` leaves out the faint corners, which may be noise.
    """
    levels = pyramid.levels[: settings.levels]
    if settings.keypoints == "grid":
        points = _grid(levels, settings.grid_step)
        most = MAX_FEATURES
    else:
        points = _corners(pyramid.planes[GREY], levels)
        most = settings.max_features
    is_clear = points.strength > _CLEAR
    rows = np.flatnonzero(is_clear) if clear_only or not is_clear.any() else np.arange(len(is_clear))
    if within is not None:
        rows = rows[within[points.y[rows].astype(int), points.x[rows].astype(int)] > 0]
    if len(rows) > most:
        rows = rows[np.sort(np.argpartition(-points.priority[rows], most)[:most])]
    keypoints = np.zeros((len(rows), 4), np.float32)
    keypoints[:, X] = points.x[rows]
    keypoints[:, Y] = points.y[rows]
    keypoints[:, SIZE] = settings.patch_size * STEP ** points.level[rows]
    return keypoints


def _joined(parts: Sequence[_Points]) -> _Points:
    return _Points(*(np.concatenate(field, dtype=np.float32) for field in zip(*parts, strict=True)))


def _grid(levels: Array, step: int) -> _Points:
    parts = []
    for level, (_, height, width) in enumerate(levels):
        across, down = (np.arange((side - 1) % step / 2 + 0.5, side, step) / side for side in (width, height))
        x, y = (each.ravel() for each in np.meshgrid(across * levels[0, 2], down * levels[0, 1]))
        priority = level + np.arange(len(x)) * 0.618 % 1  # the golden ratio thins a level out evenly
        parts.append(_Points(x, y, np.full_like(x, level), priority, strength=np.full_like(x, np.inf)))
    return _joined(parts)


@inlined
def _smoothed(rows: Array, which: int, at: int) -> Array:
    ends = load(rows, (which, at), 16) + load(rows, (which, at + 4), 16)
    near = load(rows, (which, at + 1), 16) + load(rows, (which, at + 3), 16)
    return ends + near * 4 + load(rows, (which, at + 2), 16) * 6


@inlined
def _strength_row(grey: Array, y: int, width: int, sums: Array, out: Array, into: int) -> None:
    """Noble's corner measure, det / trace of the gradients' second moments over 5 x 5 pixels."""
    for x in range(0, width, 16):
        xx = xy = yy = load(grey, (y, x), 16) * 0
        for offset, weight in enumerate((1, 4, 6, 4, 1)):
            row = y + offset - 2
            dx = load(grey, (row, x + 2), 16) - load(grey, (row, x), 16)
            dy = load(grey, (row + 1, x + 1), 16) - load(grey, (row - 1, x + 1), 16)
            xx, xy, yy = xx + dx * dx * weight, xy + dx * dy * weight, yy + dy * dy * weight
        store(sums, (0, x + 1), xx)
        store(sums, (1, x + 1), xy)
        store(sums, (2, x + 1), yy)
    for x in range(0, width, 16):
        xx, xy, yy = _smoothed(sums, 0, x), _smoothed(sums, 1, x), _smoothed(sums, 2, x)
        store(out, (into, x + 2), (xx * yy - xy * xy) / ((xx + yy) * 256 + 1))


@inlined
def _peak_offset(before: float, peak: float, after: float) -> float:
    return 0.5 * (after - before) / (2 * peak - before - after + 1e-9)


@kernel
def _level_corners(grey: Array, height: int, width: int, points: _Points, count: int) -> int:
    """Append the local maxima to `points`, with their strength and their place in this level."""
    sums, strength = np.zeros((3, width + 32), np.float32), np.zeros((3, width + 32), np.float32)
    for y in range(_BORDER - 2, height - _BORDER):
        above, here, below = (y - 1) % 3, y % 3, (y + 1) % 3
        _strength_row(grey, y + 1, width, sums, strength, below)
        for first in range(_BORDER, width - _BORDER if y >= _BORDER else 0, 16):
            rivals = maximum(load(strength, (here, first - 1), 16), load(strength, (here, first + 1), 16))
            for x in range(first - 1, first + 2):
                rivals = maximum(rivals, load(strength, (above, x), 16))
                rivals = maximum(rivals, load(strength, (below, x), 16))
            bits = bits_above(load(strength, (here, first), 16) - maximum(rivals, _WEAKEST), 0)
            bits &= (1 << min(16, width - _BORDER - first)) - 1
            while bits:
                x = first + lowest_bit(bits)
                peak = strength[here, x]
                across = _peak_offset(strength[here, x - 1], peak, strength[here, x + 1])
                down = _peak_offset(strength[above, x], peak, strength[below, x])
                points.x[count] = x + 0.5 + across
                points.y[count] = y + 0.5 + down
                points.strength[count] = peak
                count += 1
                bits &= bits - 1
    return count


def _corners(grey: Array, levels: Array) -> _Points:
    """Level 0 has as many pixels as all the others."""
    halves = (partial(_ranked_corners, grey, levels, *span) for span in ((0, 1), (1, len(levels))))
    return _joined(side_by_side(*halves))


@kernel
def _ranked_corners(grey: Array, levels: Array, start: int, stop: int) -> _Points:
    room = np.empty((5, (levels[:, 1] * levels[:, 2]).sum() // 4 + 1), np.float32)
    points = _Points(room[0], room[1], room[2], room[3], room[4])
    count = 0
    for level in range(start, stop):
        top, height, width = levels[level]
        first = count
        count = _level_corners(grey[top:], height, width, points, count)
        crowding = np.zeros((height // _CELL + 1, width // _CELL + 1))
        for at in range(first, count):
            crowding[int(points.y[at]) // _CELL, int(points.x[at]) // _CELL] += points.strength[at]
        gains = _COARSE_BONUS**level / crowding**_SPREAD
        for at in range(first, count):
            gain = gains[int(points.y[at]) // _CELL, int(points.x[at]) // _CELL]
            points.level[at] = level
            points.priority[at] = points.strength[at] * gain
            points.x[at] = points.x[at] * levels[0, 2] / width
            points.y[at] = points.y[at] * levels[0, 1] / height
    x, y, level_of, priority, strength = points
    return _Points(x[:count], y[:count], level_of[:count], priority[:count], strength[:count])
