"""A YOLO split's labels as other tools export them. Input for tests and benchmarks."""

import json
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from PIL import Image

from dasc_ros.io.labels.layouts import read_labels
from dasc_ros.io.labels.shapes import Shape


def write_coco(split: Path, path: Path) -> Path:
    """Image ids count from 1 in the split's order, and category ids in alphabetical order."""
    frames = _frames(split)
    names = sorted({shape.label for *_, shapes in frames for shape in shapes})
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, (image, width, height, shapes) in enumerate(frames, 1):
        images.append({"id": number, "file_name": image.name, "width": width, "height": height})
        for shape in shapes:
            ids = {
                "id": len(annotations) + 1,
                "image_id": number,
                "category_id": names.index(shape.label) + 1,
            }
            annotations.append(ids | _coco_place(shape))
    categories = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
    path.write_text(
        json.dumps({"info": {}, "images": images, "annotations": annotations, "categories": categories})
    )
    return path


def _coco_place(shape: Shape) -> dict[str, Any]:
    assert shape.box
    x1, y1, x2, y2 = shape.box
    polygons = [points.ravel().tolist() for points in shape.outlines]
    return {
        "bbox": [x1, y1, x2 - x1, y2 - y1],
        "area": (x2 - x1) * (y2 - y1),
        "segmentation": polygons,
        "iscrowd": 0,
    }


def write_voc(split: Path, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for image, width, height, shapes in _frames(split):
        size = f"<size><width>{width}</width><height>{height}</height></size>"
        content = f"<filename>{escape(image.name)}</filename>{size}{''.join(map(_voc_object, shapes))}"
        (folder / f"{image.stem}.xml").write_text(f"<annotation>{content}</annotation>\n", "utf-8")
    return folder


def _voc_object(shape: Shape) -> str:
    corners = zip(("xmin", "ymin", "xmax", "ymax"), shape.box or (), strict=True)
    box = "".join(f"<{tag}>{value}</{tag}>" for tag, value in corners)
    return f"\n<object><name>{escape(shape.label)}</name><bndbox>{box}</bndbox></object>"


def _frames(split: Path) -> list[tuple[Path, int, int, list[Shape]]]:
    labels = read_labels(split)
    assert labels
    frames = []
    for annotation in labels.annotations:
        with Image.open(annotation.image) as image:
            frames.append((annotation.image, *image.size, annotation.placed(*image.size)))
    return frames
