"""One folder per class, holding images with optional masks, videos or bags."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from dasc_ros.errors import DataError
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.io.files import entries, files_under
from dasc_ros.io.frames import open_frames
from dasc_ros.io.images import (
    as_bgr,
    decode_bytes,
    encode_image,
    images_with_masks,
    is_image,
    read_cutout,
    read_image,
    read_mask,
)
from dasc_ros.io.kinds import bag_files, is_video
from dasc_ros.io.labels.folders import IMAGE_FOLDERS, some_of
from dasc_ros.io.labels.splits import refuse_splits, split_kind
from dasc_ros.io.view_picker import ViewPicker
from dasc_ros.records import Array, Dataset, Instance, Photo, Progress, Sample, silent

BACKGROUND = "background"


def read_class_folders(
    root: Path, progress: Progress = silent, topic: str | None = None, only: Collection[str] | None = None
) -> Dataset:
    """`topic` chooses the camera of bags, and `only` names the folders to read."""
    folders = [path for path in entries(root) if path.is_dir() and (only is None or path.name in only)]
    if only is None:
        _refuse_other_layouts(root, folders)
    classes: list[str] = []
    samples: list[Sample] = []
    for folder in folders:
        labels = () if folder.name.lower() == BACKGROUND else (folder.name,)
        found = list(_photos(folder, labels))
        for recording in _recordings(folder):
            found += _views(recording, labels, progress, topic)
        if labels and not found:
            raise DataError(f"the class {folder.name!r} is empty: {folder} holds no image, video or bag")
        classes += labels
        samples += found
    loose = [path for path in entries(root) if is_image(path) or is_video(path)]
    notes = (f"In no class folder, and not read: {some_of(loose)}.",) if loose else ()
    return Dataset(tuple(classes), samples, f"class folders in {root}", notes)


def _refuse_other_layouts(root: Path, folders: list[Path]) -> None:
    """A model must never have a class called `images` or `test`, or one that is all of a data set."""
    splits = [folder for folder in folders if split_kind(folder.name)]
    if len({split_kind(folder.name) for folder in splits}) > 1:
        refuse_splits(root, splits)
    if not folders or any(folder.name.lower() in IMAGE_FOLDERS for folder in folders):
        raise DataError(f"{root} has neither labels nor one subfolder per class")
    for folder in folders:
        inner = [path for path in entries(folder) if path.is_dir() and not bag_files(path)]
        is_lone_split = folders == splits and inner
        has_background = any(path.name.lower() == BACKGROUND for path in inner)
        if is_lone_split or (has_background and folder.name.lower() != BACKGROUND):
            raise DataError(f"{folder} is not one class, but holds class folders; give it in place of {root}")


def _photos(folder: Path, labels: tuple[str, ...]) -> Iterator[Sample]:
    for path, mask in images_with_masks(folder).items():
        yield Sample(str(path), labels, partial(_load, path, mask, labels))


def _recordings(folder: Path) -> Iterator[Path]:
    for path in files_under(folder):
        is_part = (path.parent / "metadata.yaml").exists()  # of a ROS 2 bag, which is read whole
        if is_video(path) or (bag_files(path) and (path.name == "metadata.yaml" or not is_part)):
            yield path.parent if path.name == "metadata.yaml" else path


def _views(path: Path, labels: tuple[str, ...], progress: Progress, topic: str | None) -> Iterator[Sample]:
    picker: ViewPicker[tuple[int, Array]] = ViewPicker()
    with open_frames(path, topic) as frames:
        for index, frame in enumerate(progress(frames, f"Picking views from {path.name}", frames.count)):
            if (image := frames.image_of(frame)) is not None:
                picker.offer((index, image), image)
        frames.damage.check()
    for index, image in picker.views:  # kept as JPEG, or two dozen videos would fill the memory
        yield Sample(f"{path}#{index}", labels, partial(_load_view, encode_image(image, ".jpg"), labels))


def _load_view(jpeg: bytes, labels: tuple[str, ...]) -> Photo:
    return Photo(as_bgr(decode_bytes(jpeg, "a view")), tuple(map(Instance, labels)))


def _load(path: Path, mask_path: Path | None, labels: tuple[str, ...]) -> Photo:
    if not labels:
        return Photo(read_image(path))
    image, mask = (read_image(path), read_mask(mask_path)) if mask_path else read_cutout(path)
    if mask is None:
        return Photo(image, (Instance(labels[0]),))
    if mask.shape != image.shape[:2]:
        sizes = [f"{width} x {height}" for height, width in (mask.shape, image.shape[:2])]
        raise DataError(f"{mask_path} is {sizes[0]}, but its image is {sizes[1]} when upright")
    if not mask.any():
        raise DataError(f"{mask_path or path} marks no pixel as the object")
    return Photo(image, (Instance(labels[0], mask_box(mask), mask),))
