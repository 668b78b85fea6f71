"""Tells the format of a labelled folder, and pairs its labels with its images."""

from collections import defaultdict
from functools import partial
from pathlib import Path, PureWindowsPath

from dasc_ros.errors import DataError
from dasc_ros.io.files import entries, existing, files_under
from dasc_ros.io.images import check_format, is_image
from dasc_ros.io.labels.coco import is_coco, read_coco
from dasc_ros.io.labels.shapes import Annotation, Labels
from dasc_ros.io.labels.voc import is_voc, read_voc
from dasc_ros.io.labels.yolo import names_file, read_yolo

_IMAGE_FOLDERS = ("images", "jpegimages")
_LABEL_FOLDERS = ("labels", "annotations")


def read_labels(path: Path, images: Path | None = None, *, need_images: bool = True) -> Labels | None:
    """The labels in a file or folder, or None if it is a folder without any.

    The images are looked for in `images`, or else where that kind of export keeps them.
    """
    is_file = existing(path).is_file()
    if is_file and path.suffix.lower() != ".json":
        raise DataError(f"{path} is not labelled data: give a folder, or a COCO .json file")
    if not is_file:
        _refuse_several_splits(path)
    labels, home = (path, _home_of(path.parent)) if is_file else _label_folder(path)
    files = [path] if is_file else _label_files(labels, nested=labels != path)
    find_images = partial(_Images, images or home, need_images)
    if coco := files if is_file else list(filter(is_coco, files)):
        if len(coco) > 1:
            raise DataError(f"{path} holds several COCO files; give one of {', '.join(map(str, coco))}")
        return read_coco(coco[0], find_images().named)
    if voc := list(filter(is_voc, files)):
        return _read_voc(voc, find_images())
    texts = {file.stem for file in files if file.suffix.lower() == ".txt"}
    is_paired = images or not need_images or any(is_image(file) and file.stem in texts for file in files)
    if _is_yolo_layout(labels, home) or (texts and is_paired and names_file(labels)):
        return read_yolo(labels, find_images().files)
    return None


def _label_files(folder: Path, *, nested: bool) -> list[Path]:
    return list(files_under(folder) if nested else filter(Path.is_file, entries(folder)))


def _home_of(labels: Path) -> Path:
    """The folder with the images that belong to a folder of labels."""
    return labels.absolute().parent if labels.absolute().name.lower() in _LABEL_FOLDERS else labels


def _is_yolo_layout(labels: Path, home: Path) -> bool:
    return labels != home and "labels" in (labels.name.lower(), labels.parent.name.lower())


def _subfolder(folder: Path, names: tuple[str, ...]) -> Path | None:
    return next((path for path in entries(folder) if path.name.lower() in names and path.is_dir()), None)


def _label_folder(path: Path) -> tuple[Path, Path]:
    """Where the labels are, and where their images are."""
    if (labels := _subfolder(path, _LABEL_FOLDERS)) and not any(map(is_image, entries(labels))):
        return labels, path
    full = path.absolute()
    for part, inner in ((full, ""), (full.parent, full.name)):  # `images`, or `images/train`
        labels, images = part.parent / "labels" / inner, part.parent / "images" / inner
        if part.name in ("images", "labels") and labels.is_dir():
            return labels, images
    return path, _home_of(path)


def _refuse_several_splits(path: Path) -> None:
    """Reading them all would train on the test images."""
    images = _subfolder(path, _IMAGE_FOLDERS)
    names = ("train", "val", "valid", "validation", "test")
    splits = [split for split in entries(images or path) if split.name.lower() in names and split.is_dir()]
    nested = [split for split in entries(path) if split.is_dir() and _subfolder(split, _IMAGE_FOLDERS)]
    if len(splits) > 1 or (nested and not images and (path / "data.yaml").is_file()):
        raise DataError(f"{path} holds splits; give one of {', '.join(map(str, splits or nested))}")


def _read_voc(files: list[Path], images: "_Images") -> Labels:
    labels = read_voc(files, images.described)
    labelled = {annotation.image for annotation in labels.annotations}
    background = [Annotation(image) for image in images.files.values() if image not in labelled]
    return Labels(labels.classes, labels.annotations + background)


class _Images:
    """The images of a folder, by the names that labels give them. Labels never lead outside the folder."""

    def __init__(self, folder: Path, needed: bool) -> None:
        self._folder = (folder.is_dir() and _subfolder(folder, _IMAGE_FOLDERS)) or folder
        self._needed = needed
        found = filter(is_image, files_under(self._folder)) if self._folder.is_dir() else ()
        self.files = {check_format(path).relative_to(self._folder): path for path in found}
        if needed and not self.files:
            raise DataError(f"{self._folder} holds no images")
        self._by_stem = defaultdict(list)
        for path in self.files.values():
            self._by_stem[path.stem].append(path)

    def named(self, name: str) -> Path:
        """The file whose path ends most like `name`, which may be a path on another machine."""
        wanted = PureWindowsPath(name)  # it splits at both kinds of slash
        candidates = self._by_stem.get(wanted.stem, [])
        for length in range(1, len(wanted.parts) + 1):
            closer = [path for path in candidates if path.parts[-length:] == wanted.parts[-length:]]
            candidates = closer or candidates
        if len(candidates) > 1:
            raise DataError(f"the image {name!r} could be {candidates[0]} or {candidates[1]}")
        if not candidates and self._needed:
            raise DataError(f"the image {name!r} is not in {self._folder}")
        return candidates[0] if candidates else Path(wanted.name)

    def described(self, label_file: Path, name: str) -> Path:
        """By the label file's own name if possible: the name inside goes stale when files are renamed."""
        if label_file.stem not in self._by_stem and name:
            return self.named(name)
        return self.named(str(label_file.with_suffix(PureWindowsPath(name).suffix or ".jpg")))
