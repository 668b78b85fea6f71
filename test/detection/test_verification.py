"""Alignment, likeness and verification, with one view that is cut from the image itself."""

import cv2
import numpy as np
import pytest

from dasc_ros import Settings
from dasc_ros.detection.alignment import align
from dasc_ros.detection.detail import OFF_OBJECT, compare_detail, detail_of
from dasc_ros.detection.likeness import compare
from dasc_ros.detection.modes import find_modes
from dasc_ros.detection.responses import CodedFrame
from dasc_ros.detection.templates import INNER, SIDE, sample_template, unpack
from dasc_ros.detection.verification import verify
from dasc_ros.detection.views import NO_VIEW, bank_of
from dasc_ros.features.sift.pyramid import build_pyramid
from dasc_ros.learning.cutouts import Cutout
from dasc_ros.learning.indexing import index_views
from dasc_ros.learning.view_features import describe_view

BOX, CENTRE, SIZE = (110, 70, 210, 170), 160 + 120j, 100


def picture(seed=0, shift=0):
    """A square of coloured blobs on grey."""
    blobs = np.random.default_rng(seed).integers(30, 225, (7, 7, 3), np.uint8)
    image = np.full((240, 320, 3), 20, np.uint8)
    image[70:170, 110:210] = cv2.resize(blobs, (100, 100), interpolation=cv2.INTER_CUBIC)
    return np.roll(image, shift, axis=1)


@pytest.fixture(scope="module")
def bank():
    mask = np.zeros((240, 320), np.uint8)
    mask[70:170, 110:210] = 1
    view = describe_view(
        "square", Cutout(picture(), mask, True), [], None, Settings(copies=0, whitened_size=0), None
    )
    return bank_of([index_views([view], np.eye(1, 144, dtype=np.float32), 1000, 0).views])


def placement_of(bank, size=SIZE, centre=CENTRE):
    placement = size * bank.grids[0]
    placement[:, 2] += centre.real, centre.imag
    return placement


def laid_over(bank, image, placement, steps=0):
    pyramid = build_pyramid(image, colour=True)
    taught, seen = np.empty((4, SIDE * SIDE), np.float32), np.zeros((3, SIDE * SIDE), np.float32)
    unpack(bank.templates[0], taught)
    for _ in range(steps):
        sample_template(pyramid.planes, pyramid.levels, 1, placement, seen)
        align(taught, seen, placement, np.empty(7 * INNER, np.float32))
    sample_template(pyramid.planes, pyramid.levels, 3, placement, seen)
    return compare(taught, seen)


@pytest.mark.parametrize("exposure", [1, 0.4])
def test_alignment_finds_the_true_place_whatever_the_exposure(bank, exposure):
    placement, truth = placement_of(bank, 94, CENTRE + 4 - 3j), placement_of(bank)
    laid_over(bank, (picture() * exposure).astype(np.uint8), placement, steps=6)
    assert placement[:, 2] == pytest.approx(truth[:, 2], abs=0.5)
    assert placement[:, :2] == pytest.approx(truth[:, :2], abs=0.04)


def test_the_same_picture_is_alike_in_every_respect(bank):
    likeness = laid_over(bank, picture(), placement_of(bank))
    assert likeness.gradients > 0.99 and likeness.colour_pattern > 0.99 and likeness.outline > 0.6
    assert likeness.colour_shift < 0.02 and likeness.colour_spread < 0.05


def test_another_print_keeps_only_the_outline(bank):
    likeness = laid_over(bank, picture(seed=1), placement_of(bank))
    assert likeness.gradients < 0.5 and likeness.colour_pattern < 0.4 and likeness.outline > 0.6


def test_other_colours_show_in_the_colour_evidence_alone(bank):
    likeness = laid_over(bank, np.uint8(picture() * [0.3, 1, 1]), placement_of(bank))
    assert likeness.gradients > 0.95 and likeness.colour_shift > 0.5


def test_detail_tells_another_print_where_the_layout_is_the_same():
    def printed(seed):
        grain = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 40, (240, 320)), (0, 0), 1)
        return build_pyramid(
            (picture()[..., 1] * 0.6 + 40 + grain).clip(0, 255).astype(np.uint8), colour=False
        )

    placement, template = np.array([[3.0, 0, 160], [0, 3, 120]]), np.full((4, SIDE, SIDE), 127, np.int8)
    detail = detail_of(printed(0), placement, template)
    slid = placement + np.array([[0, 0, 3], [0, 0, -1.5]])
    same, other = compare_detail(detail, printed(0), slid), compare_detail(detail, printed(1), placement)
    assert same.agreement > 0.75 > 0.55 > other.agreement  # the best of 25 slides agrees a little by chance
    assert min(same.printed, other.printed) > 0.7
    assert compare_detail(np.full_like(detail, OFF_OBJECT), printed(0), placement) == (0, 0)


def verified(bank, votes, image, share=1.0):
    count = len(votes.x)
    seen = votes.x + 1j * votes.y + votes.turn * votes.point
    keypoints = np.float32([seen.real, seen.imag, [25] * count, [0] * count]).T.copy()
    shares = np.float32([[share, 1 - share]] * count)
    frame = CodedFrame(build_pyramid(image, colour=True), keypoints, None, None, shares)
    return verify(find_modes(votes, 10), votes, frame, bank)


def test_rough_votes_give_the_exact_box_and_their_evidence(bank, votes_for, points):
    candidates = verified(bank, votes_for([(0, points, 96 + 3j, CENTRE + 3)]), picture())
    assert candidates.fits.views.tolist() == [[0, NO_VIEW, NO_VIEW, NO_VIEW]]
    assert candidates.fits.boxes[0, 0] == pytest.approx(BOX, abs=1.5)
    assert candidates.fits.maps[0, 0] == pytest.approx(np.array([[100, 0, 160], [0, 100, 120]]), abs=1.5)
    assert candidates.fits.support[0] == pytest.approx(1 / 9, abs=1e-3)
    evidence = {name: values[0, 0] for name, values in candidates.evidence.items()}
    assert evidence["votes"] == pytest.approx(np.log(4.5), abs=0.01)
    assert evidence["inliers"] == pytest.approx(np.log(4.6), abs=0.01)
    assert evidence["visible"] == pytest.approx(1, abs=0.001)
    assert evidence["size"] == pytest.approx(0, abs=0.03)
    assert evidence["response"] == pytest.approx(np.sqrt(9 / 12) * np.log(2), abs=0.01)
    assert evidence["gradients"] > 0.95


def test_an_object_that_leaves_the_image_is_partly_visible(bank, votes_for, points):
    image = np.ascontiguousarray(picture()[:, :180])
    candidates = verified(bank, votes_for([(0, points[:6], SIZE + 0j, CENTRE)]), image)
    assert candidates.evidence["visible"][0, 0] == pytest.approx(0.7, abs=0.05)


def test_another_source_adds_evidence_and_changes_nothing_else(bank, votes_for, points):
    candidates = verified(bank, votes_for([(0, points, SIZE + 0j, CENTRE)]), picture())
    more = candidates.with_evidence(weight=np.ones((1, 1)))
    assert more.evidence.keys() - candidates.evidence.keys() == {"weight"}
    assert more.fits is candidates.fits
