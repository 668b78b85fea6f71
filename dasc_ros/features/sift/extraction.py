"""The feature stage as a whole: `measure` an image, then `embed` the measurements as descriptors."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.features.sift.descriptors import COLOUR_SIZE, SIFT_SIZE, describe, orient
from dasc_ros.features.sift.keypoints import ANGLE, SIZE, find_keypoints
from dasc_ros.features.sift.pyramid import Pyramid, build_pyramid, rescaled, working_scale
from dasc_ros.records import Array
from dasc_ros.settings.method import FeatureSettings
from dasc_ros.simd import load, repeat, store, total
from dasc_ros.threads import split_rows

_WHITENING_POWER = 0.1  # 0.5 would whiten fully, and raise the noise with it
_KEYPOINT_ERRORS = (0.04, 0.04, 0.12, 0.15)  # x, y and size in window sides; the angle in radians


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


class Whitening(NamedTuple):
    mean: Array  # (128,)
    projection: Array  # (128, whitened size)


@dataclass(frozen=True, eq=False)
class SiftFeatures:
    """An image's features, one row each."""

    pyramid: Pyramid
    keypoints: Array  # (N, 4): x, y, window side and angle, in the pyramid's level 0
    descriptors: Array  # (N, d) float32
    has_detail: bool  # a grid has features even in a blank frame
    input_size: tuple[int, int]  # the image's width and height, before it was rescaled

    @property
    def to_input(self) -> Array:
        """The factors for x and y, from the pyramid's level 0 to the image's pixels."""
        return np.divide(self.input_size, self.pyramid.size)


def extract_features(image: Array, whitening: Whitening | None, settings: FeatureSettings) -> SiftFeatures:
    pyramid = pyramid_of(image, settings)
    measured = measure(pyramid, settings)
    descriptors = embed(measured, whitening, settings)
    size = (image.shape[1], image.shape[0])
    return SiftFeatures(pyramid, measured.keypoints, descriptors, bool(measured.sift.any()), size)


def descriptor_width(settings: FeatureSettings, *, colour: bool = True) -> int:
    return (settings.whitened_size or SIFT_SIZE) + COLOUR_SIZE * (colour and settings.colour_weight > 0)


def pyramid_of(image: Array, settings: FeatureSettings) -> Pyramid:
    """The pyramid of a BGR or grey image at the working resolution."""
    image = rescaled(image, working_scale(image.shape, settings))
    return build_pyramid(image, colour=settings.colour_weight > 0, is_frame=True)


def measure(pyramid: Pyramid, settings: FeatureSettings, mask: Array | None = None) -> Measurements:
    """Find and describe the features, on `mask` if given: one of any size that spans the image."""
    if mask is not None:
        mask = cv2.resize(mask.astype(np.uint8), pyramid.size, interpolation=cv2.INTER_NEAREST)
    return measure_at(pyramid, find_keypoints(pyramid, settings, mask), settings)


def measure_at(pyramid: Pyramid, keypoints: Array, settings: FeatureSettings) -> Measurements:
    """Describe upright `keypoints`, which are turned in place if the settings ask for it."""
    if settings.oriented:
        orient(pyramid, keypoints)
    return Measurements(keypoints, *describe(pyramid, keypoints, settings))


def sift_noise(pyramid: Pyramid, measured: Measurements, settings: FeatureSettings) -> Array:
    """The mean d d^T of the changes d in SIFT when keypoints are a little off, as between two views."""
    keypoints = measured.keypoints.copy()
    errors = np.random.default_rng(0).normal(0, _KEYPOINT_ERRORS, keypoints.shape)
    keypoints[:, :ANGLE] += errors[:, :ANGLE] * keypoints[:, SIZE, None]
    keypoints[:, ANGLE] += errors[:, ANGLE]
    changes = describe(pyramid, keypoints, settings)[0] - measured.sift
    return changes.T @ changes / max(len(changes), 1)


