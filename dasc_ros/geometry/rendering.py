"""Draws a lit mesh as a pinhole camera would see it, with no GPU and no display."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.geometry.rigid import moved
from dasc_ros.records import Array

_CREASE = 0.87  # the cosine of 30 degrees: faces that meet more sharply are not shaded as one
_SHININESS = 16
_ON_THE_EDGE = -1e-9  # rounding must not open a crack between two faces
_NARROW = 8  # samples; in a narrower face, trying them all is quicker than finding its edges
_MANY_FACES = 50_000
_SNAP = 8  # steps in a sample. With so many faces, corners are rounded to them, and the thinnest vanish
_SLACK = 0.01  # samples, for rounding


class Part(NamedTuple):
    """Triangles of one material. A point's colour is the texture's times its vertices' tint."""

    vertices: Array  # (V, 3) float64, in metres
    faces: Array  # (F, 3) int32
    normals: Array  # (V, 3) float32, of unit length or zero
    tints: Array  # (V, 3) float32: BGR, 0 to 1
    places: Array  # (V, 2) float32: right and down in the texture, which repeats after 1
    texture: Array  # BGR uint8


@dataclass(frozen=True, eq=False)
class Mesh:
    parts: tuple[Part, ...]

    @cached_property
    def bounds(self) -> Array:
        """(2, 3): the least and the greatest coordinates."""
        vertices = np.concatenate([part.vertices for part in self.parts])
        return np.array([vertices.min(axis=0), vertices.max(axis=0)])

    @cached_property
    def diameter(self) -> float:
        """Of the ball about the middle of `bounds` that holds the mesh."""
        middle = self.bounds.mean(axis=0)
        return 2 * max(float(np.linalg.norm(part.vertices - middle, axis=1).max()) for part in self.parts)


class Light(NamedTuple):
    """One lamp, `towards` which a unit vector in the camera's frame points."""

    towards: tuple[float, float, float] = (0.0, -0.6, -0.8)
    ambient: float = 0.6
    direct: float = 0.45
    gloss: float = 0.0


class Rendering(NamedTuple):
    """The part of the frame that holds the mesh."""

    window: tuple[slice, slice]
    colours: Array  # BGR uint8, already multiplied by the coverage
    coverage: Array  # float32, 0 to 1
    depth: Array  # float32 metres; infinite where less than half of a pixel is covered

    def draw_on(self, image: Array, depth: Array) -> Array:
        """Draw into a frame wherever the mesh is nearer than `depth`. Returns the mask of where it shows."""
        own, is_hidden = depth[self.window], self.depth >= depth[self.window]
        # The soft rim has no depth of its own.
        is_rim = np.isinf(self.depth) & (cv2.erode(self.depth, np.ones((3, 3), np.uint8)) < own)
        blended = image[self.window] * (1 - self.coverage[..., None]) + self.colours
        np.copyto(image[self.window], blended.clip(0, 255), "unsafe", (is_rim | ~is_hidden)[..., None])
        np.minimum(own, self.depth, out=own)
        mask = np.zeros(depth.shape, bool)
        mask[self.window] = ~is_hidden
        return mask


