"""The SIFT features that a model keeps, each filed under its dictionary's most similar atom."""

from dataclasses import dataclass

import numpy as np

from dasc_ros.features.sift.keypoints import SIZE
from dasc_ros.records import Array, is_array

BYTE_SCALE = 127


def quantised(descriptors: Array) -> Array:
    return np.rint(descriptors * BYTE_SCALE).astype(np.int8)


def restored(descriptors: Array) -> Array:
    return descriptors / np.float32(BYTE_SCALE)


@dataclass(frozen=True, eq=False)
class FiledFeatures:
    """All that is kept of the background's features."""

    counts: Array  # (atoms,) int32: how many features each atom has; they follow in this order
    descriptors: Array  # (features, d) int8: `quantised`

    def fits(self, atoms: int, width: int) -> bool:
        """Whether kernels, which check no bounds, may read it beside a dictionary of this shape."""
        return bool(
            is_array(self.counts, np.int32, atoms)
            and (self.counts >= 0).all()
            and is_array(self.descriptors, np.int8, int(self.counts.sum(dtype=np.int64)), width)
        )


@dataclass(frozen=True, eq=False)
class FeatureIndex(FiledFeatures):
    """A class's features, which also know where on which of its views they lie."""

    keypoints: Array  # (features, 4) float16: x, y, window side and angle, in the view's own units
    views: Array  # (features,) int32

    def fits_views(self, count: int) -> bool:
        features = len(self.descriptors)
        return bool(
            is_array(self.keypoints, np.float16, features, 4)
            and is_array(self.views, np.int32, features)
            and ((self.views >= 0) & (self.views < count)).all()
            and (self.keypoints[:, SIZE] > 0).all()
        )
