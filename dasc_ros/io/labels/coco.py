"""COCO labels: one JSON file of images, categories and annotations."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dasc_ros.errors import DataError
from dasc_ros.io.images import check_size
from dasc_ros.io.labels.shapes import Annotation, Labels, Shape, coordinates, declared_size, in_pixels
from dasc_ros.io.text import may_hold, read_json
from dasc_ros.records import Array

_SECTIONS = ("images", "categories", "annotations")


def is_coco(path: Path) -> bool:
    return may_hold(path, ".json", b'"annotations"')


def read_coco(path: Path, find_image: Callable[[str], Path]) -> Labels:
    content = read_json(path)
    if not isinstance(content, dict) or not all(isinstance(content.get(key), list) for key in _SECTIONS):
        raise DataError(f"{path} is not COCO JSON, which has the lists {', '.join(_SECTIONS)}")
    names: dict[str, str] = {}
    images: dict[str, Annotation] = {}
    shapes: dict[str, list[Shape]] = {}

    def add_category(entry: Any) -> None:
        if not isinstance(entry["name"], str | int) or not str(entry["name"]).strip():
            raise ValueError("its name is not text")
        names[_new_id(entry, names)] = str(entry["name"]).strip()

    def add_image(entry: Any) -> None:
        size = declared_size(entry.get("width"), entry.get("height"))
        images[_new_id(entry, images)] = Annotation(find_image(entry["file_name"]), size=size)

    def add_annotation(entry: Any) -> None:
        shape = _shape(entry, names[_known_id(entry, "category_id", names)])
        shapes.setdefault(_known_id(entry, "image_id", images), []).append(in_pixels(shape))

    for section, add in zip(_SECTIONS, (add_image, add_category, add_annotation), strict=True):
        _read_each(content[section], add, f"{path}, {section}")
    annotations = [replace(image, shapes=tuple(shapes.get(key, ()))) for key, image in images.items()]
    return Labels(tuple(dict.fromkeys(names.values())), annotations)


def _read_each(entries: list[Any], read: Callable[[Any], None], where: str) -> None:
    for index, entry in enumerate(entries):
        try:
            read(entry)
        except KeyError as error:
            raise DataError(f"{where}[{index}]: {error} is missing") from error
        except (AttributeError, TypeError, ValueError, OverflowError, DataError) as error:
            raise DataError(f"{where}[{index}]: {error}") from error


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
    if entry.get("bbox") or shape.box is None:
        x, y, width, height = coordinates(entry["bbox"])
        shape = replace(shape, box=(x, y, x + width, y + height))
    return replace(shape, ignored=is_crowd)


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
