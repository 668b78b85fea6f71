"""Accuracy and time of poses, beside OpenCV's SIFT with PnP. Run it on a quiet machine.

DATA holds `meshes`, with a folder a class, and `test`, with real frames and their `poses.json`. Each true
object is answered by the best detection of its class, at any score.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from benchmarks.commands import print_head, print_row, seconds
from benchmarks.pose_scenes import area_under_curve, errors_of, read_meshes, real_frames, rendered_frames
from dasc_ros import Model, Recognizer, Settings, set_threads, train
from dasc_ros.geometry.rendering import Mesh
from dasc_ros.geometry.rigid import inverse, moved, pose_of, rotation_about
from dasc_ros.io.mesh_views import mesh_views
from dasc_ros.lesson import Lesson
from dasc_ros.records import NO_CLUSTER, Array, Photo, Result
from tools.rendering import backdrop
from tools.rendering.posed import Showing

_CLOSE = 0.02  # metres of ADD-S


class Answer(NamedTuple):
    pose: Array | None
    is_reported: bool  # at the default threshold
    seconds: float  # for this object's pose, without finding the frame's features or objects


Method = Callable[[Photo, Array | None], dict[str, Answer]]


def our_answers(
    recognizer: Recognizer, frames: Mapping[str, Array], photo: Photo, depth: Array | None
) -> dict[str, Answer]:
    """`frames` go from a mesh's frame to the model's, where those differ."""
    result, answers = recognizer.recognize(photo.image, 0.0, camera=photo.camera, depth=depth), {}
    unowned = np.full_like(result.features.clusters, NO_CLUSTER)
    best = {each.label: each for each in result.detections[::-1]}
    for label in best.keys() & {each.label for each in photo.objects}:
        found = best[label]
        alone = Result(None, [], replace(result.features, clusters=unowned), [found])
        took = seconds(partial(recognizer.with_poses, alone, photo.image, photo.camera, depth))
        pose = None if found.pose is None else found.pose @ frames.get(label, np.eye(4))
        answers[label] = Answer(pose, found.score >= recognizer.model.settings.min_score, took)
    return answers


class SiftWithPnp:
    """The same rendered views, a ratio test on FLANN's matches and RANSAC. Depth corrects the distance."""

    def __init__(self, meshes: Mapping[str, Mesh]) -> None:
        self._sift, self._points, self._matchers = cv2.SIFT.create(), {}, {}
        for name, mesh in meshes.items():
            views = [self._lifted(sample.load()) for sample in mesh_views(mesh, name, name)]
            points, descriptors = (np.concatenate(each) for each in zip(*views, strict=True))
            self._points[name], self._matchers[name] = points, cv2.FlannBasedMatcher()
            self._matchers[name].add([descriptors])
            self._matchers[name].train()

    def _features(self, image: Array, mask: Array | None = None) -> tuple[Array, Array]:
        keypoints, descriptors = self._sift.detectAndCompute(image, mask)
        pixels = np.reshape([each.pt for each in keypoints], (-1, 2)) + 0.5
        return pixels, descriptors if keypoints else np.zeros((0, 128), np.float32)

    def _lifted(self, view: Photo) -> tuple[Array, Array]:
        pixels, descriptors = self._features(view.image, view.objects[0].mask.view(np.uint8))
        depths = view.depth[tuple(pixels.astype(int).T[::-1])]
        known = np.isfinite(depths)
        return moved(
            view.camera.points(pixels[known], depths[known]), inverse(view.objects[0].pose)
        ), descriptors[known]

    def __call__(self, photo: Photo, depth: Array | None) -> dict[str, Answer]:
        pixels, descriptors = self._features(photo.image)
        answers = {}
        for each in photo.objects if len(pixels) else ():
            start = time.perf_counter()
            pose, inliers = self._pose(each.label, pixels, descriptors, photo, depth)
            answers[each.label] = Answer(pose, inliers >= 12, time.perf_counter() - start)
        return answers

    def _pose(
        self, name: str, pixels: Array, descriptors: Array, photo: Photo, depth: Array | None
    ) -> tuple[Array | None, int]:
        points, rows, stored = self._points[name], [], []
        for best, *others in self._matchers[name].knnMatch(descriptors, 8):
            # Other views hold the same point, and are no rivals.
            gaps = np.linalg.norm(points[[each.trainIdx for each in others]] - points[best.trainIdx], axis=1)
            if best.distance < 0.8 * others[(gaps > 0.01).argmax() if gaps.max() > 0.01 else -1].distance:
                rows.append(best.queryIdx)
                stored.append(best.trainIdx)
        if len(rows) < 6:
            return None, 0
        points, pixels = points[stored], pixels[rows]
        is_found, turn, shift, inliers = cv2.solvePnPRansac(
            points, pixels - 0.5, photo.camera.matrix, None, iterationsCount=500, reprojectionError=4
        )
        if not is_found:
            return None, 0
        pose, inliers = pose_of(rotation_about(turn), shift.ravel()), inliers.ravel()
        if depth is not None:
            ratios = depth[tuple(pixels[inliers].astype(int).T[::-1])] / moved(points[inliers], pose)[:, 2]
            pose[:3, 3] *= np.nanmedian(ratios) if np.isfinite(ratios).any() else 1
        return pose, len(inliers)


