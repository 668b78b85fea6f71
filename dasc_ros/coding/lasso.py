"""The batched lasso: minimise |x - Du|^2 + lam |u|_1 for many signals x (Eq. 4).

A pass finds the atoms that violate the optimality conditions most, and solves exactly on them and
the current support. Passes repeat until none is left. The atoms' full Gram matrix is never built.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from dasc_ros.coding.passes import Codes, Plan, solve
from dasc_ros.coding.refinement import Problem
from dasc_ros.coding.search import BATCH, AtomIndex, padded
from dasc_ros.errors import DataError, SettingsError
from dasc_ros.records import Array
from dasc_ros.threads import split_rows

_CANDIDATES = 12  # new atoms in a pass
_MOST_PASSES = 1000  # reached only if rounding makes two atoms swap for ever


def sparse_encode(
    signals: ArrayLike, atoms: ArrayLike, lam: float, *, nonnegative: bool = False
) -> sparse.csr_matrix:
    """The exact codes u that minimise |x - Du|^2 + lam |u|_1, with no factor 1/2.

    `signals` is (N, d) and `atoms` is (K, d); the result is (N, K). It is computed in float32 if
    both are float32, and in float64 otherwise.
    """
    signals, atoms = _checked(signals, "signals"), _checked(atoms, "atoms")
    if signals.shape[1] != atoms.shape[1]:
        raise DataError(f"signals have {signals.shape[1]} columns, but atoms have {atoms.shape[1]}")
    if not 0 <= lam < np.inf:
        raise SettingsError(f"lam must be a finite number, 0 or more, not {lam}")
    dtype = np.float32 if signals.dtype == atoms.dtype == np.float32 else np.float64
    return encode(signals, AtomIndex(atoms.astype(dtype, copy=False)), lam, nonnegative=nonnegative)


def _checked(rows: ArrayLike, name: str) -> Array:
    try:
        rows = np.asarray(rows)
    except ValueError as error:
        raise DataError(f"{name} must be a matrix, with rows of one length") from error
    if rows.ndim != 2 or not rows.shape[1] or rows.dtype.kind not in "fiub":
        raise DataError(f"{name} must be a matrix of numbers, one a row, not {rows.dtype} {rows.shape}")
    if not np.isfinite(rows).all():
        raise DataError(f"{name} hold NaN or infinite values")
    return rows


def encode(
    signals: Array, index: AtomIndex, lam: float, *, nonnegative: bool = False, passes: int = 0
) -> sparse.csr_matrix:
    """`sparse_encode` on prepared atoms and unchecked signals. `passes` above 0 stops it early."""
    signals = padded(signals, index.atoms.dtype)
    if not len(signals) or not len(index.atoms):
        return sparse.csr_matrix((len(signals), len(index.atoms)), dtype=signals.dtype)
    problem = Problem(index.atoms, float(lam) / 2, index.longest or 1.0)
    plan = Plan(passes or _MOST_PASSES, _CANDIDATES, 1.0 if nonnegative else -1.0)
    parts: dict[int, list[Codes]] = {}

    def solve_rows(start: int, stop: int) -> None:
        parts[start] = solve(signals[start:stop], index, problem, plan)

    split_rows(solve_rows, len(signals), least=BATCH)
    in_order = [chunk for start in sorted(parts) for chunk in parts[start]]
    whole = Codes(*map(np.concatenate, zip(*in_order, strict=True)))
    edges = np.r_[0, whole.counts.cumsum()]
    return sparse.csr_matrix((whole.values, whole.atoms, edges), (len(signals), len(index.atoms)))
