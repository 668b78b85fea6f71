"""Draws examples from a scene: patches for the proposer, and close looks for the outliner and the gallery."""

from typing import NamedTuple

import numpy as np

from dasc_ros.detection.patches.gallery import appearances
from dasc_ros.detection.patches.looks import (
    MASK_SIDE,
    Looks,
    by_patch,
    look_at,
    look_inputs,
    masks_of,
)
from dasc_ros.detection.patches.outlines import outlined_boxes
from dasc_ros.detection.patches.perceptron import Perceptron
from dasc_ros.detection.patches.proposals import contexts, propose, vote_for_boxes
from dasc_ros.detection.patches.verdicts import drawn_towards
from dasc_ros.features.patches.describer import PatchDescriber
from dasc_ros.features.patches.pictures import cropped
from dasc_ros.features.patches.projection import Projection
from dasc_ros.features.patches.quadtree import Patches
from dasc_ros.features.patches.weights import PATCH
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.learning.patches.examples import Examples
from dasc_ros.learning.patches.scenes import IGNORED, NOBODY, Origin, Scene
from dasc_ros.records import Array

_OBJECT_PATCHES, _BACKGROUND_PATCHES = 20, 70  # of each object, and of each scene
_ON_OBJECT = 0.45  # of the cover that the object gives its best patch: thin things fill none
_CLEAR = 0.9  # of a background patch
_OBJECT_LOOKS, _MISTAKEN_LOOKS = 12, 3  # in a scene, at most
_LEAST_PIXELS = 40
_BOX_ERRORS = (0.03, 0.14)  # of a side: about the proposer's on new photos
_MISTAKEN = 0.45  # a proposal that overlaps every object less
_OUTLINED = 0.35  # a look that overlaps its object more is to outline it
_SPOTS_SHARE = 0.5  # of a look's patches
_WRONG, _RIGHT = 0.3, 0.65  # overlaps between which a box counts as partly right


class Labelled(NamedTuple):
    examples: Examples
    labels: Array  # each one's class, or None


class SceneLooks(NamedTuple):
    """The close looks at one scene, kept until the outliner is fitted."""

    looks: Looks  # its features are float16
    origins: tuple[Origin, ...]
    boxes: Array  # of the scene's objects
    spots: Labelled


def patch_examples(scene: Scene, patches: Patches, random: np.random.Generator) -> Labelled:
    owners = patch_owners(scene, patches)
    chosen = [random.permutation(np.flatnonzero(owners == NOBODY))[:_BACKGROUND_PATCHES]]
    for number in range(len(scene.origins)):
        chosen.append(random.permutation(np.flatnonzero(owners == number))[:_OBJECT_PATCHES])
    rows = np.concatenate(chosen)
    owners = owners[rows]
    boxes = np.r_[scene.boxes / PATCH, np.zeros((1, 4))][owners]
    reaches = (boxes - np.tile(patches.centres[rows], 2)) * (-1, -1, 1, 1)
    weights = np.sqrt(_OBJECT_PATCHES / np.bincount(owners + 1)[owners + 1])  # small objects have few patches
    targets = np.c_[weights, reaches] * (owners[:, None] != NOBODY)
    return _labelled(contexts(patches, rows), targets, scene.origins, owners)


def patch_owners(scene: Scene, patches: Patches) -> Array:
    """Each patch's object, NOBODY, or IGNORED if that is in doubt."""
    kinds, half = len(scene.origins) - IGNORED, PATCH // 2
    pairs = kinds * patches.cells.repeat(half, axis=0).repeat(half, axis=1) + scene.owners[::2, ::2] - IGNORED
    counts = np.bincount(pairs.ravel(), minlength=len(patches.spans) * kinds).reshape(-1, kinds)
    cover = counts / counts.sum(axis=1, keepdims=True)
    owners = np.where(cover[:, NOBODY - IGNORED] > _CLEAR, NOBODY, IGNORED)
    if not scene.origins:
        return owners
    on_objects = cover[:, -IGNORED:] / np.maximum(cover[:, -IGNORED:].max(axis=0), 0.05)
    return np.where(on_objects.max(axis=1) > _ON_OBJECT, on_objects.argmax(axis=1), owners)


