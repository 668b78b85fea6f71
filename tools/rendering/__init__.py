"""Rendered cartons in front of real photographs, with their truth: the data of the demo and the tests.

    cocoa, tea = products(2)
    scene = render([Placement(cocoa, at=(0.3, 0.5), yaw=30), Placement(tea, at=(0.7, 0.5), hidden=0.3)])
    write_class_folders(folder, [cocoa, tea])

Everything is seeded, and needs no download: the photographs and fonts come with scikit-learn and matplotlib.
"""

from tools.rendering.datasets import random_scene, training_views, write_class_folders, write_yolo_split
from tools.rendering.packaging import Product, plain_product, products
from tools.rendering.scenes import Placement, Scene, backdrop, camera_matrix, render, sensor_depth
from tools.rendering.showing import hold_in_hand, photograph, with_shadow

__all__ = [
    "Placement",
    "Product",
    "Scene",
    "backdrop",
    "camera_matrix",
    "hold_in_hand",
    "photograph",
    "plain_product",
    "products",
    "random_scene",
    "render",
    "sensor_depth",
    "training_views",
    "with_shadow",
    "write_class_folders",
    "write_yolo_split",
]
