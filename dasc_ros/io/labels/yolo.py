"""YOLO labels: one text file an image, one box or polygon a line, in fractions of the image."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dasc_ros.errors import DataError
from dasc_ros.io.files import files_under
from dasc_ros.io.labels.shapes import Annotation, Labels, Shape, coordinates, with_area
from dasc_ros.io.text import read_text, read_yaml
from dasc_ros.records import Detection

_NAME_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names")
_OVERHANG = 0.5  # the hidden part of an object may be drawn past the image's edge


def names_file(labels: Path) -> Path | None:
    """The list of classes in a folder of labels, or up to three folders above it."""
    folders = [labels, *labels.absolute().parents][:4]
    return next(
        (folder / name for folder in folders for name in _NAME_FILES if (folder / name).is_file()), None
    )


def read_yolo(labels: Path, images: dict[Path, Path]) -> Labels:
    """`images` maps each image's path within its folder to the file. One with no label file is background."""
    names = _read_names(labels)
    files = {
        path.relative_to(labels).with_suffix(""): path
        for path in files_under(labels)
        if path.suffix.lower() == ".txt" and path.name not in _NAME_FILES
    }
    pairs = [(image, files.get(inner.with_suffix(""))) for inner, image in images.items()]
    if not images:
        pairs = [(file, file) for file in files.values()]
    if not any(file for _, file in pairs) and files:
        raise DataError(f"no label file in {labels} has the name of an image")
    annotations = [
        Annotation(image, _shapes(file, names) if file else (), relative=True) for image, file in pairs
    ]
    return Labels(tuple(dict.fromkeys(names.values())), annotations)


def yolo_lines(detections: Sequence[Detection], classes: Sequence[str], width: int, height: int) -> str:
    lines = []
    for detection in detections:
        x1, y1, x2, y2 = np.clip(np.divide(detection.box, (width, height, width, height)), 0, 1)
        values = " ".join(f"{value:.6f}" for value in ((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1))
        lines.append(f"{classes.index(detection.label)} {values}\n")
    return "".join(lines)


def _read_names(labels: Path) -> dict[int, str]:
    path = names_file(labels)
    if path is None:
        raise DataError(f"{labels} holds YOLO labels, but no data.yaml in or above it names the classes")
    if path.suffix in (".txt", ".names"):
        return dict(enumerate(filter(None, map(str.strip, read_text(path).splitlines()))))
    content = read_yaml(path)
    names = content.get("names") if isinstance(content, dict) else None
    if names and "kpt_shape" in content:
        raise DataError(f"{path} describes pose labels; export boxes or polygons instead")
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not isinstance(names, dict) or not names:
        raise DataError(f"{path} needs `names`: a list of class names, or a map from numbers to names")
    for number, name in names.items():
        if not (number.isdecimal() and len(number) < 10 and isinstance(name, str) and name):
            raise DataError(f"{path}: entry {number!r:.40} of `names` is not a number with a class name")
    return dict(sorted((int(number), name) for number, name in names.items()))


def _shapes(path: Path, names: dict[int, str]) -> tuple[Shape, ...]:
    shapes = {}  # by line: one that stands twice is one object
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if words := line.partition("#")[0].split():
            try:
                shapes[tuple(words)] = with_area(_shape(words, names))
            except ValueError as error:
                raise DataError(f"{path}, line {number}: {error}") from error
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
