"""Labels of photos that EXIF turns. Most tools show the upright photo, but some the pixels as stored."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from dasc_ros.errors import DataError
from dasc_ros.io.images import as_bgr, opened, pixels
from dasc_ros.io.labels.shapes import Annotation, Labels, Shape
from dasc_ros.records import Array

_ORIENTATION_TAG = 0x0112
_TO_UPRIGHT = {  # by EXIF orientation: affine maps of fractions of the stored picture
    2: np.array([[-1, 0, 1], [0, 1, 0]]),
    3: np.array([[-1, 0, 1], [0, -1, 1]]),
    4: np.array([[1, 0, 0], [0, -1, 1]]),
    5: np.array([[0, 1, 0], [1, 0, 0]]),
    6: np.array([[0, -1, 1], [1, 0, 0]]),
    7: np.array([[0, -1, 1], [-1, 0, 1]]),
    8: np.array([[0, 1, 0], [-1, 0, 1]]),
}
_MOST_PHOTOS = 40  # that are looked at
_SIDE = 160  # pixels: enough for an object's colours
# The chance of so much evidence for the stored pixels, if both ways fitted equally well. Labels
# of the upright photo fit it so much better that they do not come near either bound.
_CERTAIN, _LIKELY = 0.05, 0.15


class _Turned(NamedTuple):
    """A labelled photo that is not stored upright."""

    annotation: Annotation
    orientation: int
    stored_size: tuple[int, int]

    @property
    def is_sideways(self) -> bool:
        return self.orientation >= 5

    def states_stored_size(self) -> bool | None:
        """None if the label file states no size, or one that does not tell."""
        if not self.annotation.size:
            return None
        stated, stored = (width / height for width, height in (self.annotation.size, self.stored_size))
        fits_stored = math.isclose(stated, stored, rel_tol=0.02)
        fits_upright = math.isclose(stated, 1 / stored if self.is_sideways else stored, rel_tol=0.02)
        return None if fits_stored == fits_upright else fits_stored

    def fractions(self, *, as_stored: bool) -> list[Shape]:
        """The shapes in fractions of the picture that they are taken to be drawn on."""
        size = self.stored_size[::-1] if self.is_sideways and not as_stored else self.stored_size
        width, height = (1, 1) if self.annotation.relative else self.annotation.size or size
        return [shape.scaled(1 / width, 1 / height) for shape in self.annotation.shapes]

    def upright(self) -> Annotation:
        shapes = [shape.mapped(_TO_UPRIGHT[self.orientation]) for shape in self.fractions(as_stored=True)]
        return replace(self.annotation, shapes=tuple(shapes), size=None, relative=True)


def turned_upright(labels: Labels) -> Labels:
    """A stated size tells what the labels were drawn on. Without one, the pictures themselves do."""
    photos = [photo for each in labels.annotations if each.shapes and (photo := _turned(each))]
    stored = [photo for photo in photos if photo.states_stored_size()]
    for photo in stored:
        _refuse_overhang(photo)
    unsettled = [photo for photo in photos if photo.states_stored_size() is None]
    stated = {photo.states_stored_size() for photo in photos} - {None}
    chance = 1.0 if stated == {False} else 0.0 if stated == {True} else _chance_of_evidence(unsettled)
    notes = list(labels.notes)
    if chance < _CERTAIN:
        stored += unsettled
    elif chance < _LIKELY:
        notes.append(
            f"The labels of {len(unsettled)} photo(s) with an EXIF rotation, such as "
            f"{unsettled[0].annotation.image}, probably miss their objects: they fit the stored pixels "
            "better than the upright photo. If the labelling tool showed them unturned, remove the EXIF tag."
        )
    if stored:
        notes.append(
            f"The labels of {len(stored)} photo(s) were drawn without their EXIF rotation, "
            "and are turned with the photos."
        )
    upright = {photo.annotation: photo.upright() for photo in stored}
    annotations = [upright.get(each, each) for each in labels.annotations]
    return replace(labels, annotations=annotations, notes=tuple(notes))


def _turned(annotation: Annotation) -> _Turned | None:
    if annotation.image.suffix.lower() not in (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp"):
        return None
    if not annotation.image.is_file():  # a recording's frame
        return None
    with opened(annotation.image, annotation.image) as picture:
        try:  # not the picture's own method, which would decode a whole PNG
            orientation = Image.Image.getexif(picture).get(_ORIENTATION_TAG)
        except SyntaxError:  # EXIF that cannot be read turns nothing
            return None
        return _Turned(annotation, orientation, picture.size) if orientation in _TO_UPRIGHT else None


def _refuse_overhang(photo: _Turned) -> None:
    """Converters state the stored size even for shapes that were drawn on the upright photo."""
    reach = np.max([shape.corners for shape in photo.fractions(as_stored=True)], axis=(0, 1))
    if reach[np.argmin(photo.stored_size)] > 1.05:
        raise DataError(
            f"{photo.annotation.source} states the size of {photo.annotation.image} without its EXIF "
            "rotation, but has a shape beyond that size; if it was drawn upright, swap width and height"
        )


def _chance_of_evidence(photos: Sequence[_Turned]) -> float:
    """Student's t-test of whether the shapes stand out more on the stored pixels than on the upright."""
    if len(photos) < 2:
        return 1.0
    from scipy.special import stdtr  # not at the top: it doubles the time to read a small set

    gains = np.array([_gain_as_stored(each) for each in photos[:: math.ceil(len(photos) / _MOST_PHOTOS)]])
    # Frames of one recording all gain alike, so a spread near zero is no sign of certainty.
    error = max(gains.std(ddof=1), 0.1) / math.sqrt(len(gains))
    return float(stdtr(len(gains) - 1, -gains.mean() / error))


def _gain_as_stored(photo: _Turned) -> float:
    with opened(photo.annotation.image, photo.annotation.image) as picture:
        picture.draft(None, (_SIDE, _SIDE))
        small = cv2.resize(as_bgr(pixels(picture)), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    to_stored = cv2.invertAffineTransform(_TO_UPRIGHT[photo.orientation].astype(float))
    if_upright = [shape.mapped(to_stored) for shape in photo.fractions(as_stored=False)]
    colours = (small // 43).astype(int) @ (36, 6, 1)
    return _contrast(colours, photo.fractions(as_stored=True)) - _contrast(colours, if_upright)


def _contrast(colours: Array, shapes: Sequence[Shape]) -> float:
    """How much the shapes' colours differ from those just around them, from 0 to 1."""
    distances = []
    for shape in shapes[:20]:
        instance = replace(shape, outlines=shape.outlines or (shape.corners,)).scaled(_SIDE, _SIDE)
        inside = np.asarray(instance.instance(_SIDE, _SIDE).mask)
        around = cv2.dilate(inside.view(np.uint8), np.ones((9, 9), np.uint8)).view(bool) & ~inside
        if inside.any() and around.any():
            first, second = (
                np.bincount(colours[each], minlength=216) / each.sum() for each in (inside, around)
            )
            distances.append(np.abs(first - second).sum() / 2)
    return float(np.mean(distances)) if distances else 0.0
