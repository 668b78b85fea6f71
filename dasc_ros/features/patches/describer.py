"""The patch front end as a model keeps it: the network, and the projection of its features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dasc_ros.features.patches.network import FEATURE_SIZE, Network
from dasc_ros.features.patches.pictures import frames_in
from dasc_ros.features.patches.projection import Projection
from dasc_ros.features.patches.quadtree import Patches, describe_patches
from dasc_ros.features.patches.weights import Weights
from dasc_ros.records import Array

DESCRIPTOR_SIZE = 256


@dataclass(frozen=True, eq=False)
class PatchDescriber:
    weights: Weights
    projection: Projection  # from features to descriptors

    @cached_property
    def network(self) -> Network:
        return Network(self.weights)

    def __reduce__(self) -> tuple:
        """A running network cannot be pickled or copied."""
        return PatchDescriber, (self.weights, self.projection)

    def patches_of(self, picture: Array, most: int) -> Patches:
        """Their features are unit descriptors. `most` is for a usual frame."""
        patches = describe_patches(self.network, picture, round(most * frames_in(picture)))
        return patches._replace(features=self.projection(patches.features))

    def features_of(self, crops: Array) -> Array:
        """(crops, patches, FEATURE_SIZE), before the projection."""
        return np.ascontiguousarray(self.network.describe_images(crops).patches)

    def fits(self) -> bool:
        return self.weights.fits() and self.projection.fits(FEATURE_SIZE, DESCRIPTOR_SIZE)
