"""The YAML file that ROS's `camera_calibration` saves, and that drivers load as their `camera_info`."""

from pathlib import Path

import numpy as np

from dasc_ros.errors import DataError
from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.io.text import read_yaml


def read_camera_file(path: Path, *, rectified: bool = False) -> Intrinsics:
    content = read_yaml(path)
    try:
        size = (int(content["image_width"]), int(content["image_height"]))
        if rectified:
            return Intrinsics(np.reshape(content["projection_matrix"]["data"], (3, 4))[:, :3], size)
        distortion = content["distortion_coefficients"]["data"]
        model = content.get("distortion_model", "plumb_bob")
        return Intrinsics(content["camera_matrix"]["data"], size, distortion, model)
    except KeyError as error:
        raise DataError(f"{path} is not a camera_calibration file: it lacks {error}") from error
    except (TypeError, ValueError, DataError) as error:
        raise DataError(f"{path} is not a usable camera_calibration file: {error}") from error
