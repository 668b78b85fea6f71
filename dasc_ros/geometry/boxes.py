"""Geometry of upright boxes. A box's x2 and y2 lie just past its last pixel."""

import numpy as np
from numpy.typing import ArrayLike

from dasc_ros.records import Array, Box


def overlaps(first: ArrayLike, second: ArrayLike) -> Array:
    """The intersection over union of N boxes with M boxes, as (N, M). Empty boxes overlap nothing."""
    rows = np.asarray(first, np.float64).reshape(-1, 1, 4)
    columns = np.asarray(second, np.float64).reshape(1, -1, 4)
    top_left = np.maximum(rows[..., :2], columns[..., :2])
    bottom_right = np.minimum(rows[..., 2:], columns[..., 2:])
    shared = _area(top_left, bottom_right)
    union = _area(rows[..., :2], rows[..., 2:]) + _area(columns[..., :2], columns[..., 2:]) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)


def claim_greedily(table: Array, least: float) -> Array:
    """Each row in turn claims the free column that it overlaps most, by at least `least`; or -1."""
    claimed = np.full(len(table), -1)
    is_free = np.ones(table.shape[1], bool)
    for row in np.flatnonzero((table >= least).any(axis=1)):
        offers = np.where(is_free, table[row], 0)
        if offers.max() >= least:
            claimed[row] = offers.argmax()
            is_free[claimed[row]] = False
    return claimed


def _area(top_left: Array, bottom_right: Array) -> Array:
    sides = np.maximum(bottom_right - top_left, 0)
    return sides[..., 0] * sides[..., 1]


def mask_box(mask: Array) -> Box | None:
    """The tightest box around a mask's pixels, or None if it has none."""
    columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    if not len(columns):
        return None
    return float(columns[0]), float(rows[0]), float(columns[-1] + 1), float(rows[-1] + 1)
