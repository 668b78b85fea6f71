"""From sparse codes to matches: a feature is compared only with the stored features of its code's atoms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from dasc_ros.coding.search import unit_rows
from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.index import FeatureIndex, FiledFeatures, quantised
from dasc_ros.detection.stored import BLOCK, StoredFeatures, block_cosines, lay_out, prefetch_atom
from dasc_ros.detection.views import NO_VIEW, ViewBank
from dasc_ros.detection.weights import VoteWeights
from dasc_ros.records import Array
from dasc_ros.simd import BYTE_SHIFT, bits_above, lowest_bit, store
from dasc_ros.threads import split_rows

MATCHES = 8  # for each feature, each in another view

_PROBES = 6  # a code's largest atoms, under which matches are sought; most codes have no more
_LEAST_COSINE = 0.55  # a match below this gets a negligible vote even if nothing rivals it
_SHARPNESS = 15.0  # a match that is nearer by 0.05 counts about double in its class's share
_MOST_LEAD = 0.3  # beyond it, the background was simply not among the atoms searched
_LEAST_CHANCE = 0.01  # weaker votes only cost time
_SOFTENING = 0.7  # many doubtful votes that agree mean more than their chances add up to


class Matches(NamedTuple):
    """(features, MATCHES) arrays, with each feature's nearest match first."""

    stored: Array  # the stored feature's number, counted over all classes; -1 for none
    views: Array  # its view in the bank, or NO_VIEW
    cosines: Array
    shares: Array  # its class's part of the feature's matches, beside the other classes and the background
    leads: Array  # by how much it is nearer than the background's nearest feature
    weights: Array  # of its vote; 0 for none


class _Queries(NamedTuple):
    """Some of a frame's features, with their codes in CSR form."""

    words: Array  # the `quantised` descriptors, four values to an int32
    offsets: Array  # what undoes the stored features' BYTE_SHIFT
    code_edges: Array
    code_atoms: Array
    code_values: Array


class _Queues(NamedTuple):
    """For each atom, a linked list of the features that search under it. -1 ends a list."""

    firsts: Array  # (atoms,)
    features: Array
    following: Array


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
        shape = (len(descriptors), MATCHES)
        matches = Matches(
            stored=np.full(shape, -1, np.int32),
            views=np.full(shape, NO_VIEW, np.int32),
            cosines=np.full(shape, _LEAST_COSINE, np.float32),
            shares=np.empty(shape, np.float32),
            leads=np.empty(shape, np.float32),
            weights=np.empty(shape, np.float32),
        )
        stored = self._stored[descriptors.shape[1]]

        def match_rows(start: int, stop: int) -> None:
            values = quantised(unit_rows(descriptors[start:stop]))
            offsets = -BYTE_SHIFT * values.sum(axis=1, dtype=np.int32)
            edges = codes.indptr[start : stop + 1]
            queries = _Queries(values.view(np.int32), offsets, edges, codes.indices, codes.data)
            own = Matches(*(each[start:stop] for each in matches))
            _match(queries, stored, self._owners, self._weights, own)

        split_rows(match_rows, len(descriptors))
        return matches


@kernel
def _match(
    queries: _Queries, stored: StoredFeatures, owners: Array, weights: VoteWeights, matches: Matches
) -> None:
    """Goes through the atoms, not the features: each stored feature then comes from memory once."""
    room = len(queries.code_atoms)
    firsts = np.full(len(stored.edges) - 1, -1, np.int32)
    queues = _Queues(firsts, np.empty(room, np.int32), np.empty(room, np.int32))
    _enqueue(queries, queues)
    atoms = np.flatnonzero((firsts >= 0) & (stored.edges[:-1] < stored.edges[1:]))
    background = np.full(len(queries.words), _LEAST_COSINE, np.float32)  # each feature's best cosine there
    _scan_all(atoms, queues, queries, stored, matches, background, np.empty(BLOCK, np.float32))
    _weigh_all(matches, background, owners, weights, np.empty(MATCHES, np.float32))


