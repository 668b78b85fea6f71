"""Mesh files with their textures, in metres."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

import cv2
import numpy as np

from dasc_ros.errors import DataError
from dasc_ros.geometry.rendering import Mesh, Part, smooth_normals
from dasc_ros.geometry.rigid import moved
from dasc_ros.io.files import files_under
from dasc_ros.io.images import as_bgr, check_size, is_image, opened, pixels
from dasc_ros.io.mesh_sizes import check_faces, declared_faces, read_within_limit
from dasc_ros.limits import MAX_MESH_SURFACE, MESH_UNITS
from dasc_ros.records import Array

_READABLE = (".obj", ".ply", ".stl", ".glb", ".gltf")
_UNREADABLE = (".dae", ".fbx", ".step", ".stp", ".iges", ".igs", ".3mf", ".usd", ".usdz", ".blend")
_MATERIAL_FILES = (".mtl", ".gltf")
_TEXTURE_FOLDERS = {"textures", "materials"}
_PLAUSIBLE_METRES = (0.01, 2.0)  # the longest side of a thing that a robot's camera is taught
_TEXELS_ACROSS = 600  # a part's diagonal: a little more than the samples of a rendered view
_UNPAINTED = 0.7  # grey


def is_mesh(path: Path) -> bool:
    """True also for formats that cannot be read, so that they are named and not passed over."""
    return path.suffix.lower() in _READABLE + _UNREADABLE


def is_readable_mesh(path: Path) -> bool:
    return path.suffix.lower() in _READABLE


class MeshFile:
    """A mesh, whose materials and textures may lie anywhere under `folder`. `unit` is a key of MESH_UNITS."""

    def __init__(self, path: Path, folder: Path, unit: str | None = None) -> None:
        if unit is not None and unit not in MESH_UNITS:
            raise DataError(f"unknown mesh unit {unit!r}; choose from {', '.join(MESH_UNITS)}")
        self._assets = _Assets(path, list(files_under(folder)))
        self.path, self._folder = path, folder
        placed = _placed_geometries(path, self._assets)
        try:
            parts = [_part(geometry, pose, MESH_UNITS[unit or "m"]) for geometry, pose in placed]
        except (ValueError, IndexError, OSError) as error:
            raise DataError(f"cannot read the mesh {path}: {error}") from error
        self.mesh = Mesh(tuple(parts))
        _check_surface(path, self.mesh)
        if unit is None:
            _check_plausible(path, np.ptp(self.mesh.bounds, axis=0))

    def is_texture(self, image: Path) -> bool:
        """Materials also name maps of bumps and gloss, which are never loaded."""
        folders = {name.lower() for name in image.relative_to(self._folder).parts[:-1]}
        is_named = self._assets.mentions(image)
        return image in self._assets.used or is_named or bool(folders & _TEXTURE_FOLDERS)


class _Assets:
    """Gives trimesh the files that a mesh names. Exporters write paths of their own machine, in any case."""

    def __init__(self, mesh: Path, files: Sequence[Path]) -> None:
        self._mesh, self._files = mesh, files
        self.used: set[Path] = set()
        self.missing: list[str] = []
        self.refusal: DataError | None = None

    def get(self, name: str) -> bytes:
        written = PureWindowsPath(name.strip())
        path = self._find(written) or self._find(PureWindowsPath(unquote(name.strip())))
        if path is None:
            self.missing.append(written.name)
            raise FileNotFoundError(name)
        self.used.add(path)
        try:
            return read_within_limit(path)
        except DataError as error:
            self.refusal = error
            raise

    __getitem__ = get

    def _find(self, written: PureWindowsPath) -> Path | None:
        exact = Path(os.path.normpath(self._mesh.parent / written.as_posix()))
        # In an MTL file, options may stand before the name.
        named = [path for path in self._files if f" {written.name}".lower().endswith(f" {path.name}".lower())]
        return min(
            named, key=lambda path: (Path(os.path.normpath(path)) != exact, -len(path.name)), default=None
        )

    def mentions(self, image: Path) -> bool:
        name = os.fsencode(image.name.lower())
        return any(before + name in self._materials for before in (b" ", b"\t", b"/", b"\\", b'"'))

    @cached_property
    def _materials(self) -> bytes:
        paths = (path for path in self._files if path.suffix.lower() in _MATERIAL_FILES)
        return b"\n".join(map(read_within_limit, paths)).lower()


def _placed_geometries(path: Path, assets: _Assets) -> list[tuple[Any, Array]]:
    """trimesh's meshes in the file, each with the matrix that places it."""
    import trimesh  # slow to import, and only training needs it

    if not is_readable_mesh(path):
        raise DataError(
            f"{path}: {path.suffix[1:].upper()} cannot be read; export it as OBJ, PLY, STL or GLB"
        )
    check_faces(path, declared_faces(read_within_limit(path), path.suffix))
    try:
        scene = trimesh.load_scene(path, resolver=assets, process=False)  # type: ignore[arg-type]
        nodes = [scene.graph[node] for node in scene.graph.nodes_geometry]
    except Exception as error:  # the parsers raise many types on damaged data
        cause = f"{assets.missing[0]} is missing" if assets.missing else error
        raise DataError(f"cannot read the mesh {path}: {cause}") from error
    if assets.refusal:
        raise assets.refusal
    if assets.missing:  # trimesh would go on, and the object would be learned without its print
        raise DataError(f"{path} needs {assets.missing[0]}, which is not in its class's folder")
    for texture in filter(is_image, assets.used):
        with opened(texture, texture):
            pass  # trimesh also passes over a texture that is no image
    placed = [(scene.geometry[name], matrix) for matrix, name in nodes]
    placed = [(each, matrix) for each, matrix in placed if len(getattr(each, "faces", ()))]
    faces = sum(len(each.faces) for each, _ in placed)
    if not faces:
        raise DataError(f"{path} has no faces: it is empty or damaged, or holds only points")
    check_faces(path, faces)
    return placed


