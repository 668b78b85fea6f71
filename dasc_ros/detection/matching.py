"""From sparse codes to matches: a feature is compared only with the stored features of its code's atoms."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.index import FeatureIndex, FiledFeatures
from dasc_ros.detection.matches import LEAST_COSINE, MATCHES, Matches, insert, no_matches, weigh
from dasc_ros.detection.stored import (
    BLOCK,
    Queries,
    StoredFeatures,
    as_queries,
    block_cosines,
    lay_out,
    prefetch_block,
)
from dasc_ros.detection.views import NO_VIEW, ViewBank
from dasc_ros.detection.weights import VoteWeights
from dasc_ros.records import Array
from dasc_ros.simd import bits_above, largest, lowest_bit, only_lanes, store
from dasc_ros.threads import split_rows

_PROBES = 6  # a code's largest atoms, under which matches are sought; most codes have no more
_AHEAD = 8  # blocks that are on their way from memory while one is compared


class _Codes(NamedTuple):
    """Of some of a frame's features, in CSR form."""

    edges: Array
    atoms: Array
    values: Array


class _Queues(NamedTuple):
    """For each atom, a linked list of the features that search under it. -1 ends a list."""

    firsts: Array  # (atoms,)
    features: Array
    following: Array


class _Route(NamedTuple):
    """The blocks of stored features that are searched. One that two atoms share comes twice."""

    atoms: Array
    blocks: Array


class Matcher:
    """`widths` are those of the descriptors that will be matched."""

    def __init__(
        self,
        classes: Sequence[FeatureIndex],
        background: FiledFeatures,
        bank: ViewBank,
        weights: VoteWeights,
        widths: Sequence[int],
    ) -> None:
        self._stored = lay_out(classes, background, bank, widths)
        self._owners = bank.owners
        self._weights = weights

    def match(self, descriptors: Array, codes: sparse.csr_matrix) -> Matches:
        matches, stored = no_matches(len(descriptors)), self._stored[descriptors.shape[1]]

        def match_rows(start: int, stop: int) -> None:
            own_codes = _Codes(codes.indptr[start : stop + 1], codes.indices, codes.data)
            own = Matches(*(each[start:stop] for each in matches))
            _match(descriptors[start:stop], own_codes, stored, self._owners, self._weights, own)

        split_rows(match_rows, len(descriptors))
        return matches


@kernel
def _match(
    descriptors: Array,
    codes: _Codes,
    stored: StoredFeatures,
    owners: Array,
    weights: VoteWeights,
    matches: Matches,
) -> None:
    """Goes through the atoms, not the features: each stored feature then comes from memory once."""
    room = len(codes.atoms)
    firsts = np.full(len(stored.edges) - 1, -1, np.int32)
    queues = _Queues(firsts, np.empty(room, np.uint32), np.empty(room, np.int32))
    _enqueue(codes, queues)
    route = _route(np.flatnonzero((firsts >= 0) & (stored.edges[:-1] < stored.edges[1:])), stored.edges)
    background = np.full(len(descriptors), LEAST_COSINE, np.float32)  # each feature's best cosine there
    _scan_all(
        route, queues, as_queries(descriptors), stored, matches, background, np.empty(BLOCK, np.float32)
    )
    weigh(matches, background, owners, weights)


@inlined
def _enqueue(codes: _Codes, queues: _Queues) -> None:
    """List each feature under its code's largest atoms."""
    edges, values = codes.edges, codes.values
    count = 0
    for row in range(len(edges) - 1):
        for at in range(edges[row], edges[row + 1]):
            larger = 0
            for other in range(np.uint64(edges[row]), np.uint64(edges[row + 1])):
                larger += values[other] > values[at]
            if larger < _PROBES:
                atom = codes.atoms[at]
                queues.features[count] = row
                queues.following[count] = queues.firsts[atom]
                queues.firsts[atom] = count
                count += 1


@kernel
def _route(atoms: Array, edges: Array) -> _Route:
    firsts, stops = edges[atoms] // BLOCK, (edges[atoms + 1] + BLOCK - 1) // BLOCK
    count = (stops - firsts).sum()
    route, step = _Route(np.empty(count, np.uint32), np.empty(count, np.uint32)), np.uint64(0)
    for at, atom in enumerate(atoms):
        for block in range(firsts[at], stops[at]):
            route.atoms[step], route.blocks[step] = atom, block
            step += np.uint64(1)
    return route


@inlined
def _scan_all(
    route: _Route,
    queues: _Queues,
    queries: Queries,
    stored: StoredFeatures,
    matches: Matches,
    background: Array,
    lanes: Array,
) -> None:
    """`lanes` is room for a block's cosines."""
    for step, block in enumerate(route.blocks):
        atom = route.atoms[step]
        prefetch_block(stored, route.blocks[min(step + _AHEAD, len(route.blocks) - 1)])
        first, last, begin = stored.edges[atom], stored.edges[atom + np.uint32(1)], block * BLOCK
        own_lanes = (1 << min(last - begin, BLOCK)) - (1 << max(first - begin, 0))
        is_background = stored.views[np.uint64(first)] == NO_VIEW
        at = queues.firsts[atom]
        while at >= 0:
            row, at = queues.features[np.uint32(at)], queues.following[np.uint32(at)]
            cosines = block_cosines(queries, row, stored, block)
            if is_background:
                background[row] = max(background[row], largest(only_lanes(cosines, own_lanes)))
                continue
            store(lanes, 0, cosines)
            bits = bits_above(cosines, matches.cosines[row, MATCHES - 1]) & own_lanes
            while bits:
                lane = np.uint64(lowest_bit(bits))
                number: Any = np.uint64(begin) + lane
                insert(number, stored.views[number], lanes[lane], matches, row)
                bits &= bits - 1
