"""Guessed outlines for a person to check: as a contact sheet, and as a split to correct and train on."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from dasc_ros.io.drawing import Colour, draw_caption
from dasc_ros.io.files import class_folder, new_folder
from dasc_ros.io.images import as_bgr, encode_image, is_image, opened, pixels
from dasc_ros.io.labels.yolo_writer import write_names, yolo_lines
from dasc_ros.records import Array, Photo, Progress, Sample, silent
from dasc_ros.threads import map_in_order

_LEFT_OUT = "left_out"
_TILE, _COLUMNS, _TILES_A_SHEET = 256, 8, 48
_KEPT, _DOUBTFUL = (80, 230, 60), (40, 40, 230)


def write_outlines(
    folder: Path, outlined: Sequence[Sample], left_out: Sequence[Sample], progress: Progress = silent
) -> None:
    """Fill a new folder with a YOLO split of the `outlined` photos, whose objects all have boxes.

    Those `left_out` go into class folders outside `images`, where they would be taken for background.
    """
    classes = list(dict.fromkeys(label for sample in outlined for label in sample.labels))
    samples = [*_by_class(outlined), *_by_class(left_out)]

    def write(number: int) -> Array:
        sample, is_kept = samples[number], number < len(outlined)
        photo, name = sample.load(), f"{number + 1:04}_{_plain_stem(sample.source)}"
        if is_kept:
            height, width = photo.image.shape[:2]
            (draft / "labels" / f"{name}.txt").write_text(yolo_lines(photo.objects, classes, width, height))
        home = draft / "images" if is_kept else class_folder(draft / _LEFT_OUT, sample.labels[0])
        _write_photo(photo, Path(sample.source), home / name)
        caption = f"{number + 1} {', '.join(dict.fromkeys(sample.labels)) or 'background'}"
        return _tile(photo, caption, _KEPT) if is_kept else _tile(photo, f"{caption}: left out", _DOUBTFUL)

    with new_folder(folder) as draft:
        (draft / "labels").mkdir(parents=True)
        write_names(draft, classes)
        written = map_in_order(write, range(len(samples)))
        tiles = []
        for count, tile in enumerate(progress(written, "Writing outlines", len(samples)), 1):
            tiles.append(tile)
            if len(tiles) == _TILES_A_SHEET or count == len(samples):
                name = f"contact_sheet_{(count - 1) // _TILES_A_SHEET + 1:02}.jpg"
                (draft / name).write_bytes(encode_image(_sheet(tiles), ".jpg"))
                tiles.clear()


def _by_class(samples: Sequence[Sample]) -> list[Sample]:
    return sorted(samples, key=lambda sample: (not sample.labels, sample.labels[:1]))


def _plain_stem(source: str) -> str:
    """Labelling tools trip over dots, spaces and the `#` of a video's frame."""
    path = Path(source)
    return re.sub(r"[^\w-]", "_", path.stem if is_image(path) else path.name)[-50:]


def _write_photo(photo: Photo, source: Path, stem: Path) -> None:
    """The file itself if every tool shows it as training saw it. Otherwise its upright pixels."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    image = photo.image.copy()
    for region in photo.ignored:  # YOLO cannot mark them, and they must not become background
        x1, y1, x2, y2 = map(round, region.box or (0, 0, 0, 0))
        image[y1:y2, x1:x2] = 128
    if source.suffix.lower() in (".jpg", ".jpeg", ".png") and source.is_file():
        with opened(source, source) as stored:
            is_as_stored = np.array_equal(as_bgr(pixels(stored)), image)
        if is_as_stored:
            shutil.copyfile(source, stem.with_suffix(source.suffix.lower()))
            return
    stem.with_suffix(".jpg").write_bytes(encode_image(image, ".jpg"))


def _tile(photo: Photo, caption: str, colour: Colour) -> Array:
    height, width = photo.image.shape[:2]
    zoom = _TILE / max(width, height)
    size = max(1, round(zoom * width)), max(1, round(zoom * height))
    picture = cv2.resize(photo.image, size, interpolation=cv2.INTER_AREA)
    for each in photo.objects:
        if each.mask is not None:
            mask = cv2.resize(each.mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)
            contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            cv2.drawContours(picture, contours, -1, colour, 2)
        elif each.box:
            x1, y1, x2, y2 = (round(zoom * value) for value in each.box)
            cv2.rectangle(picture, (x1, y1), (x2, y2), colour, 2)
    tile = np.full((_TILE + 20, _TILE + 4, 3), 32, np.uint8)
    tile[18 : 18 + size[1], : size[0]] = picture
    draw_caption(tile, 0, 0, caption, colour)
    return tile


def _sheet(tiles: list[Array]) -> Array:
    columns = min(_COLUMNS, len(tiles))
    filled = tiles + [np.full_like(tiles[0], 32)] * (-len(tiles) % columns)
    return np.vstack([np.hstack(filled[start : start + columns]) for start in range(0, len(filled), columns)])
