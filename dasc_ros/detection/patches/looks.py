"""A close look: the network sees a candidate enlarged, and a head outlines the object in the middle."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from dasc_ros.detection.patches.perceptron import Perceptron
from dasc_ros.features.patches.describer import DESCRIPTOR_SIZE, PatchDescriber
from dasc_ros.features.patches.pictures import CROP_CELLS, cropped, windows_around
from dasc_ros.features.patches.projection import Projection
from dasc_ros.features.patches.runtime import product
from dasc_ros.records import Array

SPOTS = 4  # a side: each patch gives so many points of the mask
MASK_SIDE = CROP_CELLS * SPOTS

_COLOUR_STEPS = 6

_PLACES = np.mgrid[:CROP_CELLS, :CROP_CELLS].reshape(2, -1).T[:, ::-1] - (CROP_CELLS - 1) / 2  # x, y
_MIDDLE = np.exp(-np.square(_PLACES).sum(axis=1) / 4)
_RIM = abs(_PLACES).max(axis=1) > CROP_CELLS / 2 - 1
_QUARTERS = np.eye(16)[((_PLACES + CROP_CELLS / 2) // 2).astype(int) @ (1, 4)]
_REGIONS = np.c_[_MIDDLE, _RIM, _QUARTERS]
_REGIONS = (_REGIONS / _REGIONS.sum(axis=0)).astype(np.float32)


def _patches_within(reach: int) -> Array:
    """For each patch, its neighbours. Those beyond the crop get the number after the last."""
    numbers = np.pad(np.arange(CROP_CELLS**2).reshape(CROP_CELLS, -1), reach, constant_values=CROP_CELLS**2)
    squares = np.lib.stride_tricks.sliding_window_view(numbers, (2 * reach + 1,) * 2)
    around = squares.reshape(CROP_CELLS**2, -1)
    return np.delete(around, around.shape[1] // 2, axis=1)


_NEXT, _NEAR = _patches_within(1), _patches_within(2)
LOOK_SIZE = DESCRIPTOR_SIZE + _NEAR.shape[1] + _REGIONS.shape[1] + 2 * _NEXT.shape[1] + 5 + 2 * SPOTS**2


class Looks(NamedTuple):
    """One row for each candidate."""

    boxes: Array
    windows: Array  # what the crops show
    thumbnails: Array  # (N, MASK_SIDE, MASK_SIDE, 3) bytes
    features: Array  # (N, CROP_CELLS ** 2, FEATURE_SIZE)


def look_at(describer: PatchDescriber, picture: Array, boxes: Array) -> Looks:
    """There must be a box."""
    windows = windows_around(boxes)
    crops = np.stack([cropped(picture, window) for window in windows])
    thumbnails = [cv2.resize(crop, (MASK_SIDE, MASK_SIDE), interpolation=cv2.INTER_AREA) for crop in crops]
    return Looks(boxes, windows, np.stack(thumbnails), describer.features_of(crops))


def look_inputs(looks: Looks, projection: Projection) -> Array:
    """(N * patches, LOOK_SIZE): each patch's descriptor, place, colours and likeness to the others."""
    count, patches, size = looks.features.shape
    descriptors = projection(looks.features.reshape(-1, size)).reshape(count, patches, -1)
    cosines = np.stack([product(each, each.T) for each in descriptors])
    to_regions = product(cosines.reshape(-1, patches), _REGIONS).reshape(count, patches, -1)
    to_middle, to_rim = to_regions[..., 0], to_regions[..., 1]
    beyond = ((0, 0), (0, 1))
    to_near = np.pad(cosines, ((0, 0), *beyond), constant_values=-0.4)[:, np.arange(patches)[:, None], _NEAR]
    reach = CROP_CELLS / 2 * _sides(looks.boxes) / _sides(looks.windows)
    places = _PLACES / np.maximum(reach, 0.5)[:, None]  # -1 to 1 across the box
    parts = [
        10 * descriptors,
        4 * (to_near - 0.4),
        5 * (to_regions - 0.3),
        5 * (np.pad(to_middle, beyond)[:, _NEXT] - 0.4),
        5 * (np.pad(to_rim, beyond)[:, _NEXT] - 0.3),
        places,
        2 * abs(places) - 1.5,
        3 * abs(places).max(axis=2, keepdims=True) - 3,
        *_pixel_cues(looks.thumbnails, to_middle - to_rim),
    ]
    return np.concatenate(parts, axis=2, dtype=np.float32).reshape(-1, LOOK_SIZE)


def _sides(boxes: Array) -> Array:
    return boxes[:, 2:] - boxes[:, :2]


def _pixel_cues(thumbnails: Array, inwardness: Array) -> tuple[Array, Array]:
    """For each spot of each patch: how much its colour belongs to the inward patches, and its contrast."""
    roots = np.sqrt(by_patch(thumbnails) / np.float32(256))
    bins = (roots * _COLOUR_STEPS).astype(int) @ _COLOUR_STEPS ** np.arange(3)
    bins += _COLOUR_STEPS**3 * np.arange(len(bins))[:, None, None]
    inward = expit(8 * (inwardness - inwardness.mean(axis=1, keepdims=True))).repeat(SPOTS**2)
    belonging = (np.bincount(bins.ravel(), inward) + 0.5) / (np.bincount(bins.ravel()) + 1)
    light = roots.sum(axis=3) / 3
    light -= light.mean(axis=2, keepdims=True)
    return 6 * (belonging[bins] - 0.5), light / (light.std(axis=2, keepdims=True) + 0.03)


def by_patch(images: Array) -> Array:
    """(N, MASK_SIDE, MASK_SIDE, ...) as (N, patches, spots, ...)."""
    cut = images.reshape(len(images), CROP_CELLS, SPOTS, CROP_CELLS, SPOTS, -1).swapaxes(2, 3)
    return cut.reshape(len(images), CROP_CELLS**2, SPOTS**2, *images.shape[3:])


def masks_of(head: Perceptron, looks: Looks, projection: Projection) -> Array:
    """(N, MASK_SIDE, MASK_SIDE): the chance that each point of a crop lies on the object."""
    spots = expit(head(look_inputs(looks, projection))).reshape(-1, CROP_CELLS, CROP_CELLS, SPOTS, SPOTS)
    return spots.swapaxes(2, 3).reshape(-1, MASK_SIDE, MASK_SIDE)
