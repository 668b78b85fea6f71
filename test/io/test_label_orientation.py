"""Photos with an EXIF rotation, labelled by tools that apply it and by tools that do not."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from dasc_ros.errors import DataError
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.images import read_image


def save(path, image, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(image[..., ::-1]).save(path, exif=exif.tobytes())


def write_coco(folder, orientations, size, box=(8, 4, 16, 24)):
    """Each photo is stored as 64 x 48, with a white object at x 8 to 24 and y 4 to 28."""
    image = np.zeros((48, 64, 3), np.uint8)
    image[4:28, 8:24] = 255
    content = {"images": [], "categories": [{"id": 1, "name": "mug"}], "annotations": []}
    for number, orientation in enumerate(orientations):
        save(folder / f"{number}.png", image, orientation)
        content["images"].append({"id": number, "file_name": f"{number}.png", **size})
        content["annotations"].append({"image_id": number, "category_id": 1, "bbox": box})
    (folder / "labels.json").write_text(json.dumps(content))
    return folder


def test_a_stated_size_shows_that_the_stored_pixels_were_labelled(tmp_path):
    dataset = read_dataset(write_coco(tmp_path, range(1, 9), {"width": 64, "height": 48}))
    for photo in (sample.load() for sample in dataset.samples):
        assert photo.objects[0].box == pytest.approx(mask_box(photo.image[..., 0] > 0))
    assert "7 photo(s) were drawn without their EXIF rotation" in dataset.notes[0]


def test_a_shape_beyond_the_stated_size_is_not_turned(tmp_path):
    with pytest.raises(DataError, match="swap width and height"):
        read_dataset(write_coco(tmp_path, [6], {"width": 64, "height": 48}, box=(8, 40, 16, 20)))


@pytest.fixture(params=["rendered", "real"])
def split(request):
    if request.param == "real":
        return request.getfixturevalue("shared_data") / "groceries/train"
    return request.getfixturevalue("labelled_split")


def phone_copy(split, folder, count, *, is_labelled_upright):
    """The split's labels stay as they are, and its photos get a tag that turns them."""
    images = sorted((split / "images").iterdir())
    folder.mkdir()
    shutil.copy(
        next(each for each in (split / "data.yaml", split.parent / "data.yaml") if each.exists()), folder
    )
    for number, path in enumerate((images[:: max(1, len(images) // count)] * count)[:count]):
        image = read_image(path)
        save(folder / f"{number}.jpg", np.rot90(image) if is_labelled_upright else image, 6)
        shutil.copy(split / "labels" / f"{path.stem}.txt", folder / f"{number}.txt")
    return read_dataset(folder)


def test_yolo_labels_of_the_stored_pixels_are_noticed_and_turned(split, tmp_path):
    upright = phone_copy(split, tmp_path / "upright", 20, is_labelled_upright=True)
    stored = phone_copy(split, tmp_path / "stored", 20, is_labelled_upright=False)
    assert upright.notes == ()
    assert "drawn without their EXIF rotation" in stored.notes[0]
    photo, turned = upright.samples[0].load(), stored.samples[0].load()
    (x1, y1, x2, y2), height = photo.objects[0].box, len(photo.image)
    assert turned.objects[0].box == pytest.approx((height - y2, x1, height - y1, x2))


def test_a_few_photos_give_only_a_suspicion(labelled_split, tmp_path):
    (note,) = phone_copy(labelled_split, tmp_path / "stored", 2, is_labelled_upright=False).notes
    assert "probably miss their objects" in note
