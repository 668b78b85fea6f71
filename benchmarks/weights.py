"""Fits the weights in `dasc_ros.detection.weights`, on training splits alone.

One set of weights must serve any model, so the candidates come from very different ones: many classes
or one, many views or five, real surroundings or none. Each is tried on photos that it has not seen.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.commands import print_head, print_row
from benchmarks.scoring import trained
from benchmarks.stages import candidates_of, coded
from dasc_ros import Recognizer
from dasc_ros.detection.responses import CodedFrame
from dasc_ros.detection.views import NO_VIEW
from dasc_ros.detection.voting import cast_votes
from dasc_ros.geometry.boxes import mask_box, overlaps
from dasc_ros.io.datasets import read_dataset
from dasc_ros.learning.cutouts import cut_out, pasted, relit, warped
from dasc_ros.records import Array, Dataset, Instance, Photo, Sample
from tools.rendering import Placement, Product, products, render, training_views

_THINNING = 8  # a photo has thousands of matches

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


class Examples(NamedTuple):
    """One photo's matches or tried views."""

    evidence: dict[str, Array]
    overlaps: Array  # of the box that each leads to, with the true one; NaN where there is none


def true_overlaps(
    recognizer: Recognizer, photo: Photo, frame: CodedFrame, boxes: Array, owners: Array
) -> Array:
    """Of (N, M, 4) boxes in the frame's pixels with the objects of their (N, M) classes."""
    size = frame.pyramid.size
    boxes = boxes.clip(0, size * 2) * np.tile(np.divide(photo.image.shape[1::-1], size), 2)
    table = overlaps(boxes, [each.box for each in photo.objects]).reshape(
        *boxes.shape[:2], len(photo.objects)
    )
    is_same = np.array(recognizer.model.classes)[owners, None] == [each.label for each in photo.objects]
    return (table * is_same).max(axis=2, initial=0)


def view_examples(recognizer: Recognizer, photo: Photo, frame: CodedFrame) -> Examples:
    found = candidates_of(recognizer, frame)
    fits = true_overlaps(recognizer, photo, frame, found.fits.boxes, found.owners[:, None])
    is_tried = (found.fits.views != NO_VIEW) & np.isfinite(sum(found.evidence.values()))
    return Examples(dict(found.evidence), np.where(is_tried, fits, np.nan))


def match_examples(recognizer: Recognizer, photo: Photo, frame: CodedFrame) -> Examples:
    """Every match is made to vote, for the box of its view's hull."""
    detector = recognizer.detector
    matches = detector.matcher.match(frame.descriptors, frame.codes)
    is_match = matches.views != NO_VIEW
    everything = matches._replace(weights=is_match.astype(np.float32))
    votes = cast_votes(frame.keypoints, everything, detector.stored_keypoints, detector.bank.owners)
    hulls = detector.bank.hulls[votes.view_id]
    points = votes.turn[:, None] * (hulls[:, 0] + 1j * hulls[:, 1]) + (votes.x + 1j * votes.y)[:, None]
    boxes = np.c_[points.real.min(1), points.imag.min(1), points.real.max(1), points.imag.max(1)]
    fits = true_overlaps(recognizer, photo, frame, boxes[:, None], detector.bank.owners[votes.view_id, None])
    own = votes.feature, (matches.stored[votes.feature] == votes.stored[:, None]).argmax(axis=1)
    evidence = {"cosine": matches.cosines[own], "share": matches.shares[own], "lead": matches.leads[own]}
    return Examples({name: values[::_THINNING, None] for name, values in evidence.items()}, fits[::_THINNING])


def fit(examples: Sequence[Examples], names: Sequence[str]) -> dict[str, float]:
    """The weights of the evidence `names`, and the constant. They are fitted on all columns, and then
    scaled on each row's best, which is the one that gives a detection its score."""
    evidence = np.concatenate(
        [np.stack([each.evidence[name] for name in names], axis=2) for each in examples]
    )
    fits = np.concatenate([each.overlaps for each in examples])
    is_tried = np.isfinite(fits)
    weights = LogisticRegression(C=3, max_iter=1000).fit(evidence[is_tried], fits[is_tried] > 0.55).coef_[0]
    odds = np.where(is_tried, evidence @ weights, -np.inf)
    rows = np.flatnonzero(is_tried.any(axis=1))
    best = rows, odds.argmax(axis=1)[rows]
    scaling = LogisticRegression(C=100).fit(odds[best][:, None], fits[best] > 0.5)
    return dict(zip(names, weights * scaling.coef_[0], strict=True)) | {"constant": scaling.intercept_[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    matches, colour, grey = [], [], []
    for number, (taught, tried) in enumerate(trials(parser.parse_args().data)):
        recognizer = Recognizer(trained(f"weights_{number}", taught))
        for photo in (sample.load() for sample in tried):
            frame = coded(recognizer, photo.image)
            matches.append(match_examples(recognizer, photo, frame))
            colour.append(view_examples(recognizer, photo, frame))
            frame = coded(recognizer, cv2.cvtColor(photo.image, cv2.COLOR_BGR2GRAY))
            grey.append(view_examples(recognizer, photo, frame))
    print_head("A match", "Weight")
    for name, weight in fit(matches, list(matches[0].evidence)).items():
        print_row(name, f"{weight:.1f}")
    names = list(colour[0].evidence)
    in_grey = fit(grey, [name for name in names if not name.startswith("colour")])
    print_head("A candidate", "Colour", "Grey")
    for name, weight in fit(colour, names).items():
        print_row(name, f"{weight:.1f}", f"{in_grey.get(name, 0):.1f}")


if __name__ == "__main__":
    main()
