"""Outlines that are known before the search: from labels, or from a model that has learned the class."""

from collections.abc import Callable

import numpy as np

from dasc_ros.learning.segmentation.in_box import mask_in_box
from dasc_ros.learning.segmentation.pictures import shrunk
from dasc_ros.learning.segmentation.recurring.photos import WORKING_SIDE, SeededPhoto
from dasc_ros.learning.segmentation.recurring.windows import size_of, traced
from dasc_ros.records import Array, Photo, Result

Recognize = Callable[[Array], Result]

_MOST_OBJECTS = 6  # of a labelled photo: the largest
_SMALLEST = 4  # pixels


def labelled_photo(photo: Photo, label: str) -> SeededPhoto:
    image = shrunk(photo.image, WORKING_SIDE)
    zoom = np.divide(image.shape[1::-1], photo.image.shape[1::-1])
    masks = [
        mask_in_box(photo.image, each.box) if each.mask is None else each.mask
        for each in photo.objects
        if each.label == label and each.box
    ]
    outlines = sorted((traced(np.eye(3), mask) * zoom for mask in masks if mask.any()), key=size_of)
    known = [outline for outline in outlines[-_MOST_OBJECTS:] if size_of(outline) > _SMALLEST]
    return SeededPhoto(image, known)


def detected_outlines(image: Array, label: str, recognize: Recognize) -> list[Array]:
    outlines = [each.outline for each in recognize(image).detections if each.label == label]
    return [outline for outline in outlines if outline is not None and size_of(outline) > _SMALLEST]
