"""Training, one call a stage. Equation numbers are those of Fanello et al.

A new model is an empty one that learns all its classes, so classes added later take the same path.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from dasc_ros.classification import Described, cross_validated, learn_classifier
from dasc_ros.detection.index import restored
from dasc_ros.errors import DataError
from dasc_ros.io.datasets import read_dataset
from dasc_ros.learning.background import learn_background
from dasc_ros.learning.calibration import choose_held_out, try_out
from dasc_ros.learning.description import fit_description
from dasc_ros.learning.dictionaries import learn_dictionaries
from dasc_ros.learning.image_features import LazyFeatures, image_features, some_rows, whole_images
from dasc_ros.learning.indexing import index_views
from dasc_ros.learning.photo_features import PhotoFeatures, describe_photos, views_by_class
from dasc_ros.learning.reports import report_on
from dasc_ros.learning.segmentation import find_extents
from dasc_ros.model import Model
from dasc_ros.recognizer import Recognizer
from dasc_ros.records import Array, ClassReport, Dataset, Progress, silent
from dasc_ros.settings import Settings


def train(data: str | Path | Dataset, settings: Settings | None = None, progress: Progress = silent) -> Model:
    """Learn a model from class folders, a labelled split or a `Dataset`."""
    dataset = as_dataset(data, progress)
    with threadpool_limits(1):  # BLAS rounds differently with each number of threads
        description = fit_description(dataset, settings or Settings())
    return learn_classes(Model(description.settings, description.whitening), dataset, progress)


def as_dataset(data: str | Path | Dataset, progress: Progress) -> Dataset:
    dataset = data if isinstance(data, Dataset) else read_dataset(data, progress)
    if not 0 < len(dataset.classes) == len(set(dataset.classes)):
        raise DataError("training needs at least one class, and each name only once")
    shown = {label for sample in dataset.samples for label in sample.labels}
    for name in sorted(shown ^ set(dataset.classes)):
        raise DataError(
            f"class {name!r} " + ("is not among the classes" if name in shown else "has no images")
        )
    return dataset


def learn_classes(model: Model, dataset: Dataset, progress: Progress) -> Model:
    """`model` with the classes of `dataset`, which replace any of the same name."""
    if model.settings.detect:
        dataset = find_extents(dataset, progress)
        with threadpool_limits(1):  # our own pool keeps the cores busy
            model = _learn_objects(model, dataset, progress)
    if not model.settings.detect or model.settings.classifier == "svm":
        model = _learn_whole_images(model, dataset, progress)
    return replace(model, revision=model.revision + 1)


def _learn_objects(model: Model, dataset: Dataset, progress: Progress) -> Model:
    """Learn a draft without some photos, calibrate on those, and then let them in too."""
    names, whitening, settings = dataset.classes, model.whitening, model.settings
    photos = describe_photos(dataset, whitening, settings, progress)
    views = views_by_class(photos)
    require_features(names, [name in views for name in names])
    held_out = choose_held_out([[view.label for view in photo.views] for photo in photos])
    rest = [photos[at] for at in np.setdiff1d(range(len(photos)), held_out)]

    background = learn_background(model.background, [each.surroundings for each in rest], whitening, settings)
    draft = Recognizer(_with_objects(replace(model, background=background), names, rest, progress))
    tried = [dataset.samples[at] for at in held_out]
    trials = try_out(lambda image: draft.recognize(image, 0.01).detections, names, tried, progress)

    background = learn_background(
        background, [photos[at].surroundings for at in held_out], whitening, settings
    )
    model = _with_objects(replace(draft.model, background=background), names, photos, progress, refine=True)
    return model.with_classes(
        [
            replace(
                model.by_name[name],
                report=report_on(name, views[name], trials[name], settings.min_score),
                offset=trials[name].offset(),
            )
            for name in names
        ]
    )


def _with_objects(
    model: Model,
    names: Sequence[str],
    photos: Sequence[PhotoFeatures],
    progress: Progress,
    refine: bool = False,
) -> Model:
    views = views_by_class(photos)
    s = model.settings
    features = {
        name: restored(
            some_rows(np.concatenate([v.descriptors for v in views[name]]), s.class_features, s.seed)
        )
        for name in names
    }
    model = _tuned(model, features, progress)
    model = model.with_dictionaries(
        learn_dictionaries(features, model.dictionaries, model.settings, progress, refine=refine)
    )
    return model.with_classes(
        [
            replace(
                model.by_name[name],
                **index_views(
                    views[name], model.by_name[name].dictionary.atoms, s.stored_features, s.seed
                )._asdict(),
            )
            for name in names
        ]
    )


def _learn_whole_images(model: Model, dataset: Dataset, progress: Progress) -> Model:
    images, labels = whole_images(dataset, model.whitening, model.settings)
    rows = image_features(images, labels, model.settings, progress)
    require_features(dataset.classes, [len(each) > 0 for each in rows])
    if not model.settings.detect:
        features = dict(zip(dataset.classes, rows, strict=True))
        model = _tuned(model, features, progress)
        model = model.with_dictionaries(
            learn_dictionaries(features, model.dictionaries, model.settings, progress)
        )
    described = [partial(_described, image) for image in images]
    atoms = [each.atoms for each in model.dictionaries.values()]
    classifier = learn_classifier(described, labels, rows, atoms, model.settings, progress)
    if not model.settings.detect:
        recalls = classifier.recalls if classifier else [None] * len(rows)
        reports = map(ClassReport, dataset.classes, np.bincount(labels).tolist(), map(len, rows), recalls)
        model = model.with_classes([replace(model.by_name[each.name], report=each) for each in reports])
    return replace(model, classifier=classifier)


def _tuned(model: Model, features: Mapping[str, Array], progress: Progress) -> Model:
    """Lambda and mu may be chosen only while no dictionary depends on them."""
    if model.taught:
        return model
    return replace(model, settings=cross_validated(list(features.values()), model.settings, progress))


def _described(image: LazyFeatures) -> Described:
    return Described(*image())


def require_features(classes: Sequence[str], has_features: Sequence[bool]) -> None:
    for name, has in zip(classes, has_features, strict=True):
        if not has:
            raise DataError(f"class {name!r} has no features to learn from: its views are blank or too small")
