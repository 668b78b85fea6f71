"""Finds out before the long work whether the outputs can be written, and whether they may."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from dasc_ros.errors import DataError
from dasc_ros.io.files import accessing, is_stream
from dasc_ros.io.images import is_image
from dasc_ros.io.kinds import bag_files

_RESULTS = (".dasc", ".jsonl", ".html")  # no reader takes these from a folder


def check_outputs(
    inputs: Iterable[Path | None], files: Iterable[Path | None] = (), folders: Iterable[Path | None] = ()
) -> None:
    """An earlier result may be replaced; an input, or what looks like one, may not."""
    sources = [_real(path) for path in inputs if path]
    sources += [path.with_name("labels") for path in sources if path.name == "images"]
    files, folders = [path for path in files if path], [path for path in folders if path]
    taken = set()
    for path in (path for path in [*files, *folders] if path):
        if _real(path) in taken:
            raise DataError(f"{path} is named for two outputs")
        taken.add(_real(path))
        with accessing(path, "write"):
            (_check_folder if path in folders else _check_file)(path, sources)


def _check_file(path: Path, sources: list[Path]) -> None:
    if path.is_dir():
        raise DataError(f"cannot write {path}: it is a folder")
    if is_stream(path):
        return
    if is_image(path) or bag_files(path) or path.suffix.lower() in (".yaml", ".yml"):
        raise DataError(
            f"will not write {path}: a {path.suffix} file is an input, and this output is not one"
        )
    if path.exists():
        is_input = any(source.exists() and path.samefile(source) for source in sources)
        if is_input or (_within(path, sources) and path.suffix not in _RESULTS):
            raise DataError(f"will not overwrite {path}: it is an input, or lies among them")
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
