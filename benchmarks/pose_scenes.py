"""What the pose benchmarks share: frames with true poses, real or rendered, and the errors of a pose."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from dasc_ros import Intrinsics
from dasc_ros.geometry.rendering import Mesh
from dasc_ros.geometry.rigid import moved
from dasc_ros.io.files import entries, files_under
from dasc_ros.io.images import read_image
from dasc_ros.io.meshes import MeshFile, is_mesh
from dasc_ros.io.photo_depth import read_depth
from dasc_ros.records import Array, Instance, Photo
from tools.rendering.posed import heap

_IN_A_HEAP = 5
_WORST = 0.1  # metres


def read_meshes(root: Path) -> dict[str, Mesh]:
    return {
        folder.name: MeshFile(next(filter(is_mesh, files_under(folder))), folder).mesh
        for folder in entries(root)
    }


def real_frames(folder: Path) -> Iterator[Photo]:
    """`poses.json` gives each image's name a `K`, and `poses` by class. Some have a `NAME_depth.png`."""
    for name, frame in json.loads((folder / "poses.json").read_text()).items():
        image, depth = read_image(folder / f"{name}.jpg"), folder / f"{name}_depth.png"
        objects = [Instance(label, pose=np.array(pose)) for label, pose in frame["poses"].items()]
        camera = Intrinsics(frame["K"], image.shape[1::-1])
        yield Photo(image, tuple(objects), depth=read_depth(depth) if depth.exists() else None, camera=camera)


def rendered_frames(meshes: Mapping[str, Mesh], backgrounds: Path, seeds: range) -> Iterator[Photo]:
    """Heaps before the photos in a folder. Every other photo is blurred into a bare table."""
    photos = entries(backgrounds)
    for seed in seeds:
        random = np.random.default_rng(seed)
        background = read_image(photos[random.integers(len(photos))])
        if seed % 2:
            background = cv2.resize(background, (6, 5), interpolation=cv2.INTER_AREA)
        names = random.permutation(sorted(meshes))[:_IN_A_HEAP].tolist()
        yield heap({name: _as_made(meshes[name], random) for name in names}, background, random)


def _as_made(mesh: Mesh, random: np.random.Generator) -> Mesh:
    """No real thing is quite its mesh: its size is a little off, and every third is partly reprinted."""
    middle, stretch, parts = mesh.bounds.mean(axis=0), random.normal(1, 0.012, 3), []
    for part in mesh.parts:
        height, width = part.texture.shape[:2]
        is_new = cv2.resize(random.random((7, 7)), (width, height)) > random.choice([1, 1, 0.55])
        elsewhere = np.roll(part.texture, random.integers(height // 8 + 1, size=2), (0, 1))
        texture = np.where(is_new[..., None], elsewhere, part.texture)
        parts.append(part._replace(vertices=middle + (part.vertices - middle) * stretch, texture=texture))
    return Mesh(tuple(parts))


class Errors(NamedTuple):
    """Mean distances between an object's points at two poses, in metres."""

    add: float = np.inf  # from each point to itself
    add_s: float = np.inf  # to the nearest, which forgives symmetry


def errors_of(points: Array, truth: Array, found: Array | None) -> Errors:
    if found is None:
        return Errors()
    true, posed = moved(points, truth), moved(points, found)
    return Errors(np.linalg.norm(true - posed, axis=1).mean(), KDTree(posed).query(true)[0].mean())


def area_under_curve(distances: Array) -> float:
    """Of the accuracy at thresholds from 0 to 10 cm, in percent."""
    return float(100 * np.clip(1 - np.asarray(distances) / _WORST, 0, 1).mean())
