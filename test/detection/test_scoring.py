import numpy as np
import pytest
from scipy.special import expit, logit

from dasc_ros.detection.candidates import Candidates, Fits
from dasc_ros.detection.scoring import judge, revised_odds, view_odds
from dasc_ros.detection.scrutiny import Scrutiny
from dasc_ros.detection.views import NO_VIEW
from dasc_ros.detection.weights import Revision

LEFT, RIGHT, SIZE = (0, 0, 100, 100), (200, 0, 300, 100), (320, 240)


def candidates_of(owners, boxes, support=None, **evidence):
    """One view on each mode. Feature k lies far from all boxes, and by default supports mode k alone."""
    count, boxes = len(owners), np.array(boxes, float)
    support = np.float32(np.eye(count) if support is None else support)
    fits = Fits(boxes, support, np.zeros((count, 1), int), None, None, boxes[:, None])
    return Candidates(np.int32(owners), fits, evidence)


def judged(candidates, chances, offsets=(0.0, 0.0)):
    points = np.full((candidates.fits.support.shape[1], 4), 230, np.float32)
    return judge(candidates, logit(chances).reshape(len(chances), -1), np.array(offsets), points, SIZE)


def test_evidence_is_weighed_by_name_and_unweighted_evidence_counts_nothing():
    candidates = candidates_of(
        [0], [LEFT], votes=np.array([[2.0]]), size=np.array([[3.0]]), new=np.array([[9.0]])
    )
    assert view_odds(candidates, {"size": 10, "votes": 1, "constant": -4}).tolist() == [[28]]


def test_an_untried_or_broken_view_is_hopeless():
    candidates = candidates_of(
        [0, 0, 0], [LEFT, LEFT, (0, 0, np.nan, 9)], votes=np.array([[1], [np.inf], [1]])
    )
    candidates.fits.views[0] = NO_VIEW
    assert expit(view_odds(candidates, {"votes": 1})).max() < 1e-9


def test_a_revision_moves_only_the_scrutinised_modes_and_all_their_views_alike():
    odds = np.array([[1.0, -1], [2, 0], [-9, -8]])
    scrutiny = Scrutiny(np.array([0, 1]), {"odds": np.array([1.0, 2]), "detail": np.array([0.9, 0.1])})
    # Half the old odds, less 10 for each step that the detail lacks of 0.5.
    revision = Revision({"detail": (-1.0,)}, unit_constants=(0.5,), units=(-10.0,), constant=0.0, kept=0.5)
    assert revised_odds(odds, scrutiny, revision) == pytest.approx(
        np.array([[0.5, -1.5], [-3, -5], [-9, -8]])
    )


def test_objects_apart_keep_their_chances_shifted_by_their_class():
    result = judged(candidates_of([0, 1], [LEFT, RIGHT]), [0.6, 0.5], offsets=(0, logit(0.9)))
    assert result.rows.tolist() == [1, 0]
    assert result.chances == pytest.approx([0.9, 0.6])
    assert result.boxes.tolist() == [list(RIGHT), list(LEFT)]


def test_a_second_box_on_the_same_object_is_dropped():
    assert judged(candidates_of([0, 0], [LEFT, (10, 0, 110, 100)]), [0.7, 0.8]).rows.tolist() == [1]


def test_another_class_loses_the_same_box_but_may_stand_in_front():
    same_box = judged(candidates_of([0, 1], [LEFT, LEFT]), [0.9, 0.8])
    in_front = judged(candidates_of([0, 1], [LEFT, (10, 10, 40, 40)]), [0.9, 0.8])
    assert same_box.chances == pytest.approx([0.9, 0.8 * (1 - 0.9)])
    assert in_front.chances == pytest.approx([0.9, 0.8 * (1 - 0.4 * 0.9)])


def test_votes_that_a_better_copy_explains_are_discounted():
    candidates = candidates_of([0, 0], [LEFT, RIGHT], support=[[1, 0], [0.5, 0.5]])
    assert judged(candidates, [0.9, 0.8]).chances == pytest.approx([0.9, 0.8 * (1 - 0.5 * 0.9)])


def test_the_box_blends_the_views_by_their_odds_and_stays_in_the_image():
    boxes = np.array([[[-20, 0, 100, 100], [0, 0, 140, 100]]], float)
    fits = Fits(np.array([[0.0, 0, 130, 100]]), np.ones((1, 1), "f4"), np.array([[4, 7]]), None, None, boxes)
    result = judged(Candidates(np.int32([0]), fits, {}), [[0.5, 0.75]])
    assert result.columns.tolist() == [1]
    assert result.boxes[0] == pytest.approx([0, 0, 130, 100])


def test_a_box_outside_the_image_is_no_object():
    assert len(judged(candidates_of([0], [(318, 0, 400, 100)]), [0.9]).rows) == 0
