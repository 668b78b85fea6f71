import itertools

import cv2
import numpy as np
import pytest

from dasc_ros.errors import DataError
from dasc_ros.io.datasets import read_dataset
from dasc_ros.lesson import Lesson, Stage
from tools.rendering import Placement, backdrop, hold_in_hand, photograph, render, with_shadow

ROOM = backdrop(0, (320, 240))
GRIPPER = {"skin": (90, 90, 90), "sleeve": (40, 40, 40)}


class Camera:
    """Films for a lesson at 4 frames a second, with noise and a wandering exposure."""

    def __init__(self, seconds=2.0, grey=False):
        self.lesson = Lesson(seconds)
        self.rng, self.clock, self.grey = np.random.default_rng(0), itertools.count(0, 0.25), grey
        self.truth = []

    def film(self, *images):
        for image in images:
            frame = photograph(image, self.rng, noise=4)
            self.lesson.watch(
                cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if self.grey else frame, next(self.clock)
            )
        return self

    def empty_room(self):
        return self.film(*[ROOM] * 5)

    def show(self, product, yaws=range(0, 320, 40), hand=None, blur=0, **pose):
        for yaw in yaws:
            scene = render([Placement(product, yaw=yaw, **pose)], ROOM, noise=0)
            image, mask, arm = scene.image, scene.objects[0].mask, False
            if blur:
                image = np.where(mask[..., None], cv2.blur(image, (blur, blur)), image)
            if hand is not None:
                image, arm = hold_in_hand(image, mask, **hand)
            self.truth.append(mask > arm)
            self.film(with_shadow(image, mask | arm))
        return self

    def fits(self, folder):
        """For each saved view, the IoU of its mask with the nearest true one."""
        masks = [one.load().objects[0].mask for one in self.lesson.save(folder, "a").samples if one.labels]
        return [max((mask & true).sum() / (mask | true).sum() for true in self.truth) for mask in masks]


@pytest.mark.parametrize(
    "showing",
    [
        pytest.param({}, id="turntable"),
        pytest.param({"hand": {}}, id="light hand"),
        pytest.param({"hand": {"skin": (50, 70, 110), "sleeve": (230, 200, 90)}}, id="dark hand"),
        pytest.param({"hand": GRIPPER}, id="gripper"),
        pytest.param({"at": (0.5, 0.7), "distance": 0.3}, id="cut by the frame"),
    ],
)
def test_views_hold_the_object_without_scene_shadow_or_holder(products, tmp_path, showing):
    camera = Camera().empty_room().show(products[1], **showing)
    fits = camera.fits(tmp_path)
    assert camera.lesson.stage is Stage.DONE
    assert len(fits) == camera.lesson.view_count >= 6
    assert np.mean(fits) > 0.88


def test_a_grey_camera(products, tmp_path):
    assert np.mean(Camera(grey=True).empty_room().show(products[0]).fits(tmp_path)) > 0.8


def test_the_clock_runs_only_while_an_object_is_in_view(products):
    camera = Camera().film(*[0 * ROOM] * 6)
    assert camera.lesson.stage is Stage.EMPTY_SCENE
    mask = render([Placement(products[0])], ROOM).objects[0].mask
    bare_hand, _ = hold_in_hand(ROOM, mask)
    camera.empty_room().film(with_shadow(ROOM, mask), bare_hand, (0.6 * ROOM).astype(np.uint8))
    assert (camera.lesson.stage, camera.lesson.progress) == (Stage.WAITING, 0)
    camera.show(products[0], [0, 40]).empty_room()
    assert (camera.lesson.stage, camera.lesson.progress) == (Stage.TURNING, 0.25)


def test_repeated_and_blurred_views_are_not_kept(products):
    camera = Camera(seconds=9).empty_room().show(products[0], [0, 0, 0, 60, 60, 180, 240])
    assert camera.show(products[0], [120], blur=9).lesson.view_count == 4


def test_lessons_add_to_an_ordinary_class_folder(products, tmp_path):
    lesson = Camera().empty_room().show(products[0]).lesson
    lesson.save(tmp_path, "other")
    lesson.save(tmp_path, "red cocoa")
    (tmp_path / "red cocoa" / "view_000.jpg").unlink()
    (tmp_path / "red cocoa" / "view_000_mask.png").unlink()
    taught, count = lesson.save(tmp_path, "red cocoa"), lesson.view_count
    assert taught.classes == ("red cocoa",)
    assert sorted(sample.labels for sample in taught.samples) == [()] + [("red cocoa",)] * count
    assert len(list((tmp_path / "red cocoa").glob("*.jpg"))) == 2 * count - 1
    assert len(read_dataset(tmp_path).samples) == 3 * count - 1 + 3


@pytest.mark.parametrize(
    ("name", "yaws", "cause"),
    [("a", [0, 0, 0], "only 1 sharp"), ("../a", [0, 60, 180], "slash"), ("Background", [0], "empty scenes")],
)
def test_a_failed_lesson_writes_nothing(products, tmp_path, name, yaws, cause):
    with pytest.raises(DataError, match=cause):
        Camera().empty_room().show(products[0], yaws).lesson.save(tmp_path / "views", name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("frame_at", "cause"),
    [
        (lambda second: np.roll(ROOM, 30 * second, axis=1), "never kept still"),
        (lambda second: 0 * ROOM, "only black"),
        (lambda second: ROOM, "no object came"),
        (lambda second: ROOM if second < 5 else ROOM[::-1, ::-1], "camera moved"),
        (lambda second: ROOM if second < 5 else ROOM[:200], "resolution"),
    ],
)
def test_a_lesson_that_cannot_go_on_says_why(frame_at, cause):
    lesson = Lesson()
    with pytest.raises(DataError, match=cause):
        for second in range(70):
            lesson.watch(frame_at(second), second)


def test_a_large_cameras_views_are_kept_smaller_with_their_calibration(products, tmp_path):
    lesson, size = Lesson(), (2560, 1920)
    lens = np.array([[2000, 0, 1279.5], [0, 2000, 959.5], [0, 0, 1]])
    shown = [render([Placement(products[0], yaw=yaw)], ROOM).image for yaw in (0, 90, 180, 270)]
    for number, image in enumerate([ROOM] * 3 + shown):
        lesson.watch(cv2.resize(image, size), number, lens, np.ones(size[::-1], np.float32))
    view = next(each for each in lesson.save(tmp_path, "a").samples if each.labels).load()
    assert view.image.shape[:2] == view.depth.shape == (1440, 1920)
    assert np.allclose(view.camera.matrix, [[1500, 0, 959.5], [0, 1500, 719.5], [0, 0, 1]])
