"""What a collage starts from: parts of four photos side by side, with generated clutter among them."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from dasc_ros.features.patches.pictures import USUAL_SIZE
from dasc_ros.features.sift.pyramid import rescaled
from dasc_ros.learning.clutter import dead_leaves
from dasc_ros.learning.patches.scenes import IGNORED, NOBODY, Origin, Scene, empty_scene
from dasc_ros.records import Array

_CLUTTER_SHARE = 0.1  # of the parts, if there are photos to use
_ZOOMS = (0.45, 1.5)
_SIZES = (50, 200)  # the root of a box's area, towards which a part is zoomed
_LEAST_SHOWN = 0.4  # of an object's box; with less it is neither object nor background
_FLAT = 2  # grey levels: surroundings that vary less are a studio's, and teach nothing


def backdrop(scenes: Sequence[Scene], random: np.random.Generator) -> Scene:
    width, height = USUAL_SIZE
    whole = empty_scene(np.empty((height, width, 3), np.uint8))
    x, y = (random.uniform(0.35, 0.65, 2) * USUAL_SIZE).astype(int).tolist()
    origins: list[Origin] = []
    boxes = []
    for left, top, right, bottom in (0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height):
        source, size = scenes[int(random.integers(len(scenes)))], (right - left, bottom - top)
        if _is_studio(source) or random.random() < _CLUTTER_SHARE:
            part = empty_scene(_clutter(size, random))
        else:
            part = _part_of(_turned(source, random), size, random)
        whole.picture[top:bottom, left:right] = part.picture
        whole.owners[top:bottom, left:right] = part.owners + len(origins) * (part.owners >= 0)
        origins += part.origins
        boxes.append(part.boxes + np.tile((left, top), 2))
    return Scene(whole.picture, whole.owners, tuple(origins), np.concatenate(boxes))


def texture(size: tuple[int, int], random: np.random.Generator) -> Array:
    """Something that is no taught object."""
    if random.random() < 0.4:
        return dead_leaves(random)[: size[1], : size[0]]
    photo = _stock_photos()[random.integers(2)][..., random.permutation(3)]
    centre = random.uniform(0.2, 0.8, 2) * photo.shape[1::-1]
    turn = cv2.getRotationMatrix2D(centre.tolist(), random.uniform(0, 360), random.uniform(0.7, 2.5))
    mapping = np.c_[turn[:, :2], turn[:, 2] + (np.divide(size, 2) - centre)]
    return cv2.warpAffine(photo, mapping, size, borderMode=cv2.BORDER_REFLECT)


@cache
def _stock_photos() -> list[Array]:
    """Two real photos that come with scikit-learn: the network tells drawn clutter from photos at once."""
    from sklearn.datasets import load_sample_images

    return [np.ascontiguousarray(image[..., ::-1]) for image in load_sample_images().images]


def _clutter(size: tuple[int, int], random: np.random.Generator) -> Array:
    picture = texture(size, random)
    if random.random() < 0.5:  # or the objects would never get the small patches that they do on a table
        return cv2.resize(rescaled(picture, random.uniform(0.01, 0.1)), size)
    return picture


def _is_studio(scene: Scene) -> bool:
    surroundings = scene.picture[::8, ::8][scene.owners[::8, ::8] == NOBODY]
    return len(surroundings) < 200 or np.median(abs(surroundings - np.median(surroundings, axis=0))) < _FLAT


def _turned(scene: Scene, random: np.random.Generator) -> Scene:
    """Perhaps on its side, and perhaps mirrored: the network reads no print."""
    picture, owners, boxes = scene.picture, scene.owners, scene.boxes
    if random.random() < 0.3:
        picture, owners, boxes = picture.swapaxes(0, 1), owners.T, boxes[:, [1, 0, 3, 2]]
    if random.random() < 0.5:
        width = picture.shape[1]
        picture, owners = picture[:, ::-1], owners[:, ::-1]
        boxes = np.c_[width - boxes[:, 2], boxes[:, 1], width - boxes[:, 0], boxes[:, 3]]
    return Scene(np.ascontiguousarray(picture), np.ascontiguousarray(owners), scene.origins, boxes)


def _part_of(scene: Scene, size: tuple[int, int], random: np.random.Generator) -> Scene:
    """A zoomed window of this size, near one of the objects."""
    whole = np.array(scene.owners.shape[::-1])
    zoom, centre = random.uniform(*_ZOOMS), random.random(2) * whole
    if scene.origins:
        start, end = scene.boxes[random.integers(len(scene.boxes))].reshape(2, 2)
        wanted = np.exp(random.uniform(*np.log(_SIZES)))
        zoom, centre = np.clip(wanted / ((end - start).prod() + 1) ** 0.5, *_ZOOMS), (start + end) / 2
    picture = rescaled(scene.picture, max(zoom, *(size / whole)))
    zoomed = np.array(picture.shape[1::-1])
    corner = centre * zoomed / whole - random.uniform(0.3, 0.7, 2) * size
    x, y = corner.clip(0, zoomed - size).astype(int)
    window = np.s_[y : y + size[1], x : x + size[0]]
    owners = cv2.resize(scene.owners, zoomed.tolist(), interpolation=cv2.INTER_NEAREST_EXACT)[window]
    boxes = scene.boxes * np.tile(zoomed / whole, 2) - (x, y, x, y)
    shown = boxes.clip(0, size * 2)
    shown_areas, areas = ((each[:, 2:] - each[:, :2]).prod(axis=1) for each in (shown, boxes))
    is_kept = shown_areas > _LEAST_SHOWN * areas
    numbers = np.r_[np.where(is_kept, is_kept.cumsum() - 1, IGNORED), IGNORED, NOBODY].astype(np.int16)
    origins = tuple(each for each, kept in zip(scene.origins, is_kept, strict=True) if kept)
    return Scene(picture[window], numbers[owners], origins, shown[is_kept])
