"""Finds the object in photos whose labels do not place it, so that its surroundings are not learned.

`staged` guesses from how the photos were taken, `recurring` from what they have in common, and `choice`
settles between the two, or leaves the photo out.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from dasc_ros.errors import DataError
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.learning.segmentation.choice import Guess, choose_outlines, is_settled
from dasc_ros.learning.segmentation.pictures import enlarged, shrunk
from dasc_ros.learning.segmentation.recurring import find_recurring
from dasc_ros.learning.segmentation.recurring.occurrences import Occurrence
from dasc_ros.learning.segmentation.recurring.photos import WORKING_SIDE, SeededPhoto
from dasc_ros.learning.segmentation.scene_change import ComparablePhoto
from dasc_ros.learning.segmentation.seeds import Recognize, detected_outlines, labelled_photo
from dasc_ros.learning.segmentation.staged import STAGED_SIDE, guess_staged, spread
from dasc_ros.learning.segmentation.strangers import Strangers
from dasc_ros.records import Array, Dataset, Instance, Photo, Progress, Sample, silent
from dasc_ros.threads import map_in_order

_BATCH = 40  # photos of a class that are solved together: each is compared with all the others
_SEEDS = 8  # labelled photos that join each batch


@dataclass(frozen=True)
class Extents:
    """The samples load with a box and a mask for each object whose place was unknown."""

    dataset: Dataset  # the photos to learn from
    left_out: Sequence[Sample] = ()  # with the outline that was not believed
    unconfirmed: frozenset[str] = frozenset()  # classes whose outlines rest on the photos' framing alone


class _Batch(NamedTuple):
    label: str
    unplaced: Sequence[int]
    labelled: Sequence[int]


class _PackedMask(NamedTuple):
    bits: Array
    shape: tuple[int, ...]

    @classmethod
    def of(cls, mask: Array) -> "_PackedMask":
        return cls(np.packbits(mask), mask.shape)

    def instance(self, label: str, image: Array) -> Instance:
        small = np.unpackbits(self.bits, count=self.shape[0] * self.shape[1]).reshape(self.shape)
        mask = enlarged(small, image.shape)
        if not mask.any():
            mask[:] = True
        return Instance(label, mask_box(mask), mask)


def find_extents(
    dataset: Dataset, progress: Progress = silent, known: Mapping[str, Recognize] | None = None
) -> Extents:
    """`known` has a way to detect each class that a model has already learned."""
    samples = list(dataset.samples)
    batches = list(_batches(samples))
    if not batches:
        return Extents(dataset)
    strangers, known = Strangers(dataset), known or {}
    numbers = [at for batch in batches for at in batch.unplaced]
    guesses = (guess for each in batches for guess in _guess(dataset, each, strangers, known.get(each.label)))
    doubtful, confirmed = set(), set()
    with threadpool_limits(1):  # our own pool keeps the cores busy
        for guess, at in zip(progress(guesses, "Finding the objects", len(numbers)), numbers, strict=True):
            samples[at] = _with_guess(samples[at], guess)
            if not guess.is_sure:
                doubtful.add(at)
            if guess.is_confirmed:
                confirmed.add(samples[at].labels[0])
    seeded = {batch.label for batch in batches if batch.labelled} | known.keys()
    return Extents(
        replace(dataset, samples=[sample for at, sample in enumerate(samples) if at not in doubtful]),
        left_out=[samples[at] for at in sorted(doubtful)],
        unconfirmed=frozenset({batch.label for batch in batches} - confirmed - seeded),
    )


def _batches(samples: Sequence[Sample]) -> Iterator[_Batch]:
    unplaced: dict[str, list[int]] = {}
    labelled: dict[str, list[int]] = {}
    for at, is_unplaced in enumerate(map_in_order(_is_unplaced, samples)):
        for label in dict.fromkeys(samples[at].labels):
            (unplaced if is_unplaced else labelled).setdefault(label, []).append(at)
    for label, numbers in unplaced.items():
        seeds = labelled.get(label, [])
        count = -(-len(numbers) // _BATCH)
        for start in range(count):
            yield _Batch(label, numbers[start::count], [seeds[at] for at in spread(len(seeds), _SEEDS)])


def _is_unplaced(sample: Sample) -> bool:
    objects = sample.load().objects if sample.labels else ()
    is_unplaced = any(each.box is None for each in objects)
    if is_unplaced and len(objects) > 1:
        raise DataError(
            f"{sample.source or 'a photo'} names {len(objects)} objects, and not all have a box: "
            "give each a box, or name only one"
        )
    return is_unplaced


def _guess(dataset: Dataset, batch: _Batch, strangers: Strangers, recognize: Recognize | None) -> list[Guess]:
    def load(at: int) -> Array:
        return shrunk(dataset.samples[at].load().image, WORKING_SIDE)

    def seeded(image: Array) -> SeededPhoto:
        return SeededPhoto(image, detected_outlines(image, batch.label, recognize) if recognize else ())

    images = list(map_in_order(load, batch.unplaced))
    small = [ComparablePhoto(shrunk(image, STAGED_SIDE)) for image in images]
    staged = guess_staged(small, strangers.scenes(batch.label))
    if is_settled(staged, images):
        return [Guess([each.mask]) for each in staged]
    photos = list(map_in_order(seeded, images))
    photos += map_in_order(lambda at: labelled_photo(dataset.samples[at].load(), batch.label), batch.labelled)
    occurrences: list[list[Occurrence]] = [[]]
    if len(photos) > 1 or photos[0].known:
        occurrences = find_recurring(photos, strangers.describer, strangers.features(batch.label))
    has_seeds = bool(batch.labelled or recognize)
    return choose_outlines(small, staged, occurrences[: len(images)], has_seeds)


def _with_guess(sample: Sample, guess: Guess) -> Sample:
    masks, unsure = (list(map(_PackedMask.of, each)) for each in (guess.masks, guess.unsure))
    load = partial(_load_with_masks, sample.load, sample.labels[0], masks, unsure)
    return replace(sample, labels=sample.labels * len(masks), load=load)


def _load_with_masks(
    load: Callable[[], Photo], label: str, masks: Sequence[_PackedMask], unsure: Sequence[_PackedMask]
) -> Photo:
    photo = load()
    objects, ignored = (tuple(mask.instance(label, photo.image) for mask in each) for each in (masks, unsure))
    return replace(photo, objects=objects, ignored=photo.ignored + ignored)
