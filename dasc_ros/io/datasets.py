"""Training data in any of its layouts, as one `Dataset`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from unicodedata import normalize

from dasc_ros.errors import DataError
from dasc_ros.io.class_folders import read_class_folders
from dasc_ros.io.images import read_image
from dasc_ros.io.labels.layouts import read_labels
from dasc_ros.io.labels.shapes import Annotation, Labels
from dasc_ros.limits import MAX_CLASSES
from dasc_ros.records import Dataset, Photo, Progress, Sample, silent


def read_dataset(
    data: str | Path | Sequence[str | Path],
    progress: Progress = silent,
    topic: str | None = None,
    mesh_unit: str | None = None,
) -> Dataset:
    """Class folders or a labelled split, or several of either as one. Images are read when loaded.

    `topic` chooses the camera of the bags in class folders, and `mesh_unit` is that of their meshes.
    """
    given = [data] if isinstance(data, str | os.PathLike) else data
    paths = {os.path.realpath(path): Path(path) for path in given}.values()
    dataset = _merged([_read_one(path, progress, topic, mesh_unit) for path in paths])
    where = ", ".join(map(str, paths))
    if not dataset.classes:
        raise DataError(f"there are no labelled objects in {where}")
    if len(dataset.classes) > MAX_CLASSES:
        raise DataError(f"{where} has {len(dataset.classes):,} classes; the limit is {MAX_CLASSES:,}")
    return dataset


def _read_one(path: Path, progress: Progress, topic: str | None, mesh_unit: str | None) -> Dataset:
    labels = read_labels(path)
    if not labels:
        return read_class_folders(path, progress, topic, mesh_unit=mesh_unit)
    if not labels.class_folders:
        return _from_labels(labels)
    return _merged([_from_labels(labels), _unlabelled_part(labels, progress, topic, mesh_unit)])


def _unlabelled_part(labels: Labels, progress: Progress, topic: str | None, mesh_unit: str | None) -> Dataset:
    """Of class folders in which some photos have label files."""
    names = {folder.name: name for folder, name in labels.class_folders.items()}
    folders = read_class_folders(next(iter(labels.class_folders)).parent, progress, topic, names, mesh_unit)
    labelled = {str(each.image) for each in labels.annotations}
    samples = [_respelled(sample, names) for sample in folders.samples if sample.source not in labelled]
    classes = dict.fromkeys(label for sample in samples for label in sample.labels)
    return Dataset(
        tuple(classes), samples, f"{len(samples)} photo(s) without a label file from {folders.layout}"
    )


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
    return Dataset(
        tuple(name for name in labels.classes if name in shown), samples, labels.layout, labels.notes
    )


def _load(annotation: Annotation) -> Photo:
    image = read_image(annotation.image)
    height, width = image.shape[:2]
    shapes = annotation.placed(width, height)
    objects = tuple(shape.instance(width, height) for shape in shapes if not shape.ignored)
    ignored = tuple(shape.instance(width, height) for shape in shapes if shape.ignored)
    return Photo(image, objects, ignored)


def _merged(datasets: Sequence[Dataset]) -> Dataset:
    """macOS spells the accents of a folder's name in another way than a label file does: the first counts."""
    spellings: dict[str, str] = {}
    samples: list[Sample] = []
    for dataset in datasets:
        names = {name: spellings.setdefault(normalize("NFC", name), name) for name in dataset.classes}
        samples += (_respelled(sample, names) for sample in dataset.samples)
    layout = "; ".join(dataset.layout for dataset in datasets)
    notes = tuple(note for dataset in datasets for note in dataset.notes)
    return Dataset(tuple(spellings.values()), samples, layout, notes)


def _respelled(sample: Sample, names: Mapping[str, str]) -> Sample:
    def load() -> Photo:
        photo = sample.load()
        return replace(photo, objects=tuple(replace(each, label=names[each.label]) for each in photo.objects))

    labels = tuple(names[label] for label in sample.labels)
    return sample if labels == sample.labels else replace(sample, labels=labels, load=load)
