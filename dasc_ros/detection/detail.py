"""A view's fine print, and how well the image agrees with it, block by block.

A template shows an object's layout and colours, which its siblings share. Their print differs.
"""

from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.templates import COVERAGE, SIDE
from dasc_ros.features.sift.pyramid import GREY, Pyramid, axes_of, sample, square_of
from dasc_ros.records import Array
from dasc_ros.simd import load, repeat, total

DETAIL_SIDE = 2 * SIDE
OFF_OBJECT = -128  # in place of a value

_BLOCK = 8  # samples; a block is flat enough to move as one
_SLIDE = 2  # samples by which a block may be off, as an affine map misses curves and perspective
_BLUR = 5  # what a box of this side leaves is the layout, and is taken away
_SAMPLED = DETAIL_SIDE + 2 * _SLIDE + _BLUR - 1
_POINTS = square_of(_SAMPLED)
_FAINT = 0.1  # of the mean energy, and
_NOISE = 2.0  # in grey levels squared: a block with less than both together counts little


class DetailLikeness(NamedTuple):
    agreement: float  # the blocks' mean correlation, where either picture has print
    printed: float  # the share of the object that has


def detail_of(pyramid: Pyramid, placement: Array, template: Array) -> Array:
    """(DETAIL_SIDE, DETAIL_SIDE) int8, of the view at `placement`, which has this packed `template`."""
    detail = _fine_print(pyramid, placement)[_SLIDE:-_SLIDE, _SLIDE:-_SLIDE]
    coverage = cv2.resize(template[COVERAGE].astype(np.float32), (DETAIL_SIDE, DETAIL_SIDE))
    is_inside = cv2.erode(coverage, np.ones((_BLUR, _BLUR))) > 64  # the outline's own edge is no print
    return np.where(is_inside, np.rint(detail).clip(-127, 127), OFF_OBJECT).astype(np.int8)


@kernel
def compare_detail(detail: Array, pyramid: Pyramid, placement: Array) -> DetailLikeness:
    seen = _fine_print(pyramid, placement)
    taught = np.empty((DETAIL_SIDE, DETAIL_SIDE), np.float32)
    areas, taught_energies, seen_energies = np.zeros((3, DETAIL_SIDE // _BLOCK, DETAIL_SIDE // _BLOCK))
    for row, column in np.ndindex(*areas.shape):
        area = taught_energy = seen_energy = np.float32(0)
        for y in range(row * _BLOCK, (row + 1) * _BLOCK):
            for x in range(column * _BLOCK, (column + 1) * _BLOCK):
                is_inside = np.float32(detail[y, x] != OFF_OBJECT)
                taught[y, x] = detail[y, x] * is_inside
                area += is_inside
                taught_energy += taught[y, x] ** 2
                seen_energy += seen[y + _SLIDE, x + _SLIDE] ** 2 * is_inside
        areas[row, column] = area
        taught_energies[row, column] = taught_energy
        seen_energies[row, column] = seen_energy
    taught_floor = _FAINT * taught_energies.mean() + _NOISE * _BLOCK**2
    seen_floor = _FAINT * seen_energies.mean() + _NOISE * _BLOCK**2
    agreement = printed = 0.0
    for row, column in np.ndindex(*areas.shape):
        if areas[row, column] > 0:
            own = taught_energies[row, column] + taught_floor
            other = seen_energies[row, column] + seen_floor
            weight = float(areas[row, column] * (1 - min(taught_floor / own, seen_floor / other)))
            product = _best_product(taught, seen, row * _BLOCK, column * _BLOCK)
            agreement += weight * min(float(product / np.sqrt(own * other)), 1.0)
            printed += weight
    return DetailLikeness(agreement / (printed + 1), printed / (areas.sum() + 1))


@inlined
def _best_product(taught: Array, seen: Array, top: int, left: int) -> float:
    best = -np.inf
    for down in range(2 * _SLIDE + 1):
        for across in range(2 * _SLIDE + 1):
            sums = repeat(np.float32(0), _BLOCK)
            for y in range(top, top + _BLOCK):
                sums = sums + load(taught, (y, left), _BLOCK) * load(seen, (y + down, left + across), _BLOCK)
            best = max(best, total(sums))
    return best


@kernel
def _fine_print(pyramid: Pyramid, placement: Array) -> Array:
    """The grey image on the detail's grid, less its blur, with _SLIDE samples more on each side."""
    grey = np.empty(_POINTS.shape[1], np.float32)
    sample(pyramid.planes, pyramid.levels, GREY, axes_of(placement, SIDE / DETAIL_SIDE), _POINTS, grey)
    side = _SAMPLED - _BLUR + 1
    columns = np.zeros(side * _SAMPLED, np.float32)  # sums of _BLUR rows
    for offset in range(_BLUR):
        columns += grey[offset * _SAMPLED : (offset + side) * _SAMPLED]
    fine = np.empty((side, side), np.float32)
    for y in range(side):
        middles, sums = grey[(y + _BLUR // 2) * _SAMPLED + _BLUR // 2 :], columns[y * _SAMPLED :]
        for x in range(side):
            blurred = np.float32(0)
            for offset in range(_BLUR):
                blurred += sums[x + offset]
            fine[y, x] = middles[x] - blurred * np.float32(1 / _BLUR**2)
    return fine
