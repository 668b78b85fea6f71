"""Renders a small data set: `views` to train on, and the labelled split `scenes`."""

import sys
from pathlib import Path

from tools import rendering

if __name__ == "__main__":
    folder, products = Path(sys.argv[1]), rendering.products(3)
    scenes = [rendering.random_scene(products, seed) for seed in range(6)]
    rendering.write_class_folders(folder / "views", products)
    rendering.write_yolo_split(folder / "scenes", products, scenes)
