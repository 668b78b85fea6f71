"""Fetches the network, and settles how its features are projected."""

import numpy as np

from dasc_ros.features.patches.describer import DESCRIPTOR_SIZE, PatchDescriber
from dasc_ros.features.patches.network import Network
from dasc_ros.features.patches.pictures import picture_of
from dasc_ros.features.patches.projection import principal_projection
from dasc_ros.features.patches.quadtree import describe_patches
from dasc_ros.features.patches.weights import fetch_weights
from dasc_ros.features.patches.whole_images import describe_whole_image
from dasc_ros.learning.patches.backdrops import texture
from dasc_ros.records import Array, Dataset, Progress
from dasc_ros.settings.method import MethodSettings
from dasc_ros.threads import map_in_order

_PHOTOS = 64
_WHOLE_IMAGES = 256  # each has only one summary
_TEXTURES = 12  # so that the projection suits more than the few things taught first
_PATCHES = 240  # in each
_AREA = 336 * 252  # pixels
_WHITENING_POWER = 0.25  # 0.5 would whiten fully, and raise the noise with it


def fit_describer(dataset: Dataset, settings: MethodSettings, progress: Progress) -> PatchDescriber:
    weights = fetch_weights(settings.network)
    network = Network(weights)
    most = _WHOLE_IMAGES if settings.patches_alone else _PHOTOS
    chosen = np.random.default_rng(settings.seed).permutation(len(dataset.samples))[:most]

    def features(at: int) -> Array:
        if at < len(chosen):
            image = dataset.samples[chosen[at]].load().image
        else:
            image = texture((640, 480), np.random.default_rng([settings.seed, at]))
        if settings.patches_alone:
            return describe_whole_image(network, image).features[::8]
        picture = picture_of(image, (_AREA / image.shape[0] / image.shape[1]) ** 0.5)
        return describe_patches(network, picture, _PATCHES).features

    count = len(chosen) + _TEXTURES
    rows = np.concatenate(list(progress(map_in_order(features, range(count)), "Surveying patches", count)))
    return PatchDescriber(weights, principal_projection(rows, DESCRIPTOR_SIZE, _WHITENING_POWER))
