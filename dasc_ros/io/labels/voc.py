"""Pascal VOC labels: one XML file an image."""

from collections.abc import Callable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from dasc_ros.errors import DataError
from dasc_ros.io.labels.shapes import Annotation, Labels, Shape, coordinates, declared_size, in_pixels
from dasc_ros.io.text import may_hold, read_xml

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def is_voc(path: Path) -> bool:
    return may_hold(path, ".xml", b"<annotation")


def read_voc(files: Sequence[Path], find_image: Callable[[Path, str], Path]) -> Labels:
    """`find_image` is given a label file, and the name of the image that stands in it."""
    annotations = [_annotation(path, find_image) for path in files]
    classes = sorted({shape.label for annotation in annotations for shape in annotation.shapes})
    return Labels(tuple(classes), annotations)


def _annotation(path: Path, find_image: Callable[[Path, str], Path]) -> Annotation:
    root = read_xml(path)
    if root.tag != "annotation":
        raise DataError(f"{path} is not Pascal VOC, whose outer element is <annotation>, not <{root.tag}>")
    try:
        size = declared_size(_text(root, "size/width"), _text(root, "size/height"))
        shapes = tuple(in_pixels(_shape(element)) for element in root.iterfind("object"))
        return Annotation(find_image(path, _text(root, "filename")), shapes, size)
    except (ValueError, DataError) as error:
        raise DataError(f"{path}: {error}") from error


def _shape(element: Element) -> Shape:
    name, corners = _text(element, "name"), [_text(element, f"bndbox/{corner}") for corner in _CORNERS]
    if not name or not all(corners):
        raise ValueError(f"each <object> needs a <name>, and a <bndbox> with {', '.join(_CORNERS)}")
    x1, y1, x2, y2 = coordinates(corners)
    return Shape(name, (x1, y1, x2, y2), ignored=_text(element, "difficult").lower() in ("1", "true"))


def _text(element: Element, child: str) -> str:
    return element.findtext(child, "").strip()
