"""Finds the object in photos whose labels do not outline it, so that its surroundings are not learned."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest

import numpy as np

from dasc_ros.geometry.boxes import mask_box
from dasc_ros.learning.segmentation.in_box import mask_in_box
from dasc_ros.learning.segmentation.pictures import enlarged, shrunk
from dasc_ros.learning.segmentation.scene_change import ComparablePhoto
from dasc_ros.learning.segmentation.staged import find_objects, spread
from dasc_ros.records import Array, Dataset, Instance, Photo, Progress, Sample, silent
from dasc_ros.threads import map_in_order

__all__ = ["find_extents", "mask_in_box"]

_SIDE = 224
_BATCH = 40  # photos of a class that are solved together
_STRANGERS = 40  # photos from across the data set, kept for comparison


def find_extents(dataset: Dataset, progress: Progress = silent) -> Dataset:
    """The same samples, which now load with a mask and a box for each object whose place was unknown."""
    samples = list(dataset.samples)
    candidates = sum(len(sample.labels) == 1 for sample in samples)
    for index, mask in progress(_small_masks(dataset.samples), "Finding the objects", candidates):
        if mask is not None:
            load = partial(_load_with_mask, samples[index], np.packbits(mask), mask.shape)
            samples[index] = replace(samples[index], load=load)
    return replace(dataset, samples=samples)


def _small_masks(samples: Sequence[Sample]) -> Iterator[tuple[int, Array | None]]:
    """For each sample with one object, its index and the mask found; None if it needs none."""
    groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, sample in enumerate(samples):
        groups[sample.labels].append(index)
    pool: dict[int, ComparablePhoto] = {}
    for label, batch in _batches(groups):
        loaded = zip(batch, map_in_order(_if_plain, (samples[index] for index in batch)), strict=True)
        plain = {index: photo for index, photo in loaded if photo is not None}
        masks = {}
        if plain:
            pool = pool or _comparison_pool(samples, groups)
            strangers = [photo for index, photo in pool.items() if label not in samples[index].labels]
            masks = dict(zip(plain, find_objects(list(plain.values()), strangers), strict=True))
        yield from ((index, masks.get(index)) for index in batch)


def _batches(groups: dict[tuple[str, ...], list[int]]) -> Iterator[tuple[str, list[int]]]:
    for labels, indices in groups.items():
        if len(labels) == 1:
            count = -(-len(indices) // _BATCH)
            yield from ((labels[0], indices[start::count]) for start in range(count))


def _if_plain(sample: Sample) -> ComparablePhoto | None:
    photo = sample.load()
    return ComparablePhoto(shrunk(photo.image, _SIDE)) if photo.objects[0].box is None else None


def _comparison_pool(
    samples: Sequence[Sample], groups: dict[tuple[str, ...], list[int]]
) -> dict[int, ComparablePhoto]:
    """Empty scenes first, as they tell the most, and then the classes in turn."""
    empty = groups.get((), [])
    chosen = [empty[index] for index in spread(len(empty), _STRANGERS // 2)]
    classes = [indices for labels, indices in groups.items() if labels]
    each = -(-_STRANGERS // len(classes))
    turns = zip_longest(*([indices[index] for index in spread(len(indices), each)] for indices in classes))
    chosen = [*chosen, *(index for turn in turns for index in turn if index is not None)][:_STRANGERS]
    photos = map_in_order(lambda index: ComparablePhoto(shrunk(samples[index].load().image, _SIDE)), chosen)
    return dict(zip(chosen, photos, strict=True))


def _load_with_mask(sample: Sample, bits: Array, shape: tuple[int, ...]) -> Photo:
    photo = sample.load()
    mask = enlarged(np.unpackbits(bits, count=shape[0] * shape[1]).reshape(shape), photo.image.shape)
    if not mask.any():
        mask[:] = True
    return replace(photo, objects=(Instance(sample.labels[0], mask_box(mask), mask),))
