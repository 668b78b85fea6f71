"""From sparse codes to matches: a feature is compared only with the stored features of its code's atoms."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from scipy import sparse

from dasc_ros.coding.search import unit_rows
from dasc_ros.compiled import aligned, inlined, kernel
from dasc_ros.detection.catalogue import BYTE_SCALE, NO_VIEW, Catalogue, quantised
from dasc_ros.records import Array
from dasc_ros.simd import (
    BYTE_SHIFT,
    bits_above,
    converted,
    load,
    lowest_bit,
    multiply_add,
    prefetch,
    repeat,
    store,
    total,
)
from dasc_ros.threads import split_rows

MATCHES = 8  # for each feature, each in another view

_BLOCK = 16
_PROBES = 6  # a code's largest atoms, under which matches are sought
_LEAST_COSINE = 0.55
_SHARPNESS = 15.0  # how much nearer matches outweigh the others in a class's share
# The log-odds that a match votes for a right box: its cosine, its class's share of the feature's
# matches, its lead over the background, and a constant.
_ODDS = (8.4, 4.4, 3.9, -12.2)
_LEAST_CHANCE = 0.01
_SOFTENING = 0.7  # many doubtful votes that agree mean more than their chances add up to


class Matcher:
    """`parts` are the catalogue's descriptors, class after class, and `owners` gives each view's class.
    `widths` are those of the descriptors that will be matched."""

    def __init__(
        self, catalogue: Catalogue, parts: Sequence[Array], owners: Array, widths: Sequence[int]
    ) -> None:
        # Sixteen stored features share a block, so that one instruction takes four values of each.
        blocks = aligned((len(catalogue.views) // _BLOCK + 1, parts[0].shape[1] // 4, _BLOCK), np.int32)
        for part, end in zip(parts, accumulate(map(len, parts)), strict=True):
            _pack(part.view(np.int32), end - len(part), blocks)
        self._stored, self._owners = (np.r_[0, catalogue.filed.cumsum()], blocks, catalogue.views), owners
        spare = np.zeros(_BLOCK, np.float32)  # for the last block's empty lanes
        self._inverse_lengths = {
            width: np.concatenate([*(_inverse_lengths(part, width) for part in parts), spare])
            for width in widths
        }

    def match(self, descriptors: Array, codes: sparse.csr_matrix) -> tuple[Array, Array]:
        """(N, MATCHES) numbers of stored features, and the weights of their votes: 0 for none."""
        nearest = np.full((len(descriptors), MATCHES), -1, np.int32)
        weights = np.zeros((len(descriptors), MATCHES), np.float32)
        stored = (*self._stored, self._inverse_lengths[descriptors.shape[1]])

        def match_rows(start: int, stop: int) -> None:
            values = quantised(unit_rows(descriptors[start:stop]))
            features = (values.view(np.int32), -BYTE_SHIFT * values.sum(axis=1, dtype=np.int32))
            chosen = (codes.indptr[start : stop + 1], codes.indices, codes.data)
            _match(features, chosen, stored, self._owners, nearest[start:stop], weights[start:stop])

        split_rows(match_rows, len(nearest))
        return nearest, weights


@kernel
def _pack(words: Array, first: int, blocks: Array) -> None:
    for row in range(len(words)):
        block, lane = divmod(first + row, _BLOCK)
        for at in range(words.shape[1]):
            blocks[block, at, lane] = words[row, at] ^ (BYTE_SHIFT * 0x01010101)


@kernel
def _inverse_lengths(values: Array, width: int) -> Array:
    """What turns a stored feature's product with a `quantised` one into their cosine."""
    result = np.empty(len(values), np.float32)
    for row in range(len(values)):
        squares = repeat(np.float32(1e-6), 16)
        for at in range(0, width, 16):
            part = converted(load(values, (row, at), 16), np.float32)
            squares = squares + part * part
        result[row] = 1 / (BYTE_SCALE * np.sqrt(total(squares)))
    return result


@inlined
def _insert(stored: int, view: int, cosine: float, nearest: Array, views: Array, cosines: Array) -> float:
    """Keep the matches sorted, and return the last one's cosine. The same view's gives way, or the last."""
    place = 0
    while place < MATCHES - 1 and views[place] != view:
        place += 1
    if cosine > cosines[place]:
        while place > 0 and cosine > cosines[place - 1]:
            above = place - 1
            nearest[place], views[place], cosines[place] = nearest[above], views[above], cosines[above]
            place = above
        nearest[place], views[place], cosines[place] = stored, view, cosine
    return cosines[MATCHES - 1]


