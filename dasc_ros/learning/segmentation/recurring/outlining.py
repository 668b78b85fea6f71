"""Grows the occurrences' cores into outlines, all together: each photo settles what another leaves open."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dasc_ros.learning.segmentation.pictures import main_part
from dasc_ros.learning.segmentation.recurring.cues import (
    OWN_WEIGHT,
    Closeup,
    class_colours,
    cues_in,
    trusted_neighbours,
)
from dasc_ros.learning.segmentation.recurring.occurrences import Occurrence
from dasc_ros.learning.segmentation.recurring.windows import (
    SIDE,
    filled,
    hull_of,
    resampled,
    shown_in,
    size_of,
    traced,
    window_around,
)
from dasc_ros.records import Array
from dasc_ros.threads import map_in_order

_SMOOTHNESS = 4
_GROWTH = 0.4  # log-odds that make up for the cut's liking for short outlines
_FEWEST_PIXELS = 20
_NEARBY = 10  # pixels


class Signs(NamedTuple):
    """What tells a good outline from a bad one."""

    convexity: float
    consensus: float  # its IoU with the neighbours'
    margin: float  # of the evidence inside over that just outside
    company: float  # the logarithm of the neighbours' weight
    constant: float = 1.0


class Weighed(NamedTuple):
    """An occurrence's cues as (SIDE, SIDE, layers): its own, their mean with its neighbours', and 1."""

    closeup: Closeup
    layers: Array


def widen_cores(occurrences: Sequence[Occurrence]) -> None:
    """A photo with few links has a small core. It gains the parts that its neighbours' cores have."""

    def widened(occurrence: Occurrence) -> Array:
        window = window_around(occurrence.core, 4)
        votes = OWN_WEIGHT * 2.0 * filled(window, occurrence.core)
        for other, from_there, weight in trusted_neighbours(occurrence):
            votes += weight * filled(window @ from_there, other.core)
        return hull_of(traced(window, votes >= 0.4 * votes.max()))

    guessed = [each for each in occurrences if not each.is_known]
    for occurrence, core in zip(guessed, list(map(widened, guessed)), strict=True):
        occurrence.core = occurrence.outline = core


def gather_cues(occurrences: Sequence[Occurrence], zoom: float) -> list[Weighed]:
    """For the occurrences whose outlines are open to change."""
    if not occurrences:
        return []
    closeups = dict(
        zip(occurrences, map_in_order(lambda each: Closeup(each, zoom), occurrences), strict=True)
    )
    colours = class_colours(list(closeups.values()))

    def own_layers(occurrence: Occurrence) -> Array:
        copies = [each for each in occurrences if each.photo is occurrence.photo and each is not occurrence]
        return np.dstack(cues_in(closeups[occurrence], colours, copies)).astype(np.float32)

    layers = dict(zip(occurrences, map_in_order(own_layers, occurrences), strict=True))

    def pooled(occurrence: Occurrence) -> Weighed:
        closeup, own = closeups[occurrence], layers[occurrence]
        sums, total = OWN_WEIGHT * own, np.full((SIDE, SIDE, 1), OWN_WEIGHT, np.float32)
        for other, from_there, weight in closeup.neighbours:
            window = closeup.window @ from_there
            weights = np.float32(weight) * shown_in(window, other.photo)[..., None]
            sums += weights * resampled(layers[other], window @ np.linalg.inv(closeups[other].window))
            total += weights
        return Weighed(closeup, np.dstack([own, sums / total, np.ones_like(total)]))

    return list(map_in_order(pooled, (each for each in occurrences if not each.is_known)))


def cut_outlines(cues: Sequence[Weighed], weights: Array) -> dict[Occurrence, Signs]:
    """Give each occurrence the outline that the cues speak for."""

    def cut(weighed: Weighed) -> tuple[Array, Signs]:
        closeup = weighed.closeup
        evidence = np.where(closeup.shown, weighed.layers @ weights + _GROWTH, -5)
        mask = main_part(closeup.picture.cut(evidence, _SMOOTHNESS), closeup.mask)
        if mask.sum() < _FEWEST_PIXELS:
            mask = closeup.core
        outline = traced(closeup.window, mask)
        return outline, _signs(closeup, mask, outline, evidence)

    occurrences = [each.closeup.occurrence for each in cues]
    results = dict(zip(occurrences, map_in_order(cut, cues), strict=True))
    for occurrence, (outline, _) in results.items():
        occurrence.outline = outline
    return {occurrence: signs for occurrence, (_, signs) in results.items()}


def consensus(occurrence: Occurrence, outline: Array, others: Mapping[Occurrence, Array]) -> float:
    """The mean IoU of an outline with the neighbours' in `others`. It is less if they are few."""
    window = window_around(outline, 2.2)
    mask = filled(window, outline)
    shared, total = 0.0, OWN_WEIGHT
    for other, from_there, weight in trusted_neighbours(occurrence):
        theirs = filled(window @ from_there, others[other])
        shared += weight * (mask & theirs).sum() / max((mask | theirs).sum(), 1)
        total += weight
    return shared / total


def _signs(closeup: Closeup, mask: Array, outline: Array, evidence: Array) -> Signs:
    around = ~mask & closeup.shown & (closeup.depth > -_NEARBY)
    around = around if around.any() else closeup.surroundings
    chances = np.tanh(evidence / 2)
    others = {each.occurrence: each.occurrence.outline for each in closeup.neighbours}
    return Signs(
        convexity=min(mask.sum() / (size_of(np.argwhere(mask)) + 1) ** 2, 1),
        consensus=consensus(closeup.occurrence, outline, others),
        margin=chances[mask].mean() - chances[around].mean(),
        company=np.log(OWN_WEIGHT + sum(each.weight for each in closeup.neighbours)),
    )
