"""Stores a tree of records as one `.npz`: plain arrays beside a JSON header, and no pickle."""

import json
import math
import tokenize
import zipfile
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from dasc_ros.errors import DataError, ModelError, SettingsError
from dasc_ros.io.files import replacing
from dasc_ros.limits import MAX_MODEL_BYTES
from dasc_ros.model.migrations import FORMAT_VERSION, migrated
from dasc_ros.records import Array

_Record = TypeVar("_Record")

_FORMAT = "dasc model"
_ROOT = "model"
# What zipfile, NumPy and json raise on a damaged file.
_BAD_CONTENT = (zipfile.BadZipFile, tokenize.TokenError, SyntaxError, EOFError, RuntimeError, SettingsError)
_BAD_VALUES = (ValueError, TypeError, LookupError, OverflowError)


def write_archive(path: Path, record: Any) -> None:
    arrays: dict[str, Any] = {}
    content = _without_arrays(record, _ROOT, arrays)
    header = json.dumps({"format": _FORMAT, "version": FORMAT_VERSION, "content": content})
    if sum(each.nbytes for each in arrays.values()) > MAX_MODEL_BYTES:
        raise ModelError(f"the model is larger than the limit of {MAX_MODEL_BYTES:,} bytes")
    try:
        with replacing(path) as file:
            np.savez(file, header=np.frombuffer(header.encode(), np.uint8), **arrays)
    except DataError as error:
        raise ModelError(str(error)) from error


def read_archive(path: Path, kind: type[_Record]) -> _Record:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            unpacked = sum(entry.file_size for entry in entries)
            if unpacked > min(MAX_MODEL_BYTES, path.stat().st_size):  # models are stored uncompressed
                raise ModelError(
                    f"{path} claims {unpacked:,} bytes of arrays: more than it holds or may hold"
                )
            arrays = {entry.filename.removesuffix(".npy"): _read_array(archive, entry) for entry in entries}
        header = _checked_header(json.loads(bytes(arrays["header"])), path)
        tree = _with_arrays(header["content"], _ROOT, arrays)
        return _rebuilt(migrated(tree, header["version"]), kind, _ROOT)
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror or error}") from error
    except _UnknownFieldError as error:
        raise ModelError(f"{path} holds {error.args[0]!r}, which is unknown here: update dasc_ros") from error
    except (*_BAD_CONTENT, *_BAD_VALUES) as error:
        cause = " ".join(str(error).split())[:200]
        raise ModelError(f"{path} is damaged, or is not a dasc model ({cause})") from error


class _UnknownFieldError(Exception):
    """A later release wrote it. To ignore it would change the results, and saving would lose it."""


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Array:
    """Its shape is checked first, so that running out of memory is never a sign of damage."""
    with archive.open(entry) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if math.prod(shape) * dtype.itemsize != entry.file_size - file.tell():
            raise ValueError(f"{entry.filename} has another size than it claims")
        file.seek(0)
        return np.lib.format.read_array(file)


def _checked_header(header: Any, path: Path) -> Any:
    if header["format"] != _FORMAT:
        raise ModelError(f"{path} is not a dasc model")
    if header["version"] not in range(1, FORMAT_VERSION + 1):
        found = header["version"]
        raise ModelError(
            f"{path} has format version {found!r}, not {FORMAT_VERSION} or less: update dasc_ros"
        )
    return header


def _without_arrays(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """As JSON takes it. Each array goes into `arrays`, named by its path."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return "array"
    if is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    elif _is_named_tuple(type(value)):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _without_arrays(item, f"{name}.{key}", arrays) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_without_arrays(item, f"{name}.{at}", arrays) for at, item in enumerate(value)]
    return value


def _with_arrays(value: Any, name: str, arrays: Mapping[str, Array]) -> Any:
    if isinstance(value, dict):
        return {key: _with_arrays(item, f"{name}.{key}", arrays) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_arrays(item, f"{name}.{at}", arrays) for at, item in enumerate(value)]
    return arrays[name] if value == "array" and name in arrays else value


def _rebuilt(value: Any, kind: Any, name: str) -> Any:
    if type(None) in get_args(kind):
        return None if value is None else _rebuilt(value, get_args(kind)[0], name)
    if kind == Array and isinstance(value, np.ndarray):
        return np.require(value, requirements=["C", "W"])
    if (is_dataclass(kind) or _is_named_tuple(kind)) and isinstance(value, dict):
        return _record(value, kind, name)
    if get_origin(kind) is dict and isinstance(value, dict):
        return {key: _rebuilt(item, get_args(kind)[1], f"{name}.{key}") for key, item in value.items()}
    if get_origin(kind) is tuple and isinstance(value, list):
        return tuple(_rebuilt(item, get_args(kind)[0], f"{name}.{at}") for at, item in enumerate(value))
    if type(value) is kind:
        return value
    raise TypeError(f"{name} has the wrong form")


def _record(stored: dict[str, Any], kind: Any, name: str) -> Any:
    hints = get_type_hints(kind)
    for key in sorted(stored.keys() - hints.keys()):
        raise _UnknownFieldError(f"{name}.{key}")
    stored = _former_values(kind) | stored
    return kind(**{key: _rebuilt(stored[key], hint, f"{name}.{key}") for key, hint in hints.items()})


def _former_values(kind: Any) -> dict[str, Any]:
    """For fields that are newer than a file: what they declare as `formerly`, or a default of None."""
    values = {}
    for each in fields(kind) if is_dataclass(kind) else ():
        former = each.metadata.get("formerly", None if each.default is None else MISSING)
        if former is not MISSING:
            values[each.name] = former
    return values


def _is_named_tuple(kind: Any) -> bool:
    return hasattr(kind, "_fields")