def look_around(
    scene: Scene,
    patches: Patches,
    describer: PatchDescriber,
    proposer: Perceptron,
    random: np.random.Generator,
) -> SceneLooks | None:
    """At the objects, through boxes that are a little off, and at what the proposer mistakes for them."""
    boxes = np.r_[_rough_boxes(scene, random), _mistakes(scene, patches, proposer)]
    if not len(boxes):
        return None
    looks = look_at(describer, scene.picture, boxes)
    owners, overlap = _best_matches(boxes, scene.boxes)
    pairs = zip(owners, looks.windows, strict=True)
    masks = np.stack(
        [cropped(np.uint8(255) * (scene.owners == at), window, MASK_SIDE) for at, window in pairs]
    )
    inputs, targets = look_inputs(looks, describer.projection), np.concatenate(by_patch(masks)) / 255
    look = np.arange(len(inputs)) // (len(inputs) // len(boxes))
    is_kept = (overlap[look] > _OUTLINED) & (random.random(len(look)) < _SPOTS_SHARE)
    spots = _labelled(inputs[is_kept], targets[is_kept], scene.origins, owners[look[is_kept]])
    return SceneLooks(
        looks._replace(features=looks.features.astype(np.float16)), scene.origins, scene.boxes, spots
    )


def appearance_examples(seen: SceneLooks, outliner: Perceptron, projection: Projection) -> Labelled:
    looks = seen.looks._replace(features=seen.looks.features.astype(np.float32))
    masks = masks_of(outliner, looks, projection)
    boxes = drawn_towards(outlined_boxes(masks, looks.windows), looks.boxes)
    owners, overlap = _best_matches(boxes, seen.boxes)
    rightness = ((overlap - _WRONG) / (_RIGHT - _WRONG)).clip(0, 1)
    owners = np.where(rightness > 0, owners, NOBODY)
    return _labelled(appearances(looks, masks), rightness[:, None], seen.origins, owners)


def _rough_boxes(scene: Scene, random: np.random.Generator) -> Array:
    pixels = np.bincount(scene.owners[scene.owners >= 0], minlength=len(scene.origins))
    boxes = scene.boxes[random.permutation(np.flatnonzero(pixels >= _LEAST_PIXELS))[:_OBJECT_LOOKS]]
    spreads = random.uniform(*_BOX_ERRORS, (len(boxes), 1)) * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    return boxes + spreads * random.normal(size=boxes.shape).clip(-2.5, 2.5)


def _mistakes(scene: Scene, patches: Patches, proposer: Perceptron) -> Array:
    votes = vote_for_boxes(proposer, patches, 1)
    boxes = propose(votes, len(scene.origins) + 2 * _MISTAKEN_LOOKS).boxes
    x, y = (
        np.minimum((boxes[:, :2] + boxes[:, 2:]) / 2, np.subtract(scene.owners.shape[::-1], 1)).astype(int).T
    )
    is_mistaken = (_best_matches(boxes, scene.boxes)[1] < _MISTAKEN) & (scene.owners[y, x] != IGNORED)
    return boxes[is_mistaken][:_MISTAKEN_LOOKS]


def _best_matches(boxes: Array, objects: Array) -> tuple[Array, Array]:
    """For each box, the object that it overlaps most, or NOBODY; and that overlap."""
    table = np.pad(overlaps(boxes, objects), ((0, 0), (1, 0)))
    return table.argmax(axis=1) + NOBODY, table.max(axis=1)


def _labelled(inputs: Array, targets: Array, origins: tuple[Origin, ...], owners: Array) -> Labelled:
    labels = np.array([*(each.label for each in origins), None], object)  # NOBODY picks the last
    photos = np.array([*(each.photo for each in origins), 0], np.uint64)
    return Labelled(Examples.of(inputs, targets, photos[owners]), labels[owners])
