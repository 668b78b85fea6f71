"""Training, one call a stage. Equation numbers are those of Fanello et al.

A new model is an empty one that learns all its classes, so what is added later takes the same path.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from dasc_ros.errors import DataError, SettingsError
from dasc_ros.image_training import learn_whole_images, with_tuned_settings
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.outline_review import write_outlines
from dasc_ros.learning.background import learn_background
from dasc_ros.learning.calibration import Trial, hold_out, try_out
from dasc_ros.learning.description import fit_description
from dasc_ros.learning.dictionaries import learn_dictionaries, require_features
from dasc_ros.learning.indexing import index_views, unpack_views
from dasc_ros.learning.patches.description import fit_describer
from dasc_ros.learning.photo_features import PhotoFeatures, describe_photos, views_by_class
from dasc_ros.learning.photo_log import NewPhotos, new_photos, with_entries
from dasc_ros.learning.repeats import without_repeated_views
from dasc_ros.learning.reports import report_on
from dasc_ros.learning.segmentation import Extents, find_extents
from dasc_ros.learning.view_features import ViewFeatures, sample_descriptors
from dasc_ros.model import Model, TaughtClass
from dasc_ros.patch_training import learn_patches, with_less_memory, without_examples_from
from dasc_ros.recognizer import Recognizer
from dasc_ros.records import Dataset, Progress, silent
from dasc_ros.settings import Settings
from dasc_ros.shape_training import learn_solids, with_shapes, without_old_frames
from dasc_ros.threads import map_in_order

Data = str | Path | Sequence[str | Path] | Dataset
ViewsByClass = Mapping[str, Sequence[ViewFeatures]]


class Draft(NamedTuple):
    model: Model
    held_out: list[PhotoFeatures]  # it has not seen these
    views: ViewsByClass  # all of them, for the final model


def train(
    data: Data,
    settings: Settings | None = None,
    progress: Progress = silent,
    *,
    outlines: str | Path | None = None,
) -> Model:
    """Learn a model from class folders, labelled splits or a `Dataset`.

    `outlines` names a new folder, which gets the photos with the outlines that are learned.
    """
    photos = new_photos(as_dataset(data, progress), (), progress)
    model = empty_model(photos.dataset, settings or Settings(), progress)
    return learn_photos(model, photos, progress, outlines)


def empty_model(dataset: Dataset, settings: Settings, progress: Progress) -> Model:
    """One without classes, whose features suit these photos."""
    with threadpool_limits(1):  # BLAS rounds differently with each number of threads
        description = fit_description(dataset, settings)
        describer = fit_describer(dataset, settings, progress) if settings.patches else None
    return Model(description.settings, description.whitening, describer=describer)


def learn_photos(
    model: Model, photos: NewPhotos, progress: Progress, outlines: str | Path | None = None
) -> Model:
    """`model` with what the photos show: new classes, and more views of known ones."""
    solids = learn_solids(model, photos.dataset, progress)
    extents = _find_objects(model, solids.dataset, progress, outlines)
    dataset = extents.dataset
    with threadpool_limits(1):  # our own pool keeps the cores busy
        if model.settings.detect:
            model = _learn_objects(without_old_frames(model, solids), extents, progress)
            model = with_shapes(model, solids)
        if not model.settings.detect or model.settings.classifier == "svm":
            model = learn_whole_images(model, dataset, progress)
    model = model.with_log(with_entries(model.log, photos.entries, dataset.samples))
    return replace(model, revision=model.revision + 1)


def _find_objects(model: Model, dataset: Dataset, progress: Progress, outlines: str | Path | None) -> Extents:
    """In the photos that have no labels. The model helps with the classes that it knows."""
    if not model.settings.detect:
        if outlines:
            raise SettingsError("these settings label whole images, and so find no outlines to write")
        return Extents(dataset)
    recognizer = cache(partial(Recognizer, model))
    known = {each.name: lambda image: recognizer().recognize(image) for each in model.taught if each.views}
    extents = find_extents(dataset, progress, known)
    if outlines:
        write_outlines(Path(outlines), extents.dataset.samples, extents.left_out, progress)
    if not extents.dataset.samples:
        names = " or ".join(map(repr, dataset.classes))
        raise DataError(f"{names} was not found for sure in any of the new photos: label one or two of them")
    return extents


def _learn_objects(model: Model, extents: Extents, progress: Progress) -> Model:
    """Learn a draft without some photos, calibrate on those, and then let them in too."""
    dataset = extents.dataset
    draft = learn_draft(model, dataset, progress)
    trials = _try_draft(draft.model, dataset.classes, draft.held_out, progress)

    model = _with_background(draft.model, draft.held_out)
    model = _with_views(model, draft.views, progress, refine=True)
    model = with_less_memory(_with_patches(model, draft.held_out, dataset, progress))
    return _with_calibration(model, draft.views, extents, trials)


def learn_draft(model: Model, dataset: Dataset, progress: Progress) -> Draft:
    known = _known_views(model, dataset)
    photos = describe_photos(dataset, model.whitening, model.settings, progress)
    photos = without_repeated_views(photos, known)
    views = views_by_class(photos, known)
    require_features(dataset.classes, [bool(views.get(name)) for name in dataset.classes])
    split = hold_out(photos)

    draft = _with_background(model.with_places_for(dataset.classes), split.learned)
    draft = _with_views(draft, views_by_class(split.learned, known), progress)
    draft = _with_patches(without_examples_from(draft, dataset.samples), split.learned, dataset, progress)
    return Draft(draft, split.held_out, views)


def _with_patches(
    model: Model, photos: Sequence[PhotoFeatures], dataset: Dataset, progress: Progress
) -> Model:
    if not model.settings.patches:
        return model
    return learn_patches(
        model, [photo.sample for photo in photos], len(photos) / len(dataset.samples), progress
    )


def _known_views(model: Model, dataset: Dataset) -> dict[str, list[ViewFeatures]]:
    """Of the classes that get more, without those from photos that come again with corrected labels."""
    known = {}
    for taught in model.taught:
        if taught.name in dataset.classes and taught.views and taught.index:
            again = {sample.checksum for sample in dataset.samples if taught.name in sample.labels}
            views = unpack_views(taught.name, taught.views, taught.index)
            known[taught.name] = [view for view in views if view.photo not in again]
    return known


def _with_background(model: Model, photos: Sequence[PhotoFeatures]) -> Model:
    surroundings = [photo.surroundings for photo in photos]
    background = learn_background(model.background, surroundings, model.whitening, model.settings)
    return replace(model, background=background)


def _with_views(model: Model, views: ViewsByClass, progress: Progress, refine: bool = False) -> Model:
    """Learn these classes' dictionaries (Eq. 6-10), and file their features under the atoms."""
    features = {name: sample_descriptors(own, model.settings) for name, own in views.items()}
    model = with_tuned_settings(model, features, progress)
    settings, taught = model.settings, model.by_name
    dictionaries = learn_dictionaries(features, model.dictionaries, settings, progress, refine=refine)

    def indexed(name: str) -> TaughtClass:
        kept = index_views(views[name], dictionaries[name].atoms, settings.stored_features, settings.seed)
        return replace(taught[name], dictionary=dictionaries[name], views=kept.views, index=kept.index)

    return model.with_classes(list(map_in_order(indexed, views)))


