"""Mesh files of the cartons, and of some things that are not boxes."""

from pathlib import Path

import cv2
import numpy as np
import trimesh
from PIL import Image

from dasc_ros.geometry.rendering import Mesh
from dasc_ros.io.meshes import MeshFile
from dasc_ros.records import Array
from tools.rendering.packaging import Product
from tools.rendering.scenes import FACE_CORNERS

_TILE = 400  # texels along a face


def carton(product: Product) -> trimesh.Trimesh:
    """With its middle at the origin: x to the right, y down, and its front towards -z."""
    origin, right, below = (FACE_CORNERS * product.size).transpose(1, 0, 2)
    vertices = np.stack([origin, right, below, right + below - origin], axis=1).reshape(-1, 3)
    faces = (np.array([[0, 2, 1], [1, 2, 3]]) + 4 * np.arange(6)[:, None, None]).reshape(-1, 3)
    corners = np.array([[0, 1], [1, 1], [0, 0], [1, 0]]) * 0.998 + 0.001
    places = np.concatenate([(corners + np.array([at, 0])) / (6, 1) for at in range(6)])
    tiles = [cv2.resize(face, (_TILE, _TILE), interpolation=cv2.INTER_AREA) for face in product.faces]
    return _textured(vertices, faces, places, np.hstack(tiles))


def can(product: Product, radius: float = 0.04, height: float = 0.11, sections: int = 48) -> trimesh.Trimesh:
    """A steel can along z, with the product's front and back as its label. A section has ten faces."""
    profile = [(0, -1), (0.99, -1), (1, -0.97), (1, 0.97), (0.99, 1), (0, 1)]
    angles = np.linspace(0, 1, ring := sections + 1)
    rings = [(r * np.cos(2 * np.pi * a), r * np.sin(2 * np.pi * a), z) for r, z in profile for a in angles]
    places = [(0.001 + 0.998 * a, v) for v in (0.01, 0.02, 0.05, 0.95, 0.98, 0.99) for a in angles]
    firsts = (np.arange(5)[:, None] * ring + np.arange(sections)).reshape(-1, 1, 1)
    faces = (firsts + np.array([[0, 1, ring], [1, ring + 1, ring]])).reshape(-1, 3)
    label = np.hstack([cv2.resize(product.faces[at], (_TILE, _TILE)) for at in (0, 2)])
    texture = cv2.copyMakeBorder(label, 22, 22, 0, 0, cv2.BORDER_CONSTANT, value=(175, 172, 168))
    return _textured(np.multiply(rings, (radius, radius, height / 2)), faces, np.array(places), texture)


def mug(colour: tuple[int, int, int] = (190, 40, 35)) -> trimesh.Trimesh:
    """Plain and hollow, with a handle. `colour` is RGB."""
    wall = [(0, 0), (0.04, 0), (0.042, 0.09), (0.038, 0.09), (0.036, 0.006), (0, 0.006)]
    handle = trimesh.creation.torus(0.026, 0.006)
    handle.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0)))
    handle.apply_translation((0.043, 0, 0.047))
    handle.update_faces(handle.triangles_center[:, 0] > 0.039)
    return painted(trimesh.creation.revolve(wall, sections=48) + handle, colour)


def bracket(colour: tuple[int, int, int] = (40, 90, 190)) -> trimesh.Trimesh:
    """A plain machined part with no symmetry."""
    blocks = [[(0, 0, 0), (120, 50, 14)], [(0, 0, 14), (16, 50, 75)], [(80, 0, 14), (105, 22, 36)]]
    solids = [trimesh.creation.box(bounds=np.divide(each, 1000)) for each in blocks]
    return painted(trimesh.util.concatenate(solids), colour)


def painted(solid: trimesh.Trimesh, colour: tuple[int, int, int]) -> trimesh.Trimesh:
    solid.visual = trimesh.visual.ColorVisuals(solid, vertex_colors=np.tile(colour, (len(solid.vertices), 1)))
    return solid


def write_mesh(root: Path, name: str, solid: trimesh.Trimesh, suffix: str = ".glb") -> Mesh:
    """Make the class folder `root/name`, and return the mesh as it is read from there."""
    path = root / name / f"{name}{suffix}"
    path.parent.mkdir(parents=True, exist_ok=True)
    solid.export(path)
    return MeshFile(path, path.parent).mesh


def _textured(vertices: Array, faces: Array, places: Array, texture: Array) -> trimesh.Trimesh:
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.fromarray(texture[..., ::-1]))
    return trimesh.Trimesh(
        vertices, faces, visual=trimesh.visual.TextureVisuals(places, material), process=False
    )
