import numpy as np
import pytest

from dasc_ros.detection.modes import find_modes, members_of


def test_a_match_votes_for_the_centre_size_and_turn_of_its_view(votes_for, points):
    votes = votes_for([(0, points, 100j, 200 + 150j)])
    assert votes.x == pytest.approx(200, abs=1e-3) and votes.y == pytest.approx(150, abs=1e-3)
    assert np.exp(votes.log_size) == pytest.approx(100)
    assert votes.turn == pytest.approx(100j, abs=1e-3)
    assert votes.point.tolist() == points
    assert votes.feature.tolist() == votes.stored.tolist() == list(range(9))


def test_votes_are_sorted_by_class_and_keep_their_view(votes_for, points):
    votes = votes_for([(3, points[:2], 50, 0), (0, points[:3], 50, 0), (1, points[:1], 50, 0)], [0, 0, 1, 2])
    assert votes.edges.tolist() == [0, 4, 4, 6]
    assert votes.view_id.tolist() == [0, 0, 0, 1, 3, 3]
    assert votes.feature.tolist() == [2, 3, 4, 5, 0, 1]


def test_each_copy_and_class_gets_a_mode_heaviest_first(votes_for, points):
    left, right, other = (
        (0, points[:5], 80, 100 + 100j),
        (0, points, 80, 190 + 100j),
        (1, points[:7], 40, 100 + 100j),
    )
    votes = votes_for([left, right, other], owners=[0, 1])
    modes = find_modes(votes, most=10)
    assert modes.owner.tolist() == [0, 1, 0]
    assert modes.x == pytest.approx([190, 100, 100], abs=0.01)
    assert np.exp(modes.log_size) == pytest.approx([80, 40, 80], rel=1e-4)
    assert modes.weight == pytest.approx([4.5, 3.5, 2.5], abs=0.01)
    assert votes.feature[members_of(votes, modes, 2).votes].tolist() == [0, 1, 2, 3, 4]
    assert find_modes(votes, most=2).owner.tolist() == [0, 1]


def test_a_mode_lies_at_the_mean_of_its_votes(votes_for, points):
    modes = find_modes(votes_for([(0, points, 100, 95), (0, points, 100, 105)]), most=10)
    assert modes.x == pytest.approx([100], abs=0.1)


def test_a_feature_supports_only_one_mode_of_a_class(votes_for):
    # The same three features match two parts of the view, as on a repeated pattern.
    here, there = [0j, 0.125 + 0j, 0.25 + 0j], [-0.5 + 0j, -0.375 + 0j, -0.25 + 0j]
    sightings = [(0, [*here, 0.25j], 100, 0), (0, there, 100, 50)]
    modes = find_modes(votes_for(sightings, features=[0, 1, 2, 3, 0, 1, 2]), most=10)
    assert modes.x == pytest.approx([0], abs=0.01)


def test_faint_votes_give_no_mode(votes_for, points):
    assert len(find_modes(votes_for([(0, points, 100, 0)], weight=0.01), most=10).owner) == 0
