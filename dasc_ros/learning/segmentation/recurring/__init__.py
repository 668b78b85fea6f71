"""The object as what recurs, with consistent geometry, in its class's photos and not in the others'.

photos -> links between pairs of them -> occurrences, where links gather -> outlines, grown all together
"""

from collections.abc import Sequence

from dasc_ros.coding.search import AtomIndex
from dasc_ros.learning.segmentation.recurring.links import link_photos
from dasc_ros.learning.segmentation.recurring.occurrences import Occurrence, find_occurrences
from dasc_ros.learning.segmentation.recurring.outlining import cut_outlines, gather_cues, widen_cores
from dasc_ros.learning.segmentation.recurring.photos import Describer, SeededPhoto
from dasc_ros.learning.segmentation.recurring.weights import ROUNDS, expected_fit
from dasc_ros.threads import map_in_order


def find_recurring(
    seeded: Sequence[SeededPhoto], describer: Describer, strangers: AtomIndex
) -> list[list[Occurrence]]:
    """Each photo's occurrences."""
    photos = list(map_in_order(lambda each: describer.class_photo(each, strangers), seeded))
    occurrences = find_occurrences(photos, link_photos(photos))
    widen_cores(occurrences)
    for zoom, weights in ROUNDS:
        for occurrence, signs in cut_outlines(gather_cues(occurrences, zoom), weights).items():
            occurrence.fit = expected_fit(signs)
    return [[each for each in occurrences if each.photo is photo] for photo in photos]
