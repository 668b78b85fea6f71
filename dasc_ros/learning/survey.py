"""A first look at some of the photos, which settles how features are described."""

from dataclasses import replace

import numpy as np

from dasc_ros.features.sift.extraction import Whitening, learn_whitening, measure, pyramid_of, sift_noise
from dasc_ros.learning.clutter import dead_leaves
from dasc_ros.records import Array, Dataset, Sample
from dasc_ros.settings import Settings
from dasc_ros.threads import map_in_order

_PHOTOS = 32
_CLUTTER_IMAGES = 4  # so that the whitening suits more than the few things taught first
_FEATURES = 600  # in each


def survey(dataset: Dataset, settings: Settings) -> tuple[Settings, Whitening | None]:
    """The settings, without colour if the photos have none; and the whitening, if they ask for one."""
    if not settings.colour_weight and not settings.whitened_size:
        return settings, None

    def look(image: Array) -> tuple[bool, Array, Array]:
        pyramid = pyramid_of(image, settings)
        measured = measure(pyramid, settings)
        measured = measured[:: len(measured) // _FEATURES + 1]
        return pyramid.has_colour, measured.sift, sift_noise(pyramid, measured, settings) * len(measured)

    random = np.random.default_rng(settings.seed)
    samples: list[Sample] = [each for each in dataset.samples if each.labels]
    chosen = [samples[at] for at in random.permutation(len(samples))[:_PHOTOS]]
    seen = list(map_in_order(lambda sample: look(sample.load().image), chosen))
    has_colour = any(each[0] for each in seen)
    settings = replace(settings, colour_weight=settings.colour_weight * has_colour)
    if not settings.whitened_size:
        return settings, None
    seen += [look(dead_leaves(random)) for _ in range(_CLUTTER_IMAGES)]
    sift = np.concatenate([each[1] for each in seen])
    noise = np.sum([each[2] for each in seen], axis=0) / len(sift)
    return settings, learn_whitening(sift, noise, settings.whitened_size)
