"""The rules and their parts against the papers' equations, with scikit-learn's lasso."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Lasso

from dasc_ros import Settings
from dasc_ros.classification import Described, ImageClassifier, cross_validated, validation
from dasc_ros.classification.forms import in_form, learn_form
from dasc_ros.classification.image_vectors import Vocabulary, make_encoders
from dasc_ros.classification.vocabularies import class_codebooks
from dasc_ros.coding.search import unit_rows
from dasc_ros.features.sift.extraction import measure, pyramid_of
from dasc_ros.learning.clutter import dead_leaves

PAPER = Settings.preset("paper").changed({"nonnegative": False, "lam": 0.15})

_random = np.random.default_rng(0)
DICTIONARIES = [unit_rows(_random.random((size, 16)) ** 3) for size in (10, 14, 12)]
IMAGE = Described(_random.random((40, 2)), unit_rows(_random.random((40, 16)) ** 3))


def lasso(atoms):
    """Eq. 4. scikit-learn divides the squared error by twice the signal's length."""
    solver = Lasso(PAPER.lam / 2 / 16, fit_intercept=False, tol=1e-10, max_iter=100_000)
    return solver.fit(atoms.T.astype(float), IMAGE.descriptors.T.astype(float)).coef_


def test_the_response_rule_sums_each_dictionarys_coefficients():
    codes = lasso(np.concatenate(DICTIONARIES))
    sums = np.array([block.sum() for block in np.split(codes, [10, 24], axis=1)])
    rule = ImageClassifier(None, DICTIONARIES, PAPER)
    assert rule.scores(IMAGE) == pytest.approx(sums / sums.sum(), abs=1e-4)
    with_background = sparse.csr_matrix(np.c_[codes, np.ones((40, 3))])
    assert rule.scores(IMAGE, with_background) == pytest.approx(sums / sums.sum(), abs=1e-6)


def test_in_the_reconstruction_rule_each_feature_votes_for_its_least_error():
    errors = [np.square(IMAGE.descriptors - lasso(atoms) @ atoms).sum(axis=1) for atoms in DICTIONARIES]
    rule = ImageClassifier(None, DICTIONARIES, PAPER.changed({"classifier": "reconstruction"}))
    assert rule.scores(IMAGE) == pytest.approx(np.bincount(np.argmin(errors, axis=0)) / 40)


@pytest.mark.parametrize(("name", "words"), [("sparse", DICTIONARIES[1]), ("dasc", None)])
def test_the_sparse_encoders_solve_the_lasso(name, words):
    settings = PAPER.changed({"classifier": "svm", "encoder": name})
    encode = make_encoders([Vocabulary(words=words)], DICTIONARIES, settings)[0]
    expected = lasso(np.concatenate(DICTIONARIES) if words is None else words)
    assert encode(IMAGE).toarray() == pytest.approx(expected, abs=1e-3)


def test_each_class_gets_a_codebook_of_its_own_features():
    samples = list(np.eye(16, dtype=np.float32)[:5, None])
    codebooks = class_codebooks(samples, np.array([0, 1, 0, 1, 1]), 3, np.random.default_rng(0))
    assert [set(own.argmax(axis=1)) for own in codebooks] == [{0, 2}, {1, 3, 4}]


def test_unsigned_descriptors_ignore_inversion_and_located_ones_know_their_place():
    settings, image = Settings.preset("categories"), dead_leaves(np.random.default_rng(0), 160, 120)
    sift, inverted = (measure(pyramid_of(each, settings), settings).sift for each in (image, 255 - image))
    textured = np.linalg.norm(sift, axis=1) > 0.99
    sift, inverted, places = sift[textured], inverted[textured], np.zeros((textured.sum(), 2))

    def likeness(form, other):
        whitening = learn_form(form, sift)
        pair = in_form(form, whitening, Described(places, sift)), in_form(form, whitening, other)
        return np.mean(np.sum(np.multiply(*pair), axis=1))

    assert likeness("unsigned", Described(places + 1, inverted)) > 0.98
    assert likeness("located", Described(places, sift)) > 0.999
    assert likeness("located", Described(places, inverted)) < 0.7
    assert likeness("located", Described(places + 1, sift)) < 0.3


def test_cross_validation_picks_the_best_on_features_that_the_dictionaries_have_not_seen():
    random = np.random.default_rng(1)
    features = [
        unit_rows(atoms[random.integers(10, size=60)] + random.random((60, 16))) for atoms in DICTIONARIES
    ]
    settings = PAPER.changed({"atoms": 60, "iterations": 1, "negative_weight": 2, "lam": 0.02})
    assert cross_validated(features, settings) is settings
    # With an atom for each feature, those that it has seen would all be labelled right.
    assert 0.4 < validation.held_out_accuracy(features, settings.changed({"iterations": 0})) < 0.95

    chosen = cross_validated(features, settings.changed({"cross_validate": True}))
    errors = {mu: validation.held_out_error(features, settings.changed({"mu": mu})) for mu in validation.MUS}
    right = {
        lam: validation.held_out_accuracy(features, chosen.changed({"lam": lam})) for lam in validation.LAMS
    }
    assert errors[chosen.mu] == min(errors.values()) < max(errors.values())
    assert right[chosen.lam] == max(right.values()) > min(right.values())
