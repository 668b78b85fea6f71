"""A photo's depth: `NAME_depth.png`, and `NAME_camera.yaml` or the folder's `camera.yaml`.

Depth is in millimetres, with 0 for holes. The calibration is as ROS's camera_calibration writes it.
"""

from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

import numpy as np

from dasc_ros.errors import DataError
from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.io.camera_file import write_camera_file
from dasc_ros.io.images import opened, write_image
from dasc_ros.records import Array

_DEPTH_ENDING, _CAMERA_ENDING, _FOLDER_CAMERA = "_depth.png", "_camera.yaml", "camera.yaml"
_OUT_OF_RANGE = np.iinfo(np.uint16).max


def depth_files(images: Collection[Path]) -> dict[Path, Path]:
    """For those of the images that have one. A `pool_depth.png` on its own is an image."""
    by_name = {(path.parent, path.name.lower()): path for path in images}
    found = {path: by_name.get((path.parent, path.stem.lower() + _DEPTH_ENDING)) for path in images}
    return {path: depth for path, depth in found.items() if depth}


def camera_file(photo: Path) -> Path | None:
    own, common = photo.with_name(photo.stem + _CAMERA_ENDING), photo.with_name(_FOLDER_CAMERA)
    return next((path for path in (own, common) if path.exists()), None)


def read_depth(path: Path | BinaryIO) -> Array:
    """Metres, with NaN for holes."""
    with opened(path, path) as picture:
        if not picture.mode.startswith("I"):
            raise DataError(f"{path} must hold millimetres as 16-bit grey, not a picture of the depth")
        millimetres = np.asarray(picture)
    is_measured = (millimetres > 0) & (millimetres < _OUT_OF_RANGE)
    return np.where(is_measured, millimetres / 1000, np.nan).astype(np.float32)


def in_millimetres(depth: Array) -> Array:
    return np.rint(np.nan_to_num(depth).clip(0, _OUT_OF_RANGE / 1000) * 1000).astype(np.uint16)


def write_depth(photo: Path, depth: Array, camera: Intrinsics) -> None:
    """Beside the photo at `photo`. `camera` has a size."""
    write_camera_file(photo.with_name(photo.stem + _CAMERA_ENDING), camera)
    write_image(photo.with_name(photo.stem + _DEPTH_ENDING), in_millimetres(depth))
