"""From views with depth to a class's 3D model: scans -> their poses -> a surface -> a `Shape`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dasc_ros.errors import DataError
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.geometry.rigid import inverse, moved
from dasc_ros.learning.segmentation.in_depth import object_in_depth
from dasc_ros.learning.segmentation.pictures import enlarged
from dasc_ros.learning.shapes.frames import box_along, box_around, middle_and_axes
from dasc_ros.learning.shapes.fusion import PosedScan, filled_in, fuse_exact, fuse_measured, spacing_of
from dasc_ros.learning.shapes.known_frame import pose_of_known
from dasc_ros.learning.shapes.registration import register
from dasc_ros.learning.shapes.scans import Scan, scan_of
from dasc_ros.learning.shapes.sides import sides_of
from dasc_ros.learning.shapes.symmetry import symmetry_of
from dasc_ros.pose.shape import Shape, Surface
from dasc_ros.records import Array, Dataset, Instance, OrientedBox, Photo, Progress, Sample
from dasc_ros.threads import map_in_order

_MOST_POSED = 48  # views that are fused: each point of a mesh is then in a dozen
_MOST_SHOWN = 160  # views that are registered, which costs their number squared
_FEWEST_SHOWN = 3
_MOSTLY = 0.75
_OPEN = 0.25  # the length of the mean normal: 0 for a closed surface, and 0.5 for half a ball
_STRAYS = 0.001  # of a measured surface's points, past each face of its box


class LearnedShapes(NamedTuple):
    dataset: Dataset  # whose objects have a pose wherever one was found
    shapes: dict[str, Shape]  # those that are new or changed
    reframed: set[str]  # the classes among them whose frame is new, so that no earlier view fits it
    warnings: dict[str, str]


class _Scanned(NamedTuple):
    number: int  # of the sample
    scan: Scan
    pose: Array | None  # if it was given
    small_mask: Array | None  # if the photo had none, and the depth gave it


class _Shown(NamedTuple):
    shape: Shape
    views: list[_Scanned]  # those that fit, with their poses


def learn_shapes(dataset: Dataset, known: Mapping[str, Shape], progress: Progress) -> LearnedShapes:
    """Views with poses, such as a mesh's, make a class's model anew. Others extend its `known` one."""
    samples = list(dataset.samples)
    learned = LearnedShapes(replace(dataset, samples=samples), {}, set(), {})
    for name, numbers in _with_depth(samples).items():
        posed = [at for at in numbers if samples[at].has_pose]
        numbers = _spread(posed, _MOST_POSED) if posed else _spread(numbers, _MOST_SHOWN)
        scanning = map_in_order(lambda at: _scanned(samples[at], at), numbers)
        scans = [each for each in progress(scanning, f"Measuring {name}", len(numbers)) if each]
        if posed:
            learned.shapes[name] = _from_poses(scans, name)
            learned.reframed.add(name)
            continue
        shown = _from_showing(scans, known.get(name), progress)
        if shown:
            learned.shapes[name] = shown.shape
            for at, _, pose, small_mask in shown.views:
                load = partial(_load_posed, samples[at], pose, small_mask)
                samples[at] = replace(samples[at], load=load, has_pose=True)
        if warning := _warning(shown, len(numbers), name in known):
            learned.warnings[name] = warning
    return learned


def _with_depth(samples: Sequence[Sample]) -> dict[str, list[int]]:
    numbers: dict[str, list[int]] = {}
    for at, sample in enumerate(samples):
        if sample.has_depth and len(sample.labels) == 1:
            numbers.setdefault(sample.labels[0], []).append(at)
    return numbers


def _spread(numbers: list[int], most: int) -> list[int]:
    return numbers[:: -(-len(numbers) // most)]


def _scanned(sample: Sample, number: int) -> _Scanned | None:
    photo = sample.load()
    small_mask = object_in_depth(photo) if photo.objects[0].box is None else None
    instance = _outlined(photo, small_mask)
    scan = scan_of(photo, instance)
    return _Scanned(number, scan, instance.pose, small_mask) if scan else None


def _outlined(photo: Photo, small_mask: Array | None) -> Instance:
    if small_mask is None:
        return photo.objects[0]
    mask = enlarged(small_mask, photo.image.shape)
    return replace(photo.objects[0], box=mask_box(mask), mask=mask)


def _load_posed(sample: Sample, pose: Array | None, small_mask: Array | None) -> Photo:
    photo = sample.load()
    return replace(photo, objects=(replace(_outlined(photo, small_mask), pose=pose),))


def _from_poses(scans: Sequence[_Scanned], name: str) -> Shape:
    views = [PosedScan(each.scan, each.pose) for each in scans if each.pose is not None]
    if not views:
        raise DataError(f"class {name!r} is too thin or scattered for a 3D model: it hardly covers a pixel")
    surface = fuse_exact(views)
    return _shape_of(surface, box_around(surface.points))


def _from_showing(scans: Sequence[_Scanned], known: Shape | None, progress: Progress) -> _Shown | None:
    poses = register([each.scan for each in scans], progress) if scans else {}
    if len(poses) < (1 if known else _FEWEST_SHOWN):
        return None
    views = [PosedScan(scans[at].scan, pose) for at, pose in poses.items()]
    surface = fuse_measured(views)
    frame = pose_of_known(known, surface, views) if known else middle_and_axes(surface.points, _STRAYS)
    if frame is None:
        return None
    axes = known.box.pose[:3, :3].T if known else np.eye(3)
    surface = _without_strays(surface.moved(inverse(frame)), axes)
    if known:
        surface = filled_in(known.surface, surface)
    shape = _shape_of(surface, box_along(axes, surface.points, _STRAYS))
    return _Shown(shape, [scans[at]._replace(pose=pose @ frame) for at, pose in poses.items()])


def _without_strays(surface: Surface, axes: Array) -> Surface:
    """The few points well past its box are what is left of fingers."""
    box = box_along(axes, surface.points, _STRAYS)
    beyond = np.abs(moved(surface.points, inverse(box.pose))) - box.size / 2
    return surface[beyond.max(axis=1) < spacing_of(surface.points) / 2]


def _shape_of(surface: Surface, box: OrientedBox) -> Shape:
    sides = sides_of(surface, box.pose[:3, 3], float(np.linalg.norm(box.size)))
    return Shape(surface, box, sides, symmetry_of(surface, box.pose[:3, :3].T))


def _warning(shown: _Shown | None, views: int, is_known: bool) -> str | None:
    if not shown and is_known:
        return "the new views do not fit its 3D model, which stays as it was; show a known side among them"
    if not shown:
        return "its views with depth do not fit together, so it has no 3D model; turn it more slowly"
    if len(shown.views) < _MOSTLY * views:
        return f"only {len(shown.views)} of its {views} views with depth fit, so its 3D model may lack sides"
    if np.linalg.norm(shown.shape.surface.normals.mean(axis=0, dtype=float)) > _OPEN:
        return "its 3D model lacks whole sides, so its box may be too small; show those too"
    return None
