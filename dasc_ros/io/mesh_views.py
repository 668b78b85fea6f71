"""Photos of a mesh from all sides, each with its depth, camera and pose. They are rendered when loaded."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.geometry.boxes import mask_box
from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.geometry.rendering import Light, Mesh, render
from dasc_ros.geometry.rigid import looking_along, pose_of, rotation_about, spread_directions
from dasc_ros.io.images import decode_bytes, encode_image
from dasc_ros.records import Array, Instance, Photo, Sample

DIRECTIONS = spread_directions(96)  # 21 degrees apart: along which each view looks, in the mesh's frame

_SIZE = (640, 480)
_DISTANCE = 3.5  # in diameters: about where a camera sees a thing that a robot will take
_PIXELS_ACROSS = (230, 310)  # the diameter in a view; studying shrinks larger objects anyway


class _Rendered(NamedTuple):
    """A view in an eighth of a megabyte: training loads it several times, and rendering takes far longer."""

    jpeg: bytes
    mask: Array  # packed bits
    depths: Array  # float16, of the mask's pixels: in diameters from the mesh's middle
    camera: Intrinsics
    pose: Array


def mesh_views(mesh: Mesh, name: str, source: str) -> list[Sample]:
    loads = (
        partial(_load, cache(partial(_rendered, mesh, at)), mesh.diameter, name)
        for at in range(len(DIRECTIONS))
    )
    return [
        Sample(f"{source}#{at}", (name,), load, has_depth=True, has_pose=True)
        for at, load in enumerate(loads)
    ]


def _load(rendered: Callable[[], _Rendered], diameter: float, name: str) -> Photo:
    view, (width, height) = rendered(), _SIZE
    mask = np.unpackbits(view.mask).view(bool).reshape(height, width)
    depth = np.full(mask.shape, np.nan, np.float32)
    depth[mask] = (view.depths.astype(np.float32) + _DISTANCE) * diameter
    box = mask_box(mask) or (0, 0, 1, 1)  # a sheet may vanish when it is seen edge on
    objects = (Instance(name, box, mask, view.pose),)
    return Photo(decode_bytes(view.jpeg, name), objects, depth=depth, camera=view.camera)


def _random_light(random: np.random.Generator) -> Light:
    """A lamp somewhere on the camera's side of the object, in a bright room."""
    towards = random.normal((0, 0, -1), (0.7, 0.7, 0.1))
    x, y, z = (towards / np.linalg.norm(towards)).tolist()
    ambient = random.uniform(0.5, 0.8)
    return Light((x, y, z), ambient, random.uniform(1.0, 1.25) - ambient, random.uniform(0, 0.12))


def _rendered(mesh: Mesh, number: int) -> _Rendered:
    random = np.random.default_rng(number)
    roll = rotation_about((0, 0, random.uniform(0, 2 * np.pi)))
    rotation = roll @ looking_along(DIRECTIONS[number])
    pose = pose_of(rotation, (0, 0, _DISTANCE * mesh.diameter) - rotation @ mesh.bounds.mean(axis=0))
    focal, (width, height) = _DISTANCE * random.uniform(*_PIXELS_ACROSS), _SIZE
    camera = Intrinsics(
        np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]), _SIZE
    )
    shades = random.uniform(30, 225) + random.normal(0, 20, (3, 4, 1)) + random.normal(0, 10, 3)
    image = cv2.resize(shades.clip(0, 255).astype(np.uint8), _SIZE)
    depth = np.full((height, width), np.inf, np.float32)
    mask = render(mesh, pose, camera, _random_light(random)).draw_on(image, depth)
    depths = (depth[mask] / mesh.diameter - _DISTANCE).astype(np.float16)
    return _Rendered(encode_image(image, ".jpg"), np.packbits(mask), depths, camera, pose)
