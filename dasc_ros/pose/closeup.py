"""A small picture of one detection, as a pinhole camera that is turned towards it would take it.

It leaves the lens, the resolution and the object's place in the frame behind, so that a pose costs the
same everywhere. A pixel has four channels: lightness, two opponent colours, and how much more its colour
belongs to the detection's box than to the surroundings. Here the middle of the first pixel is at 0.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.geometry.rigid import looking_along
from dasc_ros.records import Array, Box
from dasc_ros.simd import load, store, total

LIGHTNESS, RED_GREEN, YELLOW_BLUE, BELONGING = range(4)
COLOUR, SLOPE_X, SLOPE_Y = 0, 4, 8  # where each four channels start in a level's pixel
COLOUR_CHANNELS, HUE_CHANNELS = np.array([1, 1, 1, 0], np.float32), np.array([0, 1, 1, 0], np.float32)

_SIZE = 80  # pixels: the root of the box's area
_LONGEST = 160
_MARGIN = 20
_CELL = 8  # the lens is followed exactly at this spacing, and linearly in between
_DARKNESS = 45  # added to B + G + R, so that noise in the dark has no strong colour
_FAINT_SLOPE = 0.012  # a pixel; about a camera's noise
_BELONGING_GAIN = 3.0  # its slope across a clean rim becomes about 1
_NO_DEPTH = np.zeros((1, 1), np.float32)
_BINS = (8, 20, 20)


class Closeup(NamedTuple):
    levels: tuple[Array, ...]  # each half the one before. (H, W, 12) float32: the channels and their slopes
    is_seen: Array  # (H, W) bool: whether the frame reaches there
    depth: Array  # (H, W) float32: in the object's diameters, and NaN where unknown
    depth_noise: float  # in diameters; 0 if the object has no depth
    focal: float
    centre: tuple[float, float]
    box: tuple[float, float, float, float]  # the detection's
    is_cut: tuple[bool, bool, bool, bool]  # which sides of the box are only the frame's border
    has_colour: bool
    rotation: Array  # from the real camera's frame to this one's


class _Sampled(NamedTuple):
    colours: Array
    is_seen: Array
    depth: Array


def closeup_of(image: Array, depth: Array | None, camera: Intrinsics, box: Box, diameter: float) -> Closeup:
    """`depth` is float32 metres."""
    left, top, right, bottom = box
    x, y = (left + right) / 2, (top + bottom) / 2
    rays = np.ones((5, 3))
    rays[:, :2] = camera.rays([(left, y), (x, top), (right, y), (x, bottom), (x, y)])
    rotation = looking_along(rays[4])
    turned = (rays @ rotation.T).tolist()
    sides = [turned[at][at % 2] / turned[at][2] for at in range(4)]
    wide, high = max(sides[2] - sides[0], 1e-6), max(sides[3] - sides[1], 1e-6)
    focal = min(_SIZE / (wide * high) ** 0.5, _LONGEST / max(wide, high))
    cells = [math.ceil((focal * each + 2 * _MARGIN) / _CELL) for each in (wide, high)]
    centre = (cells[0] * _CELL - 1) / 2, (cells[1] * _CELL - 1) / 2
    own_box: Box = tuple(focal * sides[at] + centre[at % 2] for at in range(4))
    sampled = _sampled(image, depth, _sources(camera, rotation, focal, cells), diameter)
    has_colour = _mark_belonging(sampled.colours, sampled.is_seen, own_box)
    height, width = image.shape[:2]
    return Closeup(
        levels=_levels(sampled.colours),
        is_seen=sampled.is_seen,
        depth=sampled.depth,
        depth_noise=0.0 if depth is None else _depth_noise(sampled.depth, own_box, diameter),
        focal=focal,
        centre=centre,
        box=own_box,
        is_cut=(bool(left < 2), bool(top < 2), bool(right > width - 2), bool(bottom > height - 2)),
        has_colour=has_colour,
        rotation=rotation,
    )


def _sources(camera: Intrinsics, rotation: Array, focal: float, cells: list[int]) -> Array:
    """At each corner of the cells: the place in the frame, the real camera's z for a z of 1, and a 0."""
    across, down = ((np.arange(count + 1) - count / 2) * (_CELL / focal) for count in cells)
    rays = across[:, None] * rotation[0] + down[:, None, None] * rotation[1] + rotation[2]
    sources = np.zeros((*rays.shape[:2], 4), np.float32)
    sources[..., 2] = rays[..., 2] = np.maximum(rays[..., 2], 0.05)
    sources[..., :2] = camera.project(rays).reshape(*rays.shape[:2], 2)
    return sources


