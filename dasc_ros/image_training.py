"""Training for one label an image: a dictionary a class (Eq. 6-10), and the classifier above them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dasc_ros.classification import Classifier, Described, cross_validated, learn_classifier
from dasc_ros.classification.learner import extend_classifier
from dasc_ros.classification.vocabularies import Examples
from dasc_ros.features.sift.extraction import extract_features
from dasc_ros.learning.clutter import dead_leaves
from dasc_ros.learning.dictionaries import Dictionary, learn_dictionaries, require_features
from dasc_ros.learning.image_features import LazyFeatures, image_features, whole_images
from dasc_ros.model import Model, TaughtClass
from dasc_ros.records import Array, ClassReport, Dataset, Progress

_CLUTTER_IMAGES = 20


def learn_whole_images(model: Model, dataset: Dataset, progress: Progress) -> Model:
    """A model that also detects has its dictionaries and reports already."""
    if not dataset.classes:
        return model
    images, labels = whole_images(dataset, model.whitening, model.settings, model.describer)
    features = image_features(images, labels, model.settings, progress)
    require_features(dataset.classes, [len(each) > 0 for each in features])
    if not model.settings.detect:
        model = _with_images(model, dataset.classes, features, np.bincount(labels).tolist(), progress)
    described = [partial(_described, image) for image in images]
    atoms = [each.atoms for each in model.dictionaries.values()]
    if model.classifier:
        rows = np.array([model.classes.index(name) for name in dataset.classes])[labels]
        examples = Examples(described, rows, features, atoms, model.settings, progress)
        strangers = replace(examples, images=_strangers(model, dataset))
        classifier: Classifier | None = extend_classifier(model.classifier, examples, strangers)
    else:
        classifier = learn_classifier(described, labels, features, atoms, model.settings, progress)
    if classifier and not model.settings.detect:
        model = _with_recalls(model, classifier.recalls)
    return replace(model, classifier=classifier)


def with_tuned_settings(model: Model, features: Mapping[str, Array], progress: Progress) -> Model:
    """Lambda and mu may be chosen only while no dictionary depends on them."""
    if model.revision or model.dictionaries:
        return model
    return replace(model, settings=cross_validated(list(features.values()), model.settings, progress))


def _with_images(
    model: Model, names: Sequence[str], features: Sequence[Array], counts: Sequence[int], progress: Progress
) -> Model:
    """`features` and `counts` are those of each class's new images."""
    model = model.with_places_for(names)
    taught = [model.by_name[name] for name in names]
    pools = dict(zip(names, map(_with_old_atoms, taught, features, counts), strict=True))
    model = with_tuned_settings(model, pools, progress)
    dictionaries = _dictionaries_for(pools, model, progress)
    changed = []
    for each, count in zip(taught, counts, strict=True):
        report = ClassReport(each.name, each.report.views + count, len(pools[each.name]), None)
        changed.append(replace(each, report=report, dictionary=dictionaries[each.name]))
    return model.with_classes(changed)


def _dictionaries_for(pools: Mapping[str, Array], model: Model, progress: Progress) -> dict[str, Dictionary]:
    """A full dictionary goes on from its atoms: a fresh start from a sample would lose half of them."""
    known, settings = model.dictionaries, model.settings
    full = {name: pools[name] for name in pools if name in known and len(known[name].atoms) == settings.atoms}
    others = {name: pool for name, pool in pools.items() if name not in full}
    learned = learn_dictionaries(others, known, settings, progress)
    return learned | learn_dictionaries(full, {**known, **learned}, settings, progress, refine=True)


def _with_old_atoms(taught: TaughtClass, features: Array, count: int) -> Array:
    """A known class's atoms stand in for the features of its old images, by those images' share."""
    if not taught.report.views or not len(taught.dictionary.atoms):
        return features
    old_share = taught.report.views / (taught.report.views + count)
    total = max(len(features), taught.report.features)
    atoms = taught.dictionary.atoms
    old = atoms[np.arange(round(total * old_share)) % len(atoms)]
    new = features[np.linspace(0, len(features) - 1, max(total - len(old), 1)).astype(int)]
    return np.concatenate([old, new])


def _with_recalls(model: Model, recalls: Sequence[float | None]) -> Model:
    pairs = zip(model.taught, recalls, strict=True)
    return model.with_classes(
        [replace(each, report=replace(each.report, recall=recall)) for each, recall in pairs]
    )


def _strangers(model: Model, dataset: Dataset) -> list[Callable[[], Described]]:
    """Images of no class: generated clutter, and the new ones on their sides and in other colours."""
    disguised, _ = whole_images(dataset, model.whitening, model.settings, model.describer, _disguised)
    clutter = [partial(_clutter, model, seed) for seed in range(_CLUTTER_IMAGES)]
    return [*clutter, *(partial(_described, image) for image in disguised)]


def _disguised(image: Array) -> Array:
    return np.rot90(np.roll(image, 1, axis=-1))


def _clutter(model: Model, seed: int) -> Described:
    image = dead_leaves(np.random.default_rng(seed), 320, 240)
    features = extract_features(image, model.whitening, model.settings)
    return Described(features.keypoints[:, :2] / features.pyramid.size, features.descriptors)


def _described(image: LazyFeatures) -> Described:
    return Described(*image())
