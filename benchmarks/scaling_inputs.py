"""Rendered inputs of every kind, small or ten times as large. They are kept, and take about 5 GB."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from dasc_ros.io.bags import MESSAGES
from dasc_ros.io.images import write_image
from dasc_ros.records import Array, Detection, Photo
from tools import rendering
from tools.labelling import write_coco, write_voc
from tools.recordings import camera, camera_info, depth_image, write_bag, write_video
from tools.rendering import solids
from tools.rendering.posed import Showing, heap

FOLDER = Path("out/scaling")
SMALL, LARGE = 10, 100

_SEED = 5000  # scenes that no test or setting has seen


def write_views(root: Path, scale: int) -> None:
    products = rendering.products(2 * scale + 1)
    rendering.write_class_folders(root / "masked", products[:2], 4 * scale, backgrounds=1)
    shutil.copytree(root / "masked", root / "plain", ignore=shutil.ignore_patterns("*_mask.png"))
    rendering.write_class_folders(root / "classes", products[:-1], 4, backgrounds=1)
    rendering.write_class_folders(root / "more", products[2:3], 4 * scale, backgrounds=0)
    for product in products[:2]:
        (folder := root / "recorded" / product.name).mkdir(parents=True)
        views = [view.image for view in rendering.training_views(product, 4 * scale)]
        if product is products[0]:
            write_video(folder / "turn.mp4", views)
        else:
            write_bag(folder / "turn", camera(views))


def write_scenes(root: Path, scale: int) -> None:
    products = rendering.products(2)
    scenes = [rendering.random_scene(products, _SEED + number) for number in range(6 * scale)]
    images = [scene.image for scene in scenes]
    split = rendering.write_yolo_split(root / "split", products, scenes, polygons=True)
    write_coco(split, shutil.copytree(split / "images", root / "coco") / "labels.json")
    write_voc(split, shutil.copytree(split / "images", root / "voc"))
    entries = []
    for (topic, time, image), scene in zip(camera(images), scenes, strict=True):
        objects = [Detection(each.label, 1, each.box) for each in scene.objects if each.box]
        entries += [(topic, time, image), ("/truth", time, MESSAGES.detections(image.header, objects))]
    write_bag(root / "mcap", entries)
    write_bag(root / "sqlite3", camera(images, form="jpg"), "sqlite3")
    write_bag(root / "ros1", camera(images), "ros1")
    write_video(root / "a.mp4", images)
    (root / "spans.csv").write_text("".join(f"{n / 10},{(n + 1) / 10},tea\n" for n in range(len(images))))
    write_bag(root / "few", camera(images[: len(images) // 10]))
    _write_shelves(root / "photos", images[:2], (4000, 3000) if scale > SMALL else (1264, 948))


def _write_shelves(root: Path, images: list[Array], size: tuple[int, int]) -> None:
    """Large photos, each with a grid of 60 polygons: their places do not matter to the time."""
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)]) / 2 + 0.5
    polygons = [((circle + cell) / (10, 6)).ravel() for cell in np.ndindex(10, 6)]
    lines = "".join(f"{n % 2} {' '.join(f'{v:.5f}' for v in points)}\n" for n, points in enumerate(polygons))
    for number, image in enumerate(images):
        write_image(root / f"{number}.jpg", cv2.resize(image, size, interpolation=cv2.INTER_CUBIC))
        (root / f"{number}.txt").write_text(lines)
    (root / "classes.txt").write_text("cocoa\ntea\n")


def write_cluttered(root: Path, scale: int) -> None:
    """Photos with no labels, in which each class's carton stands among strangers."""
    products = rendering.products(30)
    for number in range(4 * scale):
        own, others = products[number % 2], products[2 + number % 27 :][:2]
        scene = rendering.random_scene([own, *others], _SEED + number)
        write_image(root / "cluttered" / own.name / f"{number}.jpg", scene.image)


def write_solids(root: Path, scale: int) -> None:
    """A mesh of 10,000 faces for each step of `scale`, a showing with depth, and heaps with depth."""
    product = rendering.products(8)[-1]
    can = solids.can(product, sections=1000 * scale)
    for suffix in (".glb", ".obj"):
        solids.write_mesh(root / suffix[1:], "can", can, suffix)
    mesh = solids.write_mesh(root / "coarse", "can", solids.can(product))
    _write_with_depth(root / "shown/can/turn", Showing(mesh, rendering.backdrop(_SEED), frames=4 * scale))
    random = np.random.default_rng(_SEED)
    heaps = [heap({"can": mesh}, rendering.backdrop(_SEED + number), random) for number in range(10)]
    _write_with_depth(root / "heaps", heaps * (6 * scale // 10))


def _write_with_depth(bag: Path, photos: Iterable[Photo]) -> None:
    photos, entries = list(photos), []
    for (topic, time, image), photo in zip(camera(each.image for each in photos), photos, strict=True):
        info = camera_info("/camera/camera_info", time, photo.camera.size, photo.camera.matrix[0, 0])
        entries += [info, depth_image("/camera/depth", time, photo.depth), (topic, time, image)]
    bag.parent.mkdir(parents=True, exist_ok=True)
    write_bag(bag, entries)


def inputs_for(scale: int) -> Path:
    root = FOLDER / str(scale)
    if not root.exists():
        shutil.rmtree(unfinished := FOLDER / "unfinished", ignore_errors=True)
        write_views(unfinished, scale)
        write_scenes(unfinished, scale)
        write_cluttered(unfinished, scale)
        write_solids(unfinished, scale)
        unfinished.rename(root)
    return root
