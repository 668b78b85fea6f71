"""Finds out before the long work whether the outputs can be written, and whether they may."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from dasc_ros.errors import DataError
from dasc_ros.io.files import accessing, is_stream
from dasc_ros.io.images import is_image
from dasc_ros.io.kinds import bag_files, is_video

MODEL, TEXT, IMAGE, VIDEO, FOLDER = "a model", "text", "an image", "a video", "a folder"

_RESULTS = (".dasc", ".jsonl", ".html")  # no reader takes these from a folder


def check_outputs(inputs: Iterable[Path | None], *outputs: tuple[Path | None, str]) -> None:
    """Each output is a path and its kind. An earlier result of that kind may be replaced, but no input."""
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


def kind_of(path: Path) -> str | None:
    """What the name promises, if anything."""
    if path.is_dir():
        return FOLDER
    if is_image(path) or is_video(path):
        return IMAGE if is_image(path) else VIDEO
    by_suffix = {".dasc": MODEL, ".yaml": "settings or class names", ".csv": "time spans"}
    return "a bag" if bag_files(path) else by_suffix.get(path.suffix.lower())


def _check_file(path: Path, kind: str, sources: list[Path]) -> None:
    if kind_of(path) not in (kind, None):
        raise DataError(f"will not write {kind} to {path}, which names {kind_of(path)}")
    is_same = path.exists() and any(source.exists() and path.samefile(source) for source in sources)
    is_foreign = path.exists() and path.suffix not in _RESULTS
    if is_same or (is_foreign and _within(path, sources)):
        raise DataError(f"will not write {path}: it is an input, or lies among them")
    _try_writing(_real(path).parent, path.name)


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
    with tempfile.TemporaryDirectory(prefix=".dasc-", dir=nearest) as scratch:
        Path(scratch, name).write_bytes(b"\0")
