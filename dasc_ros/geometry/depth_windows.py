"""The depth around one detection, on a grid whose size does not depend on the image's."""

import cv2
import numpy as np

from dasc_ros.geometry.cameras import Intrinsics, Size
from dasc_ros.geometry.outlines import fill_outline, outline_of
from dasc_ros.geometry.planes import depth_noise
from dasc_ros.records import Array, Detection

STEEPEST = 5.0  # depth per width on one surface; a steeper step is the edge of another

_SAMPLES = 144  # along the window's longer side, which leaves 3 mm between them on a carton
_MARGIN = 0.45  # of a box's longer side: enough to show the table, and sides that the outline lacks
_RIM = 0.3  # of the way from an outline to its middle, where the background may show
_HOLLOW_SPAN = 4  # samples: far enough for a right angle to stand out from the noise


class DepthWindow:
    """A grid of samples over one detection and its surroundings."""

    def __init__(self, detection: Detection, depth: Array, camera: Intrinsics, image_size: Size) -> None:
        start, end = np.reshape(detection.box, (2, 2))
        margin = _MARGIN * (end - start).max() + 2
        self._corner = np.clip(start - margin, 0, np.subtract(image_size, 1))
        extent = np.maximum(np.minimum(end + margin, image_size) - self._corner, 1)
        to_depth = np.divide(depth.shape[::-1], image_size)
        self._step = max(extent.max() / _SAMPLES, 1 / to_depth[0])
        counts = np.maximum(extent / self._step, 1).astype(int)
        x, y = (at + self._step * (np.arange(n) + 0.5) for at, n in zip(self._corner, counts, strict=True))

        self.pixels = np.dstack(np.meshgrid(x, y))
        self.middle = (start + end) / 2
        self.rays = camera.points(self.pixels, 1.0).reshape(len(y), len(x), 3)
        self.depths = _without_strays(_sampled(depth, x * to_depth[0], y * to_depth[1]))
        self.points = self.rays * self.depths[..., None]
        self.angle = self._step / camera.matrix[0, 0]  # from one sample to the next
        self.is_measured = np.isfinite(self.depths)
        inside = np.zeros(self.depths.shape, np.uint8)
        fill_outline(inside, (outline_of(detection) - self._corner) / self._step, 1)
        self.is_inside = inside > 0
        self.is_clear_of_outline = _distances_inwards(self.is_inside) > 2
        self.is_core = core_of(self.is_inside)

    def counts_at(self, pixels: Array) -> Array:
        """How many of the pixels fall on each sample."""
        counts = np.zeros(self.depths.shape)
        places = np.clip((pixels - self._corner) // self._step, 0, np.subtract(counts.shape[::-1], 1))
        np.add.at(counts, tuple(places.astype(int).T[::-1]), 1)
        return counts

    def surfaces(self, is_used: Array) -> Array:
        """A number for each used sample, which neighbours share unless the depth jumps between them."""
        depths = np.where(is_used, self.depths, np.nan)
        step = STEEPEST * self.angle * depths + depth_noise(depths) / 2
        links = np.zeros(np.multiply(depths.shape, 2) - 1, np.uint8)  # with a cell between each two samples
        links[::2, ::2] = np.isfinite(depths)
        links[1::2, ::2] = np.abs(np.diff(depths, axis=0)) < step[1:]
        links[::2, 1::2] = np.abs(np.diff(depths, axis=1)) < step[:, 1:]
        return cv2.connectedComponents(links, connectivity=4)[1][::2, ::2]

    def hollows(self) -> Array:
        """The samples that lie behind the chord between their neighbours, along the rows or the columns."""
        span = _HOLLOW_SPAN
        nearness = np.pad(1 / self.depths, span, constant_values=np.nan)  # on a plane, it is linear
        across = nearness[span:-span, : -2 * span] + nearness[span:-span, 2 * span :]
        down = nearness[: -2 * span, span:-span] + nearness[2 * span :, span:-span]
        return self.depths - 2 / np.fmax(across, down) > 0.7 * depth_noise(self.depths)


def core_of(mask: Array) -> Array:
    """The mask without its rim."""
    inwards = _distances_inwards(mask)
    return inwards > _RIM * inwards.max()


def _distances_inwards(mask: Array) -> Array:
    return cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]


def _sampled(depth: Array, x: Array, y: Array) -> Array:
    rows = np.minimum(y.astype(int), depth.shape[0] - 1)
    columns = np.minimum(x.astype(int), depth.shape[1] - 1)
    return depth[np.ix_(rows, columns)].astype(np.float32)


def _without_strays(depths: Array) -> Array:
    """Smoothed, with NaN for every kind of hole."""
    smooth = cv2.medianBlur(np.nan_to_num(depths, posinf=0, neginf=0), 3)
    return np.where(smooth > 0, smooth, np.nan)
