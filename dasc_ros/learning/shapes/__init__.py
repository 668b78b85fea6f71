"""From views with depth to a class's 3D model: scans -> their poses -> a surface -> a `Shape`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dasc_ros.errors import DataError
from dasc_ros.geometry.rigid import inverse
from dasc_ros.learning.shapes.frames import box_along, box_around, middle_and_axes
from dasc_ros.learning.shapes.fusion import PosedScan, filled_in, fuse_exact, fuse_measured
from dasc_ros.learning.shapes.known_frame import pose_of_known
from dasc_ros.learning.shapes.registration import register
from dasc_ros.learning.shapes.scans import Scan, scan_of
from dasc_ros.learning.shapes.sides import sides_of
from dasc_ros.learning.shapes.symmetry import symmetry_of
from dasc_ros.pose.shape import Shape, Surface
from dasc_ros.records import Array, Dataset, OrientedBox, Photo, Progress, Sample
from dasc_ros.threads import map_in_order

_MOST_POSED = 48  # views that are fused: each point of a mesh is then in a dozen
_MOST_SHOWN = 160  # views that are registered, which costs their number squared
_FEWEST_SHOWN = 3
_MOSTLY = 0.75
_STRAYS = 0.001  # of a measured surface's points, past each face of its box


class LearnedShapes(NamedTuple):
    dataset: Dataset  # whose objects have a pose wherever one was found
    shapes: dict[str, Shape]  # those that are new or changed
    reframed: set[str]  # the classes among them whose frame is new, so that no earlier view fits it
    warnings: dict[str, str]


class _Scanned(NamedTuple):
    number: int  # of the sample
    scan: Scan
    pose: Array | None


def learn_shapes(dataset: Dataset, known: Mapping[str, Shape], progress: Progress) -> LearnedShapes:
    """Views with poses, such as a mesh's, make a class's model anew. Others extend its `known` one."""
    samples = list(dataset.samples)
    learned = LearnedShapes(replace(dataset, samples=samples), {}, set(), {})
    with_depth: dict[str, list[int]] = {}
    for at, sample in enumerate(samples):
        if sample.has_depth and len(sample.labels) == 1:
            with_depth.setdefault(sample.labels[0], []).append(at)
    for name, numbers in with_depth.items():
        if posed := [at for at in numbers if samples[at].has_pose]:
            learned.shapes[name] = _from_poses(
                _scans(samples, _spread(posed, _MOST_POSED), name, progress), name
            )
            learned.reframed.add(name)
            continue
        numbers = _spread(numbers, _MOST_SHOWN)
        shown = _from_showing(_scans(samples, numbers, name, progress), known.get(name), progress)
        if shown:
            learned.shapes[name] = shown.shape
            for at, pose in shown.poses.items():
                samples[at] = replace(samples[at], load=partial(_with_pose, samples[at], pose), has_pose=True)
        if warning := _warning(len(shown.poses) if shown else 0, len(numbers), name in known):
            learned.warnings[name] = warning
    return learned


def _spread(numbers: list[int], most: int) -> list[int]:
    return numbers[:: -(-len(numbers) // most)]


def _scans(
    samples: Sequence[Sample], numbers: Sequence[int], name: str, progress: Progress
) -> list[_Scanned]:
    def scanned(number: int) -> _Scanned | None:
        photo = samples[number].load()
        scan = scan_of(photo, photo.objects[0])
        return _Scanned(number, scan, photo.objects[0].pose) if scan else None

    return [
        each for each in progress(map_in_order(scanned, numbers), f"Measuring {name}", len(numbers)) if each
    ]


def _from_poses(scans: Sequence[_Scanned], name: str) -> Shape:
    views = [PosedScan(each.scan, each.pose) for each in scans if each.pose is not None]
    if not views:
        raise DataError(
            f"class {name!r} is too thin or too scattered for a 3D model: it covers hardly a pixel"
        )
    surface = fuse_exact(views)
    return _shape_of(surface, box_around(surface.points))


class _Shown(NamedTuple):
    shape: Shape
    poses: dict[int, Array]  # by the sample's number


def _from_showing(scans: Sequence[_Scanned], known: Shape | None, progress: Progress) -> _Shown | None:
    poses = register([each.scan for each in scans], progress) if scans else {}
    if len(poses) < (1 if known else _FEWEST_SHOWN):
        return None
    views = [PosedScan(scans[at].scan, pose) for at, pose in poses.items()]
    surface = fuse_measured(views)
    frame = pose_of_known(known, surface, views) if known else middle_and_axes(surface.points, _STRAYS)
    if frame is None:
        return None
    surface, axes = surface.moved(inverse(frame)), np.eye(3)
    if known:
        surface, axes = filled_in(known.surface, surface), known.box.pose[:3, :3].T
    shape = _shape_of(surface, box_along(axes, surface.points, _STRAYS))
    return _Shown(shape, {scans[at].number: pose @ frame for at, pose in poses.items()})


def _shape_of(surface: Surface, box: OrientedBox) -> Shape:
    sides = sides_of(surface, box.pose[:3, 3], float(np.linalg.norm(box.size)))
    return Shape(surface, box, sides, symmetry_of(surface, box.pose[:3, :3].T))


def _with_pose(sample: Sample, pose: Array) -> Photo:
    photo = sample.load()
    return replace(photo, objects=(replace(photo.objects[0], pose=pose),))


def _warning(fitted: int, views: int, is_known: bool) -> str | None:
    if not fitted and is_known:
        return (
            "the new views do not fit its 3D model, which stays as it was; show known sides with the new ones"
        )
    if not fitted:
        return "its views with depth do not fit together, so it has no 3D model; turn it more slowly"
    if fitted < _MOSTLY * views:
        return f"only {fitted} of its {views} views with depth fit together, so its 3D model may lack sides"
    return None
