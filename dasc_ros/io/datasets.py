"""Training data in any of its layouts, as one `Dataset`."""

from functools import partial
from pathlib import Path

from dasc_ros.errors import DataError
from dasc_ros.io.class_folders import read_class_folders
from dasc_ros.io.images import read_image
from dasc_ros.io.labels.layouts import read_labels
from dasc_ros.io.labels.shapes import Annotation, Labels
from dasc_ros.limits import MAX_CLASSES
from dasc_ros.records import Dataset, Photo, Progress, Sample, silent


def read_dataset(path: str | Path, progress: Progress = silent, topic: str | None = None) -> Dataset:
    """Class folders, or a split labelled in YOLO, COCO or Pascal VOC form. Images are read when loaded.

    `topic` chooses the camera of the bags in class folders.
    """
    labels = read_labels(Path(path))
    dataset = _from_labels(labels) if labels else read_class_folders(Path(path), progress, topic)
    if not dataset.classes:
        raise DataError(f"{path} has no labelled objects")
    if len(dataset.classes) > MAX_CLASSES:
        raise DataError(f"{path} has {len(dataset.classes):,} classes; the limit is {MAX_CLASSES:,}")
    return dataset


def _from_labels(labels: Labels) -> Dataset:
    """Listed classes that no image shows are left out: exports list all of a project's, and their parents."""
    samples = [
        Sample(
            str(each.image),
            tuple(shape.label for shape in each.shapes if not shape.ignored),
            partial(_load, each),
        )
        for each in labels.annotations
    ]
    shown = {label for sample in samples for label in sample.labels}
    return Dataset(tuple(name for name in labels.classes if name in shown), samples)


def _load(annotation: Annotation) -> Photo:
    image = read_image(annotation.image)
    height, width = image.shape[:2]
    shapes = annotation.placed(width, height)
    return Photo(image, tuple(shape.instance(width, height) for shape in shapes if not shape.ignored))
