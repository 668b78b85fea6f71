import numpy as np
import pytest
from scipy import sparse

from dasc_ros.classification.pooling import normalised, pool


@pytest.mark.parametrize("pooling", ["max", "average"])
@pytest.mark.parametrize("count", [0, 7, 300])
def test_each_region_pools_the_codes_that_lie_in_it(pooling, count):
    random = np.random.default_rng(0)
    codes = (random.normal(size=(count, 9)) * (random.random((count, 9)) < 0.3)).astype(np.float32)
    positions, expected = random.random((count, 2)), []
    for side in (1, 2, 4):
        for row, column in np.ndindex(side, side):
            inside = codes[(np.floor(positions * side) == (column, row)).all(axis=1)]
            mean = inside.sum(axis=0) / max(len(inside), 1)
            expected.append(inside.max(axis=0, initial=0) if pooling == "max" else mean)
    assert pool(sparse.csr_matrix(codes), positions, 3, pooling) == pytest.approx(
        np.array(expected), abs=1e-6
    )


def test_a_feature_on_the_far_edge_belongs_to_the_last_region():
    pooled = pool(sparse.csr_matrix(np.ones((1, 1), np.float32)), np.ones((1, 2)), 2, "max")
    assert pooled.ravel().tolist() == [1, 0, 0, 0, 1]


def test_normalising_keeps_signs_and_zeros():
    assert normalised(np.array([[9.0], [-16.0]]), 0.5) == pytest.approx([0.6, -0.8])
    assert not normalised(np.zeros((2, 2)), 0.5).any()
