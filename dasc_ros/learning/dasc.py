"""Discriminative and Adaptive Sparse Coding: one class's dictionary (Eq. 6-10).

Atoms and features are rows here, so every matrix is the transpose of the paper's.
"""

import numpy as np
from scipy import linalg

from dasc_ros.coding.lasso import encode
from dasc_ros.coding.search import AtomIndex, unit_rows
from dasc_ros.records import Array
from dasc_ros.settings.method import DictionarySettings

_INERTIA = 1e-3  # pulls each atom towards its last value, which keeps Eq. 10 invertible


def second_moment(features: Array) -> Array:
    """The mean of x x^T: all that Eq. 8 and 10 need to know about negative features."""
    return (features.T @ features).astype(np.float64) / max(len(features), 1)


def learn_dictionary(
    features: Array,
    negatives: Array | None,
    settings: DictionarySettings,
    random: np.random.Generator,
    start: Array | None = None,
) -> Array:
    """Unit atoms for `features`, given the `second_moment` of the other classes' features, if any.

    They start as random features, or as the atoms `start`.
    """
    features = features[features.any(axis=1)]
    features = features[random.permutation(len(features))[: settings.class_features]]
    atoms = unit_rows(features[: settings.atoms]) if start is None else start
    scatter = None if negatives is None else negatives * settings.negative_weight * len(features)
    for _ in range(settings.iterations if len(atoms) else 0):
        atoms = improve_dictionary(atoms, features, scatter, settings)
    return atoms


def improve_dictionary(
    atoms: Array, features: Array, negative_scatter: Array | None, settings: DictionarySettings
) -> Array:
    """One round of block coordinate descent on Eq. 6."""
    index = AtomIndex(atoms)
    codes = encode(
        features, index, settings.lam, nonnegative=settings.nonnegative, passes=settings.solver_passes
    )
    gram = (codes.T @ codes).toarray() + _INERTIA * np.eye(len(atoms))
    products = codes.T @ features + _INERTIA * atoms.astype(np.float64)
    if negative_scatter is not None:
        # Eq. 8 is a linear map from negatives to their codes; this form inverts a d x d matrix only.
        ridge = atoms.T.astype(np.float64) @ atoms + settings.mu * np.eye(atoms.shape[1])
        to_codes = np.linalg.solve(ridge, atoms.T).T
        products += to_codes @ negative_scatter
        gram += to_codes @ negative_scatter @ to_codes.T
    updated = linalg.cho_solve(linalg.cho_factor(gram, check_finite=False), products)  # Eq. 10
    unused = np.flatnonzero(np.bincount(codes.indices, minlength=len(atoms)) == 0)
    if len(unused):
        errors = np.square(features - codes @ atoms).sum(axis=1)
        updated[unused] = features[np.argsort(-errors)[: len(unused)]]
    return unit_rows(updated)
