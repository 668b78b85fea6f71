"""Groups like atoms into cells, so that a signal need search only a small part of a large dictionary."""

import numpy as np

from dasc_ros.coding.screen import CELL
from dasc_ros.coding.search import AtomIndex, Shortlist, padded, unit_rows
from dasc_ros.records import Array

_FEWEST_ATOMS = 4096  # fewer are searched as quickly in full
_ROUNDS = 6
_MOST_VISITS = 56  # which the search rounds up to about 130


def shortlist_for(atoms: Array, turns: Array) -> Shortlist | None:
    """For unit atoms, taken in the order `turns`. About one search in twelve misses the best atom."""
    if len(atoms) < _FEWEST_ATOMS:
        return None
    atoms = padded(atoms[turns])
    firsts = np.arange(0, len(atoms), CELL)
    centres = atoms[firsts]
    for _ in range(_ROUNDS):  # k-means, with clusters of one size
        order = np.argsort(_deal(atoms, centres), kind="stable")
        centres = unit_rows(np.add.reduceat(atoms[order], firsts))
    return Shortlist(turns[order], centres, min(round(len(centres) ** 0.5), _MOST_VISITS))


def _deal(atoms: Array, centres: Array) -> Array:
    """Each atom's cell. A cell takes the nearest that choose it, and the others choose again."""
    cells, waiting = np.empty(len(atoms), int), np.arange(len(atoms))
    room = np.bincount(waiting // CELL)
    while len(waiting):
        with_room = np.flatnonzero(room)
        choices, correlations = AtomIndex(centres[with_room]).strongest(atoms[waiting], 1)
        queue = np.lexsort((-correlations[:, 0], choices[:, 0]))
        waiting, chosen = waiting[queue], with_room[choices[queue, 0]]
        is_taken = np.arange(len(chosen)) - np.searchsorted(chosen, chosen) < room[chosen]
        cells[waiting[is_taken]], waiting = chosen[is_taken], waiting[~is_taken]
        room -= np.bincount(chosen[is_taken], minlength=len(room))
    return cells
