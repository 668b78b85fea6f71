"""Settles each photo's outline between the staged guess and what recurs, or leaves the photo out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dasc_ros.learning.segmentation.pictures import Picture, mask_overlap
from dasc_ros.learning.segmentation.recurring.occurrences import BELIEVED, Occurrence
from dasc_ros.learning.segmentation.recurring.signs import consensus
from dasc_ros.learning.segmentation.recurring.windows import filled, shrinking, traced
from dasc_ros.learning.segmentation.staged import Basis, StagedGuess, have_camera_shapes
from dasc_ros.records import Array

_SURE, _VERY_SURE = 0.6, 0.75  # of an occurrence's expected IoU
_MOST = 0.75  # the share of a class's photos that speaks for all
_CONTAINED = 0.8  # of an outline's area
_IN_PLACE = 0.65  # the IoU of an object's outlines in two photos
_FEWEST_WITNESSES = 3
_SAME_COLOURS = 0.7  # the Bhattacharyya coefficient
_CAMERA_SIDE = 320  # smaller pictures that look like crops are crops
_SMALL = 0.25  # of a photo's area: such an object was not cropped to


class Guess(NamedTuple):
    """One photo's outlines, as masks of any size that span it."""

    masks: Sequence[Array]
    unsure: Sequence[Array] = ()  # may be more copies of the object, and so are no background
    is_sure: bool = True
    is_confirmed: bool = True  # by more than the photo's framing


class _Candidates(NamedTuple):
    """One photo's."""

    picture: Picture
    staged: StagedGuess
    occurrences: list[Occurrence]  # best first

    @property
    def fit(self) -> float:
        return self.occurrences[0].fit if self.occurrences else 0.0

    @property
    def best(self) -> Array:
        """The best occurrence as a mask like the staged one."""
        best = self.occurrences[0]
        return filled(shrinking(best.photo, self.picture.shape), best.outline, self.picture.shape)

    @property
    def agreement(self) -> float:
        return mask_overlap(self.best, self.staged.mask)

    def share_in(self, mask: Array) -> float:
        return float((self.best & mask).sum() / max(self.best.sum(), 1))


def is_settled(staged: Sequence[StagedGuess], images: Sequence[Array]) -> bool:
    """Whether the staged guesses leave nothing to look for."""
    if staged[0].basis is Basis.CROP:
        is_small = bool(np.median([max(image.shape) for image in images]) < _CAMERA_SIDE)
        return is_small or not have_camera_shapes(images)
    return all(each.basis in (Basis.SCENE, Basis.BACKDROP) and each.is_alone for each in staged)


def choose_outlines(
    pictures: Sequence[Picture],
    staged: Sequence[StagedGuess],
    occurrences: Sequence[Sequence[Occurrence]],
    has_seeds: bool,
) -> list[Guess]:
    """For the photos of one class. `has_seeds` says that it is known from labels or to a model."""
    ranked = [sorted(own, key=lambda each: -each.fit) for own in occurrences]
    photos = list(map(_Candidates, pictures, staged, ranked))
    if _are_crops(photos, has_seeds):
        return [Guess([photo.staged.mask], is_confirmed=photo.fit > BELIEVED) for photo in photos]
    if np.mean([each.basis not in (Basis.FRAMING, Basis.CROP) for each in staged]) >= _MOST:
        return [_on_a_stage(photo, photos) for photo in photos]
    return _in_clutter(photos, has_seeds)


def _are_crops(photos: Sequence[_Candidates], has_seeds: bool) -> bool:
    """Clutter too has detail up to the photo's edges."""
    small = [photo.best.mean() < _SMALL for photo in photos if photo.fit > BELIEVED]
    return photos[0].staged.basis is Basis.CROP and not has_seeds and int(sum(small)) <= len(small) / 2


