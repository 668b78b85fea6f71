"""The global dictionary, and the response of each class's part of it (Eq. 11-12)."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from dasc_ros.coding.lasso import encode
from dasc_ros.coding.search import AtomIndex
from dasc_ros.coding.shortlist import shortlist_for
from dasc_ros.compiled import kernel
from dasc_ros.records import Array
from dasc_ros.settings.method import DictionarySettings


class GlobalDictionary:
    """Dictionaries side by side (Eq. 11). `owners` gives each atom's dictionary.

    With `shortlist_keys`, a signal searches only some of the atoms, unless the settings ask for exact codes.
    The shortlist then depends on each dictionary's key, and not on its place.
    """

    def __init__(
        self, dictionaries: Sequence[Array], settings: DictionarySettings, shortlist_keys: Sequence[int] = ()
    ) -> None:
        atoms = np.concatenate(dictionaries)
        self.count = len(dictionaries)
        self.owners = np.repeat(np.arange(self.count, dtype=np.int32), [len(each) for each in dictionaries])
        shortlist = None
        if shortlist_keys and settings.solver_passes:
            keys = np.array(shortlist_keys, np.uint64)[self.owners]
            shortlist = shortlist_for(atoms, np.argsort(keys, kind="stable"))
        self.index = AtomIndex(atoms, shortlist)
        self._settings = settings

    def encode(self, descriptors: Array) -> sparse.csr_matrix:
        return self._encode(descriptors, self.index)

    def encode_among(self, descriptors: Array, dictionaries: Array) -> sparse.csr_matrix:
        """As if there were no other dictionaries than these. The atoms keep their numbers."""
        atoms = np.flatnonzero(np.isin(self.owners, dictionaries))
        codes = self._encode(descriptors, AtomIndex(self.index.atoms[atoms]))
        renumbered = (codes.data, atoms[codes.indices], codes.indptr)
        return sparse.csr_matrix(renumbered, (len(descriptors), len(self.owners)))

    def _encode(self, descriptors: Array, index: AtomIndex) -> sparse.csr_matrix:
        lam, passes = self._settings.lam, self._settings.solver_passes
        return encode(descriptors, index, lam, nonnegative=self._settings.nonnegative, passes=passes)

    def responses(self, codes: sparse.csr_matrix) -> Array:
        """Eq. 12: the sum of each code's coefficients in each dictionary, as (N, dictionaries)."""
        return _sums_by_owner(codes.data, codes.indices, codes.indptr, self.owners, self.count)


@kernel
def _sums_by_owner(values: Array, atoms: Array, edges: Array, owners: Array, count: int) -> Array:
    sums = np.zeros((len(edges) - 1, count), values.dtype)
    for row in range(len(sums)):
        for at in range(edges[row], edges[row + 1]):
            sums[row, owners[atoms[at]]] += values[at]
    return sums


@kernel
def response_shares(responses: Array) -> Array:
    """Each dictionary's part of each feature's positive responses."""
    shares = np.maximum(responses, np.float32(0))
    for row in range(len(shares)):
        whole = np.float32(1e-9)
        for at in range(shares.shape[1]):
            whole += shares[row, at]
        for at in range(shares.shape[1]):
            shares[row, at] /= whole
    return shares
