"""What the detector keeps of the taught views: their features, outlines and templates.

Positions are in a view's own units: its outline is centred on 0 and has area 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dasc_ros.detection.templates import SIDE
from dasc_ros.features.sift.keypoints import SIZE
from dasc_ros.records import Array, is_array

OUTLINE_POINTS = 24
NO_VIEW = -1
BYTE_SCALE = 127


def quantised(descriptors: Array) -> Array:
    return np.rint(descriptors * BYTE_SCALE).astype(np.int8)


def restored(descriptors: Array) -> Array:
    return descriptors / np.float32(BYTE_SCALE)


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The features are filed under the atom of their own dictionary that they resemble most."""

    filed: Array  # (atoms,) int32: how many features each atom has; they follow in this order
    descriptors: Array  # (features, d) int8: `quantised`
    keypoints: Array  # (features, 4) float16: x, y, window side and angle
    views: Array  # (features,) int32: each one's view, or NO_VIEW in the background
    outlines: Array  # (views, OUTLINE_POINTS, 2) float32
    grids: Array  # (views, 2, 3) float64: from a template's centred samples to its view
    templates: Array  # (views, 4, side, side) int8

    def fits(self, atoms: int, width: int) -> bool:
        """Whether kernels, which check no bounds, may read it beside a dictionary of this shape."""
        features, views = self.views.size, self.grids.size // 6
        return bool(
            is_array(self.filed, np.int32, atoms)
            and is_array(self.descriptors, np.int8, features, width)
            and is_array(self.keypoints, np.float16, features, 4)
            and is_array(self.views, np.int32, features)
            and is_array(self.outlines, np.float32, views, OUTLINE_POINTS, 2)
            and is_array(self.grids, np.float64, views, 2, 3)
            and is_array(self.templates, np.int8, views, 4, SIDE, SIDE)
            and (self.filed >= 0).all()
            and self.filed.sum() == features
            and ((self.views >= NO_VIEW) & (self.views < views)).all()
            and (self.keypoints[self.views != NO_VIEW, SIZE] > 0).all()
        )

    @staticmethod
    def joined(parts: Sequence["Catalogue"]) -> "Catalogue":
        arrays = {name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])}
        counts = [len(part.outlines) for part in parts]
        firsts = np.repeat(np.cumsum([0, *counts[:-1]], dtype=np.int32), [len(part.views) for part in parts])
        arrays["views"] = np.where(arrays["views"] == NO_VIEW, arrays["views"], arrays["views"] + firsts)
        return Catalogue(**arrays)
