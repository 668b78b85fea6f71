"""Pascal VOC labels: one XML file an image."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from dasc_ros.errors import DataError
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
from dasc_ros.io.text import read_xml

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(files: Sequence[Path], images: ImageIndex) -> Labels:
    return Labels.of([_annotation(path, images) for path in files])


def _annotation(path: Path, images: ImageIndex) -> Annotation:
    root = read_xml(path)
    if root.tag != "annotation":
        raise DataError(f"{path} is not Pascal VOC, whose outer element is <annotation>, not <{root.tag}>")
    with reading(path):
        size = declared_size(_text(root, "size/width"), _text(root, "size/height"))
        shapes = tuple(map(_shape, root.iterfind("object")))
        return Annotation(images.of_file(path, _text(root, "filename")), shapes, size, source=str(path))


def _shape(element: Element) -> Shape:
    name, corners = _text(element, "name"), [_text(element, f"bndbox/{corner}") for corner in _CORNERS]
    if not name or not all(corners):
        raise ValueError(f"each <object> needs a <name>, and a <bndbox> with {', '.join(_CORNERS)}")
    rotation = _text(element, "attributes/attribute[name='rotation']/value")  # CVAT's
    x1, y1, x2, y2, degrees = coordinates([*corners, rotation or 0])
    is_difficult = _text(element, "difficult").lower() in ("1", "true")
    return in_pixels(Shape(class_name(name), (x1, y1, x2, y2), ignored=is_difficult)).turned(degrees)


def _text(element: Element, child: str) -> str:
    return element.findtext(child, "").strip()
