"""Very different models, each with photos that it has not seen, from training splits and renders alone.

Many classes or one, many views or five, real surroundings or none: one set of weights must serve them all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.pose_scenes import read_meshes, rendered_frames
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.io.datasets import read_dataset
from dasc_ros.learning.cutouts import cut_out, pasted, relit, warped
from dasc_ros.records import Dataset, Instance, Photo, Sample
from tools.rendering import Placement, Product, products, render, training_views

Trial = tuple[Dataset, list[Sample]]  # what a model is taught, and the photos that it is tried on


def _split(samples: Sequence[Sample], fold: int) -> tuple[list[Sample], list[Sample]]:
    return [each for at, each in enumerate(samples) if at % 4 != fold], list(samples[fold::4])


def _dataset(samples: Sequence[Sample]) -> Dataset:
    return Dataset(tuple(dict.fromkeys(label for each in samples for label in each.labels)), samples)


def _on_white(sample: Sample) -> Photo:
    photo = sample.load()
    return replace(
        photo, image=np.where(np.any([each.mask for each in photo.objects], 0)[..., None], photo.image, 255)
    )


def _product_shot(sample: Sample, rank: int = 0) -> Sample:
    """Its object of this rank in size, alone on white, filling the picture: any part may pass for another."""

    def load() -> Photo:
        photo = sample.load()
        by_size = sorted(photo.objects, key=lambda each: -each.mask.sum())
        cutout = cut_out(photo.image, by_size[rank % len(by_size)])
        return Photo(np.where(cutout.mask[..., None], cutout.image, 255))

    return Sample(sample.source, (), load)


def _unlabelled(sample: Sample) -> Sample:
    return Sample(sample.source, (), lambda: Photo(sample.load().image))


def _in_room(view: Sample, room: Sample, seed: int) -> Photo:
    """A view, turned, tilted, relit and pasted into another photo; often partly hidden."""
    random, photo, image = np.random.default_rng(seed), view.load(), room.load().image.copy()
    turn = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), random.uniform(0.6, 1.1))[:, :2]
    cutout, _ = warped(cut_out(photo.image, photo.objects[0]), turn @ np.diag([random.uniform(0.75, 1), 1]))
    size = np.minimum(cutout.mask.shape, image.shape[:2])
    y, x = random.integers(image.shape[:2] - size + 1)
    window, own = np.s_[y : y + size[0], x : x + size[1]], np.s_[: size[0], : size[1]]
    cutout = replace(cutout, image=relit(cutout.image, random)[own], mask=cutout.mask[own])
    mask, behind = np.zeros(image.shape[:2], bool), image.copy()
    mask[window], image[window] = cutout.mask, pasted(cutout, image[window])
    if seed % 2:
        hidden = np.s_[: int(np.quantile(np.nonzero(mask)[0], random.uniform(0.2, 0.45)))]
        image[hidden] = behind[hidden]
    return Photo(image, (Instance(view.labels[0], mask_box(mask), mask),))


def trials(data: Path) -> Iterator[Trial]:
    groceries = read_dataset(data / "groceries" / "train")
    for fold in range(2):
        taught, tried = _split(groceries.samples, fold)
        yield _dataset(taught), tried
    rooms = groceries.samples
    taught, tried = _split(read_dataset(data / "ycb" / "views").samples, 0)
    scenes = [partial(_in_room, tried[at % len(tried)], rooms[5 * at], at) for at in range(90)]
    pasted_views = [Sample("pasted", scene.args[0].labels, scene) for scene in scenes]
    yield _dataset(taught), pasted_views + [_product_shot(each) for each in rooms[1::3]]
    for number, (classes, views) in enumerate([(1, 5), (1, 12), (2, 5), (3, 12), (5, 8), (1, 8)]):
        names = np.random.default_rng(number).permutation(groceries.classes)[:classes].tolist()
        own = [[each for each in rooms if set(each.labels) == {name}] for name in names]
        taught = [each for photos in own for each in photos[:views]]
        if number % 2:
            taught = [replace(each, load=partial(_on_white, each)) for each in taught]
        others = [each for each in rooms[number::14] if not set(each.labels) & set(names)]
        others += [_product_shot(each) for each in others]
        yield _dataset(taught), [each for photos in own for each in photos[views:]] + others
    tabletop = read_dataset(data / "tabletop" / "train").samples
    for fold in range(2):
        taught, tried = _split(tabletop, fold)
        yield _dataset(taught), tried + [_unlabelled(each) for each in rooms[fold::5]]
    # Not the cartons of the tests. Those that are 5, 8 or 13 apart have nearly the same colour.
    for first in (40, 60):
        cartons = [products(first + 17)[first + at] for at in (0, 1, 2, 3, 5, 9, 13, 14, 15, 16)]
        views = [Photo(view.image, view.objects) for carton in cartons[:4] for view in training_views(carton)]
        scenes = [_sample_of(_cartons(cartons, seed)) for seed in range(first, first + 60)]
        yield _dataset(list(map(_sample_of, views))), scenes
    # From sides and in lights that were never taught, which held-out views of one series cannot show.
    meshes = read_meshes(data / "poses" / "meshes")
    heaps = list(
        map(_sample_of, rendered_frames(meshes, data / "groceries" / "train" / "images", range(120)))
    )
    strangers = [_product_shot(each) for each in rooms[2::6]]
    strangers += [_product_shot(each, rank) for each in tabletop for rank in range(3)]
    yield read_dataset(data / "ycb" / "views"), heaps + strangers
    yield _dataset(read_dataset(data / "poses" / "meshes").samples[::4]), heaps[:80]


def _cartons(cartons: Sequence[Product], seed: int) -> Photo:
    """Two rendered cartons, which show up to three faces each."""
    random = np.random.default_rng(seed)
    poses = random.uniform((0.5, -180, -180, -10), (1.1, 180, 180, 50), (2, 4))
    if seed % 2:  # nearly face on, where the layout alone looks right
        poses[:, 2:] = random.uniform((-25, 0), (25, 20), (2, 2))
    shown = [
        Placement(cartons[(seed // 2 + 3 * at) % len(cartons)], (0.3 + 0.4 * at, 0.5), *pose)
        for at, pose in enumerate(poses)
    ]
    scene = render(shown, seed=seed)
    return Photo(scene.image, scene.objects)


def _sample_of(photo: Photo) -> Sample:
    return Sample("rendered", tuple(each.label for each in photo.objects), lambda: photo)
