"""Finding users' files, and writing ours so that nothing is lost."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from dasc_ros.errors import DataError
from dasc_ros.io.workshops import is_workshop, workshop_in

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}
_LONGEST_NAME = 255  # bytes, on Linux file systems


@contextmanager
def accessing(path: str | Path, verb: str = "read") -> Iterator[None]:
    """Turn the system's errors into ours."""
    try:
        yield
    except OSError as error:
        raise DataError(f"cannot {verb} {path}: {error.strerror or error}") from error


def existing(path: str | Path) -> Path:
    with accessing(path):
        Path(path).stat()
    return Path(path)


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts `frame2` before `frame10`."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.name))]


def entries(folder: Path) -> list[Path]:
    """A folder's content in natural order, without hidden files and what desktops leave behind."""
    with accessing(folder):
        found = sorted(folder.iterdir())
    shown = (path for path in found if not path.name.startswith(".") and path.name.lower() not in _CLUTTER)
    return sorted(shown, key=natural_order)


def files_under(folder: Path, _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """The `entries` of a folder and its subfolders. Links are followed, but not in circles."""
    above = _above | {folder.resolve()}
    for path in entries(folder):
        if not path.is_dir():
            yield path
        elif path.resolve() not in above:
            yield from files_under(path, above)


def class_folder(root: str | Path, name: str) -> Path:
    """`root/name`. A name that would lead elsewhere, or would not be read back as it is, is refused."""
    hidden = name.startswith(".") or name.lower() in _CLUTTER
    if not name.strip() or hidden or re.search(r"[/\\\x00-\x1f\ud800-\udfff]", name):
        raise DataError(f"{name!r} cannot name a class folder: it is blank or hidden, or holds a slash")
    if len(name.encode()) > _LONGEST_NAME:
        raise DataError(f"{name!r} is too long to name a class folder")
    return Path(root) / name


@contextmanager
def drafting(path: str | Path) -> Iterator[Path]:
    """Yield a free path of the same name. The file or folder made there moves to `path` on success.

    A folder that exists stays, as a shell may stand in it, and takes in the draft's content.
    """
    target = Path(os.path.realpath(path))
    with accessing(path, "write"), workshop_in(target if target.is_dir() else target.parent) as workshop:
        draft = workshop / target.name
        yield draft
        if target.is_dir() and draft.is_dir():
            for part in list(draft.iterdir()):
                part.replace(target / part.name)
            return
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def is_stream(path: Path) -> bool:
    """A device or a pipe, which is written to and never replaced."""
    return path.is_char_device() or path.is_fifo() or str(path) == "/dev/stdout"


@contextmanager
def replacing(path: str | Path) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` atomically on success. Otherwise the old file stays."""
    path = Path(path)
    with accessing(path, "write"):
        if is_stream(path):
            with path.open("ab") as stream:
                yield stream
            return
        with drafting(path) as draft, draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def new_folder(path: str | Path) -> Iterator[Path]:
    """`drafting` for a folder, which never takes the place of one with content."""
    _check_empty(Path(path))
    with drafting(path) as draft:
        yield draft
        _check_empty(Path(path))  # another run may have filled it meanwhile


def _check_empty(folder: Path) -> None:
    with accessing(folder, "write"):
        if folder.exists() and not all(map(is_workshop, folder.iterdir())):
            raise DataError(f"{folder} is not empty; name a new folder")
