import numpy as np
import pytest

from dasc_ros.coding.search import AtomIndex, unit_rows
from dasc_ros.coding.shortlist import shortlist_for


def clustered(count, seed):
    centres = np.random.default_rng(0).normal(size=(300, 48))
    random = np.random.default_rng(seed)
    return unit_rows(random.choice(centres, count) + 0.8 * random.normal(size=(count, 48)))


@pytest.mark.parametrize("count", [4096, 9001, 70_000])
def test_most_signals_find_their_best_atom_in_a_few_cells(count):
    atoms, signals = clustered(count, 1), clustered(500, 2)
    shortlist = shortlist_for(atoms, np.arange(len(atoms))[::-1])
    assert sorted(shortlist.order) == list(range(count))
    assert shortlist.visits <= len(shortlist.centres) / 4
    found, correlations = AtomIndex(atoms, shortlist).strongest(signals, 8)
    products = signals @ atoms.T
    assert (found[:, 0] == products.argmax(axis=1)).mean() > 0.95
    assert correlations == pytest.approx(np.take_along_axis(products, found, axis=1), abs=1e-5)
    assert all(len(set(row)) == 8 for row in found.tolist())


def test_equal_atoms_still_fill_the_cells():
    atoms = np.repeat(clustered(2, 1), 2500, axis=0)
    found, correlations = AtomIndex(atoms, shortlist_for(atoms, np.arange(len(atoms))[::-1])).strongest(
        atoms[[0, -1]], 1
    )
    assert found[0, 0] < 2500 <= found[1, 0] and correlations == pytest.approx(1, abs=1e-5)


def test_a_small_dictionary_is_searched_in_full():
    assert shortlist_for(clustered(1000, 1), np.arange(1000)) is None
