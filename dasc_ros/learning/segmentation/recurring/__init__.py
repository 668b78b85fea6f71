"""The object as what recurs, with consistent geometry, in its class's photos and not in the others'.

photos -> links between pairs of them -> occurrences, where links gather -> outlines, grown all together
"""

from collections.abc import Sequence

import numpy as np

from dasc_ros.coding.search import AtomIndex
from dasc_ros.learning.segmentation.recurring.by_colour import found_by_colour
from dasc_ros.learning.segmentation.recurring.labels import carry_labels
from dasc_ros.learning.segmentation.recurring.links import link_photos
from dasc_ros.learning.segmentation.recurring.occurrences import Occurrence, find_occurrences
from dasc_ros.learning.segmentation.recurring.outlining import cut_outlines, gather_cues, widen_cores
from dasc_ros.learning.segmentation.recurring.photos import Describer, SeededPhoto
from dasc_ros.learning.segmentation.recurring.weights import ZOOMS, fitted_rounds
from dasc_ros.threads import map_in_order

COLOUR_ROUND = 2  # by then, the outlines show the class's colours


def find_recurring(
    seeded: Sequence[SeededPhoto], describer: Describer, strangers: AtomIndex
) -> list[list[Occurrence]]:
    """Each photo's occurrences."""
    photos = list(map_in_order(lambda each: describer.class_photo(each, strangers), seeded))
    occurrences = find_occurrences(photos, link_photos(photos))
    widen_cores(occurrences)
    carry_labels(occurrences)
    known = [each for each in occurrences if each.is_known]
    for number, (zoom, weights) in enumerate(zip(ZOOMS, fitted_rounds(), strict=True)):
        if number == COLOUR_ROUND:
            occurrences += found_by_colour(photos, occurrences)
        for occurrence, signs in cut_outlines(gather_cues(occurrences, zoom), known, weights.pixels).items():
            occurrence.fit = float(weights.fit(np.array(signs)))
    return [[each for each in occurrences if each.photo is photo] for photo in photos]
