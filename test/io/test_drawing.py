from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import ImageFont

from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.io import drawing
from dasc_ros.io.drawing import annotate, colour_of
from dasc_ros.io.messages import NO_RESULT
from dasc_ros.records import Detection, OrientedBox

TEA = Detection("чай", 0.75, (20.0, 30.0, 180.0, 140.0))


def drawn(detection, shape=(160, 200, 3), **options):
    return annotate(np.zeros(shape, np.uint8), replace(NO_RESULT, detections=[detection]), **options)


@pytest.mark.parametrize("shape", [(160, 200), (160, 200, 3)])
def test_annotating_draws_the_box_on_a_copy(shape):
    image = np.zeros(shape, np.uint8)
    assert tuple(annotate(image, replace(NO_RESULT, detections=[TEA]))[140, 50]) == colour_of("чай")
    assert not image.any()


def test_a_concave_outline_is_drawn_where_it_lies():
    outline = np.array([[30, 40], [100, 40], [100, 90], [170, 90], [170, 130], [30, 130]]) + 0.5
    added = cv2.absdiff(drawn(replace(TEA, outline=outline)), drawn(TEA)).max(axis=2)
    assert min(added[65, 100], added[90, 135], added[85, 30]) > 150
    assert added[65, 135] == added[100, 60] == 0


def test_axes_start_at_the_pose_and_need_the_camera():
    pose = np.eye(4)
    pose[:3, 3] = (0.1, 0, 1)
    posed = replace(TEA, pose=pose, box3d=OrientedBox(pose, np.array([0.4, 0.1, 0.1])))
    camera = Intrinsics([[200, 0, 100], [0, 200, 80], [0, 0, 1]])
    picture = drawn(posed, camera=camera)
    assert (picture[80, 155].tolist(), picture[115, 120].tolist()) == ([0, 0, 255], [0, 255, 0])
    assert not picture[80, 168].any()
    assert np.array_equal(drawn(posed), drawn(TEA))
    pose[2, 3] = -1
    assert np.array_equal(drawn(posed, camera=camera), drawn(TEA))


def test_a_models_classes_get_colours_that_differ():
    classes = tuple("abcdefgh")
    colours = np.array([colour_of(name, classes) for name in classes])
    assert np.sort(np.abs(colours[:, None] - colours).sum(2))[:, 1].min() > 80


def test_a_frame_smaller_than_its_caption_is_still_drawn():
    assert drawn(TEA, (4, 4)).shape == (4, 4, 3)


def has_system_font():
    try:
        return bool(ImageFont.truetype("DejaVuSans.ttf"))
    except OSError:
        return False


@pytest.mark.parametrize("font", ["the system's", "OpenCV's"])
def test_captions_show_cyrillic_letters_and_not_blanks(font, monkeypatch):
    if not (has_system_font() if font == "the system's" else hasattr(cv2, "FontFace")):
        pytest.skip(f"{font} font is not installed")
    if font == "OpenCV's":
        monkeypatch.setattr(drawing, "_USUAL_FONT", "absent.ttf")
    drawing._tag.cache_clear()
    tea, onion = (drawn(replace(TEA, label=name), classes=(name,)) for name in ("чай", "лук"))
    assert not np.array_equal(tea, onion)
