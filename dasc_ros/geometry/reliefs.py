"""Where on its object each place of a taught view lies, and so each of the view's features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.geometry.rigid import inverse, looking_along, moved
from dasc_ros.records import Array, Instance, Photo, is_array

_SIDE = 32  # points across a view; between them, faces are taken as flat


@dataclass(frozen=True, eq=False)
class Reliefs:
    """One row for each view. That of a view without a known pose is all zeros."""

    units: Array  # (views,) float64: the view's own unit, in metres
    rotations: Array  # (views, 3, 3) float64: from the object to a camera that looks straight at it
    bounds: Array  # (views, 2, 2) float64: the places of the first and the last point, in the view's units
    origins: Array  # (views, 3) float64: in the object's frame
    points: Array  # (views, _SIDE, _SIDE, 3) float16: metres from the origin

    @classmethod
    def joined(cls, parts: Sequence[Reliefs | None]) -> Reliefs | None:
        """Of single views. None if no view has one."""
        known = next((part for part in parts if part), None)
        if known is None:
            return None
        blank = cls(*map(np.zeros_like, vars(known).values()))
        rows = [vars(part or blank).values() for part in parts]
        return cls(*map(np.concatenate, zip(*rows, strict=True)))

    def row(self, view: int) -> Reliefs | None:
        return Reliefs(*(each[view : view + 1] for each in vars(self).values())) if self.units[view] else None

    def points_at(self, views: Array, places: Array) -> Array:
        """The N x 3 points in the object's frame at N x 2 places, each in its own view."""
        first, last = self.bounds[views].transpose(1, 0, 2)
        cells = np.clip((places - first) / (last - first) * (_SIDE - 1), 0, _SIDE - 1.001)
        x, y = cells.astype(int).T
        across, down = (cells % 1).T[..., None]
        corners = ((views * _SIDE + y) * _SIDE + x) + np.array([[0], [1], [_SIDE], [_SIDE + 1]])
        a, b, c, d = self.points.reshape(-1, 3).take(corners, axis=0).astype(float)
        return self.origins[views] + (a + (b - a) * across) * (1 - down) + (c + (d - c) * across) * down

    def is_sound(self, count: int) -> bool:
        return (
            is_array(self.units, np.float64, count)
            and is_array(self.rotations, np.float64, count, 3, 3)
            and is_array(self.bounds, np.float64, count, 2, 2)
            and is_array(self.origins, np.float64, count, 3)
            and is_array(self.points, np.float16, count, _SIDE, _SIDE, 3)
            and bool((self.bounds[:, 0] < self.bounds[:, 1])[self.units != 0].all())
        )


def relief_of(photo: Photo, instance: Instance, to_photo: Array) -> Reliefs | None:
    """Of the one view whose units the 2 x 3 `to_photo` maps to pixels. None without a pose and depth."""
    if any(each is None for each in (photo.depth, photo.camera, instance.pose, instance.mask)):
        return None
    assert photo.depth is not None and instance.pose is not None and instance.mask is not None
    size, corners = photo.image.shape[1::-1], np.reshape(instance.box or (), (2, 2))
    camera = Intrinsics.for_image(photo.camera, size)
    pixels = np.dstack(np.meshgrid(*np.linspace(corners[0], corners[1], _SIDE).T))
    depths = _sampled(photo.depth, pixels / size).astype(np.float32)
    is_known = _sampled(instance.mask, pixels / size) & (depths > 0) & np.isfinite(depths)
    if not is_known.any():
        return None
    typical = float(np.median(depths[is_known]))
    middle, beside = camera.points(corners.mean(axis=0) + np.array([[0, 0], [1, 0]]), [typical] * 2)
    pixel = float(np.linalg.norm(np.cross(beside - middle, middle)) / np.linalg.norm(middle))
    is_known &= np.abs(depths - typical) < 2 * pixel * np.ptp(corners, axis=0).max()  # not the room behind
    if not is_known.any():
        return None
    depths = depths[tuple(distance_transform_edt(~is_known, return_distances=False, return_indices=True))]
    points = moved(camera.points(pixels, depths), inverse(instance.pose)).reshape(_SIDE, _SIDE, 3)
    origin, scale = points.mean(axis=(0, 1)), to_photo.diagonal()
    return Reliefs(
        units=np.array([pixel * scale.mean()]),
        rotations=np.array([looking_along(middle) @ instance.pose[:3, :3]]),
        bounds=np.array([(corners - to_photo[:, 2]) / scale]),
        origins=np.array([origin]),
        points=np.array([points - origin], np.float16),
    )


def _sampled(values: Array, shares: Array) -> Array:
    """At places that are shares of the width and the height."""
    size = np.array(values.shape[::-1])
    x, y = np.clip(shares * size, 0, size - 1).astype(int).transpose(2, 0, 1)
    return values[y, x]
