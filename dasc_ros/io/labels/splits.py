"""Keeps training and test images apart, whether folders or lists divide them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from dasc_ros.errors import DataError
from dasc_ros.io.images import is_image
from dasc_ros.io.labels.folders import above, absolute
from dasc_ros.io.labels.formats import opening_of
from dasc_ros.io.labels.image_index import ImageIndex
from dasc_ros.io.labels.yolo import is_names_file
from dasc_ros.io.text import read_text, read_yaml

_SPLIT = re.compile(
    r"(?:obj_|autosplit_|images_)?(?:(train)(?:ing|val)?|(val)(?:id|idation)?|(test)(?:ing)?)"
    r"(?:[-_ ]?(?:\d+|data|dev|set|split|images))*"
)


def split_kind(name: str) -> str | None:
    """`train`, `val` or `test`, for a name such as `train2017` or `obj_Validation_data`."""
    found = _SPLIT.fullmatch(name.lower())
    return found and found[found.lastindex or 0]


def refuse_splits(root: Path, splits: Iterable[Path]) -> None:
    """Reading them all would train on the test images."""
    if len(names := sorted(set(map(str, splits)))) > 1:
        raise DataError(f"{root} holds several splits; give one of {', '.join(names)}")


def split_folders(root: Path, images: Iterable[Path]) -> list[Path]:
    """The folders that divide the images under `root`. There are none if they are all of one kind."""
    kinds: dict[Path, str | None] = {}
    for folder in {image.parent for image in images if image.is_relative_to(root)}:
        parts = folder.relative_to(root).parts
        depth = next((at for at, part in enumerate(parts, 1) if split_kind(part)), len(parts))
        kinds[root.joinpath(*parts[:depth])] = split_kind(parts[depth - 1]) if parts else None
    named = [folder for folder, kind in kinds.items() if kind]
    if len({kinds[folder] for folder in named}) > 1:
        return named
    return list(kinds) if {kind or "train" for kind in kinds.values()} > {"train"} else []


def split_lists(files: Iterable[Path]) -> list[Path]:
    """The lists of images, such as VOC's `ImageSets/Main/val.txt`, if they are of several kinds."""
    lists = [file for file in files if is_split_list(file) and opening_of(file).strip()]
    lists = [file for file in lists if file.parent.name == "Main"] or lists
    return lists if len({split_kind(file.stem) for file in lists}) > 1 else []


def is_split_list(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and bool(split_kind(path.stem) or _image_sets(path))


def declared_splits(files: Iterable[Path]) -> list[Path]:
    """The folders or lists that a YOLO data set's YAML gives to its splits, if they differ."""
    for file in files:
        if file.suffix in (".yaml", ".yml") and is_names_file(file):
            content = read_yaml(file)
            places = [content.get(key) for key in ("train", "val", "test") if isinstance(content, dict)]
            paths = {file.parent / place for place in places if place and isinstance(place, str)}
            if len(found := [path for path in paths if _has_content(path)]) > 1:
                return found
    return []


def root_of_list(path: Path) -> Path:
    """The folder whose images a list chooses from."""
    return above(path, _image_sets(path) + 1)


def listed_images(path: Path, images: Sequence[Path]) -> set[Path]:
    index, listed = ImageIndex(images, needed=True), set()
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        name = line.strip('"')
        try:
            if name:
                listed.add(index.named(name if is_image(Path(name)) else f"{name}.jpg", Path()))
        except DataError as error:
            raise DataError(f"{path}, line {number}: {error}") from error
    return listed


def _image_sets(path: Path) -> int:
    """How many levels above the file VOC's `ImageSets` is, or 0."""
    names = [folder.name.lower() for folder in absolute(path).parents][:2]
    return names.index("imagesets") + 1 if "imagesets" in names else 0


def _has_content(path: Path) -> bool:
    try:
        return any(path.iterdir()) if path.is_dir() else path.stat().st_size > 1
    except (OSError, ValueError):  # a path of another machine
        return False
