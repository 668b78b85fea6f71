"""Looks at a surface from all around, and keeps the few edges and spots by which a pose is judged."""

from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.compiled import kernel
from dasc_ros.geometry.rigid import looking_along, spread_directions
from dasc_ros.pose.closeup import channels_of
from dasc_ros.pose.shape import EDGES, SPOTS, Sides, Surface
from dasc_ros.records import Array
from dasc_ros.threads import map_in_order

_SIDES = 240  # 13 degrees apart, so that a pose is at most 8 from the nearest
_PIXELS = 112  # across the diameter. The surface's points lie closer, so they leave no gaps
_CANVAS = _PIXELS + 16
_DISTANCE = 3.5  # diameters
_BLURS = (2.0, 1.0)  # pixels, for the first half of the inner edges and for the second
_CLEAR_STEP = 0.12  # in a closeup's channels: an edge this strong counts half
_CREASE_STEP = 0.15  # the step that shading gives a change of 1 in the normal, under a typical light
_RIM_STEP = (0, 0, 0, -0.5)  # half of a rim's evidence is that the object's colours end there


class _Picture(NamedTuple):
    """A side, with a value for each pixel. Beyond the rim, that is the nearest pixel's on the object."""

    rotation: Array
    mask: Array
    depths: Array
    normals: Array
    colours: Array

    def points(self, pixels: Array, at: Array) -> Array:
        """The points that show at `pixels`, with the depths of the whole pixels `at`."""
        depths = self.depths[at[:, 1], at[:, 0], None]
        across = (pixels - (_CANVAS - 1) / 2) * depths / (_DISTANCE * _PIXELS)
        return np.hstack([across, depths - _DISTANCE]) @ self.rotation


class _Edges(NamedTuple):
    points: Array
    normals: Array
    steps: Array
    weights: Array


def sides_of(surface: Surface, middle: Array, diameter: float) -> Sides:
    points = ((surface.points - middle) / diameter).astype(np.float32)
    normals, colours = surface.normals.astype(np.float32), channels_of(surface.colours)

    def side(direction: Array) -> list[Array]:
        picture = _picture(points, normals, colours, looking_along(direction))
        return [direction, *_edges(picture), *_spots(picture)]

    directions = spread_directions(_SIDES)
    sides = list(map_in_order(side, directions[_far_apart(directions, np.ones(_SIDES), _SIDES, np.inf)]))
    return Sides(*(np.array(each, np.float16) for each in zip(*sides, strict=True)))


@kernel
def _splat(points: Array, depths: Array, owners: Array) -> None:
    """Each point covers the four pixels around it."""
    for at in range(len(points)):
        depth = points[at, 2] + _DISTANCE
        scale, middle = _DISTANCE * _PIXELS / depth, (_CANVAS - 1) / 2
        x, y = points[at, 0] * scale + middle, points[at, 1] * scale + middle
        if 0 <= x < _CANVAS - 1 and 0 <= y < _CANVAS - 1:
            for row in range(int(y), int(y) + 2):
                for column in range(int(x), int(x) + 2):
                    # Among points of one surface, the one nearest to the pixel's middle wins.
                    rank = depth + 4 * ((x - column) ** 2 + (y - row) ** 2) / _PIXELS
                    if rank < depths[row, column]:
                        depths[row, column], owners[row, column] = rank, at


