"""Meshes at known poses, as an RGB-D camera would see them: in a heap, or turned in a hand."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from dasc_ros.geometry.boxes import mask_box
from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.geometry.rendering import Light, Mesh, render
from dasc_ros.geometry.rigid import moved, pose_of, rotation_about
from dasc_ros.records import Array, Instance, Photo
from tools.rendering.scenes import VGA, backdrop, camera_matrix
from tools.rendering.showing import hold_in_hand, photograph, with_shadow

_LEAST_VISIBLE = 0.4


def pose_at(mesh: Mesh, rotation: Array, middle: Array) -> Array:
    return pose_of(rotation, middle - rotation @ mesh.bounds.mean(axis=0))


def draw(meshes: Mapping[str, Mesh], poses: Mapping[str, Array], background: Array | None = None) -> Photo:
    """A clean frame with exact depth, in front of a wall."""
    image = (backdrop() if background is None else background).copy()
    size = image.shape[1::-1]
    camera, depth = Intrinsics(camera_matrix(size), size), np.full(image.shape[:2], 1.5, np.float32)
    return Photo(image, _drawn(meshes, poses, camera, Light(), image, depth), depth=depth, camera=camera)


def heap(meshes: Mapping[str, Mesh], background: Array, random: np.random.Generator) -> Photo:
    """The meshes at any rotation, before a slanted wall and often before each other, in a harsh light."""
    focal = random.uniform(550, 1100)
    camera = Intrinsics([[focal, 0, 319.5], [0, focal, 239.5], [0, 0, 1]], VGA)
    distance = focal * np.mean([mesh.diameter for mesh in meshes.values()]) / random.uniform(170, 300)
    poses, wall = {}, 0.0
    for name, mesh in meshes.items():
        pixel = random.uniform((100, 70), (540, 410))
        (middle,) = camera.points(pixel, distance * random.uniform(0.85, 1.15))
        poses[name] = pose_at(mesh, Rotation.from_quat(random.normal(size=4)).as_matrix(), middle)
        points = np.concatenate([moved(part.vertices, poses[name]) for part in mesh.parts])
        wall = max(wall, (points[:, 2] + 0.6 * points[:, 1]).max())
    slopes = 1 + 0.6 * (np.arange(VGA[1], dtype=np.float32)[:, None] - 239.5) / focal
    depth = np.tile(wall / slopes, (1, VGA[0])).astype(np.float32)
    towards = random.normal((0, -0.4, -0.7), 0.5)
    towards = tuple((towards / np.linalg.norm(towards)).tolist())
    light = Light(towards, random.uniform(0.3, 0.7), random.uniform(0.3, 0.8), random.uniform(0, 0.3))
    image = cv2.resize(background, VGA)
    objects = _drawn(meshes, poses, camera, light, image, depth)
    image = with_shadow(
        image, np.any([np.zeros(depth.shape, bool), *(each.mask for each in objects)], axis=0)
    )
    return Photo(_developed(image, random), objects, depth=measured(depth, random), camera=camera)


def _drawn(
    meshes: Mapping[str, Mesh],
    poses: Mapping[str, Array],
    camera: Intrinsics,
    light: Light,
    image: Array,
    depth: Array,
) -> tuple[Instance, ...]:
    """Draws into `image` and `depth`, and returns the objects of which enough shows."""
    renderings = {name: render(meshes[name], pose, camera, light) for name, pose in poses.items()}
    masks: dict[str, Array] = {}
    for name, rendering in renderings.items():
        mask = rendering.draw_on(image, depth)
        masks = {other: each & ~mask for other, each in masks.items()} | {name: mask}
    return tuple(
        Instance(name, mask_box(mask), mask, poses[name])
        for name, mask in masks.items()
        if mask.sum() > _LEAST_VISIBLE * renderings[name].coverage.sum()
    )


def _developed(image: Array, random: np.random.Generator) -> Array:
    """Another camera's colours, contrast, focus and noise than the mesh's texture was taken with."""
    saturation = np.exp(random.normal(0, 0.3))
    mixing = np.exp(random.normal(0, 0.08, (3, 1))) * (saturation * np.eye(3) + (1 - saturation) / 3)
    curve = 255 * random.uniform(0.7, 1.3) * np.linspace(0, 1, 256) ** np.exp(random.normal(0.1, 0.25))
    image = cv2.LUT(cv2.transform(image, mixing), curve.clip(0, 255).astype(np.uint8))
    return photograph(
        cv2.GaussianBlur(image, (0, 0), random.uniform(0.4, 1.5)), random, 0, random.uniform(1, 8)
    )


def measured(depth: Array, random: np.random.Generator, holes: float = 0.1) -> Array:
    """Errors of 3 mm at a metre, in patches and pixel by pixel; ragged edges; holes; whole millimetres."""
    height, width = depth.shape

    def patches(side: int) -> Array:
        coarse = random.standard_normal((height // side, width // side), np.float32)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)

    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    depth = cv2.remap(
        depth, x + patches(6), y + patches(6), cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )
    is_steep = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0.02 * depth
    depth = np.round(depth + 0.0025 * depth**2 * (patches(1) + patches(8)), 3)
    gaps = patches(20)
    depth[(gaps < np.quantile(gaps[::4, ::4], holes)) | (is_steep & (gaps < 0.5))] = np.nan
    return depth


@dataclass(frozen=True, eq=False)
class Showing:
    """A hand turns a mesh before a fixed camera: once about the vertical, and once head over heels."""

    mesh: Mesh
    room: Array
    frames: int = 100
    seed: int = 0

    def __iter__(self) -> Iterator[Photo]:
        """Five frames of the empty room come first. The others hold the true mask and pose."""
        random = np.random.default_rng(self.seed)
        camera = Intrinsics(camera_matrix(), VGA)
        distance = max(0.4, 2.2 * self.mesh.diameter)  # depth cameras see nothing nearer
        first = rotation_about(random.normal(0, 0.25, 3))
        for number in range(-5, self.frames):
            image, depth, objects = self.room.copy(), np.full(VGA[::-1], 1.6, np.float32), ()
            if number >= 0:
                pitch, yaw = 2 * np.pi * np.clip(2 * number / self.frames - np.array([1, 0]), 0, 1)
                turn = rotation_about((pitch, 0, 0)) @ rotation_about((0, yaw, 0))
                wobble = np.sin(number / self.frames * np.array([11, 17, 7]))
                rotation = rotation_about(0.15 * wobble) @ turn @ first
                pose = pose_at(self.mesh, rotation, 0.015 * wobble + (0, 0, distance))
                mask = render(self.mesh, pose, camera, Light()).draw_on(image, depth)
                image, hand = hold_in_hand(image, mask)
                depth[hand] = _hand_depth(depth, mask, hand)[hand]
                objects = (Instance("", mask_box(mask & ~hand), mask & ~hand, pose),)
            yield Photo(
                photograph(image, random, drift=0.04), objects, depth=measured(depth, random), camera=camera
            )


def _hand_depth(depth: Array, held: Array, hand: Array) -> Array:
    """Fingers lie on the object, and the arm goes on from its rim."""
    _, nearest = cv2.distanceTransformWithLabels(
        (~held).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    thickness = cv2.distanceTransform(hand.view(np.uint8), cv2.DIST_L2, 3)
    return depth[held][nearest - 1] - 0.004 * np.sqrt(np.minimum(thickness, 12))
