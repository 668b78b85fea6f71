"""An image at many scales, and patches sampled from it at any place, size and angle.

Positions are continuous: the first pixel spans 0 to 1, and level L is level 0 divided by STEP**L.
"""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.features.sift.colour import has_usable_colour
from dasc_ros.features.sift.levels import SPARE_COLUMNS, fill_levels
from dasc_ros.records import Array
from dasc_ros.settings.method import FeatureSettings
from dasc_ros.simd import interpolate, load, maximum, minimum, store
from dasc_ros.threads import side_by_side

STEP = 2**0.5
GREY, RED_GREEN, YELLOW_BLUE = range(3)

_FIRST_COLOUR_LEVEL = 2  # colour is only needed coarsely
_SMALLEST_SIDE = 8
_DARKNESS = 30  # added to B + G + R, so that noise in the dark has no strong colour


class Pyramid(NamedTuple):
    planes: Array  # (3, rows, columns) float32: grey and two opponent colours; levels lie below each other
    levels: Array  # (L, 3) int64: each level's first row, height and width
    has_colour: bool

    @property
    def size(self) -> tuple[int, int]:
        return int(self.levels[0, 2]), int(self.levels[0, 1])


def working_scale(shape: tuple[int, ...], settings: FeatureSettings) -> float:
    scale = min(settings.resolution * (0.75 / (shape[0] * shape[1])) ** 0.5, settings.zoom)
    return 1.0 if abs(scale - 1) < 0.05 else scale  # resampling by so little would only blur


def resizable(image: Array) -> Array:
    """OpenCV 4.5 fails on a lone colour pixel."""
    return np.tile(image, (2, 2, 1)) if image.shape == (1, 1, 3) else image


def rescaled(image: Array, scale: float) -> Array:
    """Resize without aliasing. Exact halvings come first, as they are far faster than other ratios."""
    image = resizable(image)
    size = tuple(max(1, round(side * scale)) for side in image.shape[1::-1])
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    if image.shape[1::-1] == size:
        return image
    return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_LINEAR)


def build_pyramid(image: Array, *, colour: bool, is_frame: bool = False) -> Pyramid:
    """`image` is BGR or grey uint8. A whole frame without usable colour counts as grey.

    A part of one, such as an object's cutout, keeps its colours: being all white or all red describes it.
    """
    sides = [np.array(image.shape[:2])]
    while len(sides) <= _FIRST_COLOUR_LEVEL or sides[-1].min() >= _SMALLEST_SIDE * STEP:
        sides.append(np.maximum(np.rint(sides[0] / STEP ** len(sides)), 1).astype(np.int64))
    heights, widths = np.transpose(sides)
    levels = np.stack([heights.cumsum() - heights, heights, widths], axis=1)
    planes = np.empty((3, heights.sum() + 1, widths[0] + SPARE_COLUMNS), np.float32)
    if image.ndim == 2 or not colour:
        _fill_grey(planes, levels, image)
        return Pyramid(planes, levels, False)
    _, has_colour = side_by_side(
        partial(_fill_grey, planes, levels, image), partial(_fill_colours, planes, levels, image, is_frame)
    )
    return Pyramid(planes, levels, bool(has_colour))


def _fill_grey(planes: Array, levels: Array, image: Array) -> None:
    _fill(planes[GREY], levels, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image)


def _fill_colours(planes: Array, levels: Array, image: Array, is_frame: bool) -> bool:
    """Tells whether it did."""
    small = cv2.resize(image, tuple(map(int, levels[_FIRST_COLOUR_LEVEL, :0:-1])))
    if is_frame and not has_usable_colour(small):
        return False
    opponents = np.empty((2, *small.shape[:2]), np.float32)
    _opponent_colours(small, opponents)
    for plane in (RED_GREEN, YELLOW_BLUE):
        _fill(planes[plane], levels[_FIRST_COLOUR_LEVEL:], opponents[plane - 1])
    return True


def _fill(plane: Array, levels: Array, source: Array) -> None:
    top, height, width = levels[0]
    plane[top : top + height, :width] = source
    fill_levels(plane, levels)


@kernel
def _opponent_colours(image: Array, out: Array) -> None:
    """Colours that do not change with brightness."""
    values, first, second = image.reshape(-1), out[0].reshape(-1), out[1].reshape(-1)
    for at in range(len(first)):
        blue, green, red = np.float32(values[3 * at]), np.float32(values[3 * at + 1]), values[3 * at + 2]
        light = blue + green + np.float32(red) + np.float32(_DARKNESS)
        first[at] = (np.float32(red) - green) * np.float32(1.7) / light
        second[at] = (np.float32(red) + green - blue - blue) / light


class Axes(NamedTuple):
    """Where a patch lies in level 0: its middle, and the steps along its rows and down its columns."""

    x: float
    y: float
    along_x: float
    along_y: float
    down_x: float
    down_y: float


@inlined
def axes_of(placement: Array, step: float = 1.0) -> Axes:
    """Of a 2 x 3 map from a patch's samples, taken `step` apart."""
    return Axes(
        x=placement[0, 2],
        y=placement[1, 2],
        along_x=placement[0, 0] * step,
        along_y=placement[1, 0] * step,
        down_x=placement[0, 1] * step,
        down_y=placement[1, 1] * step,
    )


def square_of(side: int) -> Array:
    """Points for `sample`: a square grid around 0, row after row, filled up to whole vectors."""
    y, x = np.divmod(np.arange(side**2 + -(side**2) % 16), side)
    return (np.stack([x, y]) - (side - 1) / 2).astype(np.float32)


@inlined
def sample(planes: Array, levels: Array, plane: int, axes: Axes, points: Array, out: Array) -> None:
    """Sample at the (2, N) `points`, on the level that suits a step. Not even NaN reads outside it."""
    x, y, along_x, along_y, down_x, down_y = axes
    level = 0 if plane == GREY else _FIRST_COLOUR_LEVEL
    spacing = abs(along_x * down_y - along_y * down_x)
    while level < len(levels) - 1 and spacing > 0.99 * (2 << level):
        level += 1
    top, height, width = levels[level, 0], levels[level, 1], levels[level, 2]
    to_x, to_y = width / levels[0, 2], height / levels[0, 1]
    pixels = planes[plane, top]
    for at in range(0, points.shape[1], 16):
        along, down = load(points, (0, at), 16), load(points, (1, at), 16)
        u = along * (along_x * to_x) + down * (down_x * to_x) + (x * to_x - 0.5)
        v = along * (along_y * to_y) + down * (down_y * to_y) + (y * to_y - 0.5)
        u, v = minimum(maximum(u, 0), width - 1), minimum(maximum(v, 0), height - 1)
        store(out, at, interpolate(pixels, planes.shape[2], u, v))
