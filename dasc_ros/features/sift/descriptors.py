"""SIFT (Lowe, 2004) and colour at given keypoints. Each depends on its own keypoint alone."""

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.features.sift.keypoints import ANGLE, SIZE, X, Y
from dasc_ros.features.sift.pyramid import GREY, RED_GREEN, YELLOW_BLUE, Axes, Pyramid, sample, square_of
from dasc_ros.records import Array
from dasc_ros.settings.method import FeatureSettings
from dasc_ros.simd import joined, load, maximum, minimum, store, total, totals
from dasc_ros.threads import split_rows

SIFT_SIZE, COLOUR_SIZE = 128, 16

_SIDE = 16  # gradients along a window's side
_FROM_CENTRE = np.arange(_SIDE) - (_SIDE - 1) / 2
_TENTS = np.maximum(0, 1 - abs(_FROM_CENTRE / 4 - (np.arange(4)[:, None] - 1.5)))
_CELL_WEIGHTS = (_TENTS * np.exp(-0.5 * (_FROM_CENTRE / 8) ** 2)).astype(np.float32)
_FLAT = 20.0  # a histogram shorter than this holds only noise, and is not stretched to unit length

_ANGLE_SIDE = 8
_ANGLE_WEIGHTS = np.exp(-0.5 * ((np.arange(_ANGLE_SIDE) - 3.5) / 2.2) ** 2).astype(np.float32)

_ROW, _ANGLE_ROW = _SIDE + 2, _ANGLE_SIDE + 2  # gradients need a sample more on each side
_POINTS, _ANGLE_POINTS, _COLOUR_POINTS = square_of(_ROW), square_of(_ANGLE_ROW), square_of(3)


def orient(pyramid: Pyramid, keypoints: Array) -> None:
    """Turn each keypoint, in place, towards the mean gradient of its window."""
    split_rows(_orient, len(keypoints), pyramid.planes, pyramid.levels, keypoints, least=256)


def describe(pyramid: Pyramid, keypoints: Array, settings: FeatureSettings) -> tuple[Array, Array]:
    """(N, 128) SIFT of unit length, less where the window is flat; and (N, 16) colours, 0 if grey."""
    sift = np.empty((len(keypoints), SIFT_SIZE), np.float32)
    colours = np.zeros((len(keypoints), COLOUR_SIZE), np.float32)
    split_rows(_describe, len(keypoints), pyramid, keypoints, settings.root_sift, sift, colours, least=128)
    return sift, colours


@inlined
def _axes_of(keypoint: Array, samples: float) -> Axes:
    spacing, angle = np.float64(keypoint[SIZE]) / samples, np.float64(keypoint[ANGLE])
    along_x, along_y = spacing * np.cos(angle), spacing * np.sin(angle)
    return Axes(np.float64(keypoint[X]), np.float64(keypoint[Y]), along_x, along_y, -along_y, along_x)


@kernel
def _orient(start: int, stop: int, planes: Array, levels: Array, keypoints: Array) -> None:
    patch, weights = np.empty(_ANGLE_POINTS.shape[1], np.float32), _ANGLE_WEIGHTS
    for keypoint in keypoints[start:stop]:
        sample(planes, levels, GREY, _axes_of(keypoint, 11.0), _ANGLE_POINTS, patch)
        dx = dy = load(weights, 0, 8) * 0
        for row in range(_ANGLE_SIDE):
            at = (row + 1) * _ANGLE_ROW + 1
            dx = dx + (load(patch, at + 1, 8) - load(patch, at - 1, 8)) * weights[row]
            dy = dy + (load(patch, at + _ANGLE_ROW, 8) - load(patch, at - _ANGLE_ROW, 8)) * weights[row]
        keypoint[ANGLE] += np.arctan2(total(dy * load(weights, 0, 8)), total(dx * load(weights, 0, 8)))


@inlined
def _column_sums(strengths: Array, down: int) -> Array:
    """Of one direction, weighted for one row of cells."""
    columns = load(strengths, (0, 0), 16) * 0
    for row in range(max(0, 4 * down - 2), min(_SIDE, 4 * down + 6)):
        columns = columns + load(strengths, (row, 0), 16) * _CELL_WEIGHTS[down, row]
    return columns


@inlined
def _histograms(patch: Array, bins: Array, out: Array) -> None:
    """4 x 4 x 8 histograms of an 18 x 18 patch. `bins` is (8, 16, 16) of scratch space.

    A gradient is the sum of steps along its two nearest bins' directions, which needs no arctangent.
    """
    for row in range(_SIDE):
        at = (row + 1) * _ROW + 1
        dx = load(patch, at + 1, 16) - load(patch, at - 1, 16)
        dy = load(patch, at + _ROW, 16) - load(patch, at - _ROW, 16)
        for quarter in range(4):
            store(bins, (2 * quarter, row, 0), maximum(dx - maximum(dy, dy * -1), 0))
            store(bins, (2 * quarter + 1, row, 0), maximum(minimum(dx, dy), 0) * 2**0.5)
            dx, dy = dy, dx * -1
    for down in range(4):
        for first in range(0, 8, 4):
            columns = joined(
                _column_sums(bins[first], down),
                _column_sums(bins[first + 1], down),
                _column_sums(bins[first + 2], down),
                _column_sums(bins[first + 3], down),
            )
            for across in range(4):
                weights = load(_CELL_WEIGHTS, (across, 0), 16)
                cell = totals(columns * joined(weights, weights, weights, weights), 4)
                store(out, (down * 4 + across) * 8 + first, cell)


@inlined
def _normalise(values: Array, root: bool) -> None:
    histograms = load(values, 0, SIFT_SIZE)
    length = np.sqrt(total(histograms * histograms))
    store(values, 0, minimum(histograms, 0.2 * length))
    for at in range(SIFT_SIZE if root else 0):
        values[at] = np.sqrt(values[at])
    histograms = load(values, 0, SIFT_SIZE)
    store(
        values, 0, histograms * (min(length / _FLAT, 1.0) / np.sqrt(total(histograms * histograms) + 1e-12))
    )


@kernel
def _describe(
    start: int, stop: int, pyramid: Pyramid, keypoints: Array, root: bool, sift: Array, colours: Array
) -> None:
    planes, levels = pyramid.planes, pyramid.levels
    patch, bins = np.empty(_POINTS.shape[1], np.float32), np.empty((8, _SIDE, _SIDE), np.float32)
    for row in range(start, stop):
        sample(planes, levels, GREY, _axes_of(keypoints[row], float(_SIDE)), _POINTS, patch)
        _histograms(patch, bins, sift[row])
        _normalise(sift[row], root)
        for plane in range(RED_GREEN, YELLOW_BLUE + 1 if pyramid.has_colour else 0):
            sample(planes, levels, plane, _axes_of(keypoints[row], 4.0), _COLOUR_POINTS, patch)
            for at in range(COLOUR_SIZE // 2):  # the ring around the middle sample
                colours[row, 2 * at + plane - RED_GREEN] = patch[at + (at >= 4)]
