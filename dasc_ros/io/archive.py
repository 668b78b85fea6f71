"""Stores a tree of dataclasses as one `.npz`: plain arrays beside a JSON header, and no pickle."""

import json
import tokenize
import zipfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from dasc_ros.errors import DataError, ModelError, SettingsError
from dasc_ros.io.files import replacing
from dasc_ros.limits import MAX_MODEL_BYTES
from dasc_ros.records import Array

_Tree = TypeVar("_Tree")

_FORMAT = "dasc model"
# What zipfile, NumPy and json raise on a damaged file.
_BAD_CONTENT = (zipfile.BadZipFile, tokenize.TokenError, SyntaxError, EOFError, RuntimeError, SettingsError)
_BAD_VALUES = (ValueError, TypeError, LookupError, MemoryError, OverflowError)


def write_archive(path: Path, tree: Any, version: int) -> None:
    arrays: dict[str, Any] = {}
    header = json.dumps({"format": _FORMAT, "version": version, "content": _flattened(tree, "model", arrays)})
    if sum(each.nbytes for each in arrays.values()) > MAX_MODEL_BYTES:
        raise ModelError(f"the model is larger than the limit of {MAX_MODEL_BYTES:,} bytes")
    try:
        with replacing(path) as file:
            np.savez(file, header=np.frombuffer(header.encode(), np.uint8), **arrays)
    except DataError as error:
        raise ModelError(str(error)) from error


def read_archive(path: Path, kind: type[_Tree], version: int) -> _Tree:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            unpacked = sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())
            if unpacked > min(MAX_MODEL_BYTES, path.stat().st_size):  # models are stored uncompressed
                raise ModelError(
                    f"{path} claims {unpacked:,} bytes of arrays: more than it holds or may hold"
                )
            header = json.loads(bytes(archive["header"]))
            if header["format"] != _FORMAT:
                raise ModelError(f"{path} is not a dasc model")
            if header["version"] != version:
                found = header["version"]
                raise ModelError(f"{path} has format version {found!r}, not {version}: update dasc_ros")
            return _rebuilt(header["content"], kind, "model", archive)
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror or error}") from error
    except (*_BAD_CONTENT, *_BAD_VALUES) as error:
        cause = " ".join(str(error).split())[:200]
        raise ModelError(f"{path} is damaged, or is not a dasc model ({cause})") from error


def _flattened(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return "array"
    if is_dataclass(value):
        return {
            each.name: _flattened(getattr(value, each.name), f"{name}.{each.name}", arrays)
            for each in fields(value)
        }
    if isinstance(value, tuple):
        return [_flattened(item, f"{name}.{at}", arrays) for at, item in enumerate(value)]
    return value


def _rebuilt(value: Any, kind: Any, name: str, arrays: Mapping[str, Array]) -> Any:
    if type(None) in get_args(kind):
        return None if value is None else _rebuilt(value, get_args(kind)[0], name, arrays)
    if kind == Array and value == "array" and isinstance(array := arrays[name], np.ndarray):
        return np.require(array, requirements=["C", "W"])
    if is_dataclass(kind) and isinstance(value, dict):
        hints = get_type_hints(kind)
        if value.keys() == hints.keys():
            return kind(**{key: _rebuilt(value[key], hints[key], f"{name}.{key}", arrays) for key in hints})  # type: ignore[operator]
    if get_origin(kind) is tuple and isinstance(value, list):
        return tuple(
            _rebuilt(item, get_args(kind)[0], f"{name}.{at}", arrays) for at, item in enumerate(value)
        )
    if type(value) is kind:
        return value
    raise TypeError(f"{name} has the wrong form")
