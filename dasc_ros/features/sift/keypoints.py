"""Where features are taken: corners spread over the pyramid, or a regular grid.

Keypoints are (N, 4) float32 rows of x, y, the window's side and its angle, in level 0's pixels.
"""

from functools import partial

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.features.sift.pyramid import GREY, STEP, Pyramid
from dasc_ros.limits import MAX_FEATURES
from dasc_ros.records import Array
from dasc_ros.settings.method import FeatureSettings
from dasc_ros.simd import bits_above, load, lowest_bit, maximum, store
from dasc_ros.threads import side_by_side

X, Y, SIZE, ANGLE = range(4)

_WEAKEST = 1.0
_CLEAR = 25.0  # noise gives no corner this strong; an image without one is blank
_BORDER = 4
_CELL = 24  # corners compete with the others in a square of this side, in their level's pixels
_SPREAD = 0.6  # 0 takes the strongest corners of the image, 1 the strongest of each square
_COARSE_BONUS = 1.15  # for each level: coarse corners are few, and see more of an object


def find_keypoints(
    pyramid: Pyramid, settings: FeatureSettings, within: Array | None = None, *, clear_only: bool = False
) -> Array:
    """Upright keypoints. `within` is a mask of level 0's size that they must lie on.

    `clear_only` leaves out the faint corners, which may be noise.
    """
    levels = pyramid.levels[: settings.levels]
    if settings.keypoints == "grid":
        points, most = _grid(levels, settings.grid_step), MAX_FEATURES
    else:
        points, most = _corners(pyramid.planes[GREY], levels), settings.max_features
        is_clear = points[:, 4] > _CLEAR
        points = points[is_clear if clear_only or not is_clear.any() else slice(None), :4]
    if within is not None:
        points = points[within[points[:, 1].astype(int), points[:, 0].astype(int)] > 0]
    if len(points) > most:
        points = points[np.sort(np.argpartition(-points[:, 3], most)[:most])]
    points[:, SIZE], points[:, ANGLE] = settings.patch_size * STEP ** points[:, 2], 0
    return np.ascontiguousarray(points)


def _grid(levels: Array, step: int) -> Array:
    """Rows of x, y, level and priority."""
    points = []
    for level, (_, height, width) in enumerate(levels):
        across, down = (np.arange((side - 1) % step / 2 + 0.5, side, step) / side for side in (width, height))
        x, y = (each.ravel() for each in np.meshgrid(across * levels[0, 2], down * levels[0, 1]))
        points.append(np.stack([x, y, np.full_like(x, level), level + np.arange(len(x)) * 0.618 % 1], axis=1))
    return np.concatenate(points).astype(np.float32)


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
def _level_corners(grey: Array, height: int, width: int, points: Array, count: int) -> int:
    """Append the local maxima as rows of `_corners`, with their place and strength filled in."""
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
                points[count, 0] = x + 0.5 + _peak_offset(strength[here, x - 1], peak, strength[here, x + 1])
                points[count, 1] = y + 0.5 + _peak_offset(strength[above, x], peak, strength[below, x])
                points[count, 4] = peak
                count, bits = count + 1, bits & (bits - 1)
    return count


def _corners(grey: Array, levels: Array) -> Array:
    """Rows of x, y, level, priority and strength. Level 0 has as many pixels as all the others."""
    halves = (partial(_ranked_corners, grey, levels, *span) for span in ((0, 1), (1, len(levels))))
    return np.concatenate(side_by_side(*halves))


@kernel
def _ranked_corners(grey: Array, levels: Array, start: int, stop: int) -> Array:
    points, count = np.empty(((levels[:, 1] * levels[:, 2]).sum() // 4 + 1, 5), np.float32), 0
    for level in range(start, stop):
        top, height, width = levels[level]
        first, count = count, _level_corners(grey[top:], height, width, points, count)
        crowding = np.zeros((height // _CELL + 1, width // _CELL + 1))
        for point in points[first:count]:
            crowding[int(point[1]) // _CELL, int(point[0]) // _CELL] += point[4]
        gains = _COARSE_BONUS**level / crowding**_SPREAD
        for point in points[first:count]:
            point[2], point[3] = level, point[4] * gains[int(point[1]) // _CELL, int(point[0]) // _CELL]
            point[0], point[1] = point[0] * levels[0, 2] / width, point[1] * levels[0, 1] / height
    return points[:count]