def _part(geometry: Any, matrix: Array, metres: float) -> Part:
    if not ((np.abs(geometry.vertices) < 1e9).all() and (np.abs(matrix) < 1e9).all()):
        raise ValueError("some of its coordinates are not numbers, or absurdly large")
    if geometry.visual.kind is None:
        geometry.merge_vertices()  # STL repeats them for each face, which would then be shaded flat
    elif geometry.visual.kind == "face":
        geometry.unmerge_vertices()
    if geometry.faces.min() < 0:
        raise ValueError("a face has a vertex that does not exist")
    used, faces = np.unique(geometry.faces, return_inverse=True)
    faces = faces.reshape(-1, 3).astype(np.int32)
    vertices = moved(np.asarray(geometry.vertices)[used], matrix) * metres
    tints, places, texture = _paint(geometry.visual, len(geometry.vertices))
    places = np.nan_to_num(places[used], posinf=0, neginf=0).astype(np.float32)
    texture = _without_aliasing(texture, vertices, places, faces)
    tints = np.ascontiguousarray(tints[used], np.float32)
    return Part(vertices, faces, smooth_normals(vertices, faces), tints, places, texture)


def _paint(visual: Any, count: int) -> tuple[Array, Array, Array]:
    """The tints, places and texture of a `Part`."""
    places, white = np.zeros((count, 2)), np.full((1, 1, 3), 255, np.uint8)
    if visual.kind is None:
        return np.full((count, 3), _UNPAINTED), places, white
    if visual.kind != "texture":
        return visual.vertex_colors[:, 2::-1] / 255, places, white
    material = visual.material
    picture = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if picture is None or visual.uv is None:
        painted = visual.vertex_attributes.get("color")  # glTF may have both these and a material
        colours = material.main_color[None] / 255 if painted is None else _as_shares(painted)
        return np.broadcast_to(colours[:, 2::-1], (count, 3)), places, white
    check_size(picture.width, picture.height, "a mesh's texture")
    # glTF multiplies a texture by its factor. OBJ's colour beside a texture is mostly an exporter's grey.
    factor = getattr(material, "baseColorFactor", None)
    tints = np.ones((count, 3)) * (1 if factor is None else factor[2::-1] / 255)
    return tints, visual.uv[:, :2] * (1, -1) + (0, 1), as_bgr(pixels(picture))


def _as_shares(colours: Array) -> Array:
    return colours / (np.iinfo(colours.dtype).max if colours.dtype.kind == "u" else 1)


def _without_aliasing(texture: Array, vertices: Array, places: Array, faces: Array) -> Array:
    """The renderer takes the nearest texel, so texels must be no finer than its samples."""
    if texture.size > 3:
        texels = _area(np.column_stack([places * texture.shape[1::-1], np.zeros(len(places))]), faces)
        wanted = _area(vertices, faces) * (_TEXELS_ACROSS / np.linalg.norm(np.ptp(vertices, axis=0))) ** 2
        if 0 < wanted < texels:
            size = np.ceil(np.multiply(texture.shape[1::-1], (wanted / texels) ** 0.5)).astype(int)
            texture = cv2.resize(texture, size.tolist(), interpolation=cv2.INTER_AREA)
    return np.array(texture, order="C")


def _area(vertices: Array, faces: Array) -> float:
    first, second, third = vertices[faces.T]
    return float(np.linalg.norm(np.cross(second - first, third - first), axis=1).sum() / 2)


def _check_surface(path: Path, mesh: Mesh) -> None:
    area = sum(_area(part.vertices, part.faces) for part in mesh.parts)
    if not area:
        raise DataError(f"{path} has no surface: all its faces are points or lines")
    surface = area / (np.pi * mesh.diameter**2)
    if surface > MAX_MESH_SURFACE:
        raise DataError(
            f"{path} has {surface:,.0f} times the surface of the ball around it; the limit is "
            f"{MAX_MESH_SURFACE}: its faces are scrambled, or remove its inner parts"
        )


def _check_plausible(path: Path, size: Array) -> None:
    least, most = _PLAUSIBLE_METRES
    if not least <= size.max() <= most:
        sides = " x ".join(f"{side:.4g}" for side in size)
        raise DataError(
            f"{path} measures {sides}, which is implausible in metres: "
            f"give its unit with --mesh-unit ({', '.join(MESH_UNITS)})"
        )
