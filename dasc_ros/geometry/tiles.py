"""Makes coloured points into a mesh that can be rendered."""

import numpy as np

from dasc_ros.geometry.rendering import Mesh, Part
from dasc_ros.records import Array

_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_FACES = np.array([[0, 1, 2], [0, 2, 3]], np.int32)


def tiles(points: Array, normals: Array, colours: Array, side: float) -> Mesh:
    """A small square at each point, across its normal. Colours are BGR uint8."""
    normals = normals.astype(np.float32)
    along = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    along /= np.maximum(np.linalg.norm(along, axis=1, keepdims=True), 1e-9)
    vertices = points[:, None] + side * _CORNERS @ np.stack([along, np.cross(normals, along)], axis=1)
    part = Part(
        vertices=vertices.reshape(-1, 3),
        faces=(4 * np.arange(len(points), dtype=np.int32)[:, None, None] + _FACES).reshape(-1, 3),
        normals=normals.repeat(4, axis=0),
        tints=(colours / np.float32(255)).repeat(4, axis=0),
        places=np.zeros((4 * len(points), 2), np.float32),
        texture=np.full((1, 1, 3), 255, np.uint8),
    )
    return Mesh((part,))
