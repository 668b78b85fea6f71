"""The object in photos that were staged for it: before one scene, on a bare backdrop, or in their middle.

Each photo gives hints: how it is framed, and where it differs from other photos of the same scene.
The hints show which colours the class has in all its photos, and those colours settle the outlines.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.learning.segmentation.in_box import mask_in_box
from dasc_ros.learning.segmentation.pictures import from_middle, main_part, rim
from dasc_ros.learning.segmentation.scene_change import ComparablePhoto
from dasc_ros.records import Array
from dasc_ros.threads import map_in_order

STAGED_SIDE = 224

_PROBED = 6
_COMPARED = 5  # other photos that each photo is compared with, of other classes and of its own
_ROUNDS = 3
_SMOOTHNESS = 14
_SMALLEST = 0.002  # of a photo's area
_CAMERA_SHAPES = np.array([1, 5 / 4, 4 / 3, 3 / 2, 16 / 10, 5 / 3, 16 / 9, 20 / 9])
# Photos are taken for tight crops if their content spans this much of them.
_FILLS_A_CROP, _FILLS_A_CAMERA_FRAME = 0.75, 0.82


class Basis(Enum):
    """What a guess rests on."""

    CROP = auto()  # the photos are cropped to the object
    SCENE = auto()  # photos without the object show the same scene
    OWN_SCENE = auto()  # only the class's other photos do
    BACKDROP = auto()  # the surroundings are bare
    FRAMING = auto()  # only that the object should be near the middle


class StagedGuess(NamedTuple):
    mask: Array
    basis: Basis
    foreground: Array  # all that is not known to be the scene or the backdrop

    @property
    def is_alone(self) -> bool:
        """Whether there is nothing else in the photo that could be the object."""
        others = cv2.erode((self.foreground & ~self.mask).astype(np.uint8), np.ones((5, 5), np.uint8))
        return bool(others.mean() < _SMALLEST)


class _Change(NamedTuple):
    evidence: Array
    basis: Basis


def guess_staged(
    photos: Sequence[ComparablePhoto], strangers: Sequence[ComparablePhoto]
) -> list[StagedGuess]:
    """For each photo of one class. `strangers` are photos of other classes, or of empty scenes."""
    changes = _changes_from_scenes(photos, strangers)
    if _are_tight_crops(photos, share_a_scene=any(changes)):
        crops = (mask_in_box(photo.image, (0, 0, photo.shape[1], photo.shape[0])) for photo in photos)
        return [StagedGuess(mask, Basis.CROP, mask) for mask in crops]
    hints = [
        change.evidence + _evidence_of_framing(photo) / 2 if change else _evidence_of_framing(photo)
        for photo, change in zip(photos, changes, strict=True)
    ]
    masks = [hint >= min(0, np.quantile(hint, 0.98)) for hint in hints]
    for _ in range(_ROUNDS):
        masks = _settled_by_colour(photos, hints, masks)
    return list(map(_guess, photos, changes, masks))


def _guess(photo: ComparablePhoto, change: _Change | None, mask: Array) -> StagedGuess:
    if change:
        return StagedGuess(mask, change.basis, change.evidence > 0)
    return StagedGuess(mask, Basis.BACKDROP if photo.has_bare_rim() else Basis.FRAMING, photo.enclosure > 0.3)


def _changes_from_scenes(
    photos: Sequence[ComparablePhoto], strangers: Sequence[ComparablePhoto]
) -> list[_Change | None]:
    """Looking for a scene is slow, and is given up if none of a few photos has one."""

    def compared(numbers: Sequence[int]) -> dict[int, _Change | None]:
        found = map_in_order(lambda at: _change_from_scene(photos[at], photos, strangers), numbers)
        return dict(zip(numbers, found, strict=True))

    changes = compared(spread(len(photos), _PROBED))
    if any(changes.values()):
        changes |= compared([at for at in range(len(photos)) if at not in changes])
    return [changes.get(at) for at in range(len(photos))]


def spread(count: int, most: int) -> list[int]:
    """Up to `most` evenly spaced indices below `count`, from 0."""
    chosen = min(count, most)
    return [count * step // chosen for step in range(chosen)]


def _evidence_of_framing(photo: ComparablePhoto) -> Array:
    """People put the object near the middle, and all of it in the picture."""
    return 3 * (photo.enclosure - 0.35) + 3 * (0.5 - from_middle(photo.shape)) - rim(photo.shape, 0.03)


def _change_from_scene(
    photo: ComparablePhoto, siblings: Sequence[ComparablePhoto], strangers: Sequence[ComparablePhoto]
) -> _Change | None:
    """None if no other photo shows the same scene."""
    alike = sorted(strangers, key=photo.rim_likeness, reverse=True)[:_COMPARED]
    changes = _changes(photo, alike)
    evidence = [_unlike_every_stranger(changes)] if changes else []
    basis = Basis.SCENE if changes else Basis.OWN_SCENE
    # Before a bare backdrop, comparing views only does harm: their one likeness is the object itself.
    if len(changes) < 2 and not photo.has_bare_rim():
        first = siblings.index(photo)
        others = [siblings[first - step] for step in spread(len(siblings), _COMPARED + 1)[1:]]
        changes = _changes(photo, others)
        evidence += [_unlike_most_siblings(changes)] if changes else []
    return _Change(np.array(evidence, np.float32).sum(axis=0), basis) if evidence else None


def _changes(photo: ComparablePhoto, others: Sequence[ComparablePhoto]) -> list[Array]:
    """From the photos of the same scene. A mere copy of the photo tells nothing."""
    changes = map(photo.compared_with, others)
    return [change for change in changes if change is not None and (change > 1).mean() > _SMALLEST]


def _unlike_every_stranger(changes: list[Array]) -> Array:
    """What even one photo without this object shows as well is the scene."""
    least = np.fmin.reduce([cv2.GaussianBlur(np.minimum(change, 2), (3, 3), 0) for change in changes])
    return np.where(np.isnan(least), 0, np.interp(least, (0.4, 0.9, 1.4), (-6, 0, 3)))


def _unlike_most_siblings(changes: list[Array]) -> Array:
    """Two views of the object may agree by chance, so here it takes a majority to show the scene."""
    seen = np.isfinite(changes).sum(axis=0)
    share = (np.array(changes) > 1).sum(axis=0) / np.maximum(seen, 1)
    return np.interp(share, (0.2, 0.6, 1), (-7, 0, 3)) * (seen > 0)


def _settled_by_colour(
    photos: Sequence[ComparablePhoto], hints: list[Array], masks: list[Array]
) -> list[Array]:
    inside = np.array([photo.colours(mask) for photo, mask in zip(photos, masks, strict=True)])
    outside = np.array([photo.colours(~mask) for photo, mask in zip(photos, masks, strict=True)])
    of_class = (inside**0.25).mean(axis=0) ** 4  # this mean favours the colours that every photo has
    of_class /= of_class.sum()
    around = (outside + outside.mean(axis=0)) / 2

    def settle(index: int) -> Array:
        photo = photos[index]
        evidence = hints[index] + 1.1 * photo.colour_evidence(of_class, around[index])
        evidence += 0.3 * photo.colour_evidence(inside[index], outside[index])
        found = main_part(photo.cut(evidence, _SMOOTHNESS), np.maximum(evidence, 0))
        return found if found.mean() > _SMALLEST else masks[index]

    return list(map_in_order(settle, range(len(photos))))


def have_camera_shapes(images: Sequence[Array]) -> bool:
    shapes = np.array([max(image.shape[:2]) / min(image.shape[:2]) for image in images])
    return bool(np.mean(np.abs(np.log(shapes[:, None] / _CAMERA_SHAPES)).min(axis=1) < 0.01) > 0.6)


def _are_tight_crops(photos: Sequence[ComparablePhoto], share_a_scene: bool) -> bool:
    """A crop's rim is the object's own colour, and would pass for a backdrop. Its shape gives it away."""
    shapes = np.array([max(photo.shape) / min(photo.shape) for photo in photos])
    if share_a_scene and len(set(shapes)) <= (len(photos) + 1) // 2:
        return False
    needed = _FILLS_A_CAMERA_FRAME if have_camera_shapes([photo.image for photo in photos]) else _FILLS_A_CROP
    spans = [(_span(photo.enclosure**3) + _span(photo.contrast**2)) / 2 for photo in photos]
    return bool(np.median(spans) > needed)


def _span(weights: Array) -> float:
    """The share of the image's sides across which nearly all the weight lies."""
    totals = [np.cumsum(weights.sum(axis=axis) + 1e-9) for axis in (0, 1)]
    spans = [np.ptp(np.searchsorted(total / total[-1], (0.03, 0.97))) / len(total) for total in totals]
    return float(np.sqrt(np.prod(spans)))
