"""Turns one object in a photo into a view: its hull, its template, and its own and its copies' features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.detection.detail import detail_of
from dasc_ros.detection.index import quantised, restored
from dasc_ros.detection.templates import COVERAGE, SIDE, packed, sample_template
from dasc_ros.detection.views import HULL_POINTS
from dasc_ros.features.sift.extraction import Whitening, embed, measure
from dasc_ros.features.sift.keypoints import ANGLE, SIZE, find_keypoints
from dasc_ros.features.sift.pyramid import Pyramid, build_pyramid
from dasc_ros.geometry.affine import compose
from dasc_ros.geometry.reliefs import Reliefs, relief_of
from dasc_ros.learning.cutouts import Cutout, pasted, random_tilt, relit, warped
from dasc_ros.learning.image_features import some_rows
from dasc_ros.records import Array, Instance, Photo
from dasc_ros.settings.method import MethodSettings

_COPY_FEATURES = 250  # in a view, and in each of its copies: about all the corners that a cutout has
_TEMPLATE_MARGIN = 1.15  # a template also shows the object's edge


class Surface(NamedTuple):
    """How much a photo shows of an object."""

    corners: int  # on it, not on its outline
    size: float  # the root of its area, in the photo's pixels
    brightness: float  # of the whole cutout's lightest twentieth, so that a black object is not "dark"


@dataclass(frozen=True, eq=False)
class ViewFeatures:
    """One view. The arrays are its rows of `Views` and of `FeatureIndex`."""

    label: str
    descriptors: Array
    keypoints: Array
    hull: Array
    grid: Array
    template: Array
    detail: Array
    photo: int = 0  # the checksum of the photo that it came from
    surface: Surface | None = None  # unknown for a view from a model
    relief: Reliefs | None = None  # if its pose is known


def describe_view(
    label: str,
    cutout: Cutout,
    scenes: Sequence[Array],
    whitening: Whitening | None,
    settings: MethodSettings,
    random: np.random.Generator,
) -> ViewFeatures:
    """`scenes` are images to put behind the view's copies."""
    settings = replace(settings, max_features=min(settings.max_features, _COPY_FEATURES))
    hull, to_cutout = hull_of(cutout.mask)
    pyramid = build_pyramid(cutout.image, colour=settings.colour_weight > 0)
    grid = _grid_around(hull)
    placement = np.empty((2, 3))
    compose(to_cutout, grid, placement)
    template = _template(pyramid, cutout.mask, placement)
    measured = measure(pyramid, settings, cutout.mask)
    descriptors = [embed(measured, whitening, settings)]
    keypoints = [_in_view(measured.keypoints, to_cutout)]
    for number in range(settings.copies):
        copy, to_copy = _copy_of(cutout, number, scenes, random)
        measured = measure(build_pyramid(copy.image, colour=settings.colour_weight > 0), settings, copy.mask)
        descriptors.append(embed(measured, whitening, settings))
        keypoints.append(_in_view(measured.keypoints, to_copy @ np.r_[to_cutout, [[0, 0, 1]]]))
    return ViewFeatures(
        label=label,
        descriptors=quantised(np.concatenate(descriptors)),
        keypoints=np.concatenate(keypoints),
        hull=hull,
        grid=grid,
        template=template,
        detail=detail_of(pyramid, placement, template),
        surface=_surface(cutout, pyramid, settings),
    )


def with_relief(view: ViewFeatures, photo: Photo, instance: Instance, cutout: Cutout) -> ViewFeatures:
    """If the object's pose is known, so is each feature's point on it."""
    if instance.pose is None or cutout.in_photo is None:
        return view
    start, stop = np.reshape(cutout.in_photo, (2, 2))
    to_photo = hull_of(cutout.mask)[1] * ((stop - start) / cutout.mask.shape[::-1])[:, None]
    to_photo[:, 2] += start
    return replace(view, relief=relief_of(photo, instance, to_photo))


def sample_descriptors(views: Sequence[ViewFeatures], settings: MethodSettings) -> Array:
    """Those that the views' dictionary learns from."""
    descriptors = np.concatenate([view.descriptors for view in views])
    return restored(some_rows(descriptors, settings.class_features, settings.seed))


