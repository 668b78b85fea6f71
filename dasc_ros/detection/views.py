"""A class's taught views: their outlines and small pictures. They belong to no front end.

Positions are in a view's own units: its hull is centred on 0 and has area 1.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dasc_ros.detection.detail import DETAIL_SIDE, OFF_OBJECT
from dasc_ros.detection.templates import SIDE
from dasc_ros.geometry.reliefs import Reliefs
from dasc_ros.records import Array, is_array

HULL_POINTS = 24
NO_VIEW = -1


@dataclass(frozen=True, eq=False)
class Views:
    """One row for each view."""

    hulls: Array  # (views, HULL_POINTS, 2) float32: the outline's outermost points
    grids: Array  # (views, 2, 3) float64: from a template's centred samples to its view
    templates: Array  # (views, 4, SIDE, SIDE) int8
    photos: Array  # (views,) uint64: the checksum of the photo that it came from, or 0 if unknown
    reliefs: Reliefs | None = None  # if any of them has a known pose
    details: Array | None = None  # (views, DETAIL_SIDE, DETAIL_SIDE) int8: their fine print; none in format 1

    def __len__(self) -> int:
        return self.photos.size

    @property
    def details_or_blanks(self) -> Array:
        if self.details is None:
            return np.full((len(self), DETAIL_SIDE, DETAIL_SIDE), OFF_OBJECT, np.int8)
        return self.details

    @property
    def key(self) -> int:
        """Tells classes apart without their names. It is 0 where no photo is known, as in format 1."""
        return zlib.crc32(self.hulls.tobytes()) if self.photos.any() else 0

    def is_sound(self) -> bool:
        """Whether kernels, which check no bounds, may read it."""
        count = len(self)
        return (
            count > 0
            and is_array(self.hulls, np.float32, count, HULL_POINTS, 2)
            and is_array(self.grids, np.float64, count, 2, 3)
            and is_array(self.templates, np.int8, count, 4, SIDE, SIDE)
            and is_array(self.photos, np.uint64, count)
            and (self.reliefs is None or self.reliefs.is_sound(count))
            and is_array(self.details_or_blanks, np.int8, count, DETAIL_SIDE, DETAIL_SIDE)
        )


class ViewBank(NamedTuple):
    """The views of all classes, one class after the other, as kernels read them."""

    owners: Array  # (views,): each one's class
    firsts: Array  # (classes,): each one's first view
    hulls: Array  # (views, 2, HULL_POINTS): a row of x and a row of y
    grids: Array
    templates: Array
    details: Array


def bank_of(classes: Sequence[Views]) -> ViewBank:
    counts = [len(views) for views in classes]
    hulls = np.concatenate([views.hulls for views in classes])
    return ViewBank(
        owners=np.repeat(np.arange(len(classes), dtype=np.int32), counts),
        firsts=np.cumsum([0, *counts[:-1]], dtype=np.int32),
        hulls=np.ascontiguousarray(hulls.transpose(0, 2, 1)),
        grids=np.concatenate([views.grids for views in classes]),
        templates=np.concatenate([views.templates for views in classes]),
        details=np.concatenate([views.details_or_blanks for views in classes]),
    )
