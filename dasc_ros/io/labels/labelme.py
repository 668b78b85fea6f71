"""labelme's labels: one JSON file an image."""

from base64 import b64decode
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dasc_ros.errors import DataError
from dasc_ros.io.images import as_bgr, decode_bytes
from dasc_ros.io.labels.image_index import ImageIndex
from dasc_ros.io.labels.shapes import (
    Annotation,
    Labels,
    Shape,
    class_name,
    coordinates,
    declared_size,
    in_pixels,
    reading,
)
from dasc_ros.io.text import read_json
from dasc_ros.records import Array

_IGNORE, _BACKGROUND = "__ignore__", "_background_"  # labelme's own classes
_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_AROUND = np.linspace(0, 2 * np.pi, 32, endpoint=False)


def read_labelme(files: Sequence[Path], images: ImageIndex) -> Labels:
    return Labels.of([_annotation(path, images) for path in files])


def _annotation(path: Path, images: ImageIndex) -> Annotation:
    content = read_json(path)
    if not isinstance(content, dict) or not isinstance(content.get("shapes"), list):
        raise DataError(f"{path} is not labelme JSON, which has a list of shapes")
    objects = defaultdict(list)
    for index, entry in enumerate(content["shapes"]):
        with reading(f"{path}, shapes[{index}]"):
            shape, group = in_pixels(_shape(entry)), entry.get("group_id")
            is_alone = group is None or shape.is_flat
            objects[index if is_alone else (shape.label, group)].append(shape)
    with reading(path):
        size = declared_size(content.get("imageWidth"), content.get("imageHeight"))
        image = images.of_file(path, content.get("imagePath") or "")
    shapes = [_joined(parts) for parts in objects.values() if parts[0].label != _BACKGROUND]
    return Annotation(image, tuple(shapes), size, source=str(path))


def _shape(entry: Any) -> Shape:
    label = class_name(entry["label"])
    points = np.array([coordinates([x, y]) for x, y in entry["points"]])
    if not len(points):
        raise ValueError("it has no points")
    shape = _drawn(label, entry.get("shape_type") or "polygon", points, entry.get("mask"))
    is_difficult = entry.get("difficult") or (entry.get("flags") or {}).get("difficult")
    return replace(shape, ignored=label == _IGNORE or bool(is_difficult), is_crowd=label == _IGNORE)


def _drawn(label: str, kind: str, points: Array, mask: str | None) -> Shape:
    if kind in _WITHOUT_AREA:
        return Shape(label, (0, 0, 0, 0))
    if kind == "rectangle":
        return replace(Shape.outlined(label, [points]), outlines=())
    if kind == "circle":
        centre, rim = points
        circle = np.column_stack([np.cos(_AROUND), np.sin(_AROUND)]) * np.linalg.norm(rim - centre)
        return Shape.outlined(label, [centre + circle])
    if kind == "mask":  # a picture of the box that the points span
        patch = as_bgr(decode_bytes(b64decode(mask or ""), "its mask")).max(axis=2) > 0
        if not patch.any():
            return Shape(label, (0, 0, 0, 0))
        left, top = points.min(axis=0)
        return Shape.masked(label, patch).mapped(np.array([[1, 0, left], [0, 1, top]]))
    if kind not in ("polygon", "rotation", "oriented_rectangle"):
        raise ValueError(f"the shape_type {kind!r:.40} is not read")
    return Shape.outlined(label, [points])


def _joined(parts: list[Shape]) -> Shape:
    """The parts of a group are one object, as when something in front divides it."""
    if len(parts) == 1:
        return parts[0]
    outlines = [points for part in parts for points in part.outlines or [part.corners]]
    return replace(parts[0], box=Shape.outlined("", outlines).box, outlines=tuple(outlines))
