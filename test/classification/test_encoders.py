"""Each encoder against its formula, one descriptor at a time."""

import numpy as np
import pytest
from scipy import linalg

from dasc_ros.classification import encoders
from dasc_ros.coding.search import AtomIndex, unit_rows

SIGMA, LOCALITY, NEIGHBOURS = 0.3, 0.02, 5


def vq(y, words):
    return np.eye(len(words))[np.linalg.norm(y - words, axis=1).argmin()]


def soft(y, words, count=None):
    distances, code = np.linalg.norm(y - words, axis=1), np.zeros(len(words))
    nearest = np.argsort(distances)[:count]
    code[nearest] = np.exp(-(distances[nearest] ** 2) / SIGMA)
    return code / code.sum()


def llc(y, words):
    """min |y - Cw|^2 + lambda sum (w_i exp |y - c_i|)^2 with sum w = 1, by a Lagrange multiplier."""
    distances, code = np.linalg.norm(y - words, axis=1), np.zeros(len(words))
    nearest = np.argsort(distances)[:NEIGHBOURS]
    basis, ones = words[nearest], np.ones((len(nearest), 1))
    hessian = basis @ basis.T + LOCALITY * np.diag(np.exp(distances[nearest]) ** 2)
    code[nearest] = linalg.solve(np.block([[hessian, ones], [ones.T, 0]]), np.r_[basis @ y, 1])[:-1]
    return code


def salient(y, words):
    distances = np.sort(np.linalg.norm(y - words, axis=1))
    return vq(y, words) * (1 - distances[0] / distances[1:NEIGHBOURS].mean())


ENCODERS = {
    "vq": (encoders.quantise, (), vq),
    "soft": (encoders.assign_softly, (SIGMA,), soft),
    "local_soft": (encoders.assign_locally, (SIGMA, NEIGHBOURS), lambda y, words: soft(y, words, NEIGHBOURS)),
    "llc": (encoders.code_locally, (LOCALITY, NEIGHBOURS), llc),
    "salient": (encoders.code_saliently, (NEIGHBOURS,), salient),
}


def problem(count, size, width):
    random = np.random.default_rng(size)
    lengths = random.uniform(0.5, 1, (count, 1)).astype(np.float32)
    return unit_rows(random.normal(size=(count, width))) * lengths, unit_rows(
        random.normal(size=(size, width))
    )


@pytest.mark.parametrize("name", ENCODERS)
@pytest.mark.parametrize(("size", "width", "least_exact"), [(3, 20, 1), (40, 20, 0.93), (700, 128, 0.93)])
def test_an_encoder_follows_its_formula(name, size, width, least_exact):
    """The 8-bit search may swap the last neighbour for one that is all but as near."""
    encode, parameters, formula = ENCODERS[name]
    descriptors, words = problem(200, size, width)
    codes = encode(descriptors, AtomIndex(words), *parameters).toarray()
    expected = np.array([formula(y.astype(float), words.astype(float)) for y in descriptors])
    assert np.mean(abs(codes - expected).max(axis=1) < 1e-4) >= (1 if name in ("vq", "soft") else least_exact)


@pytest.mark.parametrize("name", ENCODERS)
@pytest.mark.parametrize("size", [1, 2, 70])
def test_blank_descriptors_and_repeated_codewords_give_finite_codes(name, size):
    encode, parameters, _ = ENCODERS[name]
    words = AtomIndex(np.repeat(problem(1, 1, 16)[1], size, axis=0))
    descriptors = np.vstack([np.zeros((1, 16), np.float32), words.atoms[:1]])
    assert np.isfinite(encode(descriptors, words, *parameters).toarray()).all()
    assert encode(descriptors[:0], words, *parameters).shape == (0, size)


def test_category_saliency_is_salient_coding_in_each_codebook_alone():
    descriptors, words = problem(100, 15, 20)
    codebooks = np.split(words, 3)
    codes = encoders.code_by_category(descriptors, [AtomIndex(own) for own in codebooks], NEIGHBOURS)
    expected = [np.concatenate([salient(y, own) for own in codebooks]) for y in descriptors]
    assert codes.toarray() == pytest.approx(np.array(expected), abs=1e-4)
