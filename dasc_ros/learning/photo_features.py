"""Goes through the training photos once, and keeps of each a view of every object, and its surroundings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from dasc_ros.detection.index import quantised
from dasc_ros.features.sift.extraction import Whitening, embed, measure_at, pyramid_of
from dasc_ros.features.sift.keypoints import find_keypoints
from dasc_ros.learning.background import background_size
from dasc_ros.learning.clutter import dead_leaves
from dasc_ros.learning.cutouts import cut_out
from dasc_ros.learning.view_features import ViewFeatures, describe_view, with_relief
from dasc_ros.records import Array, Dataset, Photo, Progress, Sample
from dasc_ros.settings.method import MethodSettings
from dasc_ros.threads import map_in_order

_SCENES = 6  # generated images to put behind the views' copies
_MOST_SURROUNDINGS = 1000  # features of one photo
_CLEARANCE = 5  # pixels between an object and the background's features


@dataclass(frozen=True, eq=False)
class PhotoFeatures:
    sample: Sample
    views: list[ViewFeatures]
    surroundings: Array  # `quantised` descriptors of all that is no object


def describe_photos(
    dataset: Dataset, whitening: Whitening | None, settings: MethodSettings, progress: Progress
) -> list[PhotoFeatures]:
    count = len(dataset.samples)
    random = np.random.default_rng([settings.seed, 0, 1])
    scenes = [dead_leaves(random) for _ in range(_SCENES)]
    # A quarter more than the background keeps, as some photos are held out or have few features.
    most = min(background_size(settings) * 5 // 4 // count + 1, _MOST_SURROUNDINGS)

    def describe(at: int) -> PhotoFeatures:
        sample = dataset.samples[at]
        photo = sample.load()
        random = np.random.default_rng([settings.seed, at, 2])
        views = _views_in(photo, scenes, whitening, settings, random)
        views = [replace(view, photo=sample.checksum) for view in views]
        return PhotoFeatures(sample, views, _surroundings(photo, most, whitening, settings, random))

    return list(progress(map_in_order(describe, range(count)), "Describing photos", count))


def views_by_class(
    photos: Iterable[PhotoFeatures], known: Mapping[str, Sequence[ViewFeatures]]
) -> dict[str, list[ViewFeatures]]:
    """Each class's `known` views, and then those in the photos."""
    views = {name: list(own) for name, own in known.items()}
    for photo in photos:
        for view in photo.views:
            views.setdefault(view.label, []).append(view)
    return views


def _views_in(
    photo: Photo,
    scenes: Sequence[Array],
    whitening: Whitening | None,
    settings: MethodSettings,
    random: np.random.Generator,
) -> list[ViewFeatures]:
    """An object that is too small or has no corner gives none."""
    views = [
        with_relief(
            describe_view(instance.label, cutout, scenes, whitening, settings, random),
            photo,
            instance,
            cutout,
        )
        for instance in photo.objects
        if (cutout := cut_out(photo.image, instance))
    ]
    return [view for view in views if len(view.descriptors)]


def _surroundings(
    photo: Photo,
    most: int,
    whitening: Whitening | None,
    settings: MethodSettings,
    random: np.random.Generator,
) -> Array:
    pyramid = pyramid_of(photo.image, settings)
    keypoints = find_keypoints(pyramid, settings, _clear_of_objects(photo, pyramid.size))
    some = keypoints[random.permutation(len(keypoints))[:most]]
    return quantised(embed(measure_at(pyramid, some, settings), whitening, settings))


def _clear_of_objects(photo: Photo, size: tuple[int, int]) -> Array:
    taken = np.zeros(photo.image.shape[:2], np.uint8)
    for each in (*photo.objects, *photo.ignored):
        left, top, right, bottom = np.rint(each.box or (0, 0, *taken.shape[::-1])).clip(0).astype(int)
        window = np.s_[top:bottom, left:right]
        taken[window] |= True if each.mask is None else each.mask[window]
    in_pyramid = cv2.resize(taken, size, interpolation=cv2.INTER_NEAREST)
    return cv2.dilate(in_pyramid, np.ones((3, 3)), iterations=_CLEARANCE) == 0
