"""Finds the image that a label file means. Labels never lead outside the images that were given."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path, PurePath, PureWindowsPath

from dasc_ros.errors import DataError
from dasc_ros.io.images import is_image
from dasc_ros.io.labels.folders import IMAGE_FOLDERS, LABEL_FOLDERS, absolute, folded, mentions


class ImageIndex:
    """Unless images are `needed`, a missing one is given by its bare name."""

    def __init__(self, images: Iterable[Path], *, needed: bool) -> None:
        self.images, self.needed = list(images), needed
        self._place = cache(_place)
        self._places = {self._place(image.parent) for image in self.images}
        self._folder_names = {image.parent.name for image in self.images}
        self._by_stem = defaultdict(list)
        for image in self.images:
            self._by_stem[folded(image.stem)].append(image)

    def has_namesake(self, file: Path) -> bool:
        return folded(file.stem) in self._by_stem

    def of_file(self, file: Path, stated: str = "") -> Path:
        """By the label file's own name if possible: the name `stated` in it goes stale in a renaming."""
        inside = PureWindowsPath(stated)  # it splits at both kinds of slash
        place = self._place(file.parent)
        for stem in (file.stem, Path(file.stem).stem if is_image(Path(file.stem)) else "", inside.stem):
            found = self._by_stem.get(folded(stem), [])
            if place in self._places:
                found = [image for image in found if self._place(image.parent) == place]
            if found:
                found = _best(found, lambda image: _shared_ending(self._place(image.parent), place))
                return _only(file.name, _likest(found, PurePath(stem + inside.suffix)))
        if self.needed:
            raise DataError("there is no image of its name; add the image, or remove this label file")
        return file

    def named(self, name: str, source: Path) -> Path:
        """The image whose path ends most like `name`, which may be a path on another machine.

        Subsets may reuse names, so a `source` that is named after a folder means the images in it.
        """
        wanted = PureWindowsPath(name)
        found = _best(
            self._by_stem.get(folded(wanted.stem), []), lambda image: _shared_folders(image, wanted)
        )
        subsets = [each for each in self._folder_names if each and mentions(source, each)]
        if subsets and not any(_shared_folders(image, wanted) for image in found):
            found = [image for image in found if set(subsets) & set(image.parent.parts)]
        if found:
            return _only(name, _likest(found, wanted))
        if self.needed:
            raise DataError(f"the image {name!r} is not in {' or '.join(subsets) or 'the folder of images'}")
        return Path(wanted.name)


def _place(folder: Path) -> tuple[str, ...]:
    """The same for `images/train` and `labels/train`."""
    parts = map(folded, absolute(folder).parts)
    return tuple(part for part in parts if part not in (*IMAGE_FOLDERS, *LABEL_FOLDERS))


def _shared_ending(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    same = [folded(one) == folded(other) for one, other in zip(first[::-1], second[::-1], strict=False)]
    return [*same, False].index(False)


def _shared_folders(image: Path, wanted: PurePath) -> int:
    return _shared_ending(image.parent.parts, wanted.parent.parts)


def _likest(images: list[Path], wanted: PurePath) -> list[Path]:
    """Of namesakes, such as a photo and its mask."""
    images = _best(images, lambda image: image.stem == wanted.stem)
    images = _best(images, lambda image: image.suffix.lower() == wanted.suffix.lower())
    return _best(images, lambda image: any(part.lower() in IMAGE_FOLDERS for part in image.parts))


def _best(images: list[Path], merit: Callable[[Path], int]) -> list[Path]:
    most = max(map(merit, images), default=0)
    return [image for image in images if merit(image) == most]


def _only(name: str, images: list[Path]) -> Path:
    if len(images) > 1:
        raise DataError(f"{name!r} could mean {images[0]} or {images[1]}")
    return images[0]
