import cv2
import numpy as np
import pytest

from dasc_ros.features.sift.descriptors import describe
from dasc_ros.features.sift.extraction import embed, measure, measure_at, pyramid_of
from dasc_ros.features.sift.keypoints import ANGLE, SIZE, find_keypoints
from dasc_ros.settings import Settings

DEFAULTS = Settings()


def test_a_feature_is_the_same_alone_and_in_a_batch(scenes, recognizer):
    pyramid, whitening = pyramid_of(scenes[0].image, DEFAULTS), recognizer.model.whitening
    keypoints = find_keypoints(pyramid, DEFAULTS)
    together = embed(measure_at(pyramid, keypoints.copy(), DEFAULTS), whitening, DEFAULTS)
    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-5)
    for at in (0, 700, len(keypoints) - 1):
        alone = embed(measure_at(pyramid, keypoints[[at]], DEFAULTS), whitening, DEFAULTS)
        assert np.array_equal(alone[0], together[at])


def test_features_turn_with_the_image(scenes):
    image = scenes[0].image
    before, after = (
        measure(pyramid_of(each, DEFAULTS), DEFAULTS) for each in (image, np.rot90(image).copy())
    )
    x, y, size, _ = before.keypoints.T
    distances = abs(np.stack([y, image.shape[1] - x, size], axis=1)[:, None] - after.keypoints[:, :3]).sum(
        axis=2
    )
    paired = distances.min(axis=1) < 0.1
    partners = after[distances.argmin(axis=1)[paired]]
    assert paired.mean() > 0.8
    assert np.median(np.sin(before.keypoints[paired, ANGLE] - partners.keypoints[:, ANGLE])) > 0.999
    assert np.median((before.sift[paired] * partners.sift).sum(axis=1)) > 0.999
    assert np.median(abs(before.colours[paired] - partners.colours)) < 0.002


def test_upright_sift_agrees_with_opencvs(scenes):
    settings = Settings(oriented=False, root_sift=False, levels=1, max_features=200, patch_size=32)
    grey = cv2.cvtColor(scenes[0].image, cv2.COLOR_BGR2GRAY)
    pyramid = pyramid_of(grey, settings)
    keypoints = find_keypoints(pyramid, settings)
    points = [cv2.KeyPoint(x - 0.5, y - 0.5, size / 6, 0) for x, y, size, _ in keypoints.tolist()]
    theirs = cv2.SIFT_create().compute(grey, points)[1].reshape(-1, 16, 8)
    theirs = theirs[..., -np.arange(8)].reshape(-1, 128)  # its angles run the other way round
    cosines = (describe(pyramid, keypoints, settings)[0] * theirs).sum(axis=1) / np.linalg.norm(
        theirs, axis=1
    )
    assert np.median(cosines) > 0.95


def test_the_corners_of_a_square_are_found_where_they_are():
    image = cv2.rectangle(np.zeros((480, 640), np.uint8), (200, 100), (299, 199), 255, cv2.FILLED)
    keypoints = find_keypoints(pyramid_of(image, DEFAULTS), Settings(levels=1))
    assert keypoints[:, :2] == pytest.approx(
        np.array([[200, 100], [300, 100], [200, 200], [300, 200]]), abs=1.5
    )


def test_a_grid_covers_each_level():
    settings = Settings(keypoints="grid", grid_step=16, levels=3)
    keypoints = find_keypoints(pyramid_of(np.zeros((480, 640), np.uint8), settings), settings)
    assert np.unique(keypoints[:, SIZE], return_counts=True)[1].tolist() == [40 * 30, 29 * 22, 20 * 15]
