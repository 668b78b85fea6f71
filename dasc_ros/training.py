"""Training: photos -> features -> one dictionary a class (Eq. 6-10) -> a calibrated model.

A new model is an empty one that is taught all its classes, so classes added later take the same path.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from dasc_ros.classification import Described, cross_validated, learn_classifier
from dasc_ros.detection.catalogue import restored
from dasc_ros.errors import DataError
from dasc_ros.io.datasets import read_dataset
from dasc_ros.learning import gathering
from dasc_ros.learning.background import learn_background_atoms, with_clutter, with_surroundings
from dasc_ros.learning.calibration import Trial, choose_held_out
from dasc_ros.learning.dasc import learn_dictionary, second_moment
from dasc_ros.learning.extent import find_extents
from dasc_ros.learning.filing import file_background, file_views
from dasc_ros.learning.reports import report_on
from dasc_ros.learning.study import StudiedPhoto
from dasc_ros.learning.survey import survey
from dasc_ros.model import Dictionary, Model
from dasc_ros.recognizer import Recognizer
from dasc_ros.records import Array, ClassReport, Dataset, Progress, Sample, silent
from dasc_ros.settings import Settings
from dasc_ros.threads import map_in_order

_FEATURES_AN_ATOM = 12  # a class with few views gets few atoms, or they would copy its features


def train(data: str | Path | Dataset, settings: Settings | None = None, progress: Progress = silent) -> Model:
    """Learn a model from class folders, a labelled split or a `Dataset`."""
    dataset = as_dataset(data, progress)
    with threadpool_limits(1):  # BLAS rounds differently with each number of threads
        empty = Model(*survey(dataset, settings or Settings()))
    return teach(empty, dataset, progress)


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


def teach(model: Model, dataset: Dataset, progress: Progress) -> Model:
    """`model` with the classes of `dataset`, which replace any of the same name."""
    if model.settings.detect:
        dataset = find_extents(dataset, progress)
        with threadpool_limits(1):  # our own pool keeps the cores busy
            model = _teach_objects(model, dataset, progress)
    if not model.settings.detect or model.settings.classifier == "svm":
        model = _teach_whole_images(model, dataset, progress)
    return replace(model, revision=model.revision + 1)


def _teach_objects(model: Model, dataset: Dataset, progress: Progress) -> Model:
    """Learn a draft without some photos, calibrate on those, and then let them in too."""
    photos = gathering.study_photos(dataset, model.whitening, model.settings, progress)
    views = gathering.views_by_class(photos)
    gathering.require_features(dataset.classes, [name in views for name in dataset.classes])
    held_out = choose_held_out([[name for name, _ in photo.views] for photo in photos])
    rest = [photos[at] for at in np.setdiff1d(range(len(photos)), held_out)]

    draft = _with_views(_with_background(model, rest), dataset.classes, rest, progress)
    trials = _try_out(draft, dataset.classes, [dataset.samples[at] for at in held_out], progress)
    model = _with_background(draft, [photos[at] for at in held_out])
    model = _with_views(model, dataset.classes, photos, progress, refine=True)
    reports = [
        report_on(name, views[name], trial, model.settings.min_score) for name, trial in trials.items()
    ]
    return model.with_reports(reports, {name: trial.offset() for name, trial in trials.items()})


def _with_background(model: Model, photos: Sequence[StudiedPhoto]) -> Model:
    if not photos:
        return model
    surroundings = np.concatenate([photo.background for photo in photos])
    if model.background and model.background.catalogue:
        descriptors = with_surroundings(model.background.catalogue.descriptors, surroundings, model.settings)
        atoms = model.background.atoms
    else:
        descriptors = with_clutter(surroundings, model.whitening, model.settings)
        atoms = learn_background_atoms(descriptors, model.settings)
    moment = second_moment(restored(descriptors[::8]))
    return replace(model, background=Dictionary(atoms, moment, file_background(descriptors, atoms)))


def _with_views(
    model: Model,
    names: Sequence[str],
    photos: Sequence[StudiedPhoto],
    progress: Progress,
    refine: bool = False,
) -> Model:
    views = gathering.views_by_class(photos)
    features = {name: gathering.view_features(views[name], model.settings) for name in names}
    model = _with_dictionaries(model, features, progress, refine)
    learned = {each.name: each.dictionary for each in model.taught}

    def filed(name: str) -> tuple[str, Dictionary]:
        most, random = model.settings.stored_features, np.random.default_rng(model.settings.seed)
        return name, replace(
            learned[name], catalogue=file_views(views[name], learned[name].atoms, most, random)
        )

    return model.with_dictionaries(dict(map_in_order(filed, names)))


def _with_dictionaries(
    model: Model, features: Mapping[str, Array], progress: Progress, refine: bool = False
) -> Model:
    """Eq. 6-10 for each class in `features`, against all the model's others. `refine` takes one more round."""
    if not model.taught:
        model = replace(model, settings=cross_validated(list(features.values()), model.settings, progress))
    settings, known = model.settings, {each.name: each.dictionary for each in model.taught}
    moments = {name: each.moment for name, each in known.items()}
    moments |= {name: second_moment(rows) for name, rows in features.items()}
    everything = np.sum(list(moments.values()), axis=0)

    def learn(name: str) -> tuple[str, Dictionary]:
        rows, random = features[name], np.random.default_rng(settings.seed)
        negatives = (everything - moments[name]) / (len(moments) - 1) if len(moments) > 1 else None
        if refine:
            atoms = learn_dictionary(
                rows,
                negatives,
                replace(settings, iterations=min(settings.iterations, 1)),
                random,
                known[name].atoms,
            )
        elif settings.detect:
            size = min(settings.atoms, len(rows) // _FEATURES_AN_ATOM + 1)
            atoms = learn_dictionary(rows, negatives, replace(settings, atoms=size), random)
        else:
            atoms = (
                learn_dictionary(rows, negatives, settings, random)
                if settings.uses_dictionaries
                else rows[:0]
            )
        return name, Dictionary(atoms, moments[name])

    title = "Refining dictionaries" if refine else "Learning dictionaries"
    with threadpool_limits(1):
        return model.with_dictionaries(dict(progress(map_in_order(learn, features), title, len(features))))


def _try_out(
    model: Model, names: Sequence[str], samples: Sequence[Sample], progress: Progress
) -> dict[str, Trial]:
    recognizer, trials = Recognizer(model), {name: Trial() for name in names}

    def recognised(sample: Sample) -> tuple:
        photo = sample.load()
        return photo.objects, recognizer.recognize(photo.image, min_score=0.01).detections

    for truth, detections in progress(
        map_in_order(recognised, samples), "Trying held-out photos", len(samples)
    ):
        for name in trials.keys() & {each.label for each in (*truth, *detections)}:
            trials[name].record(name, truth, detections)
    return trials


def _teach_whole_images(model: Model, dataset: Dataset, progress: Progress) -> Model:
    images, labels = gathering.whole_images(dataset, model.whitening, model.settings)
    features = gathering.image_features(images, labels, model.settings, progress)
    gathering.require_features(dataset.classes, [len(rows) > 0 for rows in features])
    if not model.settings.detect:
        model = _with_dictionaries(model, dict(zip(dataset.classes, features, strict=True)), progress)
    described: list[Callable[[], Described]] = [partial(_described, image) for image in images]
    atoms = [each.dictionary.atoms for each in model.taught]
    classifier = learn_classifier(described, labels, features, atoms, model.settings, progress)
    if not model.settings.detect:
        recalls = classifier.recalls if classifier else [None] * len(features)
        counts = np.bincount(labels).tolist(), map(len, features)
        model = model.with_reports(list(map(ClassReport, dataset.classes, *counts, recalls)), {})
    return replace(model, classifier=classifier)


def _described(image: gathering.LazyFeatures) -> Described:
    return Described(*image())
