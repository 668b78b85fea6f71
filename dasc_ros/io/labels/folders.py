"""What the names of an export's folders say, and which folders belong together."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from dasc_ros.io.files import entries

IMAGE_FOLDERS = ("images", "jpegimages")
LABEL_FOLDERS = ("labels", "annotations", "labeltxt")


def folded(name: str) -> str:
    """The same for all the ways in which Windows, macOS and web tools spell one file's name."""
    return normalize("NFC", unquote(name)).casefold()


def absolute(path: Path) -> Path:
    """Without `..`, and with links left as they are: a link's name says what it stands for."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def above(path: Path, levels: int = 1) -> Path:
    """Like `parent`, but it also leads out of `.`."""
    return Path(os.path.normpath(path.joinpath(*[".."] * levels)))


def subfolders(folder: Path, names: Collection[str]) -> list[Path]:
    return [path for path in entries(folder) if path.name.lower() in names and path.is_dir()]


def export_root(folder: Path, names: Collection[str]) -> Path | None:
    """The folder above `images`, for `images` or `images/train`; likewise for other `names`."""
    parts = absolute(folder).parts
    return next((above(folder, up) for up in (1, 2) if up < len(parts) and parts[-up].lower() in names), None)


def counterparts(folder: Path, own: Collection[str], other: Collection[str]) -> Iterator[Path]:
    """`labels` for `images`, and `labels/train` for `images/train`; or the other way round."""
    if root := export_root(folder, own):
        inner = absolute(folder).relative_to(absolute(root)).parts[1:]
        for sibling in subfolders(root, other):
            yield from subfolders(sibling, [inner[0].lower()]) if inner else [sibling]


def mentions(file: Path, folder_name: str) -> bool:
    """Whether the file is named after the folder, as `instances_Train.json` is after `Train`."""
    return bool(re.search(rf"(?:^|[-_. ]){re.escape(folded(folder_name))}(?:$|[-_. ])", folded(file.stem)))


def some_of(paths: Sequence[Path]) -> str:
    return f"{paths[0]} and {len(paths) - 1} more" if len(paths) > 1 else str(paths[0])
