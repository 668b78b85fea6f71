"""The feature stage as a whole: `measure` an image, then `embed` the measurements as descriptors."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from dasc_ros.compiled import kernel
from dasc_ros.features.descriptors import COLOUR_SIZE, SIFT_SIZE, describe, orient
from dasc_ros.features.keypoints import find_keypoints
from dasc_ros.features.pyramid import Pyramid, build_pyramid, rescaled, working_scale
from dasc_ros.records import Array
from dasc_ros.settings.pipeline import FeatureSettings
from dasc_ros.simd import load, repeat, store
from dasc_ros.threads import split_rows

_WHITENING_POWER = 0.25  # 0.5 would whiten fully, and raise the noise with it


@dataclass(frozen=True, eq=False)
class Measurements:
    """Features before anything learned is applied, one row each."""

    keypoints: Array  # (N, 4): x, y, window side and angle, in the pyramid's level 0
    sift: Array  # (N, 128)
    colours: Array  # (N, 16)

    def __len__(self) -> int:
        return len(self.keypoints)

    def __getitem__(self, rows: Array | slice) -> "Measurements":
        return Measurements(self.keypoints[rows], self.sift[rows], self.colours[rows])

    @staticmethod
    def joined(parts: Sequence["Measurements"]) -> "Measurements":
        return Measurements(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class Whitening:
    mean: Array  # (128,)
    projection: Array  # (128, whitened size)


def pyramid_of(image: Array, settings: FeatureSettings) -> Pyramid:
    """The pyramid of a BGR or grey image at the working resolution."""
    image = rescaled(image, working_scale(image.shape, settings))
    return build_pyramid(image, colour=settings.colour_weight > 0)


def measure(pyramid: Pyramid, settings: FeatureSettings, mask: Array | None = None) -> Measurements:
    """Find and describe the features, on `mask` if given: one of any size that spans the image."""
    if mask is not None:
        mask = cv2.resize(mask.astype(np.uint8), pyramid.size, interpolation=cv2.INTER_NEAREST)
    keypoints = find_keypoints(pyramid, settings, mask)
    if settings.oriented:
        orient(pyramid, keypoints)
    return Measurements(keypoints, *describe(pyramid, keypoints, settings))


def learn_whitening(sift: Array, settings: FeatureSettings) -> Whitening | None:
    """Partial PCA whitening, or None if the settings ask for none."""
    if not settings.whitened_size:
        return None
    variances, directions = np.linalg.eigh(np.cov(sift.T, bias=True))
    kept = slice(-1, -1 - settings.whitened_size, -1)
    projection = directions[:, kept] / np.maximum(variances[kept], 1e-6) ** _WHITENING_POWER
    return Whitening(sift.mean(0, dtype=np.float32), np.ascontiguousarray(projection, np.float32))


def embed(measured: Measurements, whitening: Whitening | None, settings: FeatureSettings) -> Array:
    """(N, d) float32 descriptors of unit length: SIFT, then colour if the settings use it."""
    if whitening is None and not settings.colour_weight:
        return measured.sift
    mean, projection = np.zeros(SIFT_SIZE, np.float32), np.empty((0, SIFT_SIZE), np.float32)
    if whitening is not None:
        mean, projection = whitening.mean, whitening.projection
    out = np.empty(
        (len(measured), projection.shape[1] + COLOUR_SIZE * (settings.colour_weight > 0)), np.float32
    )
    arrays = (measured.sift, measured.colours, mean, projection)
    split_rows(_embed, len(out), *arrays, settings.colour_weight, out, least=512)
    return out


@kernel
def _to_unit_length(values: Array) -> None:
    squares = np.float32(1e-12)
    for value in values:
        squares += value * value
    for at in range(len(values)):
        values[at] /= np.sqrt(squares)


@kernel
def _embed(
    start: int,
    stop: int,
    sift: Array,
    colours: Array,
    mean: Array,
    projection: Array,
    weight: float,
    out: Array,
) -> None:
    size = projection.shape[1]
    for row in range(start, stop):
        for first in range(0, size, 16):
            sums = load(sift, (row, first), 16) if not len(projection) else repeat(np.float32(0), 16)
            for at in range(len(projection)):
                sums = sums + load(projection, (at, first), 16) * (sift[row, at] - mean[at])
            store(out, (row, first), sums)
        _to_unit_length(out[row, :size])
        for at in range(out.shape[1] - size):
            # Compressed, so that a pale colour counts and a vivid one does not drown the shape.
            out[row, size + at] = weight * 0.5 * colours[row, at] / np.sqrt(abs(colours[row, at]) + 0.05)
        _to_unit_length(out[row])
