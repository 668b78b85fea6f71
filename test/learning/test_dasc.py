import numpy as np
import pytest

from dasc_ros import Settings, sparse_encode
from dasc_ros.coding.search import unit_rows
from dasc_ros.learning.dasc import improve_dictionary, learn_dictionary, second_moment

SETTINGS = Settings(atoms=20, lam=0.15, mu=0.15, solver_passes=0, nonnegative=False)


def features(count, seed):
    return unit_rows(np.random.default_rng(seed).normal(size=(count, 16)) + seed)


def test_a_round_is_equations_8_and_10_as_printed():
    positives, negatives, atoms = features(400, 0), features(900, 1), features(20, 0)
    x, x_bar, d = positives.T, negatives.T, atoms.T
    u = sparse_encode(positives, atoms, 0.15).toarray().T
    u_bar = np.linalg.inv(d.T @ d + 0.15 * np.eye(20)) @ d.T @ x_bar
    expected = (x @ u.T + x_bar @ u_bar.T) @ np.linalg.inv(u @ u.T + u_bar @ u_bar.T)
    updated = improve_dictionary(atoms, positives, 900 * second_moment(negatives), SETTINGS)
    assert updated == pytest.approx(unit_rows(expected.T), abs=1e-3)
    assert abs(updated - improve_dictionary(atoms, positives, None, SETTINGS)).max() > 0.02


def test_learning_lowers_the_objective():
    rows, costs = features(400, 0), []
    for iterations in (0, 1, 8):
        atoms = learn_dictionary(
            rows, None, SETTINGS.changed({"iterations": iterations}), np.random.default_rng(0)
        )
        codes = sparse_encode(rows, atoms, 0.15)
        costs.append(np.square(rows - codes @ atoms).sum() + 0.15 * abs(codes).sum())
    assert costs[0] > costs[1] > costs[2]


def test_an_unused_atom_is_replaced():
    rows, atoms = features(400, 0), features(20, 0)
    atoms[5] = atoms[4]
    updated = improve_dictionary(atoms, rows, None, SETTINGS)
    assert abs(updated[4] @ updated[5]) < 0.9
    assert np.linalg.norm(updated, axis=1) == pytest.approx(1, abs=1e-5)
