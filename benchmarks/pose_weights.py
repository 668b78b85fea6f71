"""Fits `dasc_ros.pose.weights` on rendered heaps, and prints them. No real frame with a pose takes part.

The objects are the meshes in a folder and four of our own, two of them plain. Poses start both from the
detector's answers, right or wrong, and from true boxes that are a little off and come with no matches.
"""

import argparse
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage, optimize, stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from benchmarks.commands import print_head, print_row
from benchmarks.pose_scenes import read_meshes, rendered_frames
from dasc_ros import Model, Recognizer, train
from dasc_ros.geometry.rigid import moved, pose_of
from dasc_ros.pose.closeup import closeup_of
from dasc_ros.pose.estimator import Judged, PoseEstimator, matched_poses
from dasc_ros.pose.evidence import Evidence
from dasc_ros.pose.landmarks import PointMatches, landmarks_in
from dasc_ros.pose.search import Clues
from dasc_ros.pose.shape import Shape
from dasc_ros.pose.weights import WEIGHTS, PoseWeights
from dasc_ros.records import Array, Box, Photo
from tools.rendering import products, solids

RIGHT = 0.1  # diameters of ADD-S: 2 cm for a thing of 20
_TOLERANCES = (0.2, 0.15, 0.1)  # of ADD in diameters, round by round
_SEARCH_TOLERANCE = 0.4  # radians
_SEARCHED = 250  # of the silhouettes, those that are learned from
_CELLS = 64  # to a diameter


class Case(NamedTuple):
    photo: Photo
    label: str
    box: Box
    matches: PointMatches | None
    truth: Array | None  # None if no such object is there


class Ranking(NamedTuple):
    """The poses of one case in one round."""

    evidence: Array
    merits: Array


class Outcome(NamedTuple):
    rankings: list[Ranking]  # empty without a truth
    evidence: Array  # of the pose that won
    add: float
    add_s: float
    surprise: float  # its squared error in the standard deviations of the fit


class Gauge:
    """ADD and ADD-S of many poses at once, in diameters."""

    def __init__(self, shape: Shape) -> None:
        points = (shape.surface.some(100_000).points - shape.middle) / shape.diameter
        is_empty = np.ones((_CELLS * 3 // 2 + 1,) * 3, bool)
        is_empty[self._cells(points)] = False
        self._points, self._distances = points[:40], ndimage.distance_transform_edt(is_empty) / _CELLS

    @staticmethod
    def _cells(points: Array) -> tuple[Array, ...]:
        return tuple(np.moveaxis(np.rint((points + 0.75) * _CELLS).astype(int), -1, 0))

    def errors(self, poses: Array, truth: Array) -> tuple[Array, Array]:
        back = (moved(self._points, truth) - poses[:, None, :, 3]) @ poses[:, :, :3]
        near = back.clip(-0.75, 0.75)
        gaps = self._distances[self._cells(near)] + np.linalg.norm(back - near, axis=2)
        return np.linalg.norm(back - self._points, axis=2).mean(axis=1), gaps.mean(axis=1)


def cases_in(photos: Iterable[Photo], recognizer: Recognizer) -> Iterator[Case]:
    """Every eighth frame is grey."""
    random = np.random.default_rng(0)
    for number, photo in enumerate(photos):
        if number % 8 == 7:
            photo = replace(photo, image=cv2.cvtColor(photo.image, cv2.COLOR_BGR2GRAY))
        truths = {each.label: each.pose for each in photo.objects}
        result = recognizer.recognize(photo.image, min_score=0.0)
        for label, detection in {each.label: each for each in result.detections[::-1]}.items():
            if label in truths or detection.score > 0.03:
                matches = recognizer.poser.matches_of(detection, result.features.xy)
                yield Case(photo, label, detection.box, matches, truths.get(label))
        for each in photo.objects[::2]:
            box, frame = np.array(each.box), photo.image.shape[1::-1] * 2
            slips = random.normal(0, 0.05, 4) * np.tile(box[2:] - box[:2], 2) * (box > 0) * (box < frame)
            yield Case(photo, each.label, tuple(np.clip(box + slips, 0, frame).tolist()), None, each.pose)


def outcome_of(case: Case, has_depth: bool, estimator: PoseEstimator, gauge: Gauge) -> Outcome:
    photo, shape = case.photo, estimator.shape
    closeup = closeup_of(
        photo.image, photo.depth if has_depth else None, photo.camera, case.box, shape.diameter
    )
    landmarks = landmarks_in(closeup, photo.camera, shape, case.matches)
    search, *rounds = estimator.rounds(closeup, landmarks, matched_poses(landmarks, closeup))
    last, best = rounds[-1], rounds[-1].odds.argmax()
    if case.truth is None:
        return Outcome([], last.evidence[best], np.inf, np.inf, np.inf)
    middle = closeup.rotation @ moved(shape.middle, case.truth) / shape.diameter
    truth = pose_of(closeup.rotation @ case.truth[:3, :3], middle)
    rankings = [_search_ranking(search, truth)]
    for judged, tolerance in zip(rounds, _TOLERANCES, strict=True):
        add, add_s = gauge.errors(judged.poses, truth)
        merits = 0.7 * np.exp(-((add / tolerance) ** 2)) + 0.3 * np.exp(-((2 * add_s / tolerance) ** 2))
        rankings.append(Ranking(judged.evidence, merits))
    pose = last.poses[best]
    error = np.append(middle - pose[:, 3], cv2.Rodrigues(truth[:3, :3] @ pose[:, :3].T)[0])
    return Outcome(
        rankings, last.evidence[best], add[best], add_s[best], error @ last.information[best] @ error
    )


def _search_ranking(search: Judged, truth: Array) -> Ranking:
    rows = np.argsort(-search.odds)[:_SEARCHED]
    angles = np.arccos(((search.poses[rows, :, :3] * truth[:3, :3]).sum(axis=(1, 2)) / 2 - 0.5).clip(-1, 1))
    return Ranking(search.evidence[rows], np.exp(-((angles / _SEARCH_TOLERANCE) ** 2)))


def ranking_weights(rankings: Sequence[Ranking], start: Array) -> Array:
    """Those under which a pose that is drawn by its odds has the most merit, on a logarithmic scale."""
    rankings = [each for each in rankings if each.merits.max(initial=0) > 0.1]
    evidence, merits = (np.concatenate(each) for each in zip(*rankings, strict=True))
    sizes = [len(each.merits) for each in rankings]
    firsts, owners = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)

    def loss(weights: Array) -> tuple[float, Array]:
        odds = evidence @ weights
        shares = np.exp(odds - np.maximum.reduceat(odds, firsts)[owners])
        shares /= np.add.reduceat(shares, firsts)[owners]
        earned = shares * (merits + 1e-4)
        totals = np.add.reduceat(earned, firsts)
        slope = (shares - earned / totals[owners]) @ evidence / len(sizes)
        return -np.log(totals).mean() + 0.001 * weights @ weights, slope + 0.002 * weights

    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 30}).x