def learn_whitening(sift: Array, noise: Array, size: int) -> Whitening:
    """Even out the `sift_noise`, then keep the `size` directions in which features differ most."""
    variances, directions = np.linalg.eigh(noise.astype(np.float64))
    evening = directions / np.sqrt(variances + 0.05 * variances.mean() + 1e-9)
    variances, directions = np.linalg.eigh(evening.T @ np.cov(sift.T, bias=True) @ evening)
    projection = (directions / np.maximum(variances, 1e-3) ** _WHITENING_POWER)[:, ::-1][:, :size]
    return Whitening(sift.mean(0, dtype=np.float32), np.ascontiguousarray(evening @ projection, np.float32))


def embed(measured: Measurements, whitening: Whitening | None, settings: FeatureSettings) -> Array:
    """(N, d) float32 descriptors of unit length: SIFT, then colour if the settings use it."""
    if whitening is None and not settings.colour_weight:
        return measured.sift
    if whitening is None:
        whitening = Whitening(np.zeros(SIFT_SIZE, np.float32), np.empty((0, SIFT_SIZE), np.float32))
    width = whitening.projection.shape[1] + COLOUR_SIZE * (settings.colour_weight > 0)
    out = np.empty((len(measured), width), np.float32)
    split_rows(
        _embed, len(out), measured.sift, measured.colours, whitening, settings.colour_weight, out, least=512
    )
    return out


@inlined
def _scale_to_unit(values: Array, out: Array) -> None:
    squares = repeat(np.float32(0), 16)
    for at in range(0, len(values), 16):
        squares = squares + load(values, at, 16) * load(values, at, 16)
    gain = 1 / np.sqrt(total(squares) + 1e-12)
    for at in range(0, len(values), 16):
        store(out, at, load(values, at, 16) * gain)


@inlined
def _embed_colours(colours: Array, weight: float, out: Array) -> None:
    first_mean = second_mean = 0.0
    for at in range(0, COLOUR_SIZE, 2):
        # Compressed, so that a pale colour counts and a vivid one does not drown the shape.
        gain = weight / np.sqrt(np.sqrt(colours[at] ** 2 + colours[at + 1] ** 2) + 0.05)
        out[at], out[at + 1] = colours[at] * gain, colours[at + 1] * gain
        first_mean += out[at] * 2 / COLOUR_SIZE
        second_mean += out[at + 1] * 2 / COLOUR_SIZE
    for at in range(0, COLOUR_SIZE, 2):  # the light's colour shifts the mean, but leaves contrasts
        out[at], out[at + 1] = out[at] - first_mean / 2, out[at + 1] - second_mean / 2


@inlined
def _project(centred: Array, projection: Array, out: Array) -> None:
    """Four rows at a time, which share each load of the projection."""
    for first in range(0, projection.shape[1], 16):
        a = b = c = d = repeat(np.float32(0), 16)
        for at in range(SIFT_SIZE):
            part = load(projection, (at, first), 16)
            a, b = a + part * centred[0, at], b + part * centred[1, at]
            c, d = c + part * centred[2, at], d + part * centred[3, at]
        store(out, (0, first), a)
        store(out, (1, first), b)
        store(out, (2, first), c)
        store(out, (3, first), d)


@kernel
def _embed(
    start: int, stop: int, sift: Array, colours: Array, whitening: Whitening, weight: float, out: Array
) -> None:
    mean, projection = whitening
    size = projection.shape[1]
    centred = np.empty((4, SIFT_SIZE), np.float32)
    projected = np.empty_like(centred) if len(projection) else centred
    for first in range(start, stop, 4):
        for at in range(4):
            row = min(first + at, stop - 1)
            store(centred, (at, 0), load(sift, (row, 0), SIFT_SIZE) - load(mean, 0, SIFT_SIZE))
        if len(projection):
            _project(centred, projection, projected)
        for row in range(first, min(first + 4, stop)):
            _scale_to_unit(projected[row - first, :size], out[row])
            if out.shape[1] > size:
                _embed_colours(colours[row], weight, out[row, size:])
            _scale_to_unit(out[row], out[row])
