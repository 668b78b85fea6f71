"""Learns a DASC dictionary of patches for each class. They are quick to learn anew."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dasc_ros.coding.search import unit_rows
from dasc_ros.detection.patches.finder import coding_settings
from dasc_ros.features.patches.describer import DESCRIPTOR_SIZE
from dasc_ros.features.patches.projection import Projection, evened_within
from dasc_ros.learning.dasc import learn_dictionary, second_moment
from dasc_ros.learning.patches.examples import Examples
from dasc_ros.records import Array, Progress
from dasc_ros.settings.method import MethodSettings
from dasc_ros.threads import map_in_order

_ATOMS = 128  # of a class, at most
_PATCHES_AN_ATOM = 6
_CLASS_PATCHES = 3000
_BACKGROUND_PARTS = 8  # each is learned like a class
NEGATIVE_SHARE = 0.1  # of the setting's weight: classes share most of what the network sees
_SHRINKAGE = 0.3


class PatchDictionaries(NamedTuple):
    evening: Projection
    classes: list[Array]
    background: Array


def learn_patch_dictionaries(
    classes: Sequence[Examples], background: Examples, settings: MethodSettings, progress: Progress
) -> PatchDictionaries:
    """Eq. 6-10 for each class against the others, and without negatives for the background."""
    background = background.some(_BACKGROUND_PARTS * _CLASS_PATCHES)
    parts = [background[part::_BACKGROUND_PARTS] for part in range(_BACKGROUND_PARTS)]
    groups = [descriptors_of(each.some(_CLASS_PATCHES)) for each in (*classes, *parts)]
    unchanged = Projection(np.zeros(DESCRIPTOR_SIZE, np.float32), np.eye(DESCRIPTOR_SIZE, dtype=np.float32))
    evening = evened_within(unchanged, groups[: len(classes) + 1], _SHRINKAGE)
    groups = [evening(each) for each in groups]
    everything = sum(map(second_moment, groups[: len(classes)]))
    settings = replace(coding_settings(settings), negative_weight=NEGATIVE_SHARE * settings.negative_weight)

    def learn(at: int) -> Array:
        has_rivals = at < len(classes) > 1
        negatives = (everything - second_moment(groups[at])) / (len(classes) - 1) if has_rivals else None
        own = replace(settings, atoms=min(_ATOMS, len(groups[at]) // _PATCHES_AN_ATOM + 1))
        return learn_dictionary(groups[at], negatives, own, np.random.default_rng(settings.seed))

    atoms = list(progress(map_in_order(learn, range(len(groups))), "Learning patch atoms", len(groups)))
    return PatchDictionaries(evening, atoms[: len(classes)], np.concatenate(atoms[len(classes) :]))


def descriptors_of(patches: Examples) -> Array:
    return unit_rows(patches.values(slice(DESCRIPTOR_SIZE)))