def render(mesh: Mesh, pose: Array, camera: Intrinsics, light: Light) -> Rendering:
    """Four samples a pixel. `camera` has a size and no distortion; faces that reach behind it vanish."""
    assert camera.size is not None
    points = [moved(part.vertices, pose) for part in mesh.parts]
    pixels = [camera.project(np.maximum(each, (-np.inf, -np.inf, 1e-9))) for each in points]
    axes = np.concatenate(pixels).T.copy()  # NumPy is ten times as quick along rows
    start = np.clip(axes.min(axis=1) - 1, 0, np.subtract(camera.size, 1))
    stop = np.clip(axes.max(axis=1) + 2, start + 1, camera.size)
    (left, top), (right, bottom) = start.astype(int), stop.astype(int)
    nearness = np.zeros((2 * (bottom - top), 2 * (right - left)), np.float32)  # 1 / z
    colours = np.zeros((*nearness.shape, 4), np.uint8)
    is_dense = sum(len(part.faces) for part in mesh.parts) > _MANY_FACES
    for part, ahead, seen in zip(mesh.parts, points, pixels, strict=True):
        owners = np.full(nearness.shape, -1, np.int32)
        places = 2 * (seen - (left, top)) - 0.5
        if is_dense:
            places = np.rint(places * _SNAP) / _SNAP
        samples = np.column_stack([places, 1 / np.maximum(ahead[:, 2], 1e-9)])
        _rasterise(samples, part.faces, nearness, owners)
        turned = part._replace(vertices=ahead, normals=(part.normals @ pose[:3, :3].T).astype(np.float32))
        _shade(turned, samples, owners, light, colours)
    colours = cv2.resize(colours, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
    coverage = colours[..., 3] / np.float32(255)
    return Rendering(np.s_[top:bottom, left:right], colours[..., :3], coverage, _pixel_depths(nearness))


def smooth_normals(vertices: Array, faces: Array) -> Array:
    """At each vertex, the mean of its faces' normals, weighted by their areas."""
    first, second, third = vertices[faces.T]
    areas = np.cross(second - first, third - first).repeat(3, axis=0)
    sums = np.column_stack([np.bincount(faces.ravel(), each, len(vertices)) for each in areas.T])
    return (sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-30)).astype(np.float32)


@inlined
def _twice_area(samples: Array, first: int, second: int, x: float, y: float) -> float:
    """Of the triangle between two vertices and a place, with a sign."""
    across, down = samples[second, 0] - samples[first, 0], samples[second, 1] - samples[first, 1]
    return across * (y - samples[first, 1]) - down * (x - samples[first, 0])


@inlined
def _span(
    samples: Array, corners: tuple, area: float, y: int, left: float, right: float
) -> tuple[float, float]:
    """The part of a row that a face may cover. CAD's long slivers fill very little of their boxes."""
    for corner in range(3):
        first, second = corners[corner], corners[(corner + 1) % 3]
        down = samples[second, 1] - samples[first, 1]
        if abs(down) > _SLACK:
            crossing = _twice_area(samples, first, second, 0.0, y) / down
            if down * area > 0:
                right = min(right, max(crossing + _SLACK, -1.0))
            else:
                left = max(left, min(crossing - _SLACK, right + 1))
    return left, right


@kernel
def _rasterise(samples: Array, faces: Array, nearness: Array, owners: Array) -> None:
    """`samples` holds each vertex's x, y and 1 / z. Notes the face wherever it is the nearest so far."""
    height, width = nearness.shape
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        area = _twice_area(samples, a, b, samples[c, 0], samples[c, 1])
        if area == 0 or max(samples[a, 2], samples[b, 2], samples[c, 2]) > 1e8:
            continue
        xs, ys = (samples[a, 0], samples[b, 0], samples[c, 0]), (samples[a, 1], samples[b, 1], samples[c, 1])
        for y in range(int(np.ceil(max(min(ys), 0))), int(np.floor(min(max(ys), height - 1))) + 1):
            left, right = max(min(xs), 0), min(max(xs), width - 1)
            if right - left > _NARROW:
                left, right = _span(samples, (a, b, c), area, y, left, right)
            for x in range(int(np.ceil(left)), int(np.floor(right)) + 1):
                of_a, of_b = _twice_area(samples, b, c, x, y) / area, _twice_area(samples, c, a, x, y) / area
                of_c = 1 - of_a - of_b
                if min(of_a, of_b, of_c) >= _ON_THE_EDGE:
                    near = of_a * samples[a, 2] + of_b * samples[b, 2] + of_c * samples[c, 2]
                    if near > nearness[y, x]:
                        nearness[y, x], owners[y, x] = near, face


@inlined
def _dot(first: tuple, second: tuple) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@inlined
def _unit(x: float, y: float, z: float) -> tuple[float, float, float]:
    scale = 1 / np.sqrt(x * x + y * y + z * z + 1e-60)
    return x * scale, y * scale, z * scale


