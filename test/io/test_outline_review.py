import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from dasc_ros.errors import DataError
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.images import read_image, write_image
from dasc_ros.io.labels.shapes import Shape
from dasc_ros.io.labels.yolo_writer import yolo_lines
from dasc_ros.io.outline_review import write_outlines
from dasc_ros.records import Instance, Photo, Sample

MASK = np.zeros((48, 64), bool)
MASK[10:30, 8:20] = MASK[10:40, 30:50] = True  # something in front divides the object


def sample(source, image, *objects, ignored=()):
    return Sample(str(source), tuple(each.label for each in objects), lambda: Photo(image, objects, ignored))


@pytest.fixture
def review(tmp_path, picture):
    write_image(original := tmp_path / "photos/a.b.JPG", picture)
    outlined = [
        sample("desk.mp4#3", picture),
        sample(original, read_image(original), Instance("007", mask_box(MASK), MASK)),
        sample("turn.mp4#3", picture, Instance("чай", (8, 12, 24, 36))),
    ]
    left_out = [sample(f"{name}.png", picture, Instance("test")) for name in "ab"]
    write_outlines(tmp_path / "review", outlined, left_out)
    return tmp_path / "review"


def test_the_split_comes_back_without_the_photos_that_were_left_out(review, tmp_path):
    dataset = read_dataset(review)
    assert [each.labels for each in dataset.samples] == [("007",), ("чай",), ()]
    (masked,), (boxed,), _ = (each.load().objects for each in dataset.samples)
    assert masked.mask[MASK].all() and (masked.mask & ~MASK).sum() <= 10
    assert boxed.mask is None and boxed.box == pytest.approx((8, 12, 24, 36), abs=0.01)
    assert (review / "images/0001_a_b.jpg").read_bytes() == (tmp_path / "photos/a.b.JPG").read_bytes()
    assert [each.labels for each in read_dataset(review / "left_out").samples] == [("test",)] * 2


def test_labelling_one_doubtful_photo_does_not_make_the_others_background(review):
    (review / "left_out/test").rename(review / "left_out/mug")
    (review / "left_out/mug/0004_a.txt").write_text("1 0.5 0.5 0.5 0.5")
    assert [each.labels for each in read_dataset(review).samples] == [("007",), ("чай",), (), ("чай",)]


def test_corrections_are_never_overwritten(review):
    with pytest.raises(DataError, match="not empty"):
        write_outlines(review, [], [])


def test_the_sheets_show_every_photo_and_mark_the_doubtful(tmp_path):
    grey = np.full((48, 64, 3), 128, np.uint8)
    kept = sample("a.png", grey, Instance("mug", mask_box(MASK), MASK))
    write_outlines(tmp_path / "review", [kept] * 48, [kept])
    full, rest = (read_image(path).astype(int) for path in sorted(tmp_path.glob("review/contact_sheet_*")))
    assert full.size == 48 * rest.size
    assert (full[..., 1] - full[..., 2]).mean() > 5 and (rest[..., 2] - rest[..., 1]).mean() > 5


def test_photos_are_stored_upright_and_without_their_crowds(tmp_path, picture):
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.fromarray(picture).save(path := tmp_path / "a.jpg", exif=exif.tobytes())
    image, crowd = read_image(path), Instance("mug", (48, 0, 64, 48))
    write_outlines(
        tmp_path / "review", [sample(path, image, Instance("mug", (0, 0, 9, 9)), ignored=(crowd,))], []
    )
    stored = cv2.imread(
        str(tmp_path / "review/images/0001_a.jpg"), cv2.IMREAD_IGNORE_ORIENTATION | cv2.IMREAD_COLOR
    )
    assert np.abs(stored[:, :40] - image[:, :40].astype(int)).mean() < 4
    assert np.abs(stored[:, 52:].astype(int) - 128).mean() < 2


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(
    st.lists(st.tuples(st.integers(0, 199), st.integers(0, 149), st.integers(8, 50)), min_size=1, max_size=4)
)
def test_any_mask_survives_as_one_polygon(discs):
    drawn = np.zeros((150, 200), np.uint8)
    for x, y, radius in discs:
        cv2.circle(drawn, (x, y), radius, 1, cv2.FILLED)
    mask = drawn > 0
    (line,) = yolo_lines([Instance("mug", mask_box(mask), mask)], ["mug"], 200, 150).splitlines()
    points = np.reshape(list(map(float, line.split()[1:])), (-1, 2)) * (200, 150)
    filled = Shape.outlined("mug", [points]).instance(200, 150).mask
    assert (filled & mask).sum() > 0.95 * mask.sum()
    assert (filled & ~mask).sum() < 0.05 * mask.sum() + 250 * (len(discs) - 1)  # the bridges
