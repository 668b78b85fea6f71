"""Every command, preset and kind of input, on a small rendered input and on one ten times as large.

The inputs are kept in out/scaling, and take about 3 GB.
Each figure is of a whole `dasc` process, with its start. The node's `play` and `teach` run by the clock.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.commands import dasc, print_head, print_row
from dasc_ros.io.bags import MESSAGES
from dasc_ros.io.images import write_image
from dasc_ros.records import Array, Detection
from tools import rendering
from tools.labelling import write_coco, write_voc
from tools.recordings import camera, write_bag, write_video

_OUT = Path("out/scaling")
_SMALL, _LARGE = 10, 100
_SEED = 5000  # scenes that no test or setting has seen

# What is done, the small input, and the command. {in} is the small or the large input's folder, and
# {made} holds what earlier jobs made of it. {small} and {first} are those two for the small input.
_JOBS = [
    ("train, masks", "80 views", "train {in}/masked -o {made}/objects.dasc"),
    ("train, no masks", "80 views", "train {in}/plain -o {out}"),
    ("train `paper`", "80 views", "train {in}/plain -o {made}/paper.dasc --preset paper"),
    ("train `categories`", "80 views", "train {in}/plain -o {made}/categories.dasc --preset categories"),
    ("train, classes", "20 classes", "train {in}/classes -o {made}/classes.dasc"),
    ("train, YOLO polygons", "60 photos", "train {in}/split -o {out}"),
    ("train, COCO", "60 photos", "train {in}/coco -o {out}"),
    ("train, VOC", "60 photos", "train {in}/voc -o {out}"),
    ("train, a video and a bag", "80 frames", "train {in}/recorded -o {out}"),
    ("train, photo size", "1.2 MP, 60 polygons", "train {in}/photos -o {out}"),
    ("add", "40 views", "add {model} {in}/more -o {out}"),
    ("remove", "20 classes", "remove {made}/classes.dasc tea -o {out}"),
    ("inspect", "20 classes", "inspect {made}/classes.dasc"),
    ("recognize, folder", "60 frames", "recognize {model} {in}/split -o {out}"),
    ("recognize `paper`", "60 frames", "recognize {first}/paper.dasc {in}/split -o {out}"),
    ("recognize `categories`", "60 frames", "recognize {first}/categories.dasc {in}/split -o {out}"),
    ("recognize, classes", "20 classes", "recognize {made}/classes.dasc {small}/split -o {out}"),
    ("recognize, photo size", "1.2 MP", "recognize {model} {in}/photos -o {out} --draw {out}_drawn"),
    (
        "recognize, video to tracks and video",
        "60 frames",
        "recognize {model} {in}/a.mp4 --tracks --draw {out}.mp4",
    ),
    ("recognize, MCAP to a bag", "60 frames", "recognize {model} {in}/mcap -o {out} --bag {made}/recording"),
    ("recognize, sqlite3 of JPEG", "60 frames", "recognize {model} {in}/sqlite3 -o {out}"),
    ("recognize, ROS 1", "60 frames", "recognize {model} {in}/ros1.bag -o {out}"),
    ("evaluate, report", "60 photos", "evaluate {model} {in}/split --report {out}.html"),
    ("evaluate, class folders", "80 views", "evaluate {first}/paper.dasc {in}/plain"),
    ("evaluate, photo size", "1.2 MP, 60 polygons", "evaluate {model} {in}/photos --report {out}.html"),
    ("evaluate, truth topic", "60 frames", "evaluate {model} {in}/mcap --labels /truth"),
    ("evaluate, recording and spans", "60 frames", "evaluate {made}/recording --labels {in}/spans.csv"),
    ("export", "60 frames", "export {in}/mcap -o {out}_frames --model {model}"),
]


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
    _write_shelves(root / "photos", images[:2], (4000, 3000) if scale > _SMALL else (1264, 948))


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


def inputs_for(scale: int) -> Path:
    root = _OUT / str(scale)
    if not root.exists():
        shutil.rmtree(unfinished := _OUT / "unfinished", ignore_errors=True)
        write_views(unfinished, scale)
        write_scenes(unfinished, scale)
        unfinished.rename(root)
    return root


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    small, large = inputs_for(_SMALL), inputs_for(_LARGE)
    with TemporaryDirectory(dir=_OUT) as first, TemporaryDirectory(dir=_OUT) as second:
        shared = {"small": small, "first": first, "model": f"{first}/objects.dasc"}
        places = [
            shared | {"in": root, "made": made, "out": f"{made}/out"}
            for root, made in ((small, first), (large, second))
        ]
        dasc("train", small / "masked", "-o", shared["model"])  # also compiles the kernels
        print_head("Job", "Small input", "Small, s", "10 times, s", "Ratio", "Small, MB", "10 times, MB")
        for name, size, command in _JOBS:
            few, many = (dasc(*(word.format(**each) for word in command.split())) for each in places)
            seconds = (few.seconds, many.seconds, many.seconds / few.seconds)
            print_row(name, size, *seconds, f"{few.megabytes:.0f}", f"{many.megabytes:.0f}")


if __name__ == "__main__":
    main()
