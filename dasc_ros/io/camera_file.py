"""The YAML file that ROS's `camera_calibration` saves, and that drivers load as their `camera_info`."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from dasc_ros.errors import DataError
from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.io.files import replacing
from dasc_ros.io.text import read_yaml
from dasc_ros.records import Array


def read_camera_file(path: Path, *, rectified: bool = False) -> Intrinsics:
    content = read_yaml(path)
    try:
        size = (int(content["image_width"]), int(content["image_height"]))
        if rectified:
            return Intrinsics(np.reshape(_numbers(content["projection_matrix"]), (3, 4))[:, :3], size)
        distortion = _numbers(content.get("distortion_coefficients", {"data": ()}))
        model = content.get("distortion_model", "plumb_bob")
        if not isinstance(model, str):
            raise TypeError("distortion_model must be a name")
        return Intrinsics(_numbers(content["camera_matrix"]), size, distortion, model)
    except KeyError as error:
        raise DataError(f"{path} is not a camera_calibration file: it lacks {error}") from error
    except (TypeError, ValueError, OverflowError, DataError) as error:
        raise DataError(f"{path} is not a usable camera_calibration file: {error}") from error


def write_camera_file(path: Path, camera: Intrinsics) -> None:
    assert camera.size
    content = {
        "image_width": camera.size[0],
        "image_height": camera.size[1],
        "camera_matrix": _matrix_fields(camera.matrix),
        "distortion_model": camera.model,
        "distortion_coefficients": _matrix_fields(camera.distortion[None]),
    }
    with replacing(path) as file:
        file.write(yaml.safe_dump(content, default_flow_style=None, sort_keys=False).encode())


def _numbers(matrix: Any) -> list[float]:
    """One by one: NumPy would follow YAML's aliases, which can nest without end."""
    return [float(each) for each in matrix["data"]]


def _matrix_fields(matrix: Array) -> dict[str, object]:
    return {"rows": matrix.shape[0], "cols": matrix.shape[1], "data": matrix.ravel().tolist()}