def fitted(outcomes: Sequence[Outcome], weights: PoseWeights) -> PoseWeights:
    stages = zip(*(each.rankings for each in outcomes if each.rankings), strict=True)
    search, *rounds = map(ranking_weights, stages, [weights.search, *weights.rounds])
    evidence = np.array([each.evidence for each in outcomes])
    chance = LogisticRegression(max_iter=1000).fit(evidence, [each.add_s < RIGHT for each in outcomes])
    surprise = np.median([each.surprise for each in outcomes if each.add < RIGHT])
    spread = float(surprise / stats.chi2.median(6)) ** 0.5
    return PoseWeights(search, np.array(rounds), chance.coef_[0], float(chance.intercept_[0]), spread)


def outcomes_of(cases: Sequence[Case], model: Model, weights: PoseWeights) -> list[Outcome]:
    """Every third case has depth."""
    tools = {name: (PoseEstimator(shape, weights), Gauge(shape)) for name, shape in model.shapes.items()}
    return [outcome_of(case, number % 3 == 0, *tools[case.label]) for number, case in enumerate(cases)]


def print_weights(weights: PoseWeights, outcomes: Sequence[Outcome]) -> None:
    print(f"\n_SEARCH = {dict(zip(Clues._fields, weights.search.round(1).tolist(), strict=True))}")
    columns = np.vstack([weights.rounds, weights.chance]).round(1).T.tolist()
    print(f"_EVIDENCE = {dict(zip(Evidence._fields, map(tuple, columns), strict=True))}")
    print(f"_CHANCE_CONSTANT, _SPREAD = {weights.chance_constant:.1f}, {weights.spread:.1f}")
    chances = expit([each.evidence @ weights.chance + weights.chance_constant for each in outcomes])
    is_right = np.array([each.add_s < RIGHT for each in outcomes])
    print_head("Least chance", "Right poses kept, %", "Kept poses right, %")
    for least in (0, 0.1, 0.2, 0.3, 0.5, 0.7):
        print_row(
            str(least), 100 * (chances >= least)[is_right].mean(), 100 * is_right[chances >= least].mean()
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path, help="class folders with a mesh in each")
    parser.add_argument("backgrounds", type=Path, help="a folder of training photos")
    parser.add_argument("--scenes", type=int, default=240)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        first, second = products(2)
        own = {
            "carton": solids.carton(first),
            "can": solids.can(second),
            "mug": solids.mug(),
            "bracket": solids.bracket(),
        }
        meshes = {name: solids.write_mesh(Path(folder), name, solid) for name, solid in own.items()}
        model = train([options.meshes, folder])
    photos = rendered_frames(meshes | read_meshes(options.meshes), options.backgrounds, range(options.scenes))
    cases, weights = list(cases_in(photos, Recognizer(model))), WEIGHTS
    for _ in range(2):  # each round's poses depend on the weights before it
        outcomes = outcomes_of(cases, model, weights)
        weights = fitted(outcomes, weights)
    print_weights(weights, outcomes)


if __name__ == "__main__":
    main()
