import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LassoLars

from dasc_ros import DascError, sparse_encode
from dasc_ros.coding.dictionary import GlobalDictionary
from dasc_ros.coding.lasso import encode
from dasc_ros.coding.search import AtomIndex, padded, unit_rows
from dasc_ros.settings import Settings


def problem(signals=20, atoms=600, width=40, seed=0, dtype=np.float32):
    """Positive rows, which correlate as strongly as SIFT does."""
    random = np.random.default_rng(seed)
    return tuple(unit_rows(random.random((rows, width)) ** 3).astype(dtype) for rows in (signals, atoms))


def objective(signals, atoms, codes, lam):
    return np.square(signals - codes @ atoms.astype(float)).sum(axis=1) + lam * abs(codes).sum(axis=1)


def assert_optimal(signals, atoms, codes, lam, nonnegative, slack):
    pull = 2 * (signals - codes @ atoms.astype(float)) @ atoms.T
    assert (pull if nonnegative else abs(pull)).max() <= lam + slack
    assert abs(pull - lam * np.sign(codes))[codes != 0].max(initial=0) <= slack
    assert not nonnegative or codes.min() >= 0


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("lam", [0.02, 0.15, 0.8])
def test_objective_matches_least_angle_regression(lam, nonnegative):
    signals, atoms = problem()
    reference = LassoLars(lam / 2 / 40, fit_intercept=False, positive=nonnegative, max_iter=2000)
    theirs = objective(signals, atoms, reference.fit(atoms.T.astype(float), signals.T).coef_, lam)
    ours = objective(
        signals, atoms, sparse_encode(signals, atoms, lam, nonnegative=nonnegative).toarray(), lam
    )
    assert (ours <= theirs * (1 + 1e-5)).all()
    assert ours.sum() == pytest.approx(theirs.sum(), rel=1e-4)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 2**16),
    count=st.integers(3, 300),
    width=st.integers(1, 40),
    lam=st.sampled_from([0.003, 0.05, 0.3, 3.0]),
    scale=st.sampled_from([1e-3, 1.0, 500.0]),
    nonnegative=st.booleans(),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_codes_meet_the_optimality_conditions(seed, count, width, lam, scale, nonnegative, dtype):
    random = np.random.default_rng(seed)
    signals, atoms = (unit_rows(random.normal(seed % 3, 1, (rows, width))) for rows in (9, count))
    atoms *= random.uniform(0.3, 1, (count, 1))
    atoms[1], atoms[2], atoms[count // 2 :: 7] = -atoms[0], 0, atoms[0]
    signals[0], signals[1] = 0, atoms[0]
    signals, atoms, lam = (signals * scale).astype(dtype), (atoms * scale).astype(dtype), lam * scale**2
    codes = sparse_encode(signals, atoms, lam, nonnegative=nonnegative)
    assert (codes.shape, codes.dtype, codes[0].nnz) == ((9, count), dtype, 0)
    slack = (5e-5 if dtype is np.float32 else 1e-8) * scale**2
    assert_optimal(signals, atoms, codes.toarray(), lam, nonnegative, slack)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("apart", [1, 1e-2, 1e-4, 0])
@pytest.mark.parametrize("lam", [1e-3, 1e-6, 0])
def test_nearly_parallel_atoms_and_a_tiny_lambda_are_solved(lam, apart, dtype):
    random = np.random.default_rng(0)
    signals, atoms = (random.normal(size=(rows, 24)) for rows in (20, 90))
    atoms[30:] = atoms[random.integers(3, size=60)] + apart * atoms[30:]
    signals, atoms = (unit_rows(each).astype(dtype) for each in (signals, atoms))
    codes = sparse_encode(signals, atoms, lam)
    assert codes.has_sorted_indices
    assert_optimal(signals, atoms, codes.toarray(), lam, False, 5e-5 if dtype is np.float32 else 1e-8)


def test_a_code_is_the_same_alone_and_in_a_batch():
    signals, atoms = problem(signals=2100)
    assert (
        sparse_encode(signals[2077:2078], atoms, 0.15) != sparse_encode(signals, atoms, 0.15)[2077]
    ).nnz == 0


def test_each_pass_comes_closer_to_the_optimum():
    signals, atoms = problem()
    codes = [encode(signals, AtomIndex(atoms), 0.1, passes=passes).toarray() for passes in (1, 2, 3, 0)]
    assert (np.diff([objective(signals, atoms, each, 0.1).sum() for each in codes]) < 0).all()


def test_lists_views_and_empty_batches_are_taken():
    assert sparse_encode([[3, 0]], [[1, 0], [0, 1]], 2).toarray()[0] == pytest.approx([2, 0])
    signals, atoms = problem()
    atoms.flags.writeable = False
    assert (
        sparse_encode(np.asfortranarray(signals), atoms, 0.2) != sparse_encode(signals, atoms, 0.2)
    ).nnz == 0
    assert sparse_encode(signals[:0], atoms, 0.2).shape == (0, 600)
    assert sparse_encode(signals, atoms[:0], 0.2).shape == (20, 0)


@pytest.mark.parametrize(
    ("signals", "atoms", "lam", "cause"),
    [
        ([1.0, 2.0], [[1.0, 2.0]], 0.1, "matrix"),
        ([[1.0], [1.0, 2.0]], [[1.0, 2.0]], 0.1, "matrix"),
        ([[1.0]], [[1.0, 2.0]], 0.1, "columns"),
        ([[np.nan]], [[1.0]], 0.1, "NaN"),
        ([[1.0]], [[1.0]], -1, "lam"),
    ],
)
def test_bad_input_is_named(signals, atoms, lam, cause):
    with pytest.raises(DascError, match=cause):
        sparse_encode(signals, atoms, lam)


@pytest.mark.parametrize("signed", [False, True])
def test_the_screen_never_loses_the_best_atom(signed):
    random = np.random.default_rng(0)
    # These atoms differ by less than one 8-bit step.
    atoms = (random.normal(size=32) + 0.003 * random.normal(size=(1000, 32))).astype(np.float32)
    signals = random.normal(size=(50, 32)).astype(np.float32)
    products = abs(signals @ atoms.T) if signed else signals @ atoms.T
    found, _ = AtomIndex(atoms).strongest(padded(signals), 3, signed=signed)
    assert products[range(50), found[:, 0]] == pytest.approx(products.max(axis=1), abs=1e-5)


def test_a_response_is_the_sum_of_a_dictionarys_coefficients():
    signals, atoms = problem()
    dictionary = GlobalDictionary([atoms[:100], atoms[100:]], Settings(nonnegative=False, lam=0.05))
    codes = dictionary.encode(signals)
    sums = np.add.reduceat(codes.toarray(), [0, 100], axis=1)
    assert dictionary.responses(codes) == pytest.approx(sums, abs=1e-6)


def test_a_cpu_without_byte_products_finds_the_same_codes(tmp_path):
    signals, atoms = problem()
    np.savez(tmp_path / "problem.npz", signals=signals, atoms=atoms)
    script = (
        "import numpy as np, dasc_ros.simd; assert not dasc_ros.simd.products.BYTE_INSTRUCTION;"
        "np.save('codes', dasc_ros.sparse_encode(**np.load('problem.npz'), lam=0.15).toarray())"
    )
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | generic, check=True)
    assert_optimal(signals, atoms, np.load(tmp_path / "codes.npy"), 0.15, False, 5e-5)
