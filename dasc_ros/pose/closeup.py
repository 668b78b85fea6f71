"""A small picture of one detection, as a pinhole camera that is turned towards it would take it.

It leaves the lens, the resolution and the object's place in the frame behind, so that a pose costs the
same everywhere. A pixel has four channels: lightness, two opponent colours, and how much more its colour
belongs to the detection's box than to the surroundings. Here the middle of the first pixel is at 0.
"""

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

_SIZE = 84  # pixels: the root of the box's area
_LONGEST = 160
_MARGIN = 24
_CELL = 8  # the lens is followed exactly at this spacing, and linearly in between
_DARKNESS = 45  # added to B + G + R, so that noise in the dark has no strong colour
_FAINT_SLOPE = 0.012  # a pixel; about a camera's noise
_BELONGING_GAIN = 3.0  # its slope across a clean rim becomes about 1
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

    def pixels(self, rays: Array) -> Array:
        """Where the real camera's rays, as N x 2, show."""
        turned = rays @ self.rotation[:, :2].T + self.rotation[:, 2]
        return self.focal * turned[:, :2] / turned[:, 2:] + self.centre


def closeup_of(image: Array, depth: Array | None, camera: Intrinsics, box: Box, diameter: float) -> Closeup:
    left, top, right, bottom = box
    x, y = (left + right) / 2, (top + bottom) / 2
    rays = camera.points([(left, y), (x, top), (right, y), (x, bottom), (x, y)], np.ones(5))
    rotation = looking_along(rays[4])
    turned = rays[:4] @ rotation.T
    sides = turned[range(4), [0, 1, 0, 1]] / turned[:, 2]
    extent = np.maximum(sides[2:] - sides[:2], 1e-6)
    focal = float(min(_SIZE / extent.prod() ** 0.5, _LONGEST / extent.max()))
    cells = np.ceil((focal * extent + 2 * _MARGIN) / _CELL).astype(int)
    centre = (cells * _CELL - 1) / 2
    sources, rays_z = _sources(camera, rotation, focal, cells)
    own_box = tuple((focal * sides + np.tile(centre, 2)).tolist())
    height, width = image.shape[:2]
    is_seen = cv2.inRange(sources, (0, 0), (width, height)) > 0
    colours = channels_of(_resampled(image, sources))
    has_colour = _mark_belonging(colours, is_seen, own_box)
    depths = _depths(depth, sources, (width, height)) / (rays_z * np.float32(diameter))
    is_cut = (left < 2, top < 2, right > width - 2, bottom > height - 2)
    noise = _depth_noise(depths, own_box, diameter)
    return Closeup(
        _levels(colours),
        is_seen,
        depths,
        noise,
        focal,
        tuple(centre.tolist()),
        own_box,
        is_cut,
        has_colour,
        rotation,
    )


def _sources(camera: Intrinsics, rotation: Array, focal: float, cells: Array) -> tuple[Array, Array]:
    """For each pixel, its place in the frame, and the real camera's z for a z of 1."""
    across, down = ((np.arange(count + 2) - (count + 1) / 2) * (_CELL / focal) for count in cells)
    rays = across[:, None] * rotation[0] + down[:, None, None] * rotation[1] + rotation[2]
    rays[..., 2] = np.maximum(rays[..., 2], 0.05)
    coarse = camera.project(rays).reshape(*rays.shape[:2], 2), rays[..., 2]
    places, z = (cv2.resize(each.astype(np.float32), None, fx=_CELL, fy=_CELL) for each in coarse)
    return places[_CELL:-_CELL, _CELL:-_CELL], z[_CELL:-_CELL, _CELL:-_CELL]


def _resampled(image: Array, sources: Array) -> Array:
    """Halves the part of the image that is needed until sampling it no longer aliases."""
    row, column = sources.shape[0] // 2, sources.shape[1] // 2
    spacing = float(np.linalg.norm(sources[row, column + 1] - sources[row, column]))
    ends = np.array(image.shape[1::-1])
    start = np.clip(sources[::_CELL, ::_CELL].min(axis=(0, 1)) - 2 * spacing, 0, ends - 1).astype(int)
    stop = np.clip(sources[::-_CELL, ::-_CELL].max(axis=(0, 1)) + 2 * spacing, start + 1, ends).astype(int)
    part, scale = image[start[1] : stop[1], start[0] : stop[0]], 1.0
    while spacing * scale > 1.6 and min(part.shape[:2]) >= 4:
        part, scale = (
            cv2.resize(part[: len(part) & ~1, : part.shape[1] & ~1], None, fx=0.5, fy=0.5),
            scale / 2,
        )
    places = cv2.transform(sources, np.column_stack([scale * np.eye(2), -scale * start - 0.5]))
    sampled = cv2.remap(part, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return sampled if sampled.ndim == 3 else cv2.cvtColor(sampled, cv2.COLOR_GRAY2BGR)


def _depths(depth: Array | None, sources: Array, size: tuple[int, int]) -> Array:
    depths = np.full(sources.shape[:2], np.nan, np.float32)
    if depth is not None:
        _look_up(
            depth, np.ascontiguousarray(sources), depth.shape[1] / size[0], depth.shape[0] / size[1], depths
        )
    return depths


@kernel
def _look_up(depth: Array, sources: Array, scale_x: float, scale_y: float, out: Array) -> None:
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            x, y = sources[row, column, 0] * scale_x, sources[row, column, 1] * scale_y
            if 0 <= x < depth.shape[1] and 0 <= y < depth.shape[0] and 0 < depth[int(y), int(x)] < np.inf:
                out[row, column] = depth[int(y), int(x)]


def _depth_noise(depths: Array, box: Box, diameter: float) -> float:
    """What a stereo or structured-light camera errs by, 4 mm at a metre, with a model's own 1%."""
    left, top, right, bottom = (max(int(side), 0) for side in box)
    inside = depths[top:bottom:4, left:right:4]
    known = np.sort(inside[inside > 0])
    if len(known) <= 0.05 * inside.size:
        return 0.0
    return float(np.hypot(0.004 * diameter * known[len(known) // 3] ** 2, 0.01))


@kernel
def channels_of(image: Array) -> Array:
    """The four channels of a BGR image; the last is left at 0."""
    out = np.zeros((image.shape[0], image.shape[1], 4), np.float32)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            blue, green, red = (
                np.float32(image[y, x, 0]),
                np.float32(image[y, x, 1]),
                np.float32(image[y, x, 2]),
            )
            light = blue + green + red + np.float32(_DARKNESS)
            out[y, x, LIGHTNESS] = np.sqrt(light * np.float32(1 / (765 + _DARKNESS)))
            out[y, x, RED_GREEN] = (red - green) * np.float32(0.85) / light
            out[y, x, YELLOW_BLUE] = (red + green - blue - blue) * np.float32(0.5) / light
    return out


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
