"""YOLO labels: one text file an image, one box or polygon a line, in fractions of the image."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dasc_ros.errors import DataError
from dasc_ros.io.labels.folders import above
from dasc_ros.io.labels.formats import format_of, opening_of
from dasc_ros.io.labels.image_index import ImageIndex
from dasc_ros.io.labels.shapes import (
    Annotation,
    Labels,
    Shape,
    class_name,
    coordinates,
    reading,
    right_way_round,
)
from dasc_ros.io.text import read_text, read_yaml

_USUAL_NAMES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names", "_darknet.labels")
_OTHER_NAMES = ("*.yaml", "*.yml", "*.names", "labels.txt")
_OVERHANG = 0.5  # the hidden part of an object may be drawn past the image's edge


def is_names_file(path: Path) -> bool:
    if path.name.lower() in _USUAL_NAMES:
        return True
    if path.name.startswith(".") or not any(map(path.match, _OTHER_NAMES)) or not path.is_file():
        return False
    if path.suffix in (".yaml", ".yml"):
        return bool(re.search(r"^names *:", opening_of(path), re.M))
    return format_of(path) is None


def names_files(labels: Path) -> list[Path]:
    """The nearest lists of classes: in a folder of labels, or up to three folders above it."""
    for folder in (above(labels, levels) for levels in range(4)):
        usual = [folder / name for name in _USUAL_NAMES if (folder / name).is_file()]
        others = (path for pattern in _OTHER_NAMES for path in sorted(folder.glob(pattern)))
        if found := usual or list(filter(is_names_file, others)):
            return found
    return []


def read_yolo(files: Sequence[Path], images: ImageIndex) -> Labels:
    """Each folder of labels takes the names that lie nearest, as each export numbers its own classes."""
    sources = {folder: tuple(names_files(folder)) for folder in dict.fromkeys(file.parent for file in files)}
    for folder in (folder for folder, found in sources.items() if not found):
        raise DataError(f"{folder} holds YOLO labels, but no data.yaml in or above it names the classes")
    names = {found: _agreed_names(found) for found in dict.fromkeys(sources.values())}
    annotations = []
    for file in files:
        shapes = _shapes(file, names[sources[file.parent]])
        with reading(file):
            annotations.append(Annotation(images.of_file(file), shapes, relative=True, source=str(file)))
    classes = dict.fromkeys(name for each in names.values() for name in each.values())
    layout = f", named by {', '.join(str(found[0]) for found in names)}"
    return Labels(tuple(classes), annotations, layout)


def _agreed_names(files: Sequence[Path]) -> dict[int, str]:
    names: dict[int, str] = {}
    for path in files:
        for number, name in _read_names(path).items():
            if names.setdefault(number, name) != name:
                raise DataError(
                    f"{path} calls class {number} {name!r}, but {files[0]} calls it {names[number]!r}; "
                    "remove the stale one"
                )
    if not names:
        raise DataError(f"{files[0]} names no class")
    return names


def _read_names(path: Path) -> dict[int, str]:
    if path.suffix not in (".yaml", ".yml"):
        return dict(enumerate(map(class_name, filter(str.strip, read_text(path).splitlines()))))
    content = read_yaml(path)
    names = content.get("names") if isinstance(content, dict) else None
    if names and "kpt_shape" in content:
        raise DataError(f"{path} describes pose labels; export boxes or polygons instead")
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not isinstance(names, dict) or not names:
        raise DataError(f"{path} needs `names`: a list of class names, or a map from numbers to names")
    for number, name in names.items():
        if not (number.isdecimal() and len(number) < 10 and isinstance(name, str) and name.strip()):
            raise DataError(f"{path}: entry {number!r:.40} of `names` is not a number with a class name")
    return dict(sorted((int(number), class_name(name)) for number, name in names.items()))


def _shapes(path: Path, names: dict[int, str]) -> tuple[Shape, ...]:
    shapes = {}  # by line: one that stands twice is one object
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if words := line.partition("#")[0].split():
            with reading(f"{path}, line {number}"):
                shapes[tuple(words)] = right_way_round(_shape(words, names))
    return tuple(shapes.values())


def _shape(words: list[str], names: dict[int, str]) -> Shape:
    number, *values = coordinates(words)
    if number not in names:
        raise ValueError(f"class {words[0]} is not in the class list, which has {len(names)} names")
    if len(values) < 4 or len(values) % 2:
        raise ValueError(
            f"expected a class and 4 numbers, or a polygon's x y pairs, not {len(values)} numbers"
        )
    if min(values) < -_OVERHANG or max(values) > 1 + _OVERHANG:
        raise ValueError(f"{max(values, key=abs):g} is not a fraction of the image's size, from 0 to 1")
    if len(values) > 4:
        return Shape.outlined(names[int(number)], [np.reshape(values, (-1, 2))])
    x, y, width, height = values
    return Shape(names[int(number)], (x - width / 2, y - height / 2, x + width / 2, y + height / 2))
