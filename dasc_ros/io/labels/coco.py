"""COCO labels: one JSON file of images, categories and annotations."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dasc_ros.errors import DataError
from dasc_ros.io.images import check_size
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

_SECTIONS = ("images", "categories", "annotations")


def read_coco(files: Sequence[Path], index: ImageIndex) -> Labels:
    (path,) = files
    content = read_json(path)
    if not isinstance(content, dict) or not all(isinstance(content.get(key), list) for key in _SECTIONS):
        raise DataError(f"{path} is not COCO JSON, which has the lists {', '.join(_SECTIONS)}")
    names: dict[str, str] = {}
    images: dict[str, Annotation] = {}
    shapes: dict[str, list[Shape]] = {}
    for number, entry in enumerate(content["images"]):
        with reading(source := f"{path}, images[{number}]"):
            size = declared_size(entry.get("width"), entry.get("height"))
            image = index.named(entry["file_name"], path)
            images[_new_id(entry, images)] = Annotation(image, size=size, source=source)
    for number, entry in enumerate(content["categories"]):
        with reading(f"{path}, categories[{number}]"):
            names[_new_id(entry, names)] = class_name(entry["name"])
    for number, entry in enumerate(content["annotations"]):
        with reading(f"{path}, annotations[{number}]"):
            shape = _shape(entry, names[_known_id(entry, "category_id", names)])
            shapes.setdefault(_known_id(entry, "image_id", images), []).append(shape)
    annotations = [replace(image, shapes=tuple(shapes.get(key, ()))) for key, image in images.items()]
    return Labels(tuple(dict.fromkeys(names.values())), annotations)


def _new_id(entry: Any, taken: dict[str, Any]) -> str:
    if str(entry["id"]) in taken:
        raise ValueError(f"the id {entry['id']!r} is used twice")
    return str(entry["id"])


def _known_id(entry: Any, key: str, known: dict[str, Any]) -> str:
    if str(entry[key]) not in known:
        raise ValueError(f"{key} {entry[key]!r} is not in the file's list")
    return str(entry[key])


def _shape(entry: Any, label: str) -> Shape:
    # CVAT marks every mask as a crowd, because it writes run lengths; its `attributes` give it away.
    is_crowd = entry.get("iscrowd") in (1, "1") and "attributes" not in entry
    shape = _segment(entry.get("segmentation") or [], label)
    attributes = entry.get("attributes")
    (degrees,) = coordinates([attributes.get("rotation") or 0 if isinstance(attributes, dict) else 0])
    if shape.box is None:
        shape = _boxed(entry["bbox"], label).turned(degrees)
    elif entry.get("bbox") and not degrees and not (boxed := _boxed(entry["bbox"], label)).is_flat:
        shape = replace(shape, box=boxed.box)
    return replace(in_pixels(shape), ignored=is_crowd, is_crowd=is_crowd)


def _boxed(values: Any, label: str) -> Shape:
    x, y, width, height = coordinates(values)
    return in_pixels(Shape(label, (x, y, x + width, y + height)))


def _segment(segmentation: Any, label: str) -> Shape:
    if isinstance(segmentation, dict):
        mask = _decode_runs(segmentation["counts"], *map(int, segmentation["size"]))
        return Shape.masked(label, mask) if mask.any() else Shape(label)
    polygons = [np.reshape(coordinates(values), (-1, 2)) for values in segmentation if len(values) >= 6]
    return Shape.outlined(label, polygons) if polygons else Shape(label)


def _decode_runs(counts: str | list[int], height: int, width: int) -> Array:
    """The runs go down the columns, and alternate between background and object."""
    check_size(width, height, "its mask")
    runs = _unpack_runs(counts) if isinstance(counts, str) else counts
    if sum(runs) != width * height or min(runs) < 0:
        raise ValueError("the run lengths of its mask do not add up to the mask's size")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T


def _unpack_runs(text: str) -> list[int]:
    """A character holds 5 bits and a flag for more. From the fourth run on, a number is a difference."""
    runs: list[int] = []
    number = bits = 0
    for character in text:
        more, digit = divmod(ord(character) - ord("0"), 32)
        number, bits = number + (digit << bits), bits + 5
        if bits > 35:
            raise ValueError("a run length of its mask is too large")
        if not more:
            signed = number - (1 << bits) if digit >= 16 else number
            runs.append(signed + runs[-2] if len(runs) > 2 else signed)
            number = bits = 0
    return runs
