"""A first look at some of the photos, which settles how features are described."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dasc_ros.features.sift.extraction import Whitening, learn_whitening, measure, pyramid_of, sift_noise
from dasc_ros.learning.clutter import dead_leaves
from dasc_ros.records import Array, Dataset, Sample
from dasc_ros.settings import Settings
from dasc_ros.threads import map_in_order

_PHOTOS = 32
_CLUTTER_IMAGES = 4  # so that the whitening suits more than the few things taught first
_FEATURES = 600  # in each


class Description(NamedTuple):
    settings: Settings  # without colour, if the photos have none
    whitening: Whitening | None


class _Look(NamedTuple):
    has_colour: bool
    sift: Array
    noise: Array  # `sift_noise`, summed over the features


def fit_description(dataset: Dataset, settings: Settings) -> Description:
    if not settings.colour_weight and not settings.whitened_size:
        return Description(settings, None)

    def look(image: Array) -> _Look:
        pyramid = pyramid_of(image, settings)
        measured = measure(pyramid, settings)
        measured = measured[:: len(measured) // _FEATURES + 1]
        return _Look(
            pyramid.has_colour, measured.sift, sift_noise(pyramid, measured, settings) * len(measured)
        )

    random = np.random.default_rng(settings.seed)
    samples: list[Sample] = [each for each in dataset.samples if each.labels]
    chosen = [samples[at] for at in random.permutation(len(samples))[:_PHOTOS]]
    seen = list(map_in_order(lambda sample: look(sample.load().image), chosen))
    has_colour = any(each.has_colour for each in seen)
    settings = replace(settings, colour_weight=settings.colour_weight * has_colour)
    if not settings.whitened_size:
        return Description(settings, None)
    seen += [look(dead_leaves(random)) for _ in range(_CLUTTER_IMAGES)]
    sift = np.concatenate([each.sift for each in seen])
    noise = np.sum([each.noise for each in seen], axis=0) / len(sift)
    return Description(settings, learn_whitening(sift, noise, settings.whitened_size))