def shown_model(meshes: Mapping[str, Mesh], settings: Settings) -> tuple[Model, dict[str, Array]]:
    """Taught by a rendered showing of each mesh; and for each class, the mesh's pose in its frame."""
    showings = {
        name: Showing(mesh, backdrop(100 + at), seed=100 + at)
        for at, (name, mesh) in enumerate(meshes.items())
    }
    photos = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, showing in showings.items():
            lesson, photos[name] = Lesson(), []
            for number, photo in enumerate(showing):
                lesson.watch(
                    photo.image, 0.3 * min(number, 4) + 0.1 * max(number - 4, 0), photo.camera, photo.depth
                )
                photos[name] += [photo] * (number % 10 == 9)
            lesson.save(folder, name)
        model = train(folder, settings)
    recognizer = Recognizer(model)
    return model, {name: _frame_of(name, meshes[name], photos[name], recognizer) for name in model.shapes}


def _frame_of(name: str, mesh: Mesh, photos: Sequence[Photo], recognizer: Recognizer) -> Array:
    """Each frame of the showing suggests one. The one that lays the mesh best on the model is taken."""
    estimator, points = recognizer.poser.estimators[name], _points_of(mesh)
    guesses, tree = [], KDTree(estimator.shape.surface.points)
    for photo in photos:
        if found := estimator.locate(photo.image, photo.depth, photo.camera, photo.objects[0].box):
            guesses.append(inverse(found.pose) @ photo.objects[0].pose)
    gaps = [np.median([errors_of(points[::20], each, other).add for other in guesses]) for each in guesses]
    typical = [guesses[at] for at in np.argsort(gaps)[:3]]
    return min(typical, key=lambda each: tree.query(moved(points, each))[0].mean(), default=np.eye(4))


def _points_of(mesh: Mesh) -> Array:
    vertices = np.concatenate([part.vertices for part in mesh.parts])
    return vertices[:: len(vertices) // 2500 + 1]


def report(title: str, method: Method, photos: Sequence[Photo], points: Mapping[str, Array]) -> None:
    method(photos[0], photos[0].depth)  # loads the kernels
    cells, reported = [], []
    for frames in (
        [(each, None) for each in photos],
        [(each, each.depth) for each in photos if each.depth is not None],
    ):
        errors, times = [], []
        for photo, depth in frames:
            answers = method(photo, depth)
            times += [each.seconds for each in answers.values()]
            for each in photo.objects:
                answer = answers.get(each.label, Answer(None, False, 0))
                errors.append(errors_of(points[each.label], each.pose, answer.pose))
                reported += [errors[-1].add_s < _CLOSE] * (answer.is_reported and answer.pose is not None)
        cells += [*map(area_under_curve, np.transpose(errors)), 1000 * float(np.median(times))]
    print_row(title, *cells, f"{np.mean(reported):.0%} of {len(reported)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--preset", default="objects")
    parser.add_argument("--model", type=Path, help="one that was trained on the meshes already")
    parser.add_argument("--shown", action="store_true", help="also teach by a rendered RGB-D showing")
    parser.add_argument("--no-rival", action="store_true")
    parser.add_argument("--heaps", type=Path, metavar="PHOTOS", help="also score rendered heaps before these")
    options = parser.parse_args()
    meshes, settings = read_meshes(options.data / "meshes"), Settings.preset(options.preset)
    model = Model.load(options.model) if options.model else train(options.data / "meshes", settings)
    methods: dict[str, Method] = {"From the meshes": partial(our_answers, Recognizer(model), {})}
    if options.shown:
        model, frames = shown_model(meshes, settings)
        methods["From a showing"] = partial(our_answers, Recognizer(model), frames)
    if not options.no_rival:
        methods["OpenCV's SIFT with PnP"] = SiftWithPnp(meshes)
    sets = {"Real frames": list(real_frames(options.data / "test"))}
    if options.heaps:  # other seeds than the weights were fitted on
        sets["Rendered heaps"] = list(rendered_frames(meshes, options.heaps, range(10_000, 10_040)))
    set_threads(1)
    columns = [f"{name}{ending}" for ending in ("", ", depth") for name in ("ADD", "ADD-S", "ms")]
    for title, photos in sets.items():
        print_head(title, *columns, "Reported within 2 cm")
        for name, method in methods.items():
            report(name, method, photos, {name: _points_of(mesh) for name, mesh in meshes.items()})


if __name__ == "__main__":
    main()