def _try_draft(
    draft: Model, names: Sequence[str], photos: Sequence[PhotoFeatures], progress: Progress
) -> dict[str, Trial]:
    offsets = {each.name: each.offset for each in draft.taught if each.name in names}
    recognize = partial(Recognizer(draft).recognize, min_score=0.01)  # fainter ones say nothing of the offset
    return try_out(recognize, offsets, photos, progress)


def _with_calibration(
    model: Model, views: ViewsByClass, extents: Extents, trials: Mapping[str, Trial]
) -> Model:
    changed = []
    for name, trial in trials.items():
        taught = model.by_name[name]
        report = report_on(name, views[name], extents, trial, model.settings)
        if report.recall is None:  # too few new photos to hold one out
            report = replace(report, recall=taught.report.recall)
        changed.append(replace(taught, report=report, offset=trial.offset()))
    return model.with_classes(changed)


def as_dataset(data: Data, progress: Progress) -> Dataset:
    dataset = data if isinstance(data, Dataset) else read_dataset(data, progress)
    if not 0 < len(dataset.classes) == len(set(dataset.classes)):
        raise DataError("training needs at least one class, and each name only once")
    shown = {label for sample in dataset.samples for label in sample.labels}
    for name in sorted(shown ^ set(dataset.classes)):
        fault = "is not among the classes" if name in shown else "has no images"
        raise DataError(f"class {name!r} {fault}")
    return dataset
