"""The parts of the patch detector that need no pretrained weights."""

import numpy as np
import pytest

from dasc_ros.detection.patches.gallery import APPEARANCE_SIZE, keys_of, kinship
from dasc_ros.detection.patches.proposals import BoxVotes, propose
from dasc_ros.features.patches.pictures import cropped
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.learning.patches import regression
from dasc_ros.learning.patches.collages import collage, pieces_of
from dasc_ros.learning.patches.descent import descend, untrained
from dasc_ros.learning.patches.examples import Examples
from dasc_ros.learning.patches.memories import without_likes
from dasc_ros.learning.patches.scenes import Origin, Scene


def test_a_collage_labels_its_pixels_and_boxes():
    picture = np.random.default_rng(0).integers(0, 90, (504, 672, 3), dtype=np.uint8)
    owners = np.full(picture.shape[:2], -1, np.int16)
    picture[100:220, 400:480], owners[100:220, 400:480] = 255, 0
    scene = Scene(picture, owners, (Origin("white", 7),), np.array([[400.0, 100, 480, 220]]))
    for seed in range(4):
        made = collage([scene], [pieces_of(scene)], True, np.random.default_rng(seed))
        assert len(made.origins) >= 6
        assert set(made.origins) == {Origin("white", 7)}
        for number, box in enumerate(made.boxes):
            shown = np.array(mask_box(made.owners == number))
            assert (shown[:2] > box[:2] - 2).all()
            assert (shown[2:] < box[2:] + 2).all()
        assert made.picture[made.owners >= 0].mean() > 2 * made.picture[made.owners < 0].mean()


def test_a_crop_shows_its_window_and_black_beyond_the_image():
    image = np.zeros((300, 300), np.uint8)
    image[:100, 100:200] = 200
    crop = cropped(image, np.array([0.0, -100, 400, 300]), side=4)
    assert np.argwhere(crop > 20).tolist() == [[1, 1]]
    assert crop[1, 1] > 190


def test_votes_for_neighbouring_boxes_give_two_proposals_and_a_stray_one_a_weak_third():
    pair = np.array([[0.0, 0, 60, 100], [60, 0, 120, 100]])
    boxes = np.r_[
        pair.repeat(20, axis=0) + np.random.default_rng(0).normal(0, 3, (40, 4)), [[0, 0, 200, 200]]
    ]
    proposals = propose(BoxVotes(np.arange(41), boxes, np.full(41, 0.8), np.full(41, 196)), most=10)
    assert np.allclose(sorted(proposals.boxes[:2].tolist()), pair, atol=2)
    assert proposals.strengths.tolist() == pytest.approx([0.8, 0.8, 0.05], abs=0.03)


def test_descent_learns_what_no_linear_map_can():
    pytest.importorskip("onnxruntime")
    random = np.random.default_rng(0)
    points = random.normal(size=(256, 2)).astype(np.float32)
    targets = abs(points[:, :1]) - abs(points[:, 1:])
    fitted = descend(untrained([2, 32, 1], random), [(points, targets)] * 600, 600, np.subtract)
    assert np.square(fitted(points) - targets).mean() < 0.02 * targets.var()


def test_the_background_forgets_what_looks_like_a_new_class_and_nothing_else():
    random = np.random.default_rng(0)
    look = random.normal(size=APPEARANCE_SIZE)

    def examples(count, mean, photo):
        inputs = mean + random.normal(size=(count, APPEARANCE_SIZE))
        return Examples.of(inputs, np.zeros((count, 1)), np.full(count, photo))

    background = Examples.joined([examples(200, 0, photo=1), examples(20, look, photo=2)])
    kept = without_likes(background, [examples(50, look, photo=3)])
    assert np.count_nonzero(kept.photos == 1) == 200
    assert np.count_nonzero(kept.photos == 2) < 12


def test_a_class_keeps_its_entries_and_its_answers_among_many_others(monkeypatch):
    pytest.importorskip("onnxruntime")
    monkeypatch.setattr(regression, "_GROUP_ENTRIES", 60)
    monkeypatch.setattr(regression, "_RIVAL_ENTRIES", 40)
    random = np.random.default_rng(0)
    looks = random.normal(size=(13, APPEARANCE_SIZE))
    looks[-2] = looks[0] + 0.5 * looks[-2]  # a look-alike, in another group
    drawn = looks[:, None] + 0.3 * random.normal(size=(13, 21, APPEARANCE_SIZE))
    *classes, background = (Examples.of(each[1:], np.ones((20, 1)), np.zeros(20)) for each in drawn)

    gallery, coefficients, entries = regression.learn_gallery(classes, background)
    assert [len(each) for each in entries] == [20] * 12
    assert np.count_nonzero(coefficients, axis=1).max() == 100
    keys = keys_of(drawn[:, 0].astype(np.float32), gallery.projection)
    answers = kinship(keys, gallery.keys.astype(np.float32)) @ coefficients.T
    assert (answers[np.eye(13, 12) == 1] > 0.7).all()
    assert (answers[np.eye(13, 12) == 0] < 0.15).all()
