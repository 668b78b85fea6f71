"""Tells label files from other files, and their format, by what they hold."""

import re
from pathlib import Path
from typing import NamedTuple

from dasc_ros.io.files import accessing
from dasc_ros.io.text import check_text_size


class Format(NamedTuple):
    name: str
    suffix: str
    signature: str  # a regular expression that its files hold


_NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
_FRACTION = r"[-+]?(?:[01](?:\.\d*)?|\.\d+|[\d.]+[eE][-+]?\d+)"

YOLO = Format("YOLO", ".txt", rf"\A(?:\s|#.*\n)*\d+(?:\.0*)?(?:[ \t]+{_FRACTION}){{4,}}\s*(?:#|$)")
COCO = Format("COCO", ".json", r'"annotations"')
VOC = Format("Pascal VOC", ".xml", r"<annotation\b")
LABELME = Format("labelme", ".json", r'\A(?=(?s:.*?)"shapes")(?s:.*?)"(?:imagePath|points)"')

# The first that fits counts: several formats hold COCO's word.
_FORMATS = (
    LABELME,
    Format("Create ML JSON", ".json", r'\A\s*\[(?s:.*?)"coordinates"\s*:\s*\{'),
    Format("Label Studio JSON", ".json", r'\A\s*\[(?s:.*?)"(?:rectangle|polygon|brush)labels"'),
    Format("Datumaro JSON", ".json", r'"items"\s*:\s*\[\s*\{\s*"id"(?s:.*?)"label_id"'),
    Format("VGG Image Annotator JSON", ".json", r'"all_points_x"|"shape_attributes"\s*:\s*\{\s*"name"'),
    Format("Supervisely JSON", ".json", r'"classTitle"'),
    COCO,
    VOC,
    Format("CVAT XML", ".xml", r"<annotations\b"),
    YOLO,
    Format("DOTA text with oriented boxes", ".txt", rf"^(?:{_NUMBER}[ \t]+){{8}}[^\W\d]"),
    Format("KITTI text", ".txt", rf"^[^\W\d]\S*(?: {_NUMBER}){{14,15}}\s*$"),
    Format("Keras YOLO text", ".txt", r"\.(?:jpe?g|png) \d+,\d+,\d+,\d+,\d+"),
    Format(
        "a CSV table of boxes", ".csv", r"(?i)\bx_?min\b|bbox_x|region_shape|\.(?:jpe?g|png)(?:,[\d.]+){4},"
    ),
    Format("TFRecord", ".tfrecord", r""),
)
_OPENING = 2**16  # bytes that tell any format but JSON, whose lists come in any order


def format_of(path: Path) -> Format | None:
    """None for a file that holds no labels, such as a note."""
    fitting = [each for each in _FORMATS if each.suffix == path.suffix.lower()]
    if not fitting or not path.is_file():
        return None
    text = opening_of(path)
    return next((each for each in fitting if re.search(each.signature, text, re.M)), None)


def opening_of(path: Path) -> str:
    """Only its ASCII counts, so that a file in the wrong encoding is still known, and refused when read."""
    if is_read_whole := path.suffix.lower() == ".json":
        check_text_size(path)
    with accessing(path), path.open("rb") as file:
        content = file.read(-1 if is_read_whole else _OPENING)
    return content.replace(b"\0", b"").decode("ascii", "ignore").replace("\r", "\n")
