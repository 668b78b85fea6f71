"""Finds out before the long work whether the outputs can be written, and whether they may."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dasc_ros.errors import DataError
from dasc_ros.io.files import accessing, is_stream
from dasc_ros.io.images import is_image, opened
from dasc_ros.io.kinds import bag_files, is_video
from dasc_ros.io.videos import Video
from dasc_ros.io.workshops import workshop_in


class Kind(NamedTuple):
    name: str
    is_in: Callable[[Path], bool]  # by the file's content


def _starts_with(pattern: bytes, path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(pattern, file.read(4096), re.DOTALL))


def _holds_image(path: Path) -> bool:
    try:
        with opened(path, path):
            return True
    except DataError:
        return False


def _holds_video(path: Path) -> bool:
    try:
        return not _holds_image(path) and Video(path).count > 0  # FFmpeg opens still images too
    except DataError:
        return False


MODEL = Kind("a model", partial(_starts_with, rb"PK\x03\x04.{26}header\.npy"))
LINES = Kind("recognition results", partial(_starts_with, rb'\{"source": "[^\n]*", "stamp": [^\n]*"label": '))
FIGURES = Kind("evaluation figures", partial(_starts_with, rb'\{\s*"name": "[^\n]*",\s*"threshold": '))
REPORT = Kind("a report", partial(_starts_with, rb"<!doctype html>.*default-src 'none'; img-src data:;"))
IMAGE = Kind("an image", _holds_image)
VIDEO = Kind("a video", _holds_video)
FOLDER = Kind("a folder", Path.is_dir)

_BY_SUFFIX = {".dasc": MODEL.name, ".yaml": "settings or class names", ".csv": "time spans"}


def check_outputs(inputs: Iterable[Path | None], *outputs: tuple[Path | None, Kind]) -> None:
    """Each output is a path and its kind. An earlier file of that kind may be replaced, but no input."""
    sources = [_real(path) for path in inputs if path]
    sources += [path.with_name("labels") for path in sources if path.name == "images"]
    taken = set()
    for path, kind in ((path, kind) for path, kind in outputs if path):
        if _real(path) in taken:
            raise DataError(f"{path} is named for two outputs")
        taken.add(_real(path))
        with accessing(path, "write"):
            if kind == FOLDER:
                _check_folder(path, sources)
            elif not is_stream(path):
                _check_file(path, kind, sources)


def drawing_kind(path: Path) -> Kind:
    """What the name asks for."""
    if is_video(path):
        return VIDEO
    return IMAGE if is_image(path) and not path.is_dir() else FOLDER


def _promised_by_name(path: Path) -> str | None:
    if path.is_dir() or is_image(path) or is_video(path):
        return drawing_kind(path).name
    return "a bag" if bag_files(path) else _BY_SUFFIX.get(path.suffix.lower())


def _check_file(path: Path, kind: Kind, sources: list[Path]) -> None:
    if (promised := _promised_by_name(path)) not in (kind.name, None):
        raise DataError(f"will not write {kind.name} to {path}, which names {promised}")
    if path.exists():
        _check_replacing(path, kind, sources)
    _try_writing(_real(path).parent, path.name)


def _check_replacing(path: Path, kind: Kind, sources: list[Path]) -> None:
    is_named_input = any(source.exists() and path.samefile(source) for source in sources)
    is_own_kind = kind.is_in(path)
    may_be_read = kind in (IMAGE, VIDEO) or not is_own_kind  # by a command that is given its folder
    if is_named_input or (may_be_read and _within(path, sources)):
        raise DataError(f"will not write {path}: it is an input, or lies among them")
    if path.stat().st_size and not is_own_kind:
        raise DataError(f"will not replace {path}: it does not hold {kind.name}")


def _check_folder(path: Path, sources: list[Path]) -> None:
    if _within(path, sources):
        raise DataError(f"will not write into {path}: it is an input, or lies within one")
    _try_writing(_real(path), "probe")


def _within(path: Path, folders: list[Path]) -> bool:
    return any(_real(path).is_relative_to(folder) for folder in folders)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _try_writing(folder: Path, name: str) -> None:
    """In the nearest folder that exists, so that a refused command leaves nothing behind."""
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    with workshop_in(nearest) as workshop:
        (workshop / name).write_bytes(b"\0")
