"""Encoders that need no optimisation, numbered as in Yang and Xiong (2016).

Each turns (N, d) descriptors into (N, K) codes. Codewords have unit length, so the nearest one is
the one that correlates most, which `AtomIndex` finds fast.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from dasc_ros.coding.elimination import solve_in_place
from dasc_ros.coding.search import AtomIndex, dot, padded
from dasc_ros.compiled import kernel
from dasc_ros.records import Array
from dasc_ros.threads import split_rows


def nearest_words(descriptors: Array, codebook: AtomIndex, count: int) -> tuple[Array, Array]:
    """The numbers of the `count` nearest codewords, nearest first, and their squared distances."""
    signals = padded(descriptors).copy()
    blank = ~signals.any(axis=1)
    signals[blank] = codebook.atoms[0]  # all codewords would tie, and ties are slow to rank
    words, correlations = codebook.strongest(signals, min(count, len(codebook.atoms)))
    correlations[blank] = 0
    return words, squared_distances(descriptors, correlations)


def squared_distances(descriptors: Array, correlations: Array) -> Array:
    """From each descriptor to the unit codewords with which it has these (N, M) correlations."""
    lengths = np.einsum("ij,ij->i", descriptors, descriptors)
    return np.maximum(lengths[:, None] + 1 - 2 * correlations, 0)


def as_codes(words: Array, weights: Array, size: int) -> sparse.csr_matrix:
    """(N, size) codes from the (N, M) codewords that each one uses, and their weights."""
    starts = np.arange(len(words) + 1) * words.shape[1]
    return sparse.csr_matrix((weights.ravel(), words.ravel(), starts), (len(words), size), np.float32)


def quantise(descriptors: Array, codebook: AtomIndex) -> sparse.csr_matrix:
    """Eq. 1: one for the nearest codeword."""
    words, _ = nearest_words(descriptors, codebook, 1)
    return as_codes(words, np.ones(words.shape), len(codebook.atoms))


def assign_softly(descriptors: Array, codebook: AtomIndex, sigma: float) -> sparse.csr_matrix:
    """Eq. 2 over all codewords."""
    squares = squared_distances(descriptors, padded(descriptors) @ codebook.atoms.T)
    words = np.tile(np.arange(len(codebook.atoms), dtype=np.int32), (len(squares), 1))
    return as_codes(words, _gaussian_shares(squares, sigma), len(codebook.atoms))


def assign_locally(
    descriptors: Array, codebook: AtomIndex, sigma: float, neighbours: int
) -> sparse.csr_matrix:
    """Eq. 2 over the nearest codewords: localised soft assignment (Liu et al., 2011)."""
    words, squares = nearest_words(descriptors, codebook, neighbours)
    return as_codes(words, _gaussian_shares(squares, sigma), len(codebook.atoms))


def _gaussian_shares(squares: Array, sigma: float) -> Array:
    weights = np.exp((squares.min(axis=1, keepdims=True) - squares) / sigma)  # Eq. 2 omits the minus
    return weights / weights.sum(axis=1, keepdims=True)


def code_saliently(descriptors: Array, codebook: AtomIndex, neighbours: int) -> sparse.csr_matrix:
    """Salient coding (Huang et al., 2011): 1 - d1 / mean(d2..dK) for the nearest codeword."""
    words, squares = nearest_words(descriptors, codebook, neighbours)
    distances = np.sqrt(squares)
    others = distances[:, 1:].sum(axis=1) / max(words.shape[1] - 1, 1)
    return as_codes(words[:, :1], saliency(distances[:, 0], others), len(codebook.atoms))


def code_by_category(
    descriptors: Array, codebooks: Sequence[AtomIndex], neighbours: int
) -> sparse.csr_matrix:
    """Salient coding inside each class's codebook, with the codes side by side.

    Only the opening of Yang and Xiong's paper was available, so this reconstructs their method.
    """
    return sparse.hstack([code_saliently(descriptors, own, neighbours) for own in codebooks], "csr")


def saliency(distances: Array, usual: Array) -> Array:
    """1 - distances / usual, and 0 where `usual` is 0, as nothing stands out there."""
    return 1 - np.divide(distances, usual, out=np.ones_like(distances), where=usual > 0)


def code_locally(
    descriptors: Array, codebook: AtomIndex, locality: float, neighbours: int
) -> sparse.csr_matrix:
    """Eq. 4, LLC (Wang et al., 2010), on the nearest codewords and with its sigma at 1."""
    words, squares = nearest_words(descriptors, codebook, neighbours)
    weights = np.empty_like(squares)
    split_rows(_solve_locally, len(words), codebook.atoms, words, squares, locality, weights, least=256)
    return as_codes(words, weights, len(codebook.atoms))


@kernel
def _solve_locally(
    start: int, stop: int, atoms: Array, words: Array, squares: Array, locality: float, out: Array
) -> None:
    """With weights that sum to 1 the cost is w'Sw, so w is S^-1 1, rescaled. S is positive definite."""
    size = words.shape[1]
    system = np.empty((size, size + 1))
    for row in range(start, stop):
        for i in range(size):
            for j in range(i):  # (c_i - y) . (c_j - y), by the law of cosines
                between = 2 - 2 * dot(atoms, words[row, i], atoms, words[row, j])
                system[i, j] = system[j, i] = (squares[row, i] + squares[row, j] - between) / 2
            system[i, i] = squares[row, i] + locality * np.exp(2 * np.sqrt(squares[row, i]))
            system[i, size] = 1
        solve_in_place(system, size)
        total = system[:, size].sum()
        for i in range(size):
            out[row, i] = system[i, size] / total
