"""One view's object as points in space, with the means to look any point up in that view."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.records import Array, Instance, Photo

_MOST_PIXELS = 320  # along the object's box: finer than any surface is kept
_MARGIN = 0.25  # of the box. Seeing past the object tells where it is not
_FEWEST_POINTS = 100
_OTHER_COLOUR = 0.35  # of the brighter colour's length, once the two are equally bright
_STEEPEST = 0.2  # the cosine between a normal and the ray. Beyond it, a jump in depth looks the same


class Lookup(NamedTuple):
    """What a scan holds where each of some points would show."""

    points: Array  # NaN where nothing was measured
    normals: Array
    colours: Array
    is_object: Array
    inwards: Array  # (N, 2) pixels, to the nearest one within the object's outline


@dataclass(frozen=True, eq=False)
class Scan:
    """Arrays over a part of a photo, in its camera's frame."""

    camera: Intrinsics  # of that part
    image: Array
    points: Array  # (H, W, 3) float32, NaN in holes
    normals: Array  # (H, W, 3) float32
    mask: Array  # the object, wherever points and normals are sound
    inwards: Array  # (H, W, 2) int16: see `Lookup`
    noise: float  # of the depth as it was measured, in metres

    def at(self, points: Array) -> Lookup:
        height, width = self.mask.shape
        x, y = self.camera.project(np.maximum(points, (-np.inf, -np.inf, 1e-6))).T
        is_inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        places = np.where(is_inside, np.floor(y) * width + x, 0).astype(int)
        arrays = (self.points, self.normals, self.image)
        found, normals, colours = (each.reshape(-1, 3).take(places, axis=0) for each in arrays)
        found[~is_inside] = np.nan
        inwards = self.inwards.reshape(-1, 2).take(places, axis=0)
        return Lookup(found, normals, colours, self.mask.take(places) & is_inside, inwards)


def scan_of(photo: Photo, instance: Instance) -> Scan | None:
    """None if too little of the object has a depth."""
    if photo.depth is None or photo.camera is None or instance.mask is None or instance.box is None:
        return None
    frame = photo.image.shape[1::-1]
    corners = np.reshape(instance.box, (2, 2))
    margin = _MARGIN * np.ptp(corners, axis=0).max()
    start, stop = np.clip(corners + np.array([[-margin], [margin + 1]]), 0, frame).astype(int)
    step = int(np.ceil(np.ptp(corners, axis=0).max() / _MOST_PIXELS))
    size = np.maximum((stop - start) // step, 1)
    window = np.s_[start[1] : start[1] + size[1] * step, start[0] : start[0] + size[0] * step]
    camera = Intrinsics.for_image(photo.camera, frame).window(start, size * step, size)
    image = cv2.resize(photo.image[window], size.tolist(), interpolation=cv2.INTER_AREA)
    depth: Array = cv2.resize(photo.depth.astype(np.float32), frame, interpolation=cv2.INTER_NEAREST_EXACT)
    depth, mask = (each[window][step // 2 :: step, step // 2 :: step] for each in (depth, instance.mask))
    depth = np.where((depth > 0) & np.isfinite(depth), depth, np.nan)
    if np.count_nonzero(mask & np.isfinite(depth)) < _FEWEST_POINTS:
        return None
    typical, inwards = np.nanmedian(depth[mask]), _inwards(mask)
    noise, pixel = _noise(depth, mask), typical / camera.matrix[0, 0]
    # A mask's rim lies partly on the room behind.
    mask = mask & (np.abs(depth - typical) < pixel * np.ptp(corners, axis=0).max() / step)
    rays = _rays(camera)
    points = rays * _smoothed(depth, noise, pixel)[..., None]
    normals = _normals(points, reach=int(np.clip(1 + 2 * noise / pixel, 1, 3)))
    mask = mask & np.isfinite(points[..., 2]) & (-(normals * rays).sum(axis=2) > _STEEPEST)
    if np.count_nonzero(mask) < _FEWEST_POINTS:
        return None
    return Scan(camera, image, points, normals, mask, inwards, noise)


def colours_differ(first: Array, second: Array) -> Array:
    """Whether two BGR colours differ by more than a face's shading changes as it turns."""
    first, second = first + 20.0, second + 20.0
    lengths = np.linalg.norm(first, axis=1), np.linalg.norm(second, axis=1)
    gains = np.clip(lengths[0] / lengths[1], 0.7, 1 / 0.7)
    return np.linalg.norm(first - second * gains[:, None], axis=1) > _OTHER_COLOUR * np.maximum(*lengths)


def _inwards(mask: Array) -> Array:
    _, nearest = cv2.distanceTransformWithLabels(
        (~mask).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    pixels = np.indices(mask.shape, np.int16)[::-1].transpose(1, 2, 0)
    return pixels[mask][nearest.astype(int) - 1] - pixels


def _rays(camera: Intrinsics) -> Array:
    assert camera.size is not None
    x, y = np.meshgrid(*(np.arange(side) + 0.5 for side in camera.size))
    return camera.points(np.dstack([x, y]), np.ones(x.size)).astype(np.float32).reshape(*x.shape, 3)


def _noise(depth: Array, mask: Array) -> float:
    """From how far pixels lie off the line between two others; not neighbours, whose errors are alike."""
    bends = np.abs(depth[:, :-6] - 2 * depth[:, 3:-3] + depth[:, 6:])[mask[:, 3:-3]]
    bends = bends[np.isfinite(bends)]
    return float(np.median(bends)) * 1.48 / 6**0.5 if len(bends) else 0.0


def _smoothed(depth: Array, noise: float, pixel: float) -> Array:
    """Holes and edges stay, and stray values go. `pixel` is the width of one on the object."""
    if noise < 0.1 * pixel:
        return depth
    typical = cv2.medianBlur(np.nan_to_num(depth), 3)
    cleaned = np.where(np.abs(depth - typical) < 4 * noise + 2 * pixel, depth, 0).astype(np.float32)
    return np.where(cleaned > 0, cv2.bilateralFilter(cleaned, 7, 3 * noise + pixel, 2.0), np.nan)


def _normals(points: Array, reach: int) -> Array:
    """Towards the camera; NaN beside holes."""
    padded = np.pad(points, ((reach, reach), (reach, reach), (0, 0)), mode="edge")
    across = padded[reach:-reach, 2 * reach :] - padded[reach:-reach, : -2 * reach]
    down = padded[2 * reach :, reach:-reach] - padded[: -2 * reach, reach:-reach]
    normals = np.cross(down, across)
    return normals / np.sqrt(np.einsum("yxk,yxk->yx", normals, normals) + 1e-30)[..., None]
