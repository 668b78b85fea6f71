"""Compares a whole candidate with the taught ones, and with things that were mistaken for them.

It is a kernel ridge regression, so what is far from all that was taught gets 0 for every class.
"""

from dataclasses import dataclass

import numpy as np

from dasc_ros.coding.search import unit_rows
from dasc_ros.detection.patches.looks import Looks, by_patch
from dasc_ros.features.patches.network import FEATURE_SIZE
from dasc_ros.features.patches.projection import Projection
from dasc_ros.features.patches.runtime import product
from dasc_ros.records import Array, is_array

_HUES = np.linspace(-0.5, 0.5, 7, dtype=np.float32)  # the bins' centres on each opponent axis
_LIGHTS = np.array([0.15, 0.75], np.float32)
_PALETTE_SIZE = len(_HUES) ** 2 * len(_LIGHTS)
APPEARANCE_SIZE = FEATURE_SIZE + _PALETTE_SIZE
SHAPE_SIZE = 320  # of a key; the palette follows
KEY_SIZE = SHAPE_SIZE + _PALETTE_SIZE

# The kernel is exp(-(these times 1 - cosine)). The network all but ignores colour, so that is set beside it.
_SHAPE_SHARPNESS, _PALETTE_SHARPNESS = 2.0, 0.7
_FEATURE_GAIN, _PALETTE_GAIN = 0.4, 5.0  # appearances fill the range in which examples are kept


@dataclass(frozen=True, eq=False)
class Gallery:
    projection: Projection  # of an appearance's features
    keys: Array  # (entries, KEY_SIZE) float16

    def fits(self) -> bool:
        return (
            self.projection.fits(FEATURE_SIZE, SHAPE_SIZE)
            and is_array(self.keys, np.float16, self.keys.size // KEY_SIZE, KEY_SIZE)
            and 0 < abs(self.keys).max(initial=0) < 2
        )


def appearances(looks: Looks, masks: Array) -> Array:
    """(N, APPEARANCE_SIZE): the mean feature and the colours under each mask."""
    cover = by_patch(masks).mean(axis=2) + 1e-3
    means = np.einsum("np,npf->nf", cover / cover.sum(axis=1, keepdims=True), looks.features)
    return np.c_[_FEATURE_GAIN * means, _PALETTE_GAIN * _palettes(looks.thumbnails, masks)].astype(np.float32)


def _palettes(thumbnails: Array, masks: Array) -> Array:
    blue, green, red = thumbnails.reshape(len(masks), -1, 3).transpose(2, 0, 1) + np.float32(8)
    total = blue + green + red
    redness, yellowness = (red - green) / total, (red + green - 2 * blue) / total / 1.7
    by_light = _binned(total / 789, _LIGHTS) * (masks.reshape(len(masks), -1, 1) ** 2 + 1e-4)
    by_two = (_binned(_vivid(redness), _HUES)[..., None] * by_light[:, :, None]).reshape(*total.shape, -1)
    pairs = zip(by_two, _binned(_vivid(yellowness), _HUES), strict=True)
    return unit_rows(np.sqrt([product(first.T, second).ravel() for first, second in pairs]))


def _vivid(opponent: Array) -> Array:
    """Pale colours are spread over more bins than strong ones."""
    return np.sign(opponent) * (np.sqrt(abs(opponent) + 0.02) - 0.02**0.5)


def _binned(values: Array, centres: Array) -> Array:
    """Each value is shared between the two nearest of the evenly spaced `centres`."""
    distances = abs(values.clip(centres[0], centres[-1])[..., None] - centres)
    return np.maximum(1 - distances / (centres[1] - centres[0]), 0)


def keys_of(appearances: Array, projection: Projection) -> Array:
    shapes, palettes = projection(appearances[:, :FEATURE_SIZE]), unit_rows(appearances[:, FEATURE_SIZE:])
    return np.c_[_SHAPE_SHARPNESS**0.5 * shapes, _PALETTE_SHARPNESS**0.5 * palettes].astype(np.float32)


def kinship(first: Array, second: Array) -> Array:
    """The kernel between two sets of keys: 1 for the same, and about 0.1 for strangers."""
    exponents = product(first, second.T)
    exponents -= _SHAPE_SHARPNESS + _PALETTE_SHARPNESS
    return np.exp(exponents, out=exponents)
