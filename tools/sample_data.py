"""Renders a small data set: `views` to train on, the labelled split `scenes`, and `camera.yaml`."""

import json
import sys
from pathlib import Path

from tools import rendering
from tools.rendering import solids

if __name__ == "__main__":
    folder, products = Path(sys.argv[1]), rendering.products(3)
    scenes = [rendering.random_scene(products, seed) for seed in range(6)]
    solids.write_mesh(folder / "views", products[0].name, solids.carton(products[0]))
    rendering.write_class_folders(folder / "views", products[1:])
    rendering.write_yolo_split(folder / "scenes", products, scenes)
    calibration = {
        "image_width": 640,
        "image_height": 480,
        "camera_matrix": {"data": rendering.camera_matrix().ravel().tolist()},
        "distortion_coefficients": {"data": []},
    }
    (folder / "camera.yaml").write_text(json.dumps(calibration))
