import numpy as np
import pytest
from scipy import sparse

from dasc_ros.coding.search import unit_rows
from dasc_ros.detection.index import FeatureIndex, FiledFeatures, quantised
from dasc_ros.detection.matches import MATCHES
from dasc_ros.detection.matching import Matcher
from dasc_ros.detection.views import NO_VIEW, ViewBank
from dasc_ros.detection.weights import VoteWeights

AXES = np.eye(32, dtype=np.float32)
FEATURE = AXES[0]


def near(cosine, axis=1):
    """A unit descriptor with this cosine to FEATURE."""
    return cosine * AXES[0] + np.sqrt(1 - cosine**2) * AXES[axis]


def index_of(counts, descriptors, views):
    keypoints = np.ones((len(views), 4), np.float16)
    return FeatureIndex(np.int32(counts), quantised(np.array(descriptors)), keypoints, np.int32(views))


def match(classes, code, background=AXES[31], features=(FEATURE,)):
    """The background has one atom, the last, with one feature."""
    counts = [index.views.max() + 1 for index in classes]
    owners = np.repeat(np.arange(len(classes), dtype=np.int32), counts)
    bank = ViewBank(owners, np.cumsum([0, *counts[:-1]], dtype=np.int32), None, None, None, None)
    filed = FiledFeatures(np.int32([1]), quantised(np.array([background])))
    codes = sparse.csr_matrix(np.float32([code] * len(features)))
    return Matcher(classes, filed, bank, VoteWeights(), [32]).match(np.float32(features), codes)


def test_the_nearest_feature_of_each_view_is_kept_nearest_first():
    index = index_of([4], [near(0.7), near(0.9, 2), near(0.8, 3), near(0.3, 4)], views=[0, 1, 0, 2])
    matches = match([index], [1, 0])
    assert matches.stored[0].tolist() == [1, 2] + [-1] * (MATCHES - 2)
    assert matches.views[0].tolist() == [1, 0] + [NO_VIEW] * (MATCHES - 2)
    assert matches.cosines[0, :2] == pytest.approx([0.9, 0.8], abs=0.01)
    assert matches.weights[0, 0] > matches.weights[0, 1] > matches.weights[0, 2:].max() == 0


def test_only_the_atoms_of_the_code_are_searched():
    index = index_of([1, 1], [near(1.0), near(0.8)], views=[0, 1])
    assert match([index], [0, 1, 0]).stored[0, :2].tolist() == [1, -1]


def test_of_a_long_code_only_the_six_largest_atoms_count():
    index = index_of([1] * 7, [near(0.9, axis) for axis in range(1, 8)], views=range(7))
    assert set(match([index], [7, 6, 5, 1, 4, 3, 2, 0]).stored[0]) == {0, 1, 2, 4, 5, 6, -1}


def test_a_rival_class_or_the_background_weakens_a_vote():
    own = index_of([1], [near(0.9)], views=[0])
    alone = match([own], [1, 1])
    beside_rival = match([own, index_of([1], [near(0.9, 2)], views=[0])], [1, 1, 1])
    beside_background = match([own], [1, 1], background=near(0.9, 2))
    assert alone.shares[0, 0] > 0.99 and alone.leads[0, 0] == pytest.approx(0.3)
    assert beside_rival.views[0, :2].tolist() == [0, 1]
    assert beside_rival.shares[0, :2] == pytest.approx(0.5, abs=0.01)
    assert beside_background.leads[0, 0] == pytest.approx(0, abs=0.01)
    assert alone.weights[0, 0] > beside_rival.weights[0, 0] > beside_background.weights[0, 0]


def test_it_agrees_with_comparing_all_across_blocks_and_threads():
    random = np.random.default_rng(0)
    stored, features = (unit_rows(random.random((count, 32))) for count in (101, 70))
    index = index_of([37, 64], stored, views=range(101))
    matches = match([index], [1, 1, 0], features=features)
    best = np.sort(features @ stored.T, axis=1)[:, ::-1][:, :MATCHES]
    assert matches.cosines == pytest.approx(best, abs=0.01)
    assert np.einsum("nd,nmd->nm", features, stored[matches.stored]) == pytest.approx(best, abs=0.01)
