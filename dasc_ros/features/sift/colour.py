"""Judges a frame's colour: whether it has any that is of use, and whether poor light hides it.

`benchmarks.colour` shows what the constants give, on held-out training photos or on a test split.
"""

import cv2
import numpy as np

from dasc_ros.records import Array

_CELL = 4  # pixels of a half-size frame. Their mean is rid of the sensor's noise
_WINDOW = 9  # cells, or 72 of the frame's pixels: about the smallest object that is found by its colour
_FILLED = 0.65  # of the window. A line of text or a dot of 40 pixels covers less
_PALEST = 0.05  # of the light: lenses shade grey frames by less
_NOISE = 2.0  # levels
_CLIPPED_LOW, _CLIPPED_HIGH = 10, 230  # a cell's mean, where some of its pixels may be at the range's end
_ENOUGH = 0.2  # of the cells, to show the tint. Fewer may be one red object on white
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [-0.5, -0.5, 1], [-0.866, 0.866, 0]], np.float32)  # of B, G, R

_SAMPLES = 1200
_HIGHLIGHTS = 0.01  # of the samples
_STRONG_CAST = 1.35  # between the highlights' channels. Indoor photos seldom have more
_BLACK, _DIM, _WELL_LIT = 8, 48, 200  # the highlights' level


def has_usable_colour(half_size: Array) -> bool:
    """Whether a patch of an object's size differs in colour from the BGR frame's overall tint.

    So a grey frame stays grey under any tint, under noise, and with a clock or a dot drawn on it.
    """
    cells = _cell_means(half_size)
    blue, green, red = cv2.split(cells)
    highest, lowest = cv2.max(cv2.max(blue, green), red), cv2.min(cv2.min(blue, green), red)
    is_clipped = (highest >= _CLIPPED_HIGH) | (lowest <= _CLIPPED_LOW)
    opponents = cv2.transform(cells.astype(np.float32), _OPPONENTS)
    light, x, y = cv2.split(opponents)
    usual_light, tint_x, tint_y = _usual(opponents[::3, ::3], is_clipped[::3, ::3])
    tint = np.hypot(tint_x, tint_y)
    # A tint may be added to the light, or grow with it, or anything between.
    growth = light / max(usual_light, 1)
    least, most = np.minimum(growth, 1), np.maximum(growth, 1)
    share = np.minimum(np.maximum((x * tint_x + y * tint_y) / max(tint**2, 1e-6), least), most)
    own_colour = cv2.magnitude(x - share * tint_x, y - share * tint_y)
    is_coloured = own_colour > _PALEST * light + _NOISE + is_clipped * most * tint  # clipping bends a tint
    window = (min(_WINDOW, cells.shape[1]), min(_WINDOW, cells.shape[0]))
    filled = cv2.boxFilter(is_coloured.view(np.uint8), cv2.CV_32F, window, borderType=cv2.BORDER_CONSTANT)
    return bool(filled.max() > _FILLED)


def in_better_light(image: Array, *, has_colour: bool) -> Array | None:
    """A dim frame made bright, or one with a strong cast made neutral. None for any other.

    This is only a guess: a scene with nothing white in it looks like one under coloured light.
    """
    step = int((image.shape[0] * image.shape[1] / _SAMPLES) ** 0.5) + 1
    samples = image[::step, ::step].reshape(-1, 3 if image.ndim == 3 else 1)
    white = np.sort(samples, axis=0, kind="stable")[-1 - int(_HIGHLIGHTS * len(samples))].astype(np.float64)
    level = white.max()
    is_cast = has_colour and level > _STRONG_CAST * white.min()
    if level < _BLACK or not (is_cast or level < _DIM):
        return None
    gains = max(level, _WELL_LIT) / (np.maximum(white, _BLACK) if has_colour else np.full_like(white, level))
    return cv2.transform(image, np.diag(gains))


def _cell_means(image: Array) -> Array:
    size = [max(1, side // _CELL) for side in image.shape[1::-1]]
    if min(size) == 1:
        return image
    for factor in (2, 1):  # exact halvings are far quicker than one step
        image = cv2.resize(image, (size[0] * factor, size[1] * factor), interpolation=cv2.INTER_LINEAR)
    return image


def _usual(opponents: Array, is_clipped: Array) -> list[float]:
    """The medians of the cells that show the tint best: neither dark nor, if enough are left, clipped."""
    is_lit = opponents[..., 0] >= opponents[..., 0].mean() / 2
    cells = opponents[is_lit & ~is_clipped]
    if len(cells) < _ENOUGH * is_lit.size:
        cells = opponents[is_lit]
    return list(np.partition(cells, len(cells) // 2, axis=0)[len(cells) // 2].tolist())
