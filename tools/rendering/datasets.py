"""Rendered training views and test scenes, in memory or in the layouts that `dasc` reads."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from dasc_ros.records import Array, Instance
from tools.rendering.packaging import Product
from tools.rendering.scenes import VGA, Placement, Scene, backdrop, render


def training_views(product: Product, count: int = 12, background: Array | None = None) -> list[Scene]:
    """The carton turned once around at about 0.55 m, before one `background` or a new one each time."""
    rng = np.random.default_rng(zlib.crc32(product.name.encode()))
    views = []
    for step in range(count):
        x, y, distance, turn, pitch = rng.uniform((0.4, 0.45, 0.5, -8, 0), (0.6, 0.55, 0.6, 8, 22))
        placement = Placement(product, (x, y), distance, turn, 360 * step / count, pitch)
        views.append(render([placement], background, seed=int(rng.integers(2**31))))
    return views


def random_scene(products: Sequence[Product], seed: int = 0, size: tuple[int, int] = VGA) -> Scene:
    """Up to three of the cartons side by side, each in a pose that no training view has."""
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(len(products))[:3]
    placements = []
    for slot, index in enumerate(chosen):
        x = (slot + 0.5 + rng.uniform(-0.05, 0.05)) / len(chosen)
        y, distance, turn, yaw, pitch = rng.uniform((0.38, 0.62, -20, -30, 0), (0.62, 0.8, 20, 30, 20))
        placements.append(Placement(products[index], (x, y), distance, turn, yaw, pitch))
    return render(placements, backdrop(seed, size), seed=seed)


def write_class_folders(
    root: Path, products: Sequence[Product], views: int = 12, *, masks: bool = True, backgrounds: int = 4
) -> Path:
    """Write `root/NAME/view_00.jpg`, its `view_00_mask.png`, and empty scenes in `root/background`."""
    for product in products:
        for index, view in enumerate(training_views(product, views)):
            _write(root / product.name / f"view_{index:02}.jpg", view.image)
            if masks:
                mask = np.asarray(view.objects[0].mask, np.uint8) * 255
                _write(root / product.name / f"view_{index:02}_mask.png", mask)
    for index in range(backgrounds):
        _write(root / "background" / f"scene_{index:02}.jpg", backdrop(1000 + index))
    return root


def write_yolo_split(
    root: Path, products: Sequence[Product], scenes: Sequence[Scene], *, polygons: bool = False
) -> Path:
    """Write `root/images/scene_000.png`, `root/labels` and `root/data.yaml`. The images are lossless."""
    names = [product.name for product in products]
    (root / "labels").mkdir(parents=True, exist_ok=True)
    (root / "data.yaml").write_text(f"names: {json.dumps(names)}\n")
    for index, scene in enumerate(scenes):
        _write(root / "images" / f"scene_{index:03}.png", scene.image)
        lines = [f"{names.index(item.label)} {_yolo_place(item, polygons)}\n" for item in scene.objects]
        (root / "labels" / f"scene_{index:03}.txt").write_text("".join(lines))
    return root


def _yolo_place(instance: Instance, polygon: bool) -> str:
    mask = np.asarray(instance.mask, np.uint8)
    if polygon:
        points = cv2.convexHull(np.argwhere(mask)[:, ::-1].astype(np.int32))[:, 0] + 0.5
    else:
        start, end = np.asarray(instance.box).reshape(2, 2)
        points = np.array([(start + end) / 2, end - start])
    return " ".join(f"{share:.6f}" for share in (points / mask.shape[::-1]).ravel())


def _write(path: Path, image: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
