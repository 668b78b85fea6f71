"""Pictures that are pasted together from the photos.

A collage shows many objects for one pass of the network, in sizes, turns and company that the photos lack.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.features.patches.pictures import brightened, without_colour
from dasc_ros.features.patches.quadtree import Window
from dasc_ros.features.sift.pyramid import rescaled
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.learning.cutouts import Cutout, cut_out, pasted, relit, warped
from dasc_ros.learning.patches.backdrops import backdrop, texture
from dasc_ros.learning.patches.scenes import NOBODY, Origin, Scene
from dasc_ros.records import Array, Instance

_OBJECTS = 9  # in a collage, with those of its backdrop; copies come on top
_LEAST_PASTED = 4
_STRANGERS = 2  # shapes that are pasted like objects but are none
_SIZES = (30, 160)  # the root of a pasted object's area, unless it keeps about its own
_NEAR_SIZES = (160, 270)  # of the first one, which those that follow then partly hide
_NEAR_SHARE = 0.5  # of the collages
_MOST_ENLARGED = 1.8
_SHARP = 100  # pixels: pieces under this size are picked less often
_MOST_HIDDEN = 0.3  # of an object, by one pasted over it
_HARSH_SHARE, _SHADOW_SHARE = 0.25, 0.6  # of the pasted objects
_SHADOW_REACH = 0.15  # of an object's size
_GREY_SHARE = 0.08  # of the collages, for cameras without colour


class Piece(NamedTuple):
    """An object that can be pasted."""

    origin: Origin
    cutout: Cutout
    size: float  # the root of its area in its own scene


def pieces_of(scene: Scene) -> list[Piece]:
    pieces = []
    for number, origin in enumerate(scene.origins):
        mask = scene.owners == number
        if cutout := cut_out(scene.picture, Instance(origin.label, tuple(scene.boxes[number]), mask)):
            pieces.append(Piece(origin, cutout, np.count_nonzero(mask) ** 0.5))
    return pieces


def collage(
    scenes: Sequence[Scene],
    by_class: Sequence[Sequence[Piece]],
    has_colour: bool,
    random: np.random.Generator,
) -> Scene:
    """Parts of `scenes`, with pieces and strangers pasted on them. Some pieces come as rows of copies."""
    scene = backdrop(scenes, random)
    classes = np.resize(random.permutation(len(by_class)), max(_OBJECTS - len(scene.origins), _LEAST_PASTED))
    pieces = [_pick(by_class[at], random) for at in classes.tolist()] if by_class else []
    if pieces and random.random() < _NEAR_SHARE:
        near = pieces.pop()
        scene = _with_row(scene, near.origin, _posed(near, random.uniform(*_NEAR_SIZES), random), 1, random)
    strangers = [_stranger_like(piece, random) for piece in pieces[:_STRANGERS]]
    for stranger in strangers[1:]:
        scene = _with_row(scene, None, stranger, 1, random)
    for piece in pieces:
        copies = int(random.choice([1, 2, 3], p=[0.8, 0.14, 0.06]))
        cutout = _posed(piece, _usual_size(piece, random), random)
        scene = _with_row(scene, piece.origin, cutout, copies, random)
    for stranger in strangers[:1]:  # in front
        scene = _with_row(scene, None, stranger, 1, random)
    picture = relit(scene.picture, random)
    is_grey = random.random() < _GREY_SHARE or not has_colour
    return replace(scene, picture=brightened(without_colour(picture) if is_grey else picture))


def _pick(pieces: Sequence[Piece], random: np.random.Generator) -> Piece:
    weights = np.minimum([each.size for each in pieces], _SHARP)
    return pieces[random.choice(len(pieces), p=weights / weights.sum())]


def _stranger_like(piece: Piece, random: np.random.Generator) -> Cutout:
    shape = _posed(piece, _usual_size(piece, random), random)
    return replace(shape, image=cv2.resize(texture((140, 140), random), shape.mask.shape[::-1]))


def _usual_size(piece: Piece, random: np.random.Generator) -> float:
    if random.random() < 0.4:
        return min(piece.size * random.uniform(0.6, 1.3), _SIZES[1])
    return float(np.exp(random.uniform(*np.log(_SIZES))))


def _posed(piece: Piece, size: float, random: np.random.Generator) -> Cutout:
    """At a random roll and tilt, in another light, and trimmed to its mask."""
    scale = min(size, _MOST_ENLARGED * piece.size) / np.count_nonzero(piece.cutout.mask) ** 0.5
    image, mask = rescaled(piece.cutout.image, scale), rescaled(piece.cutout.mask * 255, scale) // 128
    roll = random.uniform(-180, 180) if random.random() < 0.5 else random.normal(0, 10)
    linear = cv2.getRotationMatrix2D((0, 0), roll, 1)[:, :2] @ np.diag(np.exp(random.normal(0, 0.1, 2)))
    cutout, _ = warped(Cutout(relit(image, random), mask, True), linear)
    left, top, right, bottom = map(int, mask_box(cutout.mask) or (0, 0, 1, 1))
    window = np.s_[top:bottom, left:right]
    return Cutout(_lit(cutout.image[window], random), cutout.mask[window], True)


def _lit(image: Array, random: np.random.Generator) -> Array:
    """Unevenly, and now and then so harshly that colours burn out."""
    light = cv2.resize(random.uniform(0.75, 1.3, (2, 2)), image.shape[1::-1])[..., None]
    if random.random() > _HARSH_SHARE:
        return (image * light).clip(0, 255).astype(np.uint8)
    glare = cv2.resize(random.normal(-40, 80, (4, 4)), image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    contrasted = 128 * (image / 128) ** random.uniform(1, 1.6) * random.uniform(1, 1.9)
    return (contrasted * light + glare.clip(0)[..., None]).clip(0, 255).astype(np.uint8)


def _cast_shadow(picture: Array, window: Window, mask: Array, random: np.random.Generator) -> None:
    """Or the outliner would take a real shadow for a part of its object."""
    size, (down, across) = np.count_nonzero(mask) ** 0.5, window
    corner = random.normal((across.start, down.start), _SHADOW_REACH * size)
    cover = cv2.warpAffine(
        mask.astype(np.float32), np.c_[np.eye(2), corner], picture.shape[1::-1], flags=cv2.INTER_NEAREST
    )
    blur = int(size * random.uniform(0.03, 0.2)) + 1
    shade = 1 - random.uniform(0.2, 0.7) * cv2.blur(cover, (blur, blur))
    picture[:] = cv2.multiply(picture, cv2.merge([shade] * 3), dtype=cv2.CV_8U)


def _with_row(
    scene: Scene, origin: Origin | None, cutout: Cutout, copies: int, random: np.random.Generator
) -> Scene:
    """Paints on `scene`, at the first of a few random places that hides little."""
    sides, size = np.array(cutout.mask.shape[::-1]), np.array(scene.owners.shape[::-1])
    along = int(sides[0] > sides[1])  # copies touch along their long sides
    step = random.normal(0, 0.08, 2) * sides
    step[along] = sides[along] * random.uniform(0.75, 1.05)
    areas = 16 * _pixels_by_object(scene, scene.owners[::4, ::4])
    for _ in range(6):
        first = random.uniform(0, 1, 2) * (size - 0.6 * sides) - 0.2 * sides
        corners = [np.rint(first + number * step).astype(int) for number in range(copies)]
        corners = [each for each in corners if (abs(each + (sides - size) / 2) < size / 2 - sides / 5).all()]
        parts = [_visible_part(cutout, corner, size) for corner in corners]
        hidden = sum(_pixels_by_object(scene, scene.owners[window][part.mask > 0]) for window, part in parts)
        if np.all(hidden <= _MOST_HIDDEN * areas):
            break
    else:
        return scene
    for window, part in parts:
        if box := mask_box(part.mask):
            if random.random() < _SHADOW_SHARE:
                _cast_shadow(scene.picture, window, part.mask, random)
            scene.picture[window] = pasted(part, scene.picture[window])
            scene.owners[window][part.mask > 0] = NOBODY if origin is None else len(scene.origins)
            if origin is not None:
                placed = np.add(box, (window[1].start, window[0].start) * 2)
                scene = replace(
                    scene, origins=(*scene.origins, origin), boxes=np.vstack([scene.boxes, placed])
                )
    return scene


def _pixels_by_object(scene: Scene, owners: Array) -> Array:
    return np.bincount(owners[owners >= 0], minlength=len(scene.origins))


def _visible_part(cutout: Cutout, corner: Array, size: Array) -> tuple[Window, Cutout]:
    """The window of a picture that a cutout at `corner` covers, and the part of the cutout in it."""
    start, stop = np.maximum(corner, 0), np.minimum(corner + cutout.mask.shape[::-1], size)
    inner = np.s_[start[1] - corner[1] : stop[1] - corner[1], start[0] - corner[0] : stop[0] - corner[0]]
    window = np.s_[start[1] : stop[1], start[0] : stop[0]]
    return window, Cutout(cutout.image[inner], cutout.mask[inner], True)
