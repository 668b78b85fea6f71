import numpy as np
import pytest

from dasc_ros.detection.labelling import NO_OWNER, label_features
from dasc_ros.detection.modes import find_modes
from dasc_ros.detection.objects import Objects
from dasc_ros.detection.responses import CodedFrame
from dasc_ros.detection.templates import COVERAGE, SIDE
from dasc_ros.features.sift.pyramid import build_pyramid
from dasc_ros.records import NO_CLUSTER

# Shares of two classes and the background.
FIRST, SECOND, BACKGROUND, MIXED = (1, 0, 0), (0, 1, 0), (0, 0, 1), (0.2, 0.5, 0.3)


def frame_of(*groups):
    """Each group is (x, count, shares): so many features at x, 50."""
    keypoints = np.float32([(x, 50, 22, 0) for x, count, _ in groups for _ in range(count)])
    shares = np.float32([shares for _, count, shares in groups for _ in range(count)])
    return CodedFrame(
        build_pyramid(np.zeros((100, 400), np.uint8), colour=False), keypoints, None, None, shares
    )


@pytest.fixture
def objects_at(votes_for, points):
    """Each is (class, chance, x): a square of 128 pixels around x, 50."""

    def objects_at(*found):
        owners, chances, xs = np.reshape(found, (-1, 3)).T.copy()
        templates = np.zeros((len(found), 4, SIDE, SIDE), np.int8)
        templates[:, COVERAGE] = 127
        placements = np.array([[[4, 0, x], [0, 4, 50]] for x in xs], float).reshape(-1, 2, 3)
        votes = votes_for([(0, points, 100, 0)])
        boxes, views = np.zeros((len(found), 4)), np.zeros(len(found), int)
        modes = find_modes(votes, 1)
        return Objects(
            np.int32(owners),
            chances,
            boxes,
            placements,
            views,
            placements,
            placements,
            templates,
            modes,
            votes,
        )

    return objects_at


def test_without_a_detector_a_feature_takes_its_strongest_response():
    labels = label_features(frame_of((50, 1, MIXED), (150, 1, BACKGROUND), (250, 1, (0, 0, 0))), None, 2)
    assert labels.owners.tolist() == [1, NO_OWNER, NO_OWNER]
    assert labels.scores[0] == 0.5 and set(labels.clusters) == {NO_CLUSTER}


def test_features_on_an_object_take_its_class_and_the_frame_stays_as_it_was(objects_at):
    frame = frame_of((100, 8, MIXED), (300, 8, MIXED))
    shares = frame.shares.copy()
    labels = label_features(frame, objects_at((0, 0.9, 100)), 2)
    assert labels.owners.tolist() == [0] * 8 + [NO_OWNER] * 8
    assert labels.clusters.tolist() == [0] * 8 + [NO_CLUSTER] * 8
    assert labels.scores == pytest.approx([0.9 * (0.6 + 0.2 * 8 / 10)] * 8 + [0] * 8)
    assert np.array_equal(frame.shares, shares)


def test_something_in_front_of_an_object_is_left_out(objects_at):
    labels = label_features(frame_of((50, 8, FIRST), (150, 8, BACKGROUND)), objects_at((0, 0.9, 100)), 2)
    assert labels.owners.tolist() == [0] * 8 + [NO_OWNER] * 8


def test_a_doubtful_object_gathers_features_but_gives_no_label(objects_at):
    labels = label_features(frame_of((100, 8, MIXED)), objects_at((0, 0.2, 100)), 2)
    assert set(labels.owners) == {NO_OWNER} and set(labels.clusters) == {0}


def test_away_from_objects_a_label_needs_agreeing_neighbours(objects_at):
    labels = label_features(frame_of((50, 1, SECOND), (250, 8, SECOND)), objects_at(), 2)
    assert labels.owners.tolist() == [NO_OWNER] + [1] * 8


def test_where_objects_overlap_the_responses_decide(objects_at):
    frame = frame_of((70, 8, (0.8, 0.2, 0)), (140, 8, (0.2, 0.8, 0)))
    labels = label_features(frame, objects_at((0, 0.9, 100), (1, 0.8, 110)), 2)
    assert labels.clusters.tolist() == labels.owners.tolist() == [0] * 8 + [1] * 8
