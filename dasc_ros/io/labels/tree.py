"""Everything that belongs to the data at a path: its images, and its label files by format."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dasc_ros.errors import DataError
from dasc_ros.io.files import entries, existing, files_under
from dasc_ros.io.images import is_image
from dasc_ros.io.labels import formats
from dasc_ros.io.labels.folders import (
    IMAGE_FOLDERS,
    LABEL_FOLDERS,
    above,
    absolute,
    counterparts,
    export_root,
    mentions,
    subfolders,
)
from dasc_ros.io.labels.formats import Format, format_of, opening_of
from dasc_ros.io.labels.image_index import ImageIndex
from dasc_ros.io.labels.splits import is_split_list, root_of_list, split_kind
from dasc_ros.io.labels.yolo import is_names_file, names_files

_BOX_ROW = re.compile(r"\s*\S+(?:[ \t]+[-+.,\d]+){4} *$", re.M)  # a class and 4 numbers, in any unit


@dataclass(frozen=True)
class Tree:
    root: Path  # of the images
    index: ImageIndex
    label_files: dict[Format, list[Path]]
    other_files: list[Path]


def scan(path: Path, image_folder: Path | None, *, need_images: bool) -> Tree:
    """`path` is a folder, a COCO file, or a list of images. Given half an export, it finds the other half."""
    is_file = existing(path).is_file()
    if is_file and path.suffix.lower() not in (".json", ".txt"):
        raise DataError(f"{path} is not labelled data: give a folder, a COCO .json file or a split's list")
    is_list = is_file and path.suffix.lower() == ".txt"
    is_json = is_file and not is_list
    folder = root_of_list(path) if is_list else above(path) if is_json else path
    files = [path] if is_json else list(files_under(folder))
    root = image_folder or _image_root(folder, files, is_json=is_json)
    images = list(filter(is_image, files if root == folder and not is_json else files_under(root)))
    if not image_folder and not is_file:
        files += _files_beside(folder)
    index = ImageIndex(images, needed=need_images)
    files = [file for file in dict.fromkeys(files) if not is_image(file)]
    label_files = {format_of(path) or formats.COCO: files} if is_json else _by_format(files, index)
    taken = {file for each in label_files.values() for file in each}
    return Tree(root, index, label_files, [file for file in files if file not in taken])


def _image_root(folder: Path, files: list[Path], *, is_json: bool) -> Path:
    if any(map(is_image, entries(folder) if is_json else files)):
        return folder
    own = next(counterparts(folder, LABEL_FOLDERS, IMAGE_FOLDERS), None)
    return own or export_root(folder, LABEL_FOLDERS) or folder


def _files_beside(folder: Path) -> Iterator[Path]:
    """The labels of a folder of images that lie outside it, and the lists that divide a whole export."""
    for labels in counterparts(folder, IMAGE_FOLDERS, LABEL_FOLDERS):
        yield from files_under(labels)
    name = absolute(folder).name
    if name.lower() in (*IMAGE_FOLDERS, *LABEL_FOLDERS):
        root = above(folder)
        yield from filter(is_split_list, entries(root))
        yield from (file for lists in subfolders(root, ["imagesets"]) for file in files_under(lists))
        if name.lower() in IMAGE_FOLDERS:
            yield from (file for file in entries(root) if format_of(file) == formats.COCO)
    elif (outer := export_root(folder, IMAGE_FOLDERS)) or split_kind(name):
        for labels in subfolders(outer or above(folder), LABEL_FOLDERS):
            yield from (file for file in entries(labels) if file.suffix == ".json" and mentions(file, name))


def _by_format(files: list[Path], index: ImageIndex) -> dict[Format, list[Path]]:
    """An empty or damaged label file has no signature. To pass it over would make its image background."""
    sure = {file: format_of(file) for file in files}
    present = set(sure.values())
    texts = {file.parent for file, kind in sure.items() if not kind and file.suffix.lower() == ".txt"}
    is_foreign = any(each and each.suffix == ".txt" and each != formats.YOLO for each in present)
    yolo_folders = {
        each for each in texts if formats.YOLO in present or _is_labels(each) or names_files(each)
    }
    groups = defaultdict(list)
    for file, kind in sure.items():
        if not kind and file.suffix.lower() == ".txt":
            is_yolo = not is_foreign and _may_be_yolo(file, index, is_expected=file.parent in yolo_folders)
            kind = formats.YOLO if is_yolo else None
        if kind := kind or _doubtful_format(file, index, present):
            groups[kind].append(file)
    return dict(groups)


def _doubtful_format(file: Path, index: ImageIndex, present: set[Format | None]) -> Format | None:
    suffix, has_image = file.suffix.lower(), index.has_namesake(file)
    if suffix == ".xml" and has_image and (formats.VOC in present or _is_empty(file)):
        return formats.VOC
    if suffix == ".json" and has_image:
        return formats.LABELME if formats.LABELME in present or _is_empty(file) else None
    return formats.COCO if suffix == ".json" and _is_empty(file) else None


def _may_be_yolo(file: Path, index: ImageIndex, *, is_expected: bool) -> bool:
    has_image = index.has_namesake(file)
    if is_names_file(file) or (is_split_list(file) and not has_image):
        return False
    if _BOX_ROW.match(opening_of(file)):
        return is_expected or has_image
    is_frame = not index.needed and (_is_labels(file.parent) or _is_empty(file))  # of a recording
    return is_expected and (has_image or is_frame)


def _is_labels(folder: Path) -> bool:
    return export_root(folder, ["labels"]) is not None


def _is_empty(file: Path) -> bool:
    return not opening_of(file).strip()
