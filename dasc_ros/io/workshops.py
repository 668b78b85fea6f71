"""Hidden folders in which outputs are drafted. Those of a process that was killed go with the next one."""

import fcntl
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_NAME = re.compile(r"\.dasc-[0-9a-f]{32}")


def is_workshop(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name)) and not path.is_symlink()


@contextmanager
def workshop_in(folder: Path) -> Iterator[Path]:
    """Its owner holds a lock inside it, which the system releases however the process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(folder)
    while True:  # until it is locked, another process may take it for abandoned
        workshop = folder / f".dasc-{uuid.uuid4().hex}"
        try:
            workshop.mkdir()
            if lock := _take(workshop):
                with lock:
                    yield workshop
                return
        finally:
            shutil.rmtree(workshop, ignore_errors=True)


def _take(workshop: Path) -> IO[bytes] | None:
    """Its lock, unless another process was quicker to remove it."""
    try:
        lock = _lock_file(workshop).open("ab")
    except FileNotFoundError:
        return None
    with suppress(OSError):  # on a file system without locks, nothing is ever removed either
        fcntl.flock(lock, fcntl.LOCK_EX)
    if _lock_file(workshop).exists():
        return lock
    lock.close()
    return None


def _remove_abandoned(folder: Path) -> None:
    for workshop in filter(is_workshop, folder.glob(".dasc-*")):
        with suppress(OSError), _lock_file(workshop).open("ab") as lock:  # in use, or another user's
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(workshop)


def _lock_file(workshop: Path) -> Path:
    return workshop / workshop.name  # the one name that no draft has
