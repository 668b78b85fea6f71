"""The batched lasso: minimise |x - Du|^2 + lam |u|_1 for many signals x (Eq. 4).

A pass finds the atoms that violate the optimality conditions most, and solves exactly on them and
the current support. Passes repeat until none is left. The atoms' full Gram matrix is never built.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from dasc_ros.coding.active_set import Codes, Problem, refine, scratch_table
from dasc_ros.coding.search import AtomIndex, padded
from dasc_ros.errors import DataError, SettingsError
from dasc_ros.records import Array
from dasc_ros.threads import split_rows

_CANDIDATES = 12  # new atoms in a pass
_CHUNK = 2048  # signals solved together, which bounds the working memory
_MOST_PASSES = 1000  # reached only if rounding makes two atoms swap for ever


class _Chunk(NamedTuple):
    """Some signals' codes, one after the other."""

    values: Array
    atoms: Array
    counts: Array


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
    codes = encode(signals, AtomIndex(atoms.astype(dtype, copy=False)), lam, nonnegative=nonnegative)
    codes.sort_indices()
    return codes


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
    chunks: dict[int, _Chunk] = {}

    def solve_rows(start: int, stop: int) -> None:
        for first in range(start, stop, _CHUNK):
            rows = signals[first : min(first + _CHUNK, stop)]
            chunks[first] = _solve(rows, index, float(lam), not nonnegative, passes or _MOST_PASSES)

    split_rows(solve_rows, len(signals))
    in_order = [chunks[first] for first in sorted(chunks)]
    whole = _Chunk(*map(np.concatenate, zip(*in_order, strict=True)))
    edges = np.r_[0, whole.counts.cumsum()]
    return sparse.csr_matrix((whole.values, whole.atoms, edges), (len(signals), len(index.atoms)))


def _solve(signals: Array, index: AtomIndex, lam: float, signed: bool, passes: int) -> _Chunk:
    count, width = signals.shape
    room = min(width + _CANDIDATES, len(index.atoms), passes * _CANDIDATES)
    codes = Codes(
        support=np.empty((count, room), np.int32),
        values=np.empty((count, room), signals.dtype),
        counts=np.zeros(count, np.int64),
        residuals=signals.copy(),
    )
    lengths = np.sqrt(np.einsum("ij,ij->i", signals, signals))
    tolerances = (np.finfo(signals.dtype).eps ** 0.8 * index.longest * lengths).astype(np.float64)
    problem = Problem(signals, index.atoms, lam / 2, tolerances, 1 / (index.longest or 1))
    table = scratch_table(room + _CANDIDATES)
    unsolved = np.arange(count)
    for _ in range(passes):
        floors = lam / 2 + tolerances[unsolved]
        found = index.strongest(codes.residuals[unsolved], _CANDIDATES, floors, signed=signed)
        unsolved = unsolved[refine(unsolved, found, problem, codes, table)]
        if not len(unsolved):
            break
    filled = np.arange(room) < codes.counts[:, None]
    return _Chunk(codes.values[filled], codes.support[filled], codes.counts)
