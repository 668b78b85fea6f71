"""Compares a whole candidate with the taught ones, and with things that were mistaken for them.

It is a kernel ridge regression, so what is far from all that was taught gets 0 for every class.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from dasc_ros.coding.search import unit_rows
from dasc_ros.detection.patches.looks import Looks, by_patch
from dasc_ros.features.patches.network import FEATURE_SIZE
from dasc_ros.features.patches.projection import Projection
from dasc_ros.features.patches.runtime import product
from dasc_ros.records import Array, is_array

_HUES, _GREYS = 18, 5  # the bins of a palette
_PALETTE_SIZE = _HUES + _GREYS
_PALE, _VIVID = 0.1, 0.4  # saturations between which a pixel counts for both its hue and its grey
_DARK = 30  # a brightness at which half of the saturation is taken for noise
APPEARANCE_SIZE = FEATURE_SIZE + _PALETTE_SIZE
PROJECTED_SIZE = 320  # of a key; the palette follows
KEY_SIZE = PROJECTED_SIZE + _PALETTE_SIZE

# The network all but ignores colour, so the palette is both projected with its features and set beside them.
_SHARPNESS, _PALETTE_SHARPNESS = 2.0, 1.0  # the kernel is exp(-(these times 1 - cosine))
_FEATURE_GAIN, _PALETTE_GAIN = 0.4, 4.8  # appearances fill the range in which examples are kept


@dataclass(frozen=True, eq=False)
class Gallery:
    projection: Projection  # of appearances
    keys: Array  # (entries, KEY_SIZE) float16

    def fits(self) -> bool:
        return bool(
            self.projection.fits(APPEARANCE_SIZE, PROJECTED_SIZE)
            and is_array(self.keys, np.float16, self.keys.size // KEY_SIZE, KEY_SIZE)
            and 0 < abs(self.keys).max(initial=0) < 2
        )


def appearances(looks: Looks, masks: Array) -> Array:
    """(N, APPEARANCE_SIZE): the mean feature and the colours under each mask."""
    cover = by_patch(masks).mean(axis=2) + 1e-3
    means = np.einsum("np,npf->nf", cover / cover.sum(axis=1, keepdims=True), looks.features)
    return np.c_[_FEATURE_GAIN * means, _PALETTE_GAIN * _palettes(looks.thumbnails, masks)].astype(np.float32)


def _palettes(thumbnails: Array, masks: Array) -> Array:
    """Unit rows: roots of each mask's shares of the hues, and of the greys from black to white."""
    pixels = cv2.cvtColor(thumbnails.reshape(len(masks), -1, 3), cv2.COLOR_BGR2HSV_FULL).astype(np.float32)
    hue, saturation, brightness = pixels.transpose(2, 0, 1)
    saturation = saturation / 255 * brightness / (brightness + _DARK)
    vividness = ((saturation - _PALE) / (_VIVID - _PALE)).clip(0, 1)
    cover = masks.reshape(len(masks), -1) ** 2 + 1e-4
    hues = _histograms(hue / 256 * _HUES, cover * vividness, _HUES)
    greys = _histograms(np.sqrt(brightness / 256) * (_GREYS - 1), cover * (1 - vividness), _GREYS)
    return unit_rows(np.sqrt(np.c_[hues, greys]))


def _histograms(places: Array, weights: Array, bins: int) -> Array:
    """One for each row. A weight is shared between the two bins around its place, in a ring."""
    below, beyond = places.astype(int), places % 1
    starts = bins * np.arange(len(places))[:, None]
    numbers = np.stack([starts + below, starts + (below + 1) % bins])
    shares = np.stack([weights * (1 - beyond), weights * beyond])
    return np.bincount(numbers.ravel(), shares.ravel(), bins * len(places)).reshape(-1, bins)


def keys_of(appearances: Array, projection: Projection) -> Array:
    projected, palettes = projection(appearances), unit_rows(appearances[:, FEATURE_SIZE:])
    return np.c_[_SHARPNESS**0.5 * projected, _PALETTE_SHARPNESS**0.5 * palettes].astype(np.float32)


def kinship(first: Array, second: Array) -> Array:
    """The kernel between two sets of keys: 1 for the same, and about 0.1 for strangers."""
    exponents = product(first, second.T)
    exponents -= _SHARPNESS + _PALETTE_SHARPNESS
    return np.exp(exponents, out=exponents)
