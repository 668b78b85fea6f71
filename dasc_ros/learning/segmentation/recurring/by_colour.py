"""Looks for the object by its colours, in photos where no features link it: it is plain, or turned away."""

from collections.abc import Sequence

import numpy as np

from dasc_ros.learning.segmentation.pictures import Picture, main_part, shrunk
from dasc_ros.learning.segmentation.recurring.cues import Closeup, class_colours
from dasc_ros.learning.segmentation.recurring.occurrences import BELIEVED, Occurrence
from dasc_ros.learning.segmentation.recurring.photos import ClassPhoto
from dasc_ros.learning.segmentation.recurring.windows import hull_of, shrinking, size_of, traced
from dasc_ros.records import Array
from dasc_ros.threads import map_in_order

_SIDE = 160
_SMOOTHNESS = 4
_FEWEST_PIXELS = 16


def found_by_colour(photos: Sequence[ClassPhoto], occurrences: Sequence[Occurrence]) -> list[Occurrence]:
    """One guess for each photo with no believed outline."""
    believed = [each for each in occurrences if each.fit > BELIEVED]
    if not believed:
        return []
    colours = class_colours([Closeup(each, 1.2) for each in believed])
    open_photos = [photo for photo in photos if not any(each.photo is photo for each in believed)]
    outlines = map_in_order(lambda photo: _most_alike(photo, colours), open_photos)
    return [
        Occurrence(photo, hull_of(outline), outline, strength=0)
        for photo, outline in zip(open_photos, outlines, strict=True)
        if outline is not None and size_of(outline) > 0
    ]


def _most_alike(photo: ClassPhoto, colours: Array) -> Array | None:
    picture = Picture(shrunk(photo.image, _SIDE))
    evidence = (
        picture.colour_evidence(colours, picture.colours(np.ones(picture.shape))) + picture.enclosure - 0.5
    )
    mask = main_part(picture.cut(evidence, _SMOOTHNESS), np.maximum(evidence, 0))
    return traced(shrinking(photo, picture.shape), mask) if mask.sum() >= _FEWEST_PIXELS else None
