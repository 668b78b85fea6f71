"""Settles what the images that no label file names are: background, photos of a class, or no data at all."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from dasc_ros.errors import DataError
from dasc_ros.io.class_folders import BACKGROUND
from dasc_ros.io.files import entries
from dasc_ros.io.labels.folders import IMAGE_FOLDERS, LABEL_FOLDERS, folded, some_of
from dasc_ros.io.labels.shapes import Annotation, Labels
from dasc_ros.io.labels.tree import Tree


def with_unlabelled(labels: Labels, tree: Tree, *, lists_its_images: bool) -> Labels:
    """Such an image is background only where it lies among labelled ones, or in a folder of that name."""
    annotations = {each.image: each for each in labels.annotations}
    labelled = {image.parent for image in annotations}
    image_folders = _image_folders(tree, labelled)
    exports = {folder.parent for folder in image_folders}
    class_folders = {} if tree.root in image_folders | exports else _class_folders(tree, labels, exports)
    strays = []
    for image in tree.index.images:
        folders = set(image.parents)
        if image in annotations or folders & class_folders.keys() or _is_mask(image, tree):
            continue
        is_background = BACKGROUND in map(str.lower, image.parent.relative_to(tree.root).parts)
        is_among_labelled = folders & image_folders if folders & exports else image.parent in labelled
        if not lists_its_images and (is_background or is_among_labelled):
            annotations[image] = Annotation(image)
        elif lists_its_images or image.parent == tree.root or folders & exports:
            strays.append(image)  # such as the previews and masks that exports come with
        else:
            raise DataError(
                f"no image in {image.parent} has a label file: label them, move them away, "
                f"or call the folder `{BACKGROUND}` if they show no object"
            )
    order = [*annotations] if lists_its_images else [*tree.index.images, *annotations]
    in_order = [annotations[image] for image in dict.fromkeys(order) if image in annotations]
    notes = [f"Not part of the labelled images, and not read: {some_of(strays)}."] if strays else []
    return replace(labels, annotations=in_order, class_folders=class_folders, notes=(*labels.notes, *notes))


def _image_folders(tree: Tree, labelled: set[Path]) -> set[Path]:
    """Those that the layout gives to labelled images, with all their subfolders."""
    if not all(files[0].is_relative_to(tree.root) for files in tree.label_files.values()):
        return {tree.root}
    inner = (folder for folder in _with_parents(labelled) if folder.is_relative_to(tree.root))
    return {folder for folder in inner if folder.name.lower() in IMAGE_FOLDERS}


def _class_folders(tree: Tree, labels: Labels, exports: set[Path]) -> dict[Path, str]:
    """Where a folder is named after a labelled class, it and its unlabelled siblings are class folders."""
    classes = {_letters(shape.label): shape.label for each in labels.annotations for shape in each.shapes}
    folders = [path for path in entries(tree.root) if path.is_dir() and path not in _with_parents(exports)]
    named = {folder: classes[_letters(folder.name)] for folder in folders if _letters(folder.name) in classes}
    labelled = _with_parents({each.image.parent for each in labels.annotations})
    others = [each for each in folders if each not in labelled and each.name.lower() not in LABEL_FOLDERS]
    return {folder: folder.name for folder in others} | named if named else {}


def _is_mask(image: Path, tree: Tree) -> bool:
    photo = image.with_name(re.sub(r"(?i)_mask(?=\.\w+$)", "", image.name))
    return photo != image and tree.index.has_namesake(photo)


def _with_parents(folders: Iterable[Path]) -> set[Path]:
    return {each for folder in folders for each in (folder, *folder.parents)}


def _letters(name: str) -> str:
    """The same for `Green Tea` and `green_tea`."""
    return re.sub(r"[-_ ]", "", folded(name))
