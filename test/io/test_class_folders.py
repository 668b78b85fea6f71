import cv2
import numpy as np
import pytest

from dasc_ros.errors import DataError
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.images import write_image
from dasc_ros.io.view_picker import ViewPicker
from tools.recordings import camera, write_bag, write_video

MASK = np.zeros((48, 64), bool)
MASK[10:30, 20:50] = True


def distinct_sharp_views(views, image_of, most=60):
    picker = ViewPicker(most)
    for view in views:
        picker.offer(view, image_of(view))
    return picker.views


def texture(seed):
    return cv2.resize(np.random.default_rng(seed).integers(0, 256, (24, 32, 3), np.uint8), (160, 120))


def test_masks_alpha_and_background(tmp_path, picture):
    write_image(tmp_path / "чай 2/a.jpg", picture)
    write_image(tmp_path / "чай 2/a_mask.png", MASK)
    write_image(tmp_path / "чай 2/b.png", np.dstack([picture, MASK * np.uint8(255)]))
    write_image(tmp_path / "чай 2/more/c.PNG", np.dstack([picture, np.full_like(MASK, 255, np.uint8)]))
    write_image(tmp_path / "Background/face_mask.png", picture)
    for clutter in (
        "notes.txt",
        "чай 2/notes.txt",
        "чай 2/._a.jpg",
        "чай 2/Thumbs.db",
        "__MACOSX/a.jpg",
        ".git/a",
    ):
        (tmp_path / clutter).parent.mkdir(exist_ok=True)
        (tmp_path / clutter).write_text("clutter")
    dataset = read_dataset(tmp_path)
    background, masked, cut_out, opaque = (sample.load().objects for sample in dataset.samples)
    assert dataset.classes == ("чай 2",)
    assert background == ()
    for (instance,) in (masked, cut_out):
        assert instance.box == (20, 10, 50, 30)
        assert np.array_equal(instance.mask, MASK)
    assert (opaque[0].label, opaque[0].box, opaque[0].mask) == ("чай 2", None, None)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("mug/a_mask.png", MASK.T, "a_mask.png is 48 x 64, but its image is 64 x 48"),
        ("mug/a_mask.png", MASK & False, "a_mask.png marks no pixel"),
        ("mug/IMG_2.HEIC", b"", "IMG_2.HEIC: HEIC images cannot be read"),
        ("mug/b.jpg", b"", "cannot read .*b.jpg"),
        ("mug/turn.mp4", b"", "cannot read the video .*turn.mp4"),
        ("cup/notes.txt", b"", "the class 'cup' is empty"),
    ],
)
def test_faults_are_named(tmp_path, picture, name, content, cause):
    write_image(tmp_path / "mug/a.jpg", picture)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(content) if isinstance(content, bytes) else write_image(
        tmp_path / name, content
    )
    with pytest.raises(DataError, match=cause):
        [sample.load() for sample in read_dataset(tmp_path).samples]


@pytest.mark.parametrize("kind", ["video", "mcap", "ros1"])
def test_a_recording_gives_its_sharp_views_that_differ(tmp_path, kind):
    frames = [texture(0)] * 3 + [
        cv2.blur(texture(1), (15, 15)),
        texture(2),
        np.zeros_like(texture(0)),
        texture(3),
    ]
    (folder := tmp_path / "mug").mkdir()
    write_video(folder / "a.avi", frames) if kind == "video" else write_bag(
        folder / "a", camera(frames), kind
    )
    samples = read_dataset(tmp_path).samples
    assert [sample.source.rpartition("#")[2] for sample in samples][1:] == ["4", "6"]
    assert [sample.labels for sample in samples] == [("mug",)] * 3
    assert np.abs(samples[1].load().image.mean(2) - texture(2).mean(2)).mean() < 5


def test_the_sharper_of_two_like_frames_is_kept():
    frames = {"soft": cv2.GaussianBlur(texture(0), (0, 0), 0.8), "sharp": texture(0), "other": texture(1)}
    assert distinct_sharp_views(frames, frames.get) == ["sharp", "other"]


def test_a_long_recording_is_covered_from_end_to_end_by_few_views():
    wall = cv2.resize(texture(0), (1600, 120))
    views = distinct_sharp_views(range(0, 1400, 4), lambda left: wall[:, left : left + 160], most=12)
    assert len(views) <= 12
    assert views[0] < 200 and views[-1] > 1100


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["train/mug/a.png", "test/mug/a.png"], "several splits; give one of .*test, .*train"),
        (["train/mug/a.png", "train/tea/a.png"], "train is not one class"),
        (["photos/mug/a.png", "photos/background/a.png"], "photos is not one class"),
        (["images/a.png", "masks/a.png"], "neither labels nor"),
    ],
)
def test_the_folder_above_class_folders_is_not_taken_for_them(write, names, cause):
    with pytest.raises(DataError, match=cause):
        read_dataset(write(dict.fromkeys(names)))


def test_notes_and_odd_names_leave_class_folders_as_they_are(write):
    photos = dict.fromkeys(["train/a.png", "test tube/a.png", "labels/a.png"])
    notes = {
        "train/a.txt": "a toy train, from the left",
        "train/a.png.json": '{"title": "a.png"}',
        "test tube/a.txt": "1 0 0 0\n0 1 0 0\n",
        "test tube/camera.txt": "500 0 320 0 500 240 0 0 1",
        "test tube/bought.csv": "date,price\n",
    }
    assert read_dataset(write(photos | notes)).classes == ("labels", "test tube", "train")


def test_a_photo_outside_the_class_folders_is_named(write):
    (note,) = read_dataset(write({"mug/a.png": None, "unsorted.png": None})).notes
    assert "unsorted.png" in note
