"""The features that a model's main dictionaries code: SIFT's, or patches if it names whole images by them."""

import numpy as np

from dasc_ros.features.patches.describer import DESCRIPTOR_SIZE, PatchDescriber
from dasc_ros.features.patches.whole_images import describe_whole_image
from dasc_ros.features.sift.extraction import (
    SiftFeatures,
    Whitening,
    descriptor_width,
    extract_features,
    pyramid_of,
)
from dasc_ros.records import Array
from dasc_ros.settings.method import MethodSettings


def main_width(settings: MethodSettings, *, colour: bool = True) -> int:
    return DESCRIPTOR_SIZE if settings.patches_alone else descriptor_width(settings, colour=colour)


def main_features(
    image: Array, whitening: Whitening | None, describer: PatchDescriber | None, settings: MethodSettings
) -> SiftFeatures:
    """Patches come in the form of SIFT's features, with upright windows."""
    if describer is None or not settings.patches_alone:
        return extract_features(image, whitening, settings)
    patches, pyramid = describe_whole_image(describer.network, image), pyramid_of(image, settings)
    cell = np.divide(pyramid.size, patches.cells.shape[::-1])
    keypoints = np.c_[patches.centres * cell, patches.spans * cell.mean(), np.zeros(len(patches.spans))]
    has_detail = bool(np.ptp(image, axis=(0, 1)).any())
    size = (image.shape[1], image.shape[0])
    return SiftFeatures(
        pyramid, keypoints.astype(np.float32), describer.projection(patches.features), has_detail, size
    )