def _on_a_stage(photo: _Candidates, photos: Sequence[_Candidates]) -> Guess:
    """The staged guess is the more exact, unless it took another thing that stands there too."""
    if photo.fit > _SURE and photo.share_in(photo.staged.foreground) > _CONTAINED:
        is_another_thing = photo.share_in(photo.staged.mask) < 0.5 and not photo.staged.is_alone
        if is_another_thing:
            return _recurring(photo)
    # An object that hardly moves hides the same part of the scene in all photos, and passes for it.
    is_clear = photo.staged.basis is Basis.OWN_SCENE and photo.fit > _VERY_SURE and photo.agreement > 0.4
    return _recurring(photo) if is_clear and _stays_put(photo, photos) else Guess([photo.staged.mask])


def _stays_put(photo: _Candidates, photos: Sequence[_Candidates]) -> bool:
    masks = [each.best for each in photos if each.occurrences and each.picture.shape == photo.picture.shape]
    return bool(np.median([mask_overlap(photo.best, mask) for mask in masks]) > _IN_PLACE)


def _in_clutter(photos: Sequence[_Candidates], has_seeds: bool) -> list[Guess]:
    witnesses = [photo for photo in photos if photo.fit > BELIEVED]
    framed = {each: _framed_outline(each, photo) for photo in witnesses for each in photo.occurrences[:1]}
    guesses = [
        _recurring(photo) if photo.fit > BELIEVED else Guess([photo.staged.mask], is_confirmed=False)
        for photo in photos
    ]
    is_framed = _is_well_framed(witnesses) if len(witnesses) >= _FEWEST_WITNESSES else not has_seeds
    for at, photo in enumerate(photos):
        if photo.fit > BELIEVED and _is_only_a_part(photo, framed, is_framed):
            guesses[at] = Guess([photo.staged.mask])
    likeness = _likeness_in_colour(photos, guesses)
    least = min(_SAME_COLOURS, likeness.max()) if is_framed else np.inf
    return [
        guess._replace(is_sure=guess.is_confirmed or bool(alike >= least))
        for guess, alike in zip(guesses, likeness, strict=True)
    ]


def _is_only_a_part(photo: _Candidates, framed: dict[Occurrence, Array], is_framed: bool) -> bool:
    """A label recurs more than its bottle. Unlike clutter, the bottle lies alike around it in all photos."""
    best = photo.occurrences[0]
    if best.labels or photo.share_in(photo.staged.mask) < _CONTAINED or len(photo.occurrences) > 1:
        return False
    if not best.neighbours:
        return is_framed
    own = {each.occurrence: each.occurrence.outline for each in best.neighbours}
    as_framed = consensus(best, framed[best], own | framed)
    return as_framed > consensus(best, best.outline, own) - 0.05


def _is_well_framed(witnesses: Sequence[_Candidates]) -> bool:
    """Whether the framing gives the object away, in the photos where that can be checked."""
    holds_it = np.mean([photo.share_in(photo.staged.mask) > _CONTAINED for photo in witnesses])
    return bool(holds_it > 0.85 and np.median([photo.agreement for photo in witnesses]) > 0.5)


def _likeness_in_colour(photos: Sequence[_Candidates], guesses: Sequence[Guess]) -> Array:
    """Of each staged guess to the confirmed outlines, or to all if few are."""
    staged = np.sqrt([photo.picture.colours(photo.staged.mask) for photo in photos])
    confirmed = [
        photo.picture.colours(photo.best)
        for photo, guess in zip(photos, guesses, strict=True)
        if guess.is_confirmed
    ]
    usual = (np.sqrt(confirmed) if len(confirmed) >= _FEWEST_WITNESSES else staged).mean(axis=0)
    return staged @ usual / max(np.linalg.norm(usual), 1e-9)


def _recurring(photo: _Candidates) -> Guess:
    """Of two outlines on one spot, the better stands."""
    masks: list[Array] = []
    unsure: list[Array] = []
    for each in photo.occurrences:
        mask = filled(np.eye(3), each.outline, each.photo.image.shape)
        if mask.any() and not any(
            (mask & other).sum() > 0.5 * min(mask.sum(), other.sum()) for other in masks
        ):
            (masks if each.fit > BELIEVED else unsure).append(mask)
    return Guess(masks or [photo.staged.mask], unsure)


def _framed_outline(occurrence: Occurrence, photo: _Candidates) -> Array:
    return traced(shrinking(occurrence.photo, photo.picture.shape), photo.staged.mask)
