"""Refuses a mesh that is too large. Parsing one takes up to twenty times its file's size in memory."""

import json
import re
from pathlib import Path

from dasc_ros.errors import DataError
from dasc_ros.io.files import accessing
from dasc_ros.limits import MAX_MESH_BYTES, MAX_MESH_FACES

_STL_HEADER, _STL_FACE = 84, 50  # bytes
_GLB_HEADER = 20  # bytes before its JSON, of which the last eight give that one's length and type


def read_within_limit(path: Path) -> bytes:
    """A mesh's file, or one that it names."""
    with accessing(path):
        size = path.stat().st_size
        if size > MAX_MESH_BYTES:
            raise DataError(
                f"{path} has {size:,} bytes; the limit for a mesh is {MAX_MESH_BYTES:,}: simplify it"
            )
        return path.read_bytes()


def check_faces(path: Path, count: int) -> None:
    if count > MAX_MESH_FACES:
        raise DataError(f"{path} has {count:,} faces; the limit is {MAX_MESH_FACES:,}: simplify it")


def declared_faces(content: bytes, suffix: str) -> int:
    """As many as can be told without parsing the file. There may be more, as polygons are split."""
    match suffix.lower():
        case ".obj":
            return content.count(b"\nf ")
        case ".stl":
            return content.count(b"endfacet") or (len(content) - _STL_HEADER) // _STL_FACE
        case ".ply":
            declared = re.search(rb"element\s+face\s+(\d{1,20})", content)
            return int(declared[1]) if declared else 0
        case ".glb":
            length = int.from_bytes(content[_GLB_HEADER - 8 : _GLB_HEADER - 4], "little")
            return _gltf_faces(content[_GLB_HEADER : _GLB_HEADER + length])
        case _:
            return _gltf_faces(content)


def _gltf_faces(text: bytes) -> int:
    """By its longest array. One that has no data stands for zeros, so a tiny file can ask for any number."""
    try:
        return max(int(accessor["count"]) for accessor in json.loads(text)["accessors"]) // 3
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return 0  # the parser will say what is wrong
