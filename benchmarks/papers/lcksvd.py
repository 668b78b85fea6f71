"""Label-consistent K-SVD (Jiang, Lin and Davis, 2011), in its second form, on whole images' vectors.

It minimises |Y - XD|^2 + alpha |Q - XA|^2 + beta |H - XW|^2 over codes X with few non-zeros. Q marks
the atoms of each image's class, and H its class. Set side by side, the three are one K-SVD problem.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import orthogonal_mp_gram

from dasc_ros.coding.search import unit_rows
from dasc_ros.records import Array

ATOMS_PER_CLASS, NON_ZEROS, ROUNDS = 20, 30, 5
ROOT_ALPHA, ROOT_BETA = 0.03, 0.03


@dataclass(frozen=True, eq=False)
class LcKsvd:
    reduction: PCA
    atoms: Array
    gram: Array
    classifier: Array  # W: (atoms, classes)

    def scores(self, vectors: Array) -> Array:
        signals = self.reduction.transform(vectors.astype(np.float32))
        return _pursue(signals, self.atoms, self.gram, NON_ZEROS) @ self.classifier


def learn_lc_ksvd(vectors: Array, labels: Array) -> LcKsvd:
    reduction = PCA(len(vectors) - 1, svd_solver="full")
    signals = reduction.fit_transform(vectors.astype(np.float32)).astype(np.float64)
    by_class = [signals[labels == label] for label in range(labels.max() + 1)]
    starts = [k_svd(own, unit_rows(own[:ATOMS_PER_CLASS]), 3) for own in by_class]
    atoms, owners = np.concatenate(starts), np.repeat(np.arange(len(starts)), [len(each) for each in starts])
    targets = np.hstack([ROOT_ALPHA * (labels[:, None] == owners), ROOT_BETA * np.eye(len(starts))[labels]])
    codes = _pursue(signals, atoms, atoms @ atoms.T, NON_ZEROS)
    maps = np.linalg.solve(codes.T @ codes + np.eye(len(atoms)), codes.T @ targets)  # A and W, by ridge
    joined = k_svd(np.hstack([signals, targets]), unit_rows(np.hstack([atoms, maps])), NON_ZEROS)
    joined /= np.linalg.norm(joined[:, : signals.shape[1]], axis=1, keepdims=True)
    atoms = joined[:, : signals.shape[1]].copy()
    return LcKsvd(reduction, atoms, atoms @ atoms.T, joined[:, -len(starts) :])


def k_svd(signals: Array, atoms: Array, non_zeros: int) -> Array:
    """Each atom's rank-one update is one step of the power method (Rubinstein et al., 2008)."""
    atoms = atoms.astype(np.float64)
    for _ in range(ROUNDS):
        codes = _pursue(signals, atoms, atoms @ atoms.T, non_zeros)
        errors = signals - codes @ atoms
        for atom in np.flatnonzero(codes.any(axis=0)):
            users = np.flatnonzero(codes[:, atom])
            without = errors[users] + np.outer(codes[users, atom], atoms[atom])
            atoms[atom] = codes[users, atom] @ without
            atoms[atom] /= np.linalg.norm(atoms[atom])
            errors[users] = without - np.outer(without @ atoms[atom], atoms[atom])
    return atoms


def _pursue(signals: Array, atoms: Array, gram: Array, non_zeros: int) -> Array:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a signal that is an atom ends its pursuit early
        codes = orthogonal_mp_gram(gram, atoms @ signals.T, n_nonzero_coefs=min(non_zeros, len(atoms)))
    return codes.T.reshape(len(signals), -1)
