"""A picture to learn from, with its objects."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.features.patches.pictures import picture_of, without_colour
from dasc_ros.features.sift.pyramid import working_scale
from dasc_ros.learning.segmentation.in_box import mask_in_box
from dasc_ros.records import Array, Sample
from dasc_ros.settings.method import FeatureSettings

NOBODY, IGNORED = -1, -2


class Origin(NamedTuple):
    label: str
    photo: int  # its checksum


@dataclass(frozen=True, eq=False)
class Scene:
    picture: Array  # BGR, as the network sees it
    owners: Array  # int16, for each pixel: the object that shows there, NOBODY or IGNORED
    origins: tuple[Origin, ...]  # of the objects
    boxes: Array  # (objects, 4), with the parts that pasted things hide


def empty_scene(picture: Array) -> Scene:
    return Scene(picture, np.full(picture.shape[:2], NOBODY, np.int16), (), np.zeros((0, 4)))


def scene_of(sample: Sample, settings: FeatureSettings) -> Scene:
    photo = sample.load()
    picture = picture_of(photo.image, working_scale(photo.image.shape, settings))
    size = picture.shape[1::-1]
    to_picture = np.tile(np.divide(size, photo.image.shape[1::-1]), 2)
    owners = np.full(picture.shape[:2], NOBODY, np.int16)
    for each in photo.ignored:
        left, top, right, bottom = np.multiply(each.box or (0, 0, 0, 0), to_picture).clip(0).astype(int)
        owners[top:bottom, left:right] = IGNORED
    boxes = np.array([each.box for each in photo.objects], np.float64).reshape(-1, 4)
    for number in np.argsort(-(boxes[:, 2:] - boxes[:, :2]).prod(axis=1)):  # the small stand in front
        mask = photo.objects[number].mask
        mask = mask_in_box(photo.image, tuple(boxes[number])) if mask is None else mask
        owners[cv2.resize(mask.astype(np.uint8) * 255, size) > 127] = number
    origins = tuple(Origin(each.label, sample.checksum) for each in photo.objects)
    picture = picture if settings.colour_weight else without_colour(picture)
    return Scene(picture, owners, origins, boxes * to_picture)
