"""Tools for parting an object from its surroundings, on small copies of photos.

Evidence is a float32 image of log odds: positive where a pixel speaks for the object.
"""

from functools import cached_property

import cv2
import numpy as np

from dasc_ros.compiled import kernel
from dasc_ros.features.sift.pyramid import resizable
from dasc_ros.records import Array

_BINS = (8, 16, 16)  # of lightness and the two colour axes
_CUT_STEPS = 60


def shrunk(image: Array, side: int) -> Array:
    """At most `side` pixels along the longer side, and at least 8 along both."""
    scale = min(1.0, side / max(image.shape[:2]))
    size = [max(8, round(length * scale)) for length in image.shape[1::-1]]
    return cv2.resize(resizable(image), size, interpolation=cv2.INTER_AREA)


def enlarged(mask: Array, shape: tuple[int, ...]) -> Array:
    """A mask at another height and width, with smooth edges."""
    return cv2.resize(mask.astype(np.uint8) * 255, shape[1::-1], interpolation=cv2.INTER_LINEAR) > 127


def from_middle(shape: tuple[int, ...], power: float = 2) -> Array:
    """0 in the middle of an image and 1 in the middle of each edge. A higher power is more square."""
    rows, columns = (np.abs(np.linspace(-1, 1, count, dtype=np.float32)) ** power for count in shape[:2])
    return (rows[:, None] + columns) ** (1 / power)


def rim(shape: tuple[int, ...], share: float) -> Array:
    """A frame around the image, `share` of each side wide."""
    rows, columns = (max(1, round(share * count)) for count in shape[:2])
    frame = np.ones(shape[:2], bool)
    frame[rows:-rows, columns:-columns] = False
    return frame


class Picture:
    """A small BGR image, with its colours binned and its edges measured."""

    def __init__(self, image: Array) -> None:
        self.image = image
        self.shape = image.shape[:2]

    @cached_property
    def lab(self) -> Array:
        return cv2.cvtColor(self.image, cv2.COLOR_BGR2Lab)

    @cached_property
    def _bins(self) -> Array:
        lightness = self.lab[..., 0] >> 5
        colour = _COLOUR_BIN[self.lab[..., 1:]]
        return (lightness.astype(np.int16) * _BINS[1] + colour[..., 0]) * _BINS[2] + colour[..., 1]

    def colours(self, weights: Array) -> Array:
        """The share of each colour among the weighted pixels, spread a little to similar colours."""
        counts = np.bincount(self._bins.ravel(), weights.ravel(), int(np.prod(_BINS))).reshape(_BINS)
        spread = np.tensordot(_SPREAD[0], _SPREAD[1] @ counts @ _SPREAD[2].T, 1).ravel()
        return spread / max(spread.sum(), 1e-9)

    def colour_evidence(self, of_object: Array, of_surroundings: Array) -> Array:
        rare = 5e-4
        return np.log((of_object + rare) / (of_surroundings + rare)).astype(np.float32)[self._bins]

    def cut(self, evidence: Array, smoothness: float) -> Array:
        """The mask that holds the most evidence for the shortest outline. Outline along edges is cheap."""
        lab = self.lab.astype(np.float32) * np.array([0.6, 1, 1], np.float32)
        across = np.square(np.diff(lab, axis=1)) @ np.ones(3, np.float32)
        down = np.square(np.diff(lab, axis=0)) @ np.ones(3, np.float32)
        usual = across.mean() + down.mean() + 4
        costs = [0.15 + 0.85 * np.exp(-contrast / usual) for contrast in (across, down)]
        inside = (evidence > 0).astype(np.float32)
        _minimise_outline(inside, (evidence / smoothness).astype(np.float32), *costs)
        return inside > 0.5

    @cached_property
    def contrast(self) -> Array:
        """The range of colour around each pixel."""
        return cv2.morphologyEx(self.lab, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) @ np.ones(
            3, np.float32
        )

    @cached_property
    def enclosure(self) -> Array:
        """How far the colour must stray, at the least, on a way from each pixel to the image's edge.

        This is the minimum barrier distance, from 0 to 1. A table that leaves the picture gets about 0.
        """
        planes = cv2.split(cv2.medianBlur(self.lab, 3))
        distance = 0.5 * _barriers(planes[0]) + _barriers(planes[1]) + _barriers(planes[2])
        return np.minimum(distance / max(float(np.quantile(distance, 0.99)), 10), 1)


