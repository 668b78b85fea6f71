"""One taught L-shaped plate, laid a little wrongly over the image."""

import cv2
import numpy as np
import pytest

from dasc_ros import Settings
from dasc_ros.detection.candidates import TRIED_VIEWS, Fits
from dasc_ros.detection.outlining import OutlineWeights, drawn_to_outlines, trace_outlines
from dasc_ros.detection.scoring import Judged
from dasc_ros.detection.views import NO_VIEW, bank_of
from dasc_ros.features.sift.pyramid import build_pyramid
from dasc_ros.geometry.outlines import fill_outline
from dasc_ros.learning.cutouts import Cutout
from dasc_ros.learning.indexing import index_views
from dasc_ros.learning.view_features import describe_view, hull_of

MASK = np.zeros((240, 320), np.uint8)
MASK[50:190, 90:150] = MASK[130:190, 90:230] = 1
BOX = np.array([90.0, 50, 230, 190])
SHIFT = (8, -7)


def photo():
    noise = np.random.default_rng(0).integers(0, 50, (*MASK.shape, 3))
    return (np.where(MASK[..., None], (20, 60, 190), (110, 90, 30)) + noise).astype(np.uint8)


def traced(image, chance=0.9):
    settings = Settings(copies=0, whitened_size=0)
    view = describe_view("plate", Cutout(photo(), MASK, True), [], None, settings, None)
    bank = bank_of([index_views([view], np.eye(1, 144, dtype=np.float32), 1000, 0).views])
    mapping = hull_of(MASK)[1] + np.c_[np.zeros((2, 2)), SHIFT]
    placement = mapping @ np.r_[bank.grids[0], [[0, 0, 1]]]
    views = np.array([[0] + [NO_VIEW] * (TRIED_VIEWS - 1)])
    fits = Fits(
        None, None, views, *(np.tile(each, (1, TRIED_VIEWS, 1, 1)) for each in (mapping, placement)), None
    )
    first = np.zeros(1, int)
    judged = Judged(first, first, np.eye(1, TRIED_VIEWS), np.array([BOX + SHIFT * 2]), np.array([chance]))
    return judged, trace_outlines(judged, fits, build_pyramid(image, colour=True), bank, OutlineWeights())


def overlap(outline):
    drawn = np.zeros_like(MASK)
    fill_outline(drawn, outline, 1)
    return (drawn & MASK).sum() / (drawn | MASK).sum()


@pytest.mark.parametrize("is_grey", [False, True])
def test_the_outline_is_concave_and_lies_on_the_edges(is_grey):
    _, (outline,) = traced(cv2.cvtColor(photo(), cv2.COLOR_BGR2GRAY) if is_grey else photo())
    assert overlap(outline) > 0.88  # the misplaced view has 0.76
    assert cv2.pointPolygonTest(outline.astype(np.float32), (180, 105), False) < 0


def test_with_no_edge_to_follow_it_stays_where_the_view_lies():
    _, (outline,) = traced(np.full_like(photo(), 128))
    assert overlap(outline - SHIFT) > 0.85


def test_the_box_follows_the_outline_unless_the_object_is_faint():
    for chance, expected in [(0.9, BOX), (0.01, BOX + SHIFT * 2)]:
        judged, outlines = traced(photo(), chance)
        (box,) = drawn_to_outlines(judged, outlines, 1.0, (320, 240)).boxes
        assert box == pytest.approx(expected, abs=4.5)  # one step along a ray