def hull_of(mask: Array) -> tuple[Array, Array]:
    """The mask's outermost points in evenly spread directions, in the view's units; and the map to pixels."""
    corners = cv2.convexHull(cv2.findNonZero(mask)).reshape(-1, 2) + 0.5
    angles = np.linspace(0, 2 * np.pi, HULL_POINTS, endpoint=False)
    directions = np.stack([np.cos(angles), np.sin(angles)])
    hull = (corners[np.argmax(corners @ directions, axis=0)] + directions.T / 2).astype(np.float32)
    moments = cv2.moments(hull)
    size = moments["m00"] ** 0.5
    x, y = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    return ((hull - (x, y)) / size).astype(np.float32), np.array([[size, 0, x], [0, size, y]])


def _copy_of(
    cutout: Cutout, number: int, scenes: Sequence[Array], random: np.random.Generator
) -> tuple[Cutout, Array]:
    """Tilted and relit, and every other one before clutter; and the map from the cutout to it."""
    copy, to_copy = warped(cutout, random_tilt(random, number))
    is_pasted = copy.is_outlined and number % 2 == 0
    image = pasted(copy, _part_of(scenes, copy.mask.shape, random)) if is_pasted else copy.image
    return replace(copy, image=relit(image, random)), to_copy


def _part_of(scenes: Sequence[Array], shape: tuple[int, ...], random: np.random.Generator) -> Array:
    scene = scenes[int(random.integers(len(scenes)))]
    x, y = random.integers(np.maximum(np.subtract(scene.shape[1::-1], shape[::-1]), 1))
    shift = np.array([[1.0, 0, -x], [0, 1, -y]])
    return cv2.warpAffine(scene, shift, shape[::-1], flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)


def _surface(cutout: Cutout, pyramid: Pyramid, settings: MethodSettings) -> Surface:
    left, _, right, _ = cutout.in_photo or (0, 0, cutout.mask.shape[1], 0)
    size = np.sqrt(np.count_nonzero(cutout.mask)) * (right - left) / cutout.mask.shape[1]
    return Surface(
        _inner_corners(pyramid, cutout.mask, settings), size, np.quantile(cutout.image[::4, ::4], 0.95)
    )


def _inner_corners(pyramid: Pyramid, mask: Array, settings: MethodSettings) -> int:
    corners = find_keypoints(pyramid, settings, mask, clear_only=True)
    x, y = corners[:, :2].T.astype(int)
    return int(np.count_nonzero(cv2.distanceTransform(mask, cv2.DIST_L1, 3)[y, x] > corners[:, SIZE] / 3))


def _grid_around(hull: Array) -> Array:
    corners = cv2.boxPoints(cv2.minAreaRect(hull))
    steps = (corners[[1, 3]] - corners[0]) * _TEMPLATE_MARGIN / SIDE
    return np.ascontiguousarray(np.c_[steps.T, corners.mean(axis=0)], np.float64)


def _template(pyramid: Pyramid, mask: Array, placement: Array) -> Array:
    template = np.zeros((4, SIDE * SIDE), np.float32)
    sample_template(pyramid.planes, pyramid.levels, 3 if pyramid.has_colour else 1, placement, template)
    coverage = build_pyramid(mask * 255, colour=False)
    sample_template(coverage.planes, coverage.levels, 1, placement, template[COVERAGE:])
    return packed(template)


def _in_view(keypoints: Array, to_image: Array) -> Array:
    """An image's keypoints in the own units of the view that `to_image` maps onto it."""
    linear = to_image[:, :2]
    result = np.empty(keypoints.shape, np.float16)
    result[:, :2] = (keypoints[:, :2] - to_image[:, 2]) @ np.linalg.inv(linear).T
    result[:, SIZE] = keypoints[:, SIZE] / np.sqrt(np.linalg.det(linear))
    # The angle is a gradient's, and gradients go back by the transpose.
    dx, dy = linear.T @ np.stack([np.cos(keypoints[:, ANGLE]), np.sin(keypoints[:, ANGLE])])
    result[:, ANGLE] = np.arctan2(dy, dx)
    return result
