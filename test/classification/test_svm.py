import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from dasc_ros import Settings
from dasc_ros.classification.svm import folds_of, learn_svm

LOSSES = pytest.mark.parametrize("loss", ["hinge", "least_squares"])


def clusters(counts, noise, width=5000):
    random, labels = np.random.default_rng(0), np.repeat(np.arange(len(counts)), counts)
    vectors = random.normal(size=(len(counts), width))[labels] + random.normal(0, noise, (len(labels), width))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32), labels


def test_the_hinge_loss_gives_the_linear_svm_of_each_class_against_the_rest():
    vectors, labels = clusters([8, 9, 10], 3)
    svm = learn_svm(vectors, labels, Settings(svm_cost=0.8))
    for label in range(3):
        expected = SVC(C=0.8, kernel="linear").fit(vectors, labels == label)
        assert svm.weights[label] == pytest.approx(expected.coef_[0], abs=1e-4)
        assert svm.biases[label] == pytest.approx(expected.intercept_[0], abs=1e-2)


def test_the_least_squares_loss_gives_ridge_regression_on_the_signs():
    vectors, labels = clusters([8, 9, 10], 3)
    svm = learn_svm(vectors, labels, Settings(svm_loss="least_squares", svm_cost=2))
    expected = Ridge(0.25, fit_intercept=False).fit(np.c_[vectors, np.ones(27)], np.eye(3)[labels] * 2 - 1)
    assert np.c_[svm.weights, svm.biases] == pytest.approx(expected.coef_, abs=1e-4)


@LOSSES
def test_recall_and_confidence_come_from_held_out_vectors(loss):
    easy, labels = clusters([20] * 4, 1)
    noise, settings = clusters([20] * 4, 1e4)[0], Settings(svm_loss=loss)
    sure, guessing = (learn_svm(vectors, labels, settings) for vectors in (easy, noise))
    assert sure.recalls.tolist() == [1] * 4
    assert sure.chances(easy[0])[0] > 0.99
    assert guessing.chances(noise[0]).argmax() == 0  # it has learned them by heart
    assert guessing.recalls.mean() < 0.5


@LOSSES
@pytest.mark.parametrize("counts", [[1], [4], [1, 1], [2, 5, 1]])
def test_a_class_with_one_image_is_learned_but_has_no_recall(loss, counts):
    vectors, labels = clusters(counts, 0.3)
    svm = learn_svm(vectors, labels, Settings(svm_loss=loss))
    assert svm.fits(len(counts))
    assert [svm.chances(vector).argmax() for vector in vectors] == labels.tolist()
    assert np.isnan(svm.recalls).tolist() == [count == 1 for count in counts]


def test_neighbouring_views_share_a_fold():
    assert folds_of(np.array([0, 0, 1, 0, 0, 1, 0, 0, 1])).tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