@inlined
def _enqueue(queries: _Queries, queues: _Queues) -> None:
    """List each feature under its code's largest atoms."""
    edges, values = queries.code_edges, queries.code_values
    count = 0
    for row in range(len(edges) - 1):
        for at in range(edges[row], edges[row + 1]):
            larger = 0
            for other in range(np.uint64(edges[row]), np.uint64(edges[row + 1])):
                larger += values[other] > values[at]
            if larger < _PROBES:
                atom = queries.code_atoms[at]
                queues.features[count] = row
                queues.following[count] = queues.firsts[atom]
                queues.firsts[atom] = count
                count += 1


@inlined
def _scan_all(
    atoms: Array,
    queues: _Queues,
    queries: _Queries,
    stored: StoredFeatures,
    matches: Matches,
    background: Array,
    lanes: Array,
) -> None:
    for turn, atom in enumerate(atoms):
        prefetch_atom(stored, atoms[min(turn + 1, len(atoms) - 1)])
        at = queues.firsts[atom]
        while at >= 0:
            _scan(queries, queues.features[at], stored, atom, matches, background, lanes)
            at = queues.following[at]


@inlined
def _scan(
    queries: _Queries,
    row: int,
    stored: StoredFeatures,
    atom: int,
    matches: Matches,
    background: Array,
    lanes: Array,
) -> None:
    """Compare one feature with those under one atom. `lanes` is room for a block's cosines."""
    first, last = stored.edges[atom], stored.edges[atom + 1]
    is_background = stored.views[first] == NO_VIEW
    bar = background[row] if is_background else matches.cosines[row, MATCHES - 1]
    for begin in range(first - first % BLOCK, last, BLOCK):
        cosines = block_cosines(queries.words[row], queries.offsets[row], stored, begin // BLOCK)
        store(lanes, 0, cosines)
        own_lanes = (1 << min(last - begin, BLOCK)) - (1 << max(first - begin, 0))
        bits = bits_above(cosines, bar) & own_lanes
        while bits:
            lane = lowest_bit(bits)
            if is_background:
                bar = background[row] = lanes[lane]
            else:
                bar = _insert(begin + lane, stored.views[begin + lane], lanes[lane], matches, row)
            bits &= (bits - 1) & bits_above(cosines, bar)


@inlined
def _insert(number: int, view: int, cosine: float, matches: Matches, row: int) -> float:
    """Keep the matches sorted, and return the last one's cosine. The same view's gives way, or the last."""
    numbers, views, cosines = matches.stored[row], matches.views[row], matches.cosines[row]
    place = 0
    while place < MATCHES - 1 and views[place] != view:
        place += 1
    if cosine > cosines[place]:
        while place > 0 and cosine > cosines[place - 1]:
            numbers[place] = numbers[place - 1]
            views[place] = views[place - 1]
            cosines[place] = cosines[place - 1]
            place -= 1
        numbers[place], views[place], cosines[place] = number, view, cosine
    return cosines[MATCHES - 1]


@inlined
def _weigh_all(
    matches: Matches, background: Array, owners: Array, weights: VoteWeights, pulls: Array
) -> None:
    """`pulls` is room for a feature's matches."""
    for row in range(len(background)):
        views, cosines = matches.views[row], matches.cosines[row]
        everything = np.exp(np.float32(_SHARPNESS) * background[row])
        for at in range(MATCHES):
            pulls[at] = np.exp(np.float32(_SHARPNESS) * cosines[at]) * (views[at] != NO_VIEW)
            everything += pulls[at]
        for at in range(MATCHES):
            share = 0.0
            for other in range(MATCHES):
                share += pulls[other] / everything * (owners[views[other]] == owners[views[at]])
            lead = min(max(cosines[at] - background[row], -_MOST_LEAD), _MOST_LEAD)
            odds = weights.cosine * cosines[at] + weights.share * share + weights.lead * lead
            odds += weights.constant
            is_vote = views[at] != NO_VIEW and odds > np.log(_LEAST_CHANCE)
            matches.shares[row, at] = share
            matches.leads[row, at] = lead
            matches.weights[row, at] = (1 + np.exp(-odds)) ** -_SOFTENING if is_vote else 0
