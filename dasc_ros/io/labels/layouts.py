"""Settles the layout of labelled data from everything in its tree, and accounts for each file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dasc_ros.errors import DataError
from dasc_ros.io.images import check_format
from dasc_ros.io.labels import formats, splits
from dasc_ros.io.labels.coco import read_coco
from dasc_ros.io.labels.folders import IMAGE_FOLDERS, folded, some_of
from dasc_ros.io.labels.formats import Format
from dasc_ros.io.labels.labelme import read_labelme
from dasc_ros.io.labels.orientation import turned_upright
from dasc_ros.io.labels.shapes import Annotation, Labels
from dasc_ros.io.labels.tree import Tree, scan
from dasc_ros.io.labels.unlabelled import with_unlabelled
from dasc_ros.io.labels.voc import read_voc
from dasc_ros.io.labels.yolo import read_yolo

_READERS = {
    formats.YOLO: read_yolo,
    formats.COCO: read_coco,
    formats.VOC: read_voc,
    formats.LABELME: read_labelme,
}
_READABLE = "YOLO, COCO, Pascal VOC or labelme"
_MASK_FOLDERS = ("segmentationclass", "segmentationobject")


def read_labels(path: Path, images: Path | None = None, *, need_images: bool = True) -> Labels | None:
    """The labels in a folder, in a COCO file or of a split's list; None for a folder without any.

    The images are looked for in `images`, or else where that kind of export keeps them.
    """
    tree = scan(path, images, need_images=need_images)
    kind = _only_format(path, tree)
    if kind is None:
        return None
    if need_images and not tree.index.images:
        raise DataError(f"{tree.root} holds no images for the {kind.name} labels of {path}")
    if path.is_dir() and kind != formats.COCO:  # a COCO file is its own list of images
        splits.refuse_splits(path, splits.split_folders(tree.root, _in_labelled_set(tree, kind)))
        splits.refuse_splits(path, splits.split_lists(tree.other_files))
        splits.refuse_splits(path, splits.declared_splits(tree.other_files))
    labels = _READERS[kind](tree.label_files[kind], tree.index)
    _refuse_twice_labelled(labels.annotations)
    if path.is_dir():
        labels = with_unlabelled(labels, tree, lists_its_images=kind == formats.COCO)
    elif kind != formats.COCO:
        labels = _only_listed(labels, path, tree)
    for annotation in labels.annotations:
        check_format(annotation.image)
    labels = turned_upright(_without_flat_shapes(labels))
    return replace(labels, layout=f"{kind.name} labels in {path}{labels.layout}")


def _only_format(path: Path, tree: Tree) -> Format | None:
    found = [f"{kind.name} ({some_of(files)})" for kind, files in tree.label_files.items()]
    if len(found) > 1:
        raise DataError(
            f"{path} holds labels in several formats: {' and '.join(found)}; "
            "give the file or folder of one, or move the others away"
        )
    if not found:
        if masks := [image for image in tree.index.images if image.parent.name.lower() in _MASK_FOLDERS]:
            raise DataError(f"{masks[0].parent} holds VOC's segmentation masks; export {_READABLE} instead")
        if path.is_file():
            raise DataError(f"{path} is taken for a list of images, but {tree.root} holds no labels")
        return None
    ((kind, files),) = tree.label_files.items()
    if kind not in _READERS:
        raise DataError(f"{files[0]} is {kind.name}, which is not read; export {_READABLE} instead")
    if kind == formats.COCO and len(files) > 1:
        raise DataError(f"{path} holds several COCO files; give one of {', '.join(map(str, files))}")
    if kind == formats.LABELME and path.suffix.lower() == ".json" and path.is_file():
        raise DataError(f"{path} is labelme JSON for one image; give its folder")
    return kind


def _in_labelled_set(tree: Tree, kind: Format) -> list[Path]:
    """The images that may be part of it. A class folder called `test` is no split."""
    names = {folded(file.stem) for file in tree.label_files[kind]}
    return [
        image
        for image in tree.index.images
        if folded(image.stem) in names or any(part.lower() in IMAGE_FOLDERS for part in image.parts)
    ]


def _refuse_twice_labelled(annotations: Sequence[Annotation]) -> None:
    first: dict[Path, Annotation] = {}
    for each in annotations:
        if (other := first.setdefault(each.image, each)) is not each:
            raise DataError(f"{each.image} is labelled twice: by {other.source} and by {each.source}")


def _only_listed(labels: Labels, path: Path, tree: Tree) -> Labels:
    listed = splits.listed_images(path, tree.index.images)
    labelled = {each.image: each for each in labels.annotations}
    chosen = [labelled.get(image) or Annotation(image) for image in tree.index.images if image in listed]
    return replace(labels, annotations=chosen)


def _without_flat_shapes(labels: Labels) -> Labels:
    """A slip of the mouse leaves a box with no height, and labelme has points and lines."""
    flat = [each.image for each in labels.annotations for shape in each.shapes if shape.is_flat]
    if not flat:
        return labels
    annotations = [
        replace(each, shapes=tuple(shape for shape in each.shapes if not shape.is_flat))
        for each in labels.annotations
    ]
    note = f"{len(flat)} shape(s) with no area mark no object, on {some_of(list(dict.fromkeys(flat)))}."
    return replace(labels, annotations=annotations, notes=(*labels.notes, note))
