"""The photos of a class, prepared for finding what recurs in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.coding.search import AtomIndex, padded
from dasc_ros.features.sift.extraction import extract_features
from dasc_ros.features.sift.keypoints import ANGLE, SIZE, X, Y
from dasc_ros.learning.clutter import dead_leaves
from dasc_ros.learning.description import fit_description
from dasc_ros.learning.segmentation.pictures import Picture, rim, shrunk
from dasc_ros.records import Array, Dataset
from dasc_ros.settings import Settings
from dasc_ros.threads import map_in_order

WORKING_SIDE = 640

_FEATURES = 2000  # in a photo
_STRANGE_FEATURES = 16000  # how near a chance match comes depends on this number
_FEWEST_STRANGERS = 8  # generated clutter makes up for missing ones
_HALVINGS = 4


class SeededPhoto(NamedTuple):
    image: Array  # at most WORKING_SIDE long; all positions are in its pixels
    known: Sequence[Array] = ()  # outlines that came from labels, or from a model that knows the class


@dataclass(frozen=True, eq=False)
class ClassPhoto:
    """A `SeededPhoto` with its features."""

    image: Array
    points: Array  # (features, 2)
    frames: Array  # (features,) complex: the side and the direction of each feature's window
    descriptors: Array
    chance: Array  # (features,): the cosine of the best match in photos without the object
    known: Sequence[Array] = ()

    @property
    def area(self) -> int:
        return self.image.shape[0] * self.image.shape[1]

    @cached_property
    def halvings(self) -> list[Array]:
        images = [self.image]
        for _ in range(_HALVINGS):
            images.append(cv2.pyrDown(images[-1]))
        return images

    @cached_property
    def rim_colours(self) -> Array:
        """A unit vector, which is alike in photos of one place."""
        small = Picture(shrunk(self.image, 96))
        return np.sqrt(small.colours(rim(small.shape, 0.2)))

    @cached_property
    def framing(self) -> Array:
        """At a quarter of the size: each pixel's enclosure, and whether it may be part of an arm."""
        small = Picture(shrunk(self.halvings[2], WORKING_SIDE))
        return np.dstack([small.enclosure, _reaching_in(small)]).astype(np.float32)


def _reaching_in(picture: Picture) -> Array:
    """Skin that comes in over the picture's edge."""
    hue, saturation, value = cv2.split(cv2.cvtColor(picture.image, cv2.COLOR_BGR2HSV))
    skin = ((hue <= 16) | (hue >= 165)) & (saturation > 15) & (saturation < 150) & (value > 60)
    smooth = cv2.morphologyEx(skin.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    _, parts = cv2.connectedComponents(smooth, connectivity=4)
    return np.isin(parts, parts[rim(picture.shape, 0)]) & (parts > 0)


class Describer:
    """Takes features with the default settings, to which the thresholds on matches are fitted."""

    def __init__(self, dataset: Dataset) -> None:
        description = fit_description(dataset, Settings())
        self._whitening = description.whitening
        self._settings = replace(description.settings, resolution=WORKING_SIDE, max_features=_FEATURES)

    def descriptors(self, image: Array) -> Array:
        return padded(extract_features(image, self._whitening, self._settings).descriptors)

    def strangers(self, described: Sequence[Array]) -> AtomIndex:
        """A sample of the `descriptors` of photos that do not show the object."""
        random = np.random.default_rng(0)
        clutter = [dead_leaves(random) for _ in range(_FEWEST_STRANGERS - len(described))]
        descriptors = np.concatenate([*described, *map_in_order(self.descriptors, clutter)])
        return AtomIndex(descriptors[random.permutation(len(descriptors))[:_STRANGE_FEATURES]])

    def class_photo(self, photo: SeededPhoto, strangers: AtomIndex) -> ClassPhoto:
        features = extract_features(photo.image, self._whitening, self._settings)
        keypoints, descriptors = features.keypoints.astype(float), padded(features.descriptors)
        return ClassPhoto(
            photo.image,
            points=keypoints[:, [X, Y]] * features.to_input - 0.5,
            frames=keypoints[:, SIZE] * features.to_input.mean() * np.exp(1j * keypoints[:, ANGLE]),
            descriptors=descriptors,
            chance=strangers.strongest(descriptors, 1)[1][:, 0],
            known=photo.known,
        )
