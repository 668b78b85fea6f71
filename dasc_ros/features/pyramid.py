"""An image at many scales, and patches sampled from it at any place, size and angle.

Positions are continuous: the first pixel spans 0 to 1, and level L is level 0 divided by STEP**L.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from dasc_ros.compiled import kernel
from dasc_ros.records import Array
from dasc_ros.settings.pipeline import FeatureSettings

STEP = 2**0.5
GREY, RED_GREEN, YELLOW_BLUE = range(3)

_FIRST_COLOUR_LEVEL = 2  # colour is only needed coarsely
_SMALLEST_SIDE = 8
_BLUR = cv2.getGaussianKernel(3, 0.6, cv2.CV_32F)
_DARKNESS = 30  # added to B + G + R, so that noise in the dark has no strong colour


@dataclass(frozen=True, eq=False)
class Pyramid:
    planes: Array  # (3, rows, columns) float32: grey and two opponent colours; levels lie below each other
    levels: Array  # (L, 3) int64: each level's first row, height and width
    has_colour: bool

    @property
    def size(self) -> tuple[int, int]:
        return int(self.levels[0, 2]), int(self.levels[0, 1])


def working_scale(shape: tuple[int, ...], settings: FeatureSettings) -> float:
    scale = min(settings.resolution * (0.75 / (shape[0] * shape[1])) ** 0.5, settings.zoom)
    return 1.0 if abs(scale - 1) < 0.05 else scale  # resampling by so little would only blur


def rescaled(image: Array, scale: float) -> Array:
    """Resize without aliasing. Exact halvings come first, as they are far faster than other ratios."""
    size = tuple(max(1, round(side * scale)) for side in image.shape[1::-1])
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    if image.shape[1::-1] == size:
        return image
    return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_LINEAR)


def build_pyramid(image: Array, *, colour: bool) -> Pyramid:
    """`image` is BGR or grey uint8. A BGR image that shows only greys counts as grey."""
    sides = [np.array(image.shape[:2])]
    while len(sides) <= _FIRST_COLOUR_LEVEL or sides[-1].min() >= _SMALLEST_SIDE * STEP:
        sides.append(np.maximum(np.rint(sides[0] / STEP ** len(sides)), 1).astype(np.int64))
    heights, widths = np.transpose(sides)
    levels = np.stack([heights.cumsum() - heights, heights, widths], axis=1)
    # A spare row and spare columns let kernels read whole vectors past a level's edge.
    planes = np.empty((3, heights.sum() + 1, widths[0] + 32), np.float32)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
    _fill(planes[GREY], levels, grey)
    has_colour = False
    if colour and image.ndim == 3:
        small = cv2.resize(image, tuple(map(int, levels[_FIRST_COLOUR_LEVEL, :0:-1])))
        opponents = np.empty((2, *small.shape[:2]), np.float32)
        has_colour = _opponent_colours(small, opponents)
        for plane in (RED_GREEN, YELLOW_BLUE) if has_colour else ():
            _fill(planes[plane], levels[_FIRST_COLOUR_LEVEL:], opponents[plane - 1])
    return Pyramid(planes, levels, has_colour)


def _fill(plane: Array, levels: Array, source: Array) -> None:
    for top, height, width in levels.tolist():
        if source.shape != (height, width):
            source = cv2.resize(source, (width, height))
        source = cv2.sepFilter2D(source, cv2.CV_32F, _BLUR, _BLUR, dst=plane[top : top + height, :width])
        plane[top : top + height, width : width + 32] = 0
        plane[top + height, : width + 32] = 0


@kernel
def _opponent_colours(image: Array, out: Array) -> bool:
    """Colours that do not change with brightness. Tells whether any is stronger than JPEG's noise."""
    values, first, second = image.reshape(-1), out[0].reshape(-1), out[1].reshape(-1)
    coloured = 0
    for at in range(len(first)):
        blue, green, red = np.float32(values[3 * at]), np.float32(values[3 * at + 1]), values[3 * at + 2]
        light = blue + green + np.float32(red) + np.float32(_DARKNESS)
        first[at] = (np.float32(red) - green) * np.float32(1.7) / light
        second[at] = (np.float32(red) + green - blue - blue) / light
        coloured += abs(np.float32(red) - green) + abs(blue - green) > 6
    return coloured > 0


@kernel
def _clamped(value: float, low: float, high: float) -> float:
    """NaN becomes `low`, so that no degenerate pose can read outside the image."""
    value = value if value > low else low
    return value if value < high else high


@kernel
def sample(planes: Array, levels: Array, plane: int, frame: tuple, side: int, out: Array) -> None:
    """Fill `out[:side, :side]` from the level that suits the samples' spacing. `frame` is the patch's
    centre, the step along a row and the step down a column: (x, y, xx, xy, yx, yy)."""
    x, y, along_x, along_y, down_x, down_y = frame
    squared_spacing = _clamped(abs(along_x * down_y - along_y * down_x), 1.0, 1e12)
    level = max(int(np.log2(squared_spacing) + 0.01), 0 if plane == GREY else _FIRST_COLOUR_LEVEL)
    top, height, width = levels[min(level, len(levels) - 1)]
    to_x, to_y, middle = width / levels[0, 2], height / levels[0, 1], (side - 1) / 2
    step_x, step_y, one = np.float32(along_x * to_x), np.float32(along_y * to_y), np.float32(1)
    last_x, last_y, zero = np.float32(width - 1), np.float32(height - 1), np.float32(0)
    pixels, stride = planes[plane, top:].reshape(-1), np.uint32(planes.shape[2])
    for row in range(side):
        first_x = np.float32((x + (row - middle) * down_x - middle * along_x) * to_x - 0.5)
        first_y = np.float32((y + (row - middle) * down_y - middle * along_y) * to_y - 0.5)
        for column in range(side):
            u = _clamped(first_x + np.float32(column) * step_x, zero, last_x)
            v = _clamped(first_y + np.float32(column) * step_y, zero, last_y)
            left, upper = np.int32(u), np.int32(v)
            right_share, lower_share = u - np.float32(left), v - np.float32(upper)
            at = np.uint32(upper) * stride + np.uint32(left)
            above = pixels[at] * (one - right_share) + pixels[at + np.uint32(1)] * right_share
            below = (
                pixels[at + stride] * (one - right_share) + pixels[at + stride + np.uint32(1)] * right_share
            )
            out[row, column] = above + (below - above) * lower_share
