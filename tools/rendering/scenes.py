"""A pinhole camera that looks at cartons in front of a photograph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution

import cv2
import numpy as np

from dasc_ros.geometry.boxes import mask_box
from dasc_ros.records import Array, Instance
from tools.rendering.packaging import Product

VGA = (640, 480)
_WALL_DISTANCE = 2.5
_LIGHT = np.array([-0.3, -0.5, -0.81])
_PHOTOGRAPHS = (  # by danielbuechele and vultilion on Flickr, both CC BY 2.0
    ("scikit-learn", "sklearn/datasets/images/china.jpg"),
    ("scikit-learn", "sklearn/datasets/images/flower.jpg"),
)
# Top left, top right and bottom left of each face seen from outside, in the order of `Product.faces`.
FACE_CORNERS = 0.5 * np.array(
    [
        [(-1, -1, -1), (1, -1, -1), (-1, 1, -1)],
        [(1, -1, -1), (1, -1, 1), (1, 1, -1)],
        [(1, -1, 1), (-1, -1, 1), (1, 1, 1)],
        [(-1, -1, 1), (-1, -1, -1), (-1, 1, 1)],
        [(-1, -1, 1), (1, -1, 1), (-1, -1, -1)],
        [(-1, 1, -1), (1, 1, -1), (-1, 1, 1)],
    ]
)


@dataclass(frozen=True)
class Placement:
    """Where a carton stands. Angles are in degrees, from facing the camera upright."""

    product: Product
    at: tuple[float, float] = (0.5, 0.5)  # its middle, as shares of the frame's width and height
    distance: float = 0.55  # of its middle along the optical axis, in metres
    turn: float = 0.0  # in the image, clockwise
    yaw: float = 0.0  # positive shows its right side
    pitch: float = 10.0  # positive shows its lid
    hidden: float = 0.0  # the share of it behind a gripper's finger


@dataclass(frozen=True, eq=False)
class Scene:
    """A frame with its truth. Objects come in the order of the placements, without those out of sight."""

    image: Array  # BGR uint8
    depth: Array  # float32 metres, exact
    objects: tuple[Instance, ...]  # the mask and box of what is visible
    centres: Array  # (N, 3): the middle of each carton, in the camera's optical frame


def camera_matrix(size: tuple[int, int] = VGA) -> Array:
    width, height = size
    focal = 0.82 * width
    return np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])


def backdrop(seed: int = 0, size: tuple[int, int] = VGA) -> Array:
    """A part of a real photograph, sometimes mirrored. Even seeds are cluttered, odd ones calmer."""
    rng = np.random.default_rng(seed)
    photo = _photograph(seed % len(_PHOTOGRAPHS))
    available = np.array(photo.shape[1::-1])
    width, height = (np.array(size) * min(available / size) * rng.uniform(0.65, 1)).astype(int)
    left, top = rng.integers(0, available - (width, height) + 1)
    part = cv2.resize(photo[top : top + height, left : left + width], size, interpolation=cv2.INTER_CUBIC)
    return cv2.flip(part, 1) if rng.random() < 0.5 else part


@cache
def _photograph(index: int) -> Array:
    package, path = _PHOTOGRAPHS[index]
    return np.asarray(cv2.imread(str(distribution(package).locate_file(path))))


def render(
    placements: Sequence[Placement], background: Array | None = None, *, noise: float = 1.5, seed: int = 0
) -> Scene:
    """Draw over `background`, which sets the frame's size; by default it is `backdrop(seed)`."""
    canvas = _Canvas(backdrop(seed) if background is None else background)
    for index in sorted(range(len(placements)), key=lambda index: -placements[index].distance):
        canvas.draw_carton(placements[index], index)
        if placements[index].hidden:
            canvas.draw_finger(placements[index], index)
    if noise:
        canvas.image += noise * np.random.default_rng(seed).standard_normal(canvas.image.shape, np.float32)
    masks = [(placement, canvas.owners == index) for index, placement in enumerate(placements)]
    visible = [(placement, mask) for placement, mask in masks if mask.any()]
    return Scene(
        np.clip(canvas.image + 0.5, 0, 255).astype(np.uint8),
        canvas.depth,
        tuple(Instance(placement.product.name, mask_box(mask), mask) for placement, mask in visible),
        np.reshape([canvas.centre_of(placement) for placement, _ in visible], (-1, 3)),
    )


def sensor_depth(depth: Array, holes: float = 0.15, seed: int = 0) -> Array:
    """Exact depth as an RGB-D camera gives it: 5 mm of noise at 1 m, stray pixels, and patches of NaN."""
    rng = np.random.default_rng(seed)
    measured = depth + 0.005 * depth**2 * rng.standard_normal(depth.shape, np.float32)
    stray = rng.random(depth.shape) < 0.01
    measured[stray] = rng.uniform(0.3, 6, stray.sum())
    patches = cv2.resize(rng.random((24, 32)), depth.shape[::-1], interpolation=cv2.INTER_CUBIC)
    measured[patches < np.quantile(patches, holes)] = np.nan
    return measured


