import numpy as np
import pytest

from dasc_ros.classification.codebooks import learn_codebook
from dasc_ros.coding.search import unit_rows
from dasc_ros.errors import DataError


def test_codewords_move_to_the_clusters_centres():
    random = np.random.default_rng(0)
    centres = unit_rows(random.normal(size=(2, 32)))
    features = unit_rows(np.repeat(centres, 40, axis=0) + random.normal(0, 0.1, (80, 32)))
    assert (features @ centres.T).max() < 0.96
    assert (learn_codebook(features, 2, random) @ centres.T).max(axis=0).min() > 0.98


def test_blank_features_give_no_codewords():
    features, random = np.diag(np.float32([1, 0, 1, 0])), np.random.default_rng(0)
    assert sorted(learn_codebook(features, 10, random).argmax(axis=1)) == [0, 2]
    with pytest.raises(DataError, match="no features"):
        learn_codebook(features * 0, 10, random)
