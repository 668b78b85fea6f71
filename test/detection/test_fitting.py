import numpy as np
import pytest

from dasc_ros.detection.fitting import choose_views, fit_map
from dasc_ros.detection.modes import Members
from dasc_ros.detection.views import NO_VIEW


def fitted(votes, turn, centre):
    mapping = np.empty((2, 3))
    return mapping, fit_map(votes, np.arange(len(votes.x)), turn, centre, mapping)


def test_a_turned_view_is_recovered_from_a_rough_guess(votes_for, points):
    mapping, inliers = fitted(votes_for([(0, points, 60 + 80j, 200 + 150j)]), 70 + 70j, 210 + 140j)
    assert mapping == pytest.approx(np.array([[60, -80, 200], [80, 60, 150]]), abs=0.01)
    assert inliers == pytest.approx(4.5, abs=0.01)


def test_a_squeezed_view_is_recovered(votes_for, points):
    mapping, _ = fitted(votes_for([(0, points, 100 + 0j, 0, 20)]), 100 + 0j, 0j)
    assert mapping == pytest.approx(np.array([[120, 0, 0], [0, 80, 0]]), abs=1.5)  # it resists shear a little


def test_stray_votes_neither_count_nor_pull(votes_for, points):
    votes = votes_for(
        [(0, points, 100 + 0j, 0), (0, points[:3], 100 + 0j, 35), (0, points[:2], -100 + 0j, 0)]
    )
    mapping, inliers = fitted(votes, 100 + 0j, 5 + 0j)
    assert mapping == pytest.approx(np.array([[100, 0, 0], [0, 100, 0]]), abs=0.1)
    assert inliers == pytest.approx(4.5, abs=0.01)


def test_the_views_whose_votes_agree_on_a_turn_are_chosen(votes_for, points):
    scattered = [(0, points[:3], 100 * 1j**quarter, 0) for quarter in range(4)]
    votes = votes_for([*scattered, (1, points[:4], 100j, 0), (2, points[:2], 100, 0)], owners=[0, 0, 0])
    members = Members(np.arange(18), np.ones(18), 18.0)
    sums, views, turns = np.zeros(3, complex), np.full(2, NO_VIEW), np.empty(2, complex)
    choose_views(votes, members, sums, views, turns)
    assert dict(zip(views.tolist(), turns, strict=True)) == pytest.approx({1: 4j, 2: 2}, abs=1e-4)
    assert not sums.any()
