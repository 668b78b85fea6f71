"""The folder that `--draw` fills. It shows one run, and whatever else a user keeps there stays."""

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dasc_ros.errors import DataError
from dasc_ros.io.files import accessing, drafting, entries
from dasc_ros.io.images import encode_image, fitted_to_format
from dasc_ros.records import Array

_NAME = re.compile(r"\d{6,}_.*\.jpg", re.DOTALL)
_COMMENT = b"Drawn by dasc"
_MARK = b"\xff\xfe" + struct.pack(">H", 2 + len(_COMMENT)) + _COMMENT
_MARK_OFFSET = 20  # after the start of the image and its JFIF segment


@contextmanager
def writing_pictures(folder: Path, source: Path) -> Iterator[Callable[[int, str, Array], None]]:
    """Yield a function of a frame's number, name and picture. On success they replace an earlier run's."""

    def write(number: int, name: str, picture: Array) -> None:
        jpeg = encode_image(fitted_to_format(picture, ".jpg"), ".jpg")
        marked = jpeg[:_MARK_OFFSET] + _MARK + jpeg[_MARK_OFFSET:]
        (draft / f"{number:06}_{name[:60]}.jpg").write_bytes(marked)

    earlier = [path for path in entries(folder) if _NAME.fullmatch(path.name)] if folder.is_dir() else []
    for path in earlier:
        if not _is_marked(path) or path.samefile(source):
            raise DataError(f"{path} is not from an earlier --draw, or is the input; name another folder")
    with drafting(folder) as draft:
        draft.mkdir()
        yield write
        for path in earlier:
            path.unlink(missing_ok=True)


def _is_marked(path: Path) -> bool:
    with accessing(path), path.open("rb") as file:
        return file.read(_MARK_OFFSET + len(_MARK)).endswith(_MARK)
