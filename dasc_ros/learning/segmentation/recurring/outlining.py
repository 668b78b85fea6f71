"""Grows the occurrences' cores into outlines, all together: each photo settles what another leaves open."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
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
from dasc_ros.learning.segmentation.recurring.signs import Cut, Signs, look_of, signs_of
from dasc_ros.learning.segmentation.recurring.weights import Hinges
from dasc_ros.learning.segmentation.recurring.windows import (
    SIDE,
    filled,
    hull_of,
    resampled,
    shown_in,
    traced,
    window_around,
)
from dasc_ros.records import Array
from dasc_ros.threads import map_in_order

_SMOOTHNESS = 4
_GROWTH = 0.4  # log-odds that make up for the cut's liking for short outlines
_FEWEST_PIXELS = 20
_CONTEXT = 3  # pixels: the blur that lets a pixel see its surroundings


class Weighed(NamedTuple):
    """An occurrence's cues as (SIDE, SIDE, layers): its own, those blurred, their mean with its
    neighbours', and the logarithm of the weight behind that mean."""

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
    known = [each for each in closeups.values() if each.occurrence.is_known]
    of_labels = class_colours(known) if known else None

    def own_layers(occurrence: Occurrence) -> Array:
        copies = [each for each in occurrences if each.photo is occurrence.photo and each is not occurrence]
        return np.dstack(cues_in(closeups[occurrence], colours, of_labels, copies)).astype(np.float32)

    layers = dict(zip(occurrences, map_in_order(own_layers, occurrences), strict=True))

    def pooled(occurrence: Occurrence) -> Weighed:
        closeup, own = closeups[occurrence], layers[occurrence]
        sums, total = OWN_WEIGHT * own, np.full((SIDE, SIDE, 1), OWN_WEIGHT, np.float32)
        for other, from_there, weight in closeup.neighbours:
            window = closeup.window @ from_there
            weights = np.float32(weight) * shown_in(window, other.photo)[..., None]
            sums += weights * resampled(layers[other], window @ np.linalg.inv(closeups[other].window))
            total += weights
        blurred = cv2.GaussianBlur(own, (0, 0), _CONTEXT)
        return Weighed(closeup, np.dstack([own, blurred, sums / total, np.log(total)]))

    return list(map_in_order(pooled, (each for each in occurrences if not each.is_known)))


def cut_outlines(
    cues: Sequence[Weighed], known: Sequence[Occurrence], pixels: Hinges
) -> dict[Occurrence, Signs]:
    """Give each occurrence the outline that the cues speak for."""
    cuts = list(map_in_order(lambda each: _cut(each, pixels), cues))
    looks = {cut.closeup.occurrence: look_of(cut.closeup, cut.mask, cut.outline) for cut in cuts}
    for closeup in (Closeup(each, 1.2) for each in known):
        looks[closeup.occurrence] = look_of(closeup, closeup.mask, closeup.occurrence.outline)
    for cut in cuts:
        cut.closeup.occurrence.outline = cut.outline

    def signs(cut: Cut) -> Signs:
        own = cut.closeup.occurrence
        others = [look for each, look in looks.items() if each.photo is not own.photo]
        return signs_of(cut, looks[own], others, [looks[each] for each in known])

    return dict(zip((cut.closeup.occurrence for cut in cuts), map_in_order(signs, cuts), strict=True))


def _cut(weighed: Weighed, pixels: Hinges) -> Cut:
    closeup = weighed.closeup
    evidence = np.where(closeup.shown, pixels(weighed.layers) + _GROWTH, -5)
    mask = main_part(closeup.picture.cut(evidence, _SMOOTHNESS), closeup.mask)
    if mask.sum() < _FEWEST_PIXELS:
        mask = closeup.core
    return Cut(closeup, evidence, mask, traced(closeup.window, mask))