def _spreading(count: int, share: float) -> Array:
    return np.eye(count) + share * (np.eye(count, k=1) + np.eye(count, k=-1))


_SPREAD = [_spreading(count, share) for count, share in zip(_BINS, (0.5, 0.15, 0.15), strict=True)]
# Finer near grey, where most things are.
_COLOUR_BIN = np.digitize(
    np.arange(256) - 128, [-60, -45, -33, -23, -15, -8, -3, 4, 9, 16, 24, 34, 46, 60, 75]
)


def mask_overlap(first: Array, second: Array) -> float:
    """Intersection over union."""
    return int((first & second).sum()) / max(int((first | second).sum()), 1)


def main_part(mask: Array, weights: Array) -> Array:
    """The connected part of a mask that holds the most weight, with its holes filled."""
    count, parts = cv2.connectedComponents(mask.astype(np.uint8))
    if count == 1:
        return mask
    best = 1 + np.bincount(parts.ravel().astype(int), weights.ravel())[1:].argmax()
    outlines, _ = cv2.findContours(
        (parts == best).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), outlines, -1, (1,), cv2.FILLED) > 0


@kernel
def _minimise_outline(inside: Array, evidence: Array, cost_across: Array, cost_down: Array) -> None:
    """Minimise sum(cost |grad inside|) - sum(evidence inside) over 0..1 by primal-dual steps, in place."""
    height, width = inside.shape
    ahead = inside.copy()
    across, down = np.zeros((height, width + 1), np.float32), np.zeros((height + 1, width), np.float32)
    zero, one, step, dual_step = np.float32(0), np.float32(1), np.float32(0.25), np.float32(0.5)
    for _ in range(_CUT_STEPS):
        for y in range(height):
            for x in range(width - 1):
                flow = across[y, x + 1] + dual_step * (ahead[y, x + 1] - ahead[y, x])
                across[y, x + 1] = min(max(flow, -cost_across[y, x]), cost_across[y, x])
            for x in range(width if y + 1 < height else 0):
                flow = down[y + 1, x] + dual_step * (ahead[y + 1, x] - ahead[y, x])
                down[y + 1, x] = min(max(flow, -cost_down[y, x]), cost_down[y, x])
            for x in range(width):
                pull = evidence[y, x] + across[y, x + 1] - across[y, x] + down[y + 1, x] - down[y, x]
                value = min(max(inside[y, x] + step * pull, zero), one)
                ahead[y, x] = value + value - inside[y, x]
                inside[y, x] = value


@kernel
def _barriers(plane: Array) -> Array:
    """Scans to and fro, each pixel taking over the way out of a neighbour if that is easier than its own."""
    height, width = plane.shape
    highest, lowest = plane.copy(), plane.copy()
    barrier = np.zeros((height, width), np.float32)
    barrier[1:-1, 1:-1] = 256
    for way in (1, -1, 1):
        for y in range(1 if way > 0 else height - 2, height - 1 if way > 0 else 0, way):
            for x in range(1 if way > 0 else width - 2, width - 1 if way > 0 else 0, way):
                for from_y, from_x in ((y - way, x), (y, x - way)):
                    high = max(highest[from_y, from_x], plane[y, x])
                    low = min(lowest[from_y, from_x], plane[y, x])
                    if high - low < barrier[y, x]:
                        barrier[y, x], highest[y, x], lowest[y, x] = high - low, high, low
    return barrier
