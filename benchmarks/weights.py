"""Fits the weights in `dasc_ros.detection.scoring`, on training splits alone.

One set of weights must serve any model, so the candidates come from very different ones: many classes
or one, many views or five, real surroundings or none. Each is tried on photos that it has not seen.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.commands import print_head, print_row
from dasc_ros import Recognizer, train
from dasc_ros.detection.verification import EVIDENCE, Candidates
from dasc_ros.geometry.boxes import mask_box, overlaps
from dasc_ros.io.datasets import read_dataset
from dasc_ros.learning.cutouts import cut_out, pasted, relit, warped
from dasc_ros.records import Array, Dataset, Instance, Photo, Sample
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
    yield _dataset(taught), [Sample("pasted", scene.args[0].labels, scene) for scene in scenes]
    for number, (classes, views) in enumerate([(1, 5), (1, 12), (2, 5), (3, 12), (5, 8), (1, 8)]):
        names = np.random.default_rng(number).permutation(groceries.classes)[:classes].tolist()
        own = [[each for each in rooms if set(each.labels) == {name}] for name in names]
        taught = [each for photos in own for each in photos[:views]]
        if number % 2:
            taught = [replace(each, load=partial(_on_white, each)) for each in taught]
        others = [each for each in rooms[number::14] if not set(each.labels) & set(names)]
        yield _dataset(taught), [each for photos in own for each in photos[views:]] + others
    cartons = products(16)[10:]  # not those of the tests
    views = [Photo(view.image, view.objects) for carton in cartons[:4] for view in training_views(carton)]
    yield _dataset(list(map(_sample_of, views))), [_sample_of(_cartons(cartons, seed)) for seed in range(60)]


def _cartons(cartons: Sequence[Product], seed: int) -> Photo:
    """Two rendered cartons, which show up to three faces each."""
    random = np.random.default_rng(seed)
    poses = random.uniform((0.5, -180, -180, -10), (1.1, 180, 180, 50), (2, 4))
    shown = [
        Placement(cartons[(seed + at) % 6], (0.3 + 0.4 * at, 0.5), *pose) for at, pose in enumerate(poses)
    ]
    scene = render(shown, seed=seed)
    return Photo(scene.image, scene.objects)


def _sample_of(photo: Photo) -> Sample:
    return Sample("rendered", tuple(each.label for each in photo.objects), lambda: photo)


def candidates_in(
    recognizer: Recognizer, photo: Photo, grey: bool
) -> tuple[Candidates, Array, tuple[int, int]]:
    """The candidates; their views' overlaps with the truth; and the working size."""
    frame = recognizer.code(cv2.cvtColor(photo.image, cv2.COLOR_BGR2GRAY) if grey else photo.image)
    found, size = recognizer.detector.candidates(frame), frame.pyramid.size
    boxes = found.boxes.clip(0, size * 2) * np.tile(np.divide(photo.image.shape[1::-1], size), 2)
    fits = overlaps(boxes, [each.box for each in photo.objects]).reshape(
        *found.views.shape, len(photo.objects)
    )
    is_same = np.array(recognizer.model.classes)[found.owners, None] == [each.label for each in photo.objects]
    return found, (fits * is_same[:, None]).max(axis=2, initial=0), size


def fit(records: Sequence[tuple], grey: bool = False) -> Array:
    """The evidence's weights, and the constant. They are fitted on all views, and then scaled on each
    mode's best, which is the one that gives a detection its score."""
    evidence = np.concatenate([found.evidence for found, *_ in records])
    evidence = evidence * [not (grey and name.startswith("colour")) for name in EVIDENCE]
    is_tried = np.concatenate([found.views >= 0 for found, *_ in records]) & np.isfinite(evidence.sum(axis=2))
    fits = np.concatenate([each[1] for each in records])
    weights = LogisticRegression(C=3, max_iter=1000).fit(evidence[is_tried], fits[is_tried] > 0.55).coef_[0]
    odds = np.where(is_tried, evidence @ weights, -np.inf)
    rows = np.flatnonzero(is_tried.any(axis=1))
    best = rows, odds.argmax(axis=1)[rows]
    scaling = LogisticRegression(C=100).fit(odds[best][:, None], fits[best] > 0.5)
    return np.append(weights * scaling.coef_[0], scaling.intercept_)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    records: dict[bool, list[tuple]] = {False: [], True: []}
    for taught, tried in trials(parser.parse_args().data):
        recognizer = Recognizer(train(taught))
        for photo in (sample.load() for sample in tried):
            for grey, own in records.items():
                own.append(candidates_in(recognizer, photo, grey))
    print_head("Evidence", "Colour", "Grey")
    for name, *weights in zip((*EVIDENCE, "constant"), *map(fit, records.values(), records), strict=True):
        print_row(name, *(f"{weight:.1f}" for weight in weights))


if __name__ == "__main__":
    main()
