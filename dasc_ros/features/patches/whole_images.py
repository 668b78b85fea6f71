"""Patches for the classifiers that name a whole image."""

import numpy as np

from dasc_ros.features.patches.network import Network
from dasc_ros.features.patches.pictures import picture_of
from dasc_ros.features.patches.quadtree import Patches
from dasc_ros.features.patches.weights import PATCH, WIDTH
from dasc_ros.records import Array

_SIDE = 200  # pixels: the root of the area; the network learned on images of about this size


def describe_whole_image(network: Network, image: Array) -> Patches:
    """An even grid. Each feature is the patch's last one, beside the network's summary of the image."""
    picture = picture_of(
        image, _SIDE / max(np.sqrt(image.shape[0] * image.shape[1]), max(image.shape[:2]) / 2)
    )
    tokens = network.describe_images(picture[None])
    own = tokens.patches[0, :, -WIDTH:]
    features = np.c_[own, np.broadcast_to(tokens.summaries[0, -WIDTH:], own.shape)]
    cells = np.arange(len(own), dtype=np.int32).reshape(picture.shape[0] // PATCH, -1)
    centres = (np.argwhere(cells >= 0)[:, ::-1] + 0.5).astype(np.float32)
    return Patches(centres, np.ones(len(own), int), features, cells)