def _picture(points: Array, normals: Array, colours: Array, rotation: Array) -> _Picture:
    turned = points @ rotation.T.astype(np.float32)
    owners = np.full((_CANVAS, _CANVAS), -1, np.int32)
    _splat(turned, np.full(owners.shape, np.inf, np.float32), owners)
    is_empty = owners < 0
    _, nearest = cv2.distanceTransformWithLabels(
        is_empty.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    owners = owners[~is_empty][nearest.astype(int) - 1]
    mask = cv2.morphologyEx((~is_empty).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    depths = turned[:, 2].take(owners) + _DISTANCE
    return _Picture(rotation, mask, depths, normals.take(owners, axis=0), colours.take(owners, axis=0))


def _edges(picture: _Picture) -> _Edges:
    """Those on the rim and those inside it take turns."""
    inner = zip(*(_inner_edges(picture, blur) for blur in _BLURS), strict=True)
    pairs = zip(_rim_edges(picture), map(np.concatenate, inner), strict=True)
    return _Edges(*(np.stack(pair, axis=1).reshape(EDGES, *pair[0].shape[1:]) for pair in pairs))


def _rim_edges(picture: _Picture) -> _Edges:
    contours = cv2.findContours(picture.mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    longest = max(map(len, contours))
    rim = np.concatenate([each[:, 0] for each in contours if len(each) > longest / 5])
    at = rim[(np.arange(EDGES // 2) * 0.618034 % 1 * len(rim)).astype(int)]  # any first part is spread
    inwards = np.column_stack([each[at[:, 1], at[:, 0]] for each in _slopes(picture.mask, 1.5)])
    outwards = -inwards / np.maximum(np.linalg.norm(inwards, axis=1, keepdims=True), 1e-9)
    points = picture.points(at - 0.2 * outwards, at)  # splats reach a little past their points
    return _Edges(points, outwards @ picture.rotation[:2], np.tile(_RIM_STEP, (len(at), 1)), np.ones(len(at)))


def _inner_edges(picture: _Picture, blur: float) -> _Edges:
    """Edges of the print, whose steps are known, and creases, whose steps depend on the light."""
    layers = np.dstack([picture.colours[..., :3], _CREASE_STEP * picture.normals])
    inner = cv2.erode(picture.mask, np.ones((3, 3), np.uint8), iterations=int(blur) + 1)
    y, x = np.nonzero(inner)
    across, down = (each[y, x] * (2.5 * blur) for each in _slopes(layers, blur))
    xx, xy, yy = (np.einsum("nk,nk->n", *pair) for pair in ((across, across), (across, down), (down, down)))
    strengths = np.hypot(xx - yy, 2 * xy) ** 0.5  # a corner or a speck is no edge
    rows = _far_apart(
        np.column_stack([x, y]).astype(float), strengths, EDGES // 4, (len(x) / EDGES * 2) ** 0.5
    )
    if not len(rows):
        return _Edges(*(np.zeros((EDGES // 4, *shape)) for shape in ((3,), (3,), (4,), ())))
    angles, at = np.arctan2(2 * xy[rows], (xx - yy)[rows]) / 2, np.column_stack([x[rows], y[rows]])
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    changes = across[rows] * normals[:, :1] + down[rows] * normals[:, 1:]
    steps = changes[:, :3] / np.maximum(np.linalg.norm(changes, axis=1, keepdims=True), 1e-9)
    weights = strengths[rows] ** 2 / (strengths[rows] ** 2 + _CLEAR_STEP**2)
    return _Edges(
        picture.points(at, at), normals @ picture.rotation[:2], np.pad(steps, ((0, 0), (0, 1))), weights
    )


def _slopes(layers: Array, blur: float) -> tuple[Array, Array]:
    smooth = cv2.GaussianBlur(layers.astype(np.float32), (0, 0), blur)
    return cv2.Sobel(smooth, -1, 1, 0, ksize=1, scale=0.5), cv2.Sobel(smooth, -1, 0, 1, ksize=1, scale=0.5)


def _spots(picture: _Picture) -> list[Array]:
    inner = cv2.erode(picture.mask, np.ones((5, 5), np.uint8))
    pixels = np.argwhere(inner if inner.sum() >= SPOTS else picture.mask)[::3, ::-1]
    depths_inside = cv2.distanceTransform(picture.mask, cv2.DIST_L2, 3)[pixels[:, 1], pixels[:, 0]]
    at = pixels[_far_apart(pixels.astype(float), np.minimum(depths_inside, 6.0) ** 0.5, SPOTS, np.inf)]
    colours = cv2.GaussianBlur(picture.colours, (0, 0), 2.0)
    return [picture.points(at, at), picture.normals[at[:, 1], at[:, 0]], colours[at[:, 1], at[:, 0]]]


def _far_apart(places: Array, merits: Array, count: int, enough: float) -> Array:
    """`count` rows, each with the most merit times distance, up to `enough`, from those before."""
    rows = np.zeros(count * bool(len(places)), np.int64)
    _choose(np.ascontiguousarray(places.T), merits.astype(float) ** 2, min(enough, 1e6) ** 2, rows)
    return rows


@kernel
def _choose(places: Array, merits: Array, enough: float, rows: Array) -> None:
    nearest, squares = np.full(len(merits), enough), np.empty(len(merits))
    for turn in range(len(rows)):
        best, most = 0, -1.0
        for at in range(len(merits)):
            if merits[at] * nearest[at] > most:
                best, most = at, merits[at] * nearest[at]
        rows[turn], squares[:] = best, 0
        for along in places:
            for at in range(len(merits)):
                squares[at] += (along[at] - along[best]) ** 2
        for at in range(len(merits)):
            nearest[at] = min(nearest[at], squares[at])