def _sampled(image: Array, depth: Array | None, sources: Array, diameter: float) -> _Sampled:
    """Halves the part of the image that is needed until sampling it no longer aliases."""
    height, width = image.shape[:2]
    left, top, right, bottom, spacing = _reach_of(sources, width, height)
    part, scale = image[top:bottom, left:right], 1.0
    while spacing * scale > 1.6 and min(part.shape[:2]) >= 4:
        part = cv2.resize(part[: len(part) & ~1, : part.shape[1] & ~1], None, fx=0.5, fy=0.5)
        scale /= 2
    part = cv2.cvtColor(part, cv2.COLOR_BGR2BGRA if part.ndim == 3 else cv2.COLOR_GRAY2BGRA)
    depth = _NO_DEPTH if depth is None else depth
    return _sample(part.astype(np.float32), (left, top), scale, (width, height), depth, sources, diameter)


@kernel
def _reach_of(sources: Array, width: int, height: int) -> tuple[int, int, int, int, float]:
    """The part of the frame around `sources`, and the frame's pixels to one in the closeup's middle."""
    left, top, right, bottom = width - 1.0, height - 1.0, 1.0, 1.0
    for row in sources:
        for x, y, _, _ in row:
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    middle, column = sources[len(sources) // 2], sources.shape[1] // 2
    spacing = np.hypot(middle[column, 0] - middle[column - 1, 0], middle[column, 1] - middle[column - 1, 1])
    return (
        int(max(left, 0)),
        int(max(top, 0)),
        int(min(right + 1, width)),
        int(min(bottom + 1, height)),
        spacing / _CELL,
    )


@inlined
def four_at(values: Array, x: float, y: float, first: int) -> Array:
    """Four of a pixel's float32 values, between pixels. Not even NaN reads outside the array."""
    last_row, last_column = values.shape[0] - 1, values.shape[1] - 1
    x, y = min(x, last_column) if x > 0 else 0.0, min(y, last_row) if y > 0 else 0.0
    column, row = int(x), int(y)
    next_column, next_row = min(column + 1, last_column), min(row + 1, last_row)
    above, below = load(values, (row, column, first), 4), load(values, (next_row, column, first), 4)
    above = above + (load(values, (row, next_column, first), 4) - above) * (x - column)
    below = below + (load(values, (next_row, next_column, first), 4) - below) * (x - column)
    return above + (below - above) * (y - row)


@kernel
def _sample(
    part: Array, corner: tuple, scale: float, size: tuple, depth: Array, sources: Array, diameter: float
) -> _Sampled:
    """`part` is the frame from `corner` on, at `scale`."""
    rows, columns = (len(sources) - 1) * _CELL, (sources.shape[1] - 1) * _CELL
    colours, is_seen = np.empty((rows, columns, 4), np.float32), np.empty((rows, columns), np.bool_)
    depths, places = np.full((rows, columns), np.nan, np.float32), np.empty((columns, 4), np.float32)
    to_column, to_row = depth.shape[1] / size[0], depth.shape[0] / size[1]
    for row in range(rows):
        for cell in range(columns // _CELL):
            start = four_at(sources, cell, (row + 0.5) / _CELL, 0)
            stop = four_at(sources, cell + 1, (row + 0.5) / _CELL, 0)
            for at in range(_CELL):
                store(places, (cell * _CELL + at, 0), start + (stop - start) * ((at + 0.5) / _CELL))
        for column in range(columns):
            x, y = places[column, 0], places[column, 1]
            colour = four_at(part, (x - corner[0]) * scale - 0.5, (y - corner[1]) * scale - 0.5, 0)
            store(colours, (row, column, 0), colour)
            is_seen[row, column] = (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])
        for column in range(columns if depth.size > 1 else 0):
            if is_seen[row, column]:
                metres = depth[int(places[column, 1] * to_row), int(places[column, 0] * to_column)]
                if 0 < metres < np.inf:
                    depths[row, column] = metres / (places[column, 2] * diameter)
    _to_channels(colours.reshape(-1))
    return _Sampled(colours, is_seen, depths)


def _depth_noise(depths: Array, box: Box, diameter: float) -> float:
    """What a stereo or structured-light camera errs by, 4 mm at a metre, with a model's own 1%."""
    left, top, right, bottom = (max(int(side), 0) for side in box)
    inside = depths[top:bottom:4, left:right:4]
    known = np.sort(inside[inside > 0])
    if len(known) <= 0.05 * inside.size:
        return 0.0
    return float(np.hypot(0.004 * diameter * known[len(known) // 3] ** 2, 0.01))


def channels_of(colours: Array) -> Array:
    """Of N x 3 BGR colours. The last of the four is left at 0."""
    channels = np.pad(colours.astype(np.float32, order="C"), ((0, 0), (0, 1)))
    _to_channels(channels.reshape(-1))
    return channels


@kernel
def _to_channels(values: Array) -> None:
    """In place, from fours that start with blue, green and red."""
    for pixel in range(len(values) // 4):
        at = 4 * pixel
        blue, green, red = values[at], values[at + 1], values[at + 2]
        light = blue + green + red + np.float32(_DARKNESS)
        values[at + LIGHTNESS] = np.sqrt(light * np.float32(1 / (765 + _DARKNESS)))
        values[at + RED_GREEN] = (red - green) * np.float32(0.85) / light
        values[at + YELLOW_BLUE] = (red + green - blue - blue) * np.float32(0.5) / light
        values[at + BELONGING] = 0


@inlined
def _bin_of(colours: Array, y: int, x: int) -> int:
    light = min(int(colours[y, x, LIGHTNESS] * _BINS[0]), _BINS[0] - 1)
    first = min(max(int((colours[y, x, RED_GREEN] + 0.5) * _BINS[1]), 0), _BINS[1] - 1)
    second = min(max(int((colours[y, x, YELLOW_BLUE] + 0.5) * _BINS[2]), 0), _BINS[2] - 1)
    return ((light + 1) * _BINS[1] + first) * _BINS[2] + second


@kernel
def _mark_belonging(colours: Array, is_seen: Array, box: tuple) -> bool:
    """Fills in the last channel, from histograms inside and outside the box. Tells if there is colour."""
    height, width = is_seen.shape
    left, top, right, bottom = box
    bins, size = np.empty((height, width), np.int32), (_BINS[0] + 2) * _BINS[1] * _BINS[2]
    counts, spare = np.zeros((2, size), np.float32), np.zeros(size, np.float32)
    inside = outside = 1e-6
    vividness = np.float32(0)
    for y in range(height):
        for x in range(width):
            bins[y, x] = _bin_of(colours, y, x)
            vividness = max(vividness, abs(colours[y, x, RED_GREEN]) + abs(colours[y, x, YELLOW_BLUE]))
    for y in range(0, height, 2):
        for x in range(0, width, 2):
            across, down = (2 * x - left - right) / (right - left), (2 * y - top - bottom) / (bottom - top)
            own = max(1 - across**4, 0.0) * max(1 - down**4, 0.0) * is_seen[y, x]
            other = (max(abs(across), abs(down)) > 1.1) * is_seen[y, x]
            counts[0, bins[y, x]] += own
            counts[1, bins[y, x]] += other
            inside, outside = inside + own, outside + other
    for count in counts:  # neighbouring colours are much the same
        for stride in (1, _BINS[2], _BINS[1] * _BINS[2]):
            for at in range(stride, size - stride):
                spare[at] = count[at] + np.float32(0.25) * (count[at - stride] + count[at + stride])
            for at in range(size):
                count[at] = spare[at]
    for at in range(size):
        own, other = counts[0, at] / inside, counts[1, at] / outside
        spare[at] = min(max((own / (own + other + 1e-4) - 0.35) / 0.55, 0.0), 1.0)
    for y in range(height):
        for x in range(width):
            colours[y, x, BELONGING] = spare[bins[y, x]]
    return bool(vividness > 0.01)


def _levels(colours: Array) -> tuple[Array, ...]:
    half = cv2.pyrDown(colours)
    return tuple(map(_with_slopes, (cv2.GaussianBlur(colours, (3, 3), 0.7), half, cv2.pyrDown(half))))


@kernel
def _with_slopes(colours: Array) -> Array:
    """Slopes are divided by the strength of those around, so that an edge counts alike in any light."""
    height, width = colours.shape[:2]
    out, energies = np.zeros((height, width, 12), np.float32), np.zeros((height, width), np.float32)
    is_colour = load(COLOUR_CHANNELS, 0, 4)
    for y in range(height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            before, after = max(x - 1, 0), min(x + 1, width - 1)
            across = (load(colours, (y, after, 0), 4) - load(colours, (y, before, 0), 4)) * 0.5
            down = (load(colours, (below, x, 0), 4) - load(colours, (above, x, 0), 4)) * 0.5
            store(out, (y, x, COLOUR), load(colours, (y, x, 0), 4))
            store(out, (y, x, SLOPE_X), across)
            store(out, (y, x, SLOPE_Y), down)
            energies[y, x] = total((across * across + down * down) * is_colour)
    gains = np.empty(width, np.float32)
    for y in range(height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            around = energies[above, x] + energies[below, x]
            around += energies[y, max(x - 1, 0)] + energies[y, min(x + 1, width - 1)]
            energy = np.float32(0.4) * energies[y, x] + np.float32(0.2) * around
            gains[x] = np.float32(1) / np.sqrt(energy + np.float32(_FAINT_SLOPE**2))
        for x in range(width):
            gain = is_colour * (gains[x] - np.float32(_BELONGING_GAIN)) + np.float32(_BELONGING_GAIN)
            store(out, (y, x, SLOPE_X), load(out, (y, x, SLOPE_X), 4) * gain)
            store(out, (y, x, SLOPE_Y), load(out, (y, x, SLOPE_Y), 4) * gain)
    return out
