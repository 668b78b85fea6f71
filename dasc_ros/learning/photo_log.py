"""Remembers which photos a model has learned from, so that the same photo twice counts once."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dasc_ros.records import NO_LABEL, Array, Dataset, Instance, Progress, Sample, is_array
from dasc_ros.threads import map_in_order

_UNMARKED = 0  # the marks of an object whose place was not given


class Entry(NamedTuple):
    """One class in one photo."""

    photo: int  # the checksum of its pixels
    label: str | None  # None for a background photo
    marks: int  # the checksum of that class's boxes and masks


@dataclass(frozen=True, eq=False)
class PhotoLog:
    """The fields of each `Entry`, with label numbers for names and NO_LABEL for the background."""

    photos: Array  # uint64
    numbers: Array  # uint16
    marks: Array  # uint64

    @classmethod
    def of(cls, entries: Collection[Entry], numbers: Mapping[str, int]) -> "PhotoLog":
        return cls(
            np.array([entry.photo for entry in entries], np.uint64),
            np.array(
                [NO_LABEL if each.label is None else numbers[each.label] for each in entries], np.uint16
            ),
            np.array([entry.marks for entry in entries], np.uint64),
        )

    def entries(self, numbers: Mapping[str, int]) -> list[Entry]:
        """Those of the background, and of the classes in `numbers`."""
        names = {NO_LABEL: None} | {number: name for name, number in numbers.items()}
        rows = zip(self.photos.tolist(), self.numbers.tolist(), self.marks.tolist(), strict=True)
        return [Entry(photo, names[number], marks) for photo, number, marks in rows if number in names]

    def is_sound(self) -> bool:
        count = self.photos.size
        return (
            is_array(self.photos, np.uint64, count)
            and is_array(self.numbers, np.uint16, count)
            and is_array(self.marks, np.uint64, count)
        )


class NewPhotos(NamedTuple):
    dataset: Dataset  # each sample with its checksum; only the classes that these show
    entries: list[Entry]


def new_photos(dataset: Dataset, known: Collection[Entry], progress: Progress) -> NewPhotos:
    """The photos that are not `known`, each once. A known photo counts as new if its labels have changed."""
    checked = map_in_order(_entries_of, dataset.samples)
    entries = list(progress(checked, "Checking photos", len(dataset.samples)))
    seen = {*known, *map(_unmarked, known)}
    is_new = [False] * len(entries)
    # A copy with boxes or masks goes first, as it says more than one without.
    for at in sorted(
        range(len(entries)), key=lambda at: all(each == _unmarked(each) for each in entries[at])
    ):
        is_new[at] = not seen.issuperset(entries[at])
        seen.update(entries[at], map(_unmarked, entries[at]))
    kept = np.flatnonzero(is_new).tolist()
    samples = [replace(dataset.samples[at], checksum=entries[at][0].photo) for at in kept]
    shown = {label for sample in samples for label in sample.labels}
    classes = tuple(name for name in dataset.classes if name in shown)
    fresh = replace(dataset, classes=classes, samples=_in_order_of_content(samples))
    return NewPhotos(fresh, [entry for at in kept for entry in entries[at]])


def with_entries(known: Sequence[Entry], new: Sequence[Entry], learned: Sequence[Sample]) -> list[Entry]:
    """The `new` entries of the photos that were `learned` take the place of those that they correct."""
    photos = {sample.checksum for sample in learned}
    new = [entry for entry in new if entry.photo in photos]
    corrected = set(map(_unmarked, new))
    return [*(entry for entry in known if _unmarked(entry) not in corrected), *new]


def _unmarked(entry: Entry) -> Entry:
    return entry._replace(marks=_UNMARKED)


def _entries_of(sample: Sample) -> list[Entry]:
    photo = sample.load()
    pixels = _checksum([np.array(photo.image.shape), photo.image])
    labels = dict.fromkeys(each.label for each in photo.objects)
    by_class = [Entry(pixels, label, _marks(photo.objects, label)) for label in labels]
    return by_class or [Entry(pixels, None, _UNMARKED)]


def _marks(objects: Sequence[Instance], label: str) -> int:
    placed = [each for each in objects if each.label == label and each.box is not None]
    boxes = [np.array(each.box, np.float64) for each in placed]
    masks = [np.packbits(each.mask) for each in placed if each.mask is not None]
    return _checksum(boxes + masks) if placed else _UNMARKED


def _checksum(arrays: Sequence[Array]) -> int:
    digest = hashlib.sha256()
    for each in arrays:
        digest.update(np.ascontiguousarray(each).data)
    return int.from_bytes(digest.digest()[:8], "little")


def _in_order_of_content(samples: Sequence[Sample]) -> list[Sample]:
    """Class folders come sorted by name, which must not decide what is drawn at random for each photo.

    Within a class the order stays, as neighbours are often alike.
    """
    firsts: dict[frozenset[str], int] = {}
    for sample in samples:
        group = frozenset(sample.labels)
        firsts[group] = min(firsts.get(group, sample.checksum), sample.checksum)
    return sorted(samples, key=lambda sample: firsts[frozenset(sample.labels)])
