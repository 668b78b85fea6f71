"""Turns a photo into what the detector keeps of it: a view of each object, and background features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from dasc_ros.detection.catalogue import OUTLINE_POINTS, quantised
from dasc_ros.detection.fitting import compose
from dasc_ros.detection.templates import COVERAGE, SIDE, packed, sample_template
from dasc_ros.features.sift.extraction import Whitening, embed, measure, measure_at, pyramid_of
from dasc_ros.features.sift.keypoints import ANGLE, SIZE, find_keypoints
from dasc_ros.features.sift.pyramid import Pyramid, build_pyramid
from dasc_ros.learning.cutouts import Cutout, cut_out, pasted, random_tilt, relit, warped
from dasc_ros.records import Array, Photo
from dasc_ros.settings.method import MethodSettings

_COPY_FEATURES = 250  # in a view, and in each of its copies
_TEMPLATE_MARGIN = 1.15  # a template also shows the object's edge
_CLEARANCE = 5  # pixels between an object and the background's features


@dataclass(frozen=True, eq=False)
class View:
    """The arrays are those of `Catalogue`, for one view and its copies."""

    descriptors: Array
    keypoints: Array
    outline: Array
    grid: Array
    template: Array
    inner_features: int  # on its surface, not its outline, and without the copies


@dataclass(frozen=True, eq=False)
class StudiedPhoto:
    views: list[tuple[str, View]]  # with their classes
    background: Array  # int8 descriptors


def study_photo(
    photo: Photo,
    scenes: Sequence[Array],
    background_features: int,
    whitening: Whitening | None,
    settings: MethodSettings,
    random: np.random.Generator,
) -> StudiedPhoto:
    """`scenes` are images to put behind the views' copies."""
    cutouts = [(each.label, cut_out(photo.image, each)) for each in photo.objects]
    views = [
        (label, _study_view(each, scenes, whitening, settings, random)) for label, each in cutouts if each
    ]
    pyramid = pyramid_of(photo.image, settings)
    keypoints = find_keypoints(pyramid, settings, _clear_of_objects(photo, pyramid.size))
    measured = measure_at(
        pyramid, keypoints[random.permutation(len(keypoints))[:background_features]], settings
    )
    descriptors = embed(measured, whitening, settings)
    return StudiedPhoto([each for each in views if len(each[1].descriptors)], quantised(descriptors))


def _clear_of_objects(photo: Photo, size: tuple[int, int]) -> Array:
    taken = np.zeros(photo.image.shape[:2], np.uint8)
    for each in photo.objects:
        left, top, right, bottom = np.rint(each.box or (0, 0, *taken.shape[::-1])).clip(0).astype(int)
        window = np.s_[top:bottom, left:right]
        taken[window] |= True if each.mask is None else each.mask[window]
    in_pyramid = cv2.resize(taken, size, interpolation=cv2.INTER_NEAREST)
    return cv2.dilate(in_pyramid, np.ones((3, 3)), iterations=_CLEARANCE) == 0


def _study_view(
    cutout: Cutout,
    scenes: Sequence[Array],
    whitening: Whitening | None,
    settings: MethodSettings,
    random: np.random.Generator,
) -> View:
    outline, pose = _outline(cutout.mask)
    pyramid = build_pyramid(cutout.image, colour=settings.colour_weight > 0)
    grid, template = _template(pyramid, cutout.mask, outline, pose)
    settings = replace(settings, max_features=min(settings.max_features, _COPY_FEATURES))
    measured = measure(pyramid, settings, cutout.mask)
    descriptors, keypoints = [embed(measured, whitening, settings)], [_in_view(measured.keypoints, pose)]
    inner = _inner_corners(pyramid, cutout.mask, settings)
    for number in range(settings.copies):
        copy, mapping = warped(cutout, random_tilt(random, number))
        is_pasted = copy.is_outlined and number % 2 == 0
        image = pasted(copy, _part_of(scenes, copy.mask.shape, random)) if is_pasted else copy.image
        pyramid = build_pyramid(relit(image, random), colour=settings.colour_weight > 0)
        measured = measure(pyramid, settings, copy.mask)
        descriptors.append(embed(measured, whitening, settings))
        keypoints.append(_in_view(measured.keypoints, mapping @ np.r_[pose, [[0, 0, 1]]]))
    return View(
        quantised(np.concatenate(descriptors)), np.concatenate(keypoints), outline, grid, template, inner
    )


def _inner_corners(pyramid: Pyramid, mask: Array, settings: MethodSettings) -> int:
    corners = find_keypoints(pyramid, settings, mask, clear_only=True)
    x, y = corners[:, :2].T.astype(int)
    return int(np.count_nonzero(cv2.distanceTransform(mask, cv2.DIST_L1, 3)[y, x] > corners[:, SIZE] / 3))


def _part_of(scenes: Sequence[Array], shape: tuple[int, ...], random: np.random.Generator) -> Array:
    scene = scenes[int(random.integers(len(scenes)))]
    x, y = random.integers(np.maximum(np.subtract(scene.shape[1::-1], shape[::-1]), 1))
    shift = np.array([[1.0, 0, -x], [0, 1, -y]])
    return cv2.warpAffine(scene, shift, shape[::-1], flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)


def _outline(mask: Array) -> tuple[Array, Array]:
    """The mask's outermost points in evenly spread directions, in the view's units; and the view's pose."""
    hull = cv2.convexHull(cv2.findNonZero(mask)).reshape(-1, 2) + 0.5
    angles = np.linspace(0, 2 * np.pi, OUTLINE_POINTS, endpoint=False)
    directions = np.stack([np.cos(angles), np.sin(angles)])
    outline = (hull[np.argmax(hull @ directions, axis=0)] + directions.T / 2).astype(np.float32)
    moments = cv2.moments(outline)
    size, (x, y) = moments["m00"] ** 0.5, (moments[name] / moments["m00"] for name in ("m10", "m01"))
    return ((outline - (x, y)) / size).astype(np.float32), np.array([[size, 0, x], [0, size, y]])


def _template(pyramid: Pyramid, mask: Array, outline: Array, pose: Array) -> tuple[Array, Array]:
    corners = cv2.boxPoints(cv2.minAreaRect(outline))
    steps = (corners[[1, 3]] - corners[0]) * _TEMPLATE_MARGIN / SIDE
    grid = np.ascontiguousarray(np.c_[steps.T, corners.mean(axis=0)], np.float64)
    template, placement = np.zeros((4, SIDE * SIDE), np.float32), np.empty((2, 3))
    compose(pose, grid, placement)
    sample_template(pyramid.planes, pyramid.levels, 3 if pyramid.has_colour else 1, placement, template)
    coverage = build_pyramid(mask * 255, colour=False)
    sample_template(coverage.planes, coverage.levels, 1, placement, template[COVERAGE:])
    return grid, packed(template)


def _in_view(keypoints: Array, pose: Array) -> Array:
    """Keypoints of an image that shows the view at `pose`, in the view's own units."""
    linear, result = pose[:, :2], np.empty(keypoints.shape, np.float16)
    result[:, :2] = (keypoints[:, :2] - pose[:, 2]) @ np.linalg.inv(linear).T
    result[:, SIZE] = keypoints[:, SIZE] / np.sqrt(np.linalg.det(linear))
    # The angle is a gradient's, and gradients go back by the transpose.
    dx, dy = linear.T @ np.stack([np.cos(keypoints[:, ANGLE]), np.sin(keypoints[:, ANGLE])])
    result[:, ANGLE] = np.arctan2(dy, dx)
    return result
