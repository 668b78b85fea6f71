"""One folder per class, holding images with optional masks, videos or bags."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from dasc_ros.errors import DataError
from dasc_ros.io.files import entries, files_under
from dasc_ros.io.images import check_format, is_image, read_cutout, read_image, read_mask
from dasc_ros.io.labels.shapes import Shape
from dasc_ros.records import Dataset, Instance, Photo, Progress, Sample, silent

BACKGROUND = "background"
_MASK_ENDING = "_mask"


def read_class_folders(root: Path, progress: Progress = silent) -> Dataset:
    folders = [path for path in entries(root) if path.is_dir()]
    if not folders:
        raise DataError(f"{root} has neither labels nor one subfolder per class")
    classes, samples = [], []
    for folder in folders:
        labels = () if folder.name.lower() == BACKGROUND else (folder.name,)
        found = list(_photos(folder, labels))
        if labels and not found:
            raise DataError(f"the class {folder.name!r} is empty: {folder} holds no image, video or bag")
        classes += labels
        samples += found
    return Dataset(tuple(classes), samples)


def images_with_masks(folder: Path) -> dict[Path, Path | None]:
    """The images under a folder, each with its `NAME_mask` file. A `face_mask.png` on its own is an image."""
    images = [check_format(path) for path in files_under(folder) if is_image(path)]
    by_stem = {(path.parent, path.stem.lower()): path for path in images}
    masks = {path: by_stem.get((path.parent, path.stem.lower() + _MASK_ENDING)) for path in images}
    used = set(masks.values())
    return {path: mask for path, mask in masks.items() if path not in used}


def _photos(folder: Path, labels: tuple[str, ...]) -> Iterator[Sample]:
    for path, mask in images_with_masks(folder).items():
        yield Sample(str(path), labels, partial(_load, path, mask, labels))


def _load(path: Path, mask_path: Path | None, labels: tuple[str, ...]) -> Photo:
    if not labels:
        return Photo(read_image(path))
    image, mask = (read_image(path), read_mask(mask_path)) if mask_path else read_cutout(path)
    if mask is None:
        return Photo(image, (Instance(labels[0]),))
    if mask.shape != image.shape[:2]:
        sizes = [f"{width} x {height}" for height, width in (mask.shape, image.shape[:2])]
        raise DataError(f"{mask_path} is {sizes[0]}, but its image is {sizes[1]} when upright")
    if not mask.any():
        raise DataError(f"{mask_path or path} marks no pixel as the object")
    return Photo(image, (Instance(labels[0], Shape.masked(labels[0], mask).box, mask),))