@inlined
def _weigh(views: Array, cosines: Array, background: float, owners: Array, out: Array) -> None:
    everything = np.exp(np.float32(_SHARPNESS) * background)
    for at in range(MATCHES):
        out[at] = np.exp(np.float32(_SHARPNESS) * cosines[at]) * (views[at] != NO_VIEW)
        everything += out[at]
    for at in range(MATCHES):
        share, lead = 0.0, min(max(cosines[at] - background, -0.3), 0.3)
        for other in range(MATCHES):
            share += out[other] / everything * (owners[views[other]] == owners[views[at]])
        odds = _ODDS[0] * cosines[at] + _ODDS[1] * share + _ODDS[2] * lead + _ODDS[3]
        is_vote = views[at] != NO_VIEW and odds > np.log(_LEAST_CHANCE)
        cosines[at] = (1 + np.exp(-odds)) ** -_SOFTENING if is_vote else 0
    for at in range(MATCHES):
        out[at] = cosines[at]


@inlined
def _enqueue(codes: tuple, firsts: Array, queue: Array) -> None:
    """Chain each feature to its code's largest atoms. A row of `queue` is a feature and the next row."""
    (edges, atoms, weights), count = codes, 0
    for row in range(len(edges) - 1):
        for at in range(edges[row], edges[row + 1]):
            larger = 0
            for other in range(np.uint64(edges[row]), np.uint64(edges[row + 1])):
                larger += weights[other] > weights[at]
            if larger < _PROBES:
                queue[count, 0], queue[count, 1], firsts[atoms[at]] = row, firsts[atoms[at]], count
                count += 1


@inlined
def _cosines(words: Array, offset: int, blocks: Array, inverse_lengths: Array, block: int) -> Array:
    even, odd = repeat(offset, _BLOCK), repeat(np.int32(0), _BLOCK)
    for pair in range(np.uint64(len(words) // 2)):  # two sums, so that neither waits for its last step
        at = pair + pair
        even = multiply_add(even, load(blocks, (block, at, 0), _BLOCK), words[at])
        odd = multiply_add(odd, load(blocks, (block, at + 1, 0), _BLOCK), words[at + np.uint64(1)])
    return converted(even + odd, np.float32) * load(inverse_lengths, block * _BLOCK, _BLOCK)


@inlined
def _scan(features: tuple, row: int, stored: tuple, first: int, last: int, best: tuple, found: Array) -> None:
    """Compare one feature with the stored ones from `first` to `last`."""
    (_, blocks, stored_views, inverse_lengths), (nearest, views, cosines, bars) = stored, best
    words, offset, is_background = features[0][row], features[1][row], stored_views[first] == NO_VIEW
    bar = bars[row, int(is_background)]
    for begin in range(first - first % _BLOCK, last, _BLOCK):
        own = _cosines(words, offset, blocks, inverse_lengths, begin // _BLOCK)
        store(found, 0, own)
        bits = bits_above(own, bar) & ((1 << min(last - begin, _BLOCK)) - (1 << max(first - begin, 0)))
        while bits:
            lane = lowest_bit(bits)
            if is_background:
                bar = found[lane]
            else:
                at = begin + lane
                bar = _insert(at, stored_views[at], found[lane], nearest[row], views[row], cosines[row])
            bits &= (bits - 1) & bits_above(own, bar)
    bars[row, int(is_background)] = bar


@inlined
def _fetch(stored: tuple, atom: int) -> None:
    edges, blocks, views, inverse_lengths = stored
    for block in range(edges[atom] // _BLOCK, (edges[atom + 1] + _BLOCK - 1) // _BLOCK):
        prefetch(views, block * _BLOCK)
        prefetch(inverse_lengths, block * _BLOCK)
        for at in range(blocks.shape[1]):
            prefetch(blocks, (block, at, 0))


@inlined
def _scan_all(atoms: Array, chains: tuple, features: tuple, stored: tuple, best: tuple, found: Array) -> None:
    (firsts, queue), edges = chains, stored[0]
    for turn, atom in enumerate(atoms):
        _fetch(stored, atoms[min(turn + 1, len(atoms) - 1)])
        at = firsts[atom]
        while at >= 0:
            _scan(features, queue[at, 0], stored, edges[atom], edges[atom + 1], best, found)
            at = queue[at, 1]


@kernel
def _match(
    features: tuple, codes: tuple, stored: tuple, owners: Array, nearest: Array, weights: Array
) -> None:
    """Goes through the atoms, not the features: each stored feature then comes from memory once."""
    edges, rows = stored[0], len(nearest)
    firsts, queue = np.full(len(edges) - 1, -1, np.int32), np.empty((len(codes[1]), 2), np.int32)
    views = np.full((rows, MATCHES), NO_VIEW, np.int32)
    cosines = np.full((rows, MATCHES), _LEAST_COSINE, np.float32)
    bars = np.full((rows, 2), _LEAST_COSINE, np.float32)  # the weakest match, and the best in the background
    _enqueue(codes, firsts, queue)
    atoms = np.flatnonzero((firsts >= 0) & (edges[:-1] < edges[1:]))
    best, found = (nearest, views, cosines, bars), np.empty(_BLOCK, np.float32)
    _scan_all(atoms, (firsts, queue), features, stored, best, found)
    for row in range(rows):
        _weigh(views[row], cosines[row], bars[row, 1], owners, weights[row])
