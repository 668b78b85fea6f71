"""Learns what names a candidate: a DASC dictionary a class, and the gallery. Both are quick to learn anew."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from dasc_ros.coding.search import unit_rows
from dasc_ros.detection.patches.finder import coding_settings
from dasc_ros.detection.patches.gallery import APPEARANCE_SIZE, SHAPE_SIZE, Gallery, keys_of, kinship
from dasc_ros.features.patches.describer import DESCRIPTOR_SIZE
from dasc_ros.features.patches.network import FEATURE_SIZE
from dasc_ros.features.patches.projection import Projection, evened_within, principal_projection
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
_PATCH_SHRINKAGE, _GALLERY_SHRINKAGE = 0.3, 1.0

CLASS_ENTRIES, BACKGROUND_ENTRIES = 4200, 2000  # in all; the regression costs their number cubed
_LEAST_ENTRIES = 6  # of a class
_RIDGE = 0.1
_SHOWN_WELL = 0.7  # of an entry's target
_TYPICAL = 25  # a percentile of a class's likeness to its own mean


class PatchDictionaries(NamedTuple):
    evening: Projection
    classes: list[Array]
    background: Array


class Regression(NamedTuple):
    gallery: Gallery
    coefficients: Array  # (classes, entries)
    entries: list[Array]  # of each class


def learn_patch_dictionaries(
    classes: Sequence[Examples], background: Examples, settings: MethodSettings, progress: Progress
) -> PatchDictionaries:
    """Eq. 6-10 for each class against the others, and without negatives for the background."""
    background = background.some(_BACKGROUND_PARTS * _CLASS_PATCHES)
    parts = [background[part::_BACKGROUND_PARTS] for part in range(_BACKGROUND_PARTS)]
    groups = [descriptors_of(each.some(_CLASS_PATCHES)) for each in (*classes, *parts)]
    unchanged = Projection(np.zeros(DESCRIPTOR_SIZE, np.float32), np.eye(DESCRIPTOR_SIZE, dtype=np.float32))
    evening = evened_within(unchanged, groups[: len(classes) + 1], _PATCH_SHRINKAGE)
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


def entries_a_class(classes: int) -> int:
    return max(CLASS_ENTRIES // classes, _LEAST_ENTRIES)


def learn_gallery(classes: Sequence[Examples], background: Examples) -> Regression:
    parts = [each.some(entries_a_class(len(classes))) for each in classes]
    entries = Examples.joined([*parts, background.some(BACKGROUND_ENTRIES)])
    owners = np.repeat(np.arange(len(parts)), [len(each) for each in parts])
    targets = np.zeros((len(entries), len(parts)), np.float32)
    targets[np.arange(len(owners)), owners] = entries.targets[: len(owners), 0]
    good = [np.flatnonzero(own >= _SHOWN_WELL).astype(np.int32) for own in targets.T]
    features = entries.values(slice(FEATURE_SIZE))
    projection = principal_projection(features, SHAPE_SIZE, 0)
    projection = evened_within(projection, [features[own] for own in good], _GALLERY_SHRINKAGE)
    keys = keys_of(entries.values(), projection)
    kernel = kinship(keys, keys)
    kernel[np.diag_indices_from(kernel)] += _RIDGE
    coefficients = linalg.cho_solve(linalg.cho_factor(kernel.T, overwrite_a=True), targets)
    return Regression(
        Gallery(projection, keys.astype(np.float16)), np.ascontiguousarray(coefficients.T), good
    )


def without_likes(background: Examples, newcomer: Examples) -> Examples:
    """What is taught today may have stood unlabelled in earlier photos, and must not count against itself."""
    if not len(newcomer) or not len(background):
        return background
    columns = slice(FEATURE_SIZE if background.inputs.shape[1] == APPEARANCE_SIZE else DESCRIPTOR_SIZE)
    others = background.values(columns)
    centre = others.mean(axis=0)
    members = unit_rows(newcomer.values(columns) - centre)
    direction = members.mean(axis=0)
    return background[unit_rows(others - centre) @ direction < np.percentile(members @ direction, _TYPICAL)]
