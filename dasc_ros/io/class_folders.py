"""One folder per class, holding images with optional masks, videos, bags or a mesh."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path

from dasc_ros.errors import DataError
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.geometry.cameras import Intrinsics, check_depth
from dasc_ros.io.camera_file import read_camera_file
from dasc_ros.io.files import entries, files_under
from dasc_ros.io.frames import Frame, open_frames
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
from dasc_ros.io.mesh_views import mesh_views
from dasc_ros.io.meshes import MeshFile, is_mesh, is_readable_mesh
from dasc_ros.io.photo_depth import camera_file, depth_files, in_millimetres, read_depth
from dasc_ros.io.rgbd import with_depth
from dasc_ros.io.view_picker import ViewPicker
from dasc_ros.records import Array, Dataset, Instance, Photo, Progress, Sample, silent

BACKGROUND = "background"


def read_class_folders(
    root: Path,
    progress: Progress = silent,
    topic: str | None = None,
    only: Collection[str] | None = None,
    mesh_unit: str | None = None,
) -> Dataset:
    """`topic` chooses the camera of bags, and `only` names the folders to read."""
    folders = [path for path in entries(root) if path.is_dir() and (only is None or path.name in only)]
    if only is None:
        _refuse_other_layouts(root, folders)
    classes: list[str] = []
    samples: list[Sample] = []
    notes: list[str] = []
    for folder in folders:
        labels = () if folder.name.lower() == BACKGROUND else (folder.name,)
        mesh = _mesh_in(folder, mesh_unit) if labels else None
        found = list(_photos(folder, labels, mesh, notes))
        found += mesh_views(mesh.mesh, folder.name, str(mesh.path)) if mesh else []
        for recording in _recordings(folder):
            found += _views(recording, labels, progress, topic, notes)
        if labels and not found:
            raise DataError(
                f"the class {folder.name!r} is empty: {folder} holds no image, video, bag or mesh"
            )
        classes += labels
        samples += found
    if loose := [path for path in entries(root) if is_image(path) or is_video(path)]:
        notes.append(f"In no class folder, and not read: {some_of(loose)}.")
    return Dataset(tuple(classes), samples, f"class folders in {root}", tuple(dict.fromkeys(notes)))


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


def _mesh_in(folder: Path, unit: str | None) -> MeshFile | None:
    paths = [path for path in files_under(folder) if is_mesh(path)]
    paths = [path for path in paths if is_readable_mesh(path)] or paths[
        :1
    ]  # a CAD file may lie beside its export
    if len(paths) > 1:
        names = ", ".join(str(path.relative_to(folder)) for path in paths)
        raise DataError(
            f"{folder} holds several meshes ({names}); keep only the one that looks like the object"
        )
    return MeshFile(paths[0], folder, unit) if paths else None


def _photos(
    folder: Path, labels: tuple[str, ...], mesh: MeshFile | None, notes: list[str]
) -> Iterator[Sample]:
    masks = images_with_masks(folder)
    depths = depth_files(masks)
    for path in (
        each for each in masks if each not in depths.values() and not (mesh and mesh.is_texture(each))
    ):
        load = partial(_load, path, masks[path], labels)
        if labels and path in depths and (calibration := camera_file(path)):
            with_its_depth = partial(_load_with_depth, load, depths[path], read_camera_file(calibration))
            yield Sample(str(path), labels, with_its_depth, has_depth=True)
            continue
        if labels and path in depths:
            notes.append(f"The depth images in {path.parent} are not used, as it has no camera.yaml.")
        yield Sample(str(path), labels, load)


def _load_with_depth(load: Callable[[], Photo], path: Path, camera: Intrinsics) -> Photo:
    photo, depth = load(), read_depth(path)
    size = (photo.image.shape[1], photo.image.shape[0])
    try:
        check_depth(depth, size)
        return replace(photo, depth=depth, camera=Intrinsics.for_image(camera, size))
    except DataError as error:
        raise DataError(f"{path}: {error}") from error


def _recordings(folder: Path) -> Iterator[Path]:
    for path in files_under(folder):
        is_part = (path.parent / "metadata.yaml").exists()  # of a ROS 2 bag, which is read whole
        if is_video(path) or (bag_files(path) and (path.name == "metadata.yaml" or not is_part)):
            yield path.parent if path.name == "metadata.yaml" else path


def _views(
    path: Path, labels: tuple[str, ...], progress: Progress, topic: str | None, notes: list[str]
) -> Iterator[Sample]:
    picker: ViewPicker[tuple[int, Array, Frame]] = ViewPicker()
    with open_frames(path, topic) as plain:
        frames = with_depth(plain) if labels and plain.bag and plain.bag.depth_topics() else plain
        for index, frame in enumerate(progress(frames, f"Picking views from {path.name}", frames.count)):
            if (image := frames.image_of(frame)) is not None:
                picker.offer((index, image, frame), image)
        for index, image, frame in picker.views:  # kept as JPEG, or two dozen videos would fill the memory
            depth = frames.depth_of(frame) if frame.camera else None
            png = None if depth is None else encode_image(in_millimetres(depth), ".png")
            load = partial(_load_view, encode_image(image, ".jpg"), labels, png, frame.camera)
            yield Sample(f"{path}#{index}", labels, load, has_depth=png is not None)
        frames.damage.check()
        notes += frames.notes


def _load_view(jpeg: bytes, labels: tuple[str, ...], png: bytes | None, camera: Intrinsics | None) -> Photo:
    depth = None if png is None else read_depth(BytesIO(png))
    image = as_bgr(decode_bytes(jpeg, "a view"))
    return Photo(image, tuple(map(Instance, labels)), depth=depth, camera=camera)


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
