"""The features of whole images, for the classifiers."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np

from dasc_ros.features.front_end import main_features
from dasc_ros.features.patches.describer import PatchDescriber
from dasc_ros.features.sift.extraction import Whitening
from dasc_ros.features.sift.pyramid import rescaled, working_scale
from dasc_ros.records import Array, Dataset, Instance, Photo, Progress
from dasc_ros.settings.method import MethodSettings
from dasc_ros.threads import map_in_order

LazyFeatures = Callable[[], tuple[Array, Array]]

_REMEMBERED = 3000  # images whose patches are kept, at 250 kB each: every image is asked for twice


def whole_images(
    dataset: Dataset,
    whitening: Whitening | None,
    settings: MethodSettings,
    describer: PatchDescriber | None = None,
    alter: Callable[[Array], Array] = np.asarray,
) -> tuple[list[LazyFeatures], Array]:
    """For each labelled object, a call that gives its features' positions, as fractions, and their
    descriptors; and its class's index. A labelled box is cropped, and counts as a whole image."""

    @lru_cache(maxsize=16)  # a photo's objects are asked for in turn
    def crops(number: int) -> list[Array]:
        photo = dataset.samples[number].load()
        whole = (alter(_crop(photo, instance)) for instance in photo.objects)
        return [rescaled(image.copy(), min(working_scale(image.shape, settings), 1)) for image in whole]

    @lru_cache(maxsize=_REMEMBERED if settings.patches_alone else 0)
    def features(number: int, at: int) -> tuple[Array, Array]:
        found = main_features(crops(number)[at], whitening, describer, settings)
        return found.keypoints[:, :2] / found.pyramid.size, found.descriptors

    images: list[LazyFeatures] = [
        partial(features, number, at)
        for number, sample in enumerate(dataset.samples)
        for at in range(len(sample.labels))
    ]
    numbers = {name: at for at, name in enumerate(dataset.classes)}
    return images, np.array([numbers[label] for sample in dataset.samples for label in sample.labels])


def _crop(photo: Photo, instance: Instance) -> Array:
    if instance.box is None:
        return photo.image
    left, top, right, bottom = np.rint(instance.box).clip(0).astype(int)
    crop = photo.image[top:bottom, left:right]
    return crop if crop.size else photo.image


def image_features(
    images: Sequence[LazyFeatures], labels: Array, settings: MethodSettings, progress: Progress
) -> list[Array]:
    """The features that each class's dictionary learns from, in their images' order."""
    counts = Counter(labels.tolist())

    def some_of(at: int) -> Array:
        descriptors = images[at]()[1]
        most = 2 * settings.class_features // counts[labels[at]] + 1  # some images have fewer than their part
        return some_rows(descriptors[descriptors.any(axis=1)], most, [settings.seed, at])

    parts = list(progress(map_in_order(some_of, range(len(images))), "Describing photos", len(images)))
    pools = (
        np.concatenate([parts[at] for at in np.flatnonzero(labels == label)]) for label in sorted(counts)
    )
    return [some_rows(pool, settings.class_features, settings.seed) for pool in pools]


def some_rows(rows: Array, most: int, seed: int | list[int]) -> Array:
    return rows[np.sort(np.random.default_rng(seed).permutation(len(rows))[:most])]