@inlined
def _row(values: Array, at: int) -> tuple[float, float, float]:
    return np.float64(values[at, 0]), np.float64(values[at, 1]), np.float64(values[at, 2])


@inlined
def _flat_normal(vertices: Array, corners: tuple) -> tuple[float, float, float]:
    """On the camera's side, however the face is wound."""
    a, b, c = _row(vertices, corners[0]), _row(vertices, corners[1]), _row(vertices, corners[2])
    u, v = (b[0] - a[0], b[1] - a[1], b[2] - a[2]), (c[0] - a[0], c[1] - a[1], c[2] - a[2])
    x, y, z = u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]
    return _unit(x, y, z) if _dot((x, y, z), a) < 0 else _unit(-x, -y, -z)


@inlined
def _shading_normal(normals: Array, corners: tuple, shares: tuple, flat: tuple) -> tuple[float, float, float]:
    x = y = z = 0.0
    for corner in range(3):
        smooth = _row(normals, corners[corner])
        cosine = _dot(smooth, flat)
        own = smooth if abs(cosine) > _CREASE else flat
        share = -shares[corner] if cosine < -_CREASE else shares[corner]
        x, y, z = x + share * own[0], y + share * own[1], z + share * own[2]
    return _unit(x, y, z)


@inlined
def _mixed(values: Array, corners: tuple, shares: tuple, column: int) -> float:
    a, b, c = corners
    return shares[0] * values[a, column] + shares[1] * values[b, column] + shares[2] * values[c, column]


@kernel
def _shade(part: Part, samples: Array, owners: Array, light: Light, colours: Array) -> None:
    """`part` is in the camera's frame. The fourth colour marks the samples that are covered."""
    faces, normals, tints, places, texture = part.faces, part.normals, part.tints, part.places, part.texture
    rows, columns = texture.shape[:2]
    halfway = _unit(light.towards[0], light.towards[1], light.towards[2] - 1)
    last, flat = -1, (0.0, 0.0, 0.0)
    for y in range(owners.shape[0]):
        for x in range(owners.shape[1]):
            face = owners[y, x]
            if face < 0:
                continue
            a, b, c = corners = faces[face, 0], faces[face, 1], faces[face, 2]
            if face != last:
                last, flat = face, _flat_normal(part.vertices, corners)
            of_a = _twice_area(samples, b, c, x, y) * samples[a, 2]
            of_b = _twice_area(samples, c, a, x, y) * samples[b, 2]
            of_c = _twice_area(samples, a, b, x, y) * samples[c, 2]
            whole = 1 / (of_a + of_b + of_c)
            shares = (of_a * whole, of_b * whole, of_c * whole)
            normal = _shading_normal(normals, corners, shares, flat)
            brightness = light.ambient + light.direct * max(_dot(normal, light.towards), 0.0)
            highlight = 255 * light.gloss * max(_dot(normal, halfway), 0.0) ** _SHININESS
            across, down = _mixed(places, corners, shares, 0), _mixed(places, corners, shares, 1)
            column = min(max(int((across - np.floor(across)) * columns), 0), columns - 1)
            row = min(max(int((down - np.floor(down)) * rows), 0), rows - 1)
            for channel in range(3):
                own = texture[row, column, channel] * _mixed(tints, corners, shares, channel)
                colours[y, x, channel] = min(own * brightness + highlight + 0.5, 255.0)
            colours[y, x, 3] = 255


@kernel
def _pixel_depths(nearness: Array) -> Array:
    """From each pixel's four samples: their mean, but across an edge only that of the nearer surface."""
    depth = np.full((nearness.shape[0] // 2, nearness.shape[1] // 2), np.inf, np.float32)
    for y in range(depth.shape[0]):
        above, below = nearness[2 * y], nearness[2 * y + 1]
        for x in range(depth.shape[1]):
            four = (above[2 * x], above[2 * x + 1], below[2 * x], below[2 * x + 1])
            least, covered, count, total = 0.99 * max(four), 0, 0, 0.0
            for near in four:
                covered += near > 0
                count += near > least
                total += near * (near > least)
            if covered >= 2:
                depth[y, x] = count / total
    return depth