class _Canvas:
    def __init__(self, background: Array) -> None:
        height, width = background.shape[:2]
        self.size = np.array([width, height])
        self.camera = camera_matrix((width, height))
        self.image = background.astype(np.float32)
        self.depth = np.full((height, width), _WALL_DISTANCE, np.float32)
        self.owners = np.full((height, width), -1, np.int16)

    def centre_of(self, placement: Placement) -> Array:
        return placement.distance * np.linalg.solve(self.camera, [*(self.size * placement.at - 0.5), 1])

    def draw_carton(self, placement: Placement, owner: int) -> None:
        faces = list(self._faces_in_view(placement))
        outline = np.concatenate([self._project(corners) for _, corners in faces])
        start = np.clip(np.floor(outline.min(axis=0)) - 1, 0, self.size).astype(int)
        end = np.clip(np.ceil(outline.max(axis=0)) + 2, 0, self.size).astype(int)
        if (end <= start).any():
            return
        window = np.s_[start[1] : end[1], start[0] : end[0]]
        # Faces are summed, not stacked, so that no background shows through their common edges.
        layers = sum(self._warp_face(texture, corners, start, end) for texture, corners in faces)
        colour, distance, cover = np.split(np.asarray(layers), [3, 4], axis=2)
        self.image[window] = self.image[window] * np.maximum(1 - cover, 0) + colour / np.maximum(cover, 1)
        inside = cover[..., 0] > 0.5
        self.depth[window][inside] = (distance[inside] / cover[inside])[:, 0]
        self.owners[window][inside] = owner

    def _faces_in_view(self, placement: Placement) -> Iterator[tuple[Array, Array]]:
        rotation = np.eye(3)
        for axis, angle in ((2, placement.turn), (0, placement.pitch), (1, placement.yaw)):
            rotation = rotation @ cv2.Rodrigues(np.radians(angle) * np.eye(3)[axis])[0]
        placed = (FACE_CORNERS * placement.product.size) @ rotation.T + self.centre_of(placement)
        for texture, (origin, right, below) in zip(placement.product.faces, placed, strict=True):
            corners = np.array([origin, right, below, right + below - origin])
            if _normal(corners) @ origin < -0.02 * np.linalg.norm(origin):
                yield texture, corners

    def _project(self, points: Array) -> Array:
        return (points @ self.camera.T)[:, :2] / points[:, 2:]

    def _warp_face(self, texture: Array, corners: Array, start: Array, end: Array) -> Array:
        """Lit colour, depth and coverage, the first two weighted by the third, between two pixels."""
        quad = self._project(corners) - start
        # Warping does not filter, so shrink the texture first, to the face's thickness across each edge.
        area = cv2.contourArea(quad[[0, 1, 3, 2]].astype(np.float32))
        height, width = (max(1, round(area / edge)) for edge in np.linalg.norm(quad[1:3] - quad[0], axis=1))
        flat = np.array([[0, 0], [width, 0], [0, height], [width, height]]) - 0.5
        homography = cv2.getPerspectiveTransform(flat.astype(np.float32), quad.astype(np.float32))
        brightness = 0.62 + 0.42 * max(0.0, _normal(corners) @ _LIGHT)
        colour = brightness * cv2.resize(texture, (width, height), interpolation=cv2.INTER_AREA)
        origin, right, below = corners[:3, 2]
        distance = np.linspace(origin, right, width) + np.linspace(0, below - origin, height)[:, None]
        parts = (colour, np.dstack([distance, np.ones_like(distance)]))
        size = tuple((end - start).tolist())
        return np.dstack([cv2.warpPerspective(part.astype(np.float32), homography, size) for part in parts])

    def draw_finger(self, placement: Placement, owner: int) -> None:
        """A steel bar that comes down across the carton's middle, and so cuts it in two."""
        rows, columns = np.nonzero(self.owners == owner)
        if not len(rows):
            return
        left, right = np.quantile(columns, 0.5 + placement.hidden * np.array([-0.5, 0.5])).astype(int)
        window = np.s_[: rows.max() + 12, left : right + 1]
        finger = self.image[window]
        finger[:] = (70 + 60 * np.sin(np.linspace(0.2, 2.6, finger.shape[1])))[:, None] * (1.08, 1, 0.95)
        for row in range(len(finger) - 25, 0, -70):
            cv2.circle(self.image, (int(left + right) // 2, row), int(right - left) // 7, (45, 42, 40), -1)
        self.depth[window] = 0.7 * placement.distance
        self.owners[window] = -1


def _normal(corners: Array) -> Array:
    outwards = np.cross(corners[2] - corners[0], corners[1] - corners[0])
    return outwards / np.linalg.norm(outwards)
