"""From sparse codes to matches: a feature is compared only with the stored features of its code's atoms."""

import numpy as np
from scipy import sparse

from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.catalogue import NO_VIEW, Catalogue
from dasc_ros.records import Array
from dasc_ros.simd import bits_above, converted, load, lowest_bit, prefetch, repeat, store, total, totals
from dasc_ros.threads import split_rows

MATCHES = 8  # for each feature, each in another view

_PROBES = 6  # a code's largest atoms, under which matches are sought
_SHARPNESS = 15.0  # how much nearer matches outweigh the others in a class's share
# The log-odds that a match votes for a right box: its cosine, its class's share of the feature's
# matches, its lead over the background, and a constant.
_ODDS = (8.4, 4.4, 3.9, -12.2)
_LEAST_CHANCE = 0.01
_SOFTENING = 0.7  # many doubtful votes that agree mean more than their chances add up to


class Matcher:
    """Matches on the first `width` columns of the descriptors. `owners` gives each view's class."""

    def __init__(self, catalogue: Catalogue, owners: Array, width: int) -> None:
        edges, values = np.r_[0, catalogue.filed.cumsum()], catalogue.descriptors
        self._stored = (edges, values, _inverse_lengths(values, width), catalogue.views)
        self._owners = owners

    def match(self, descriptors: Array, codes: sparse.csr_matrix) -> tuple[Array, Array]:
        """(N, MATCHES) numbers of stored features, and the weights of their votes: 0 for none."""
        nearest = np.full((len(descriptors), MATCHES), -1, np.int32)
        weights = np.zeros((len(descriptors), MATCHES), np.float32)
        atoms = (codes.indptr, codes.indices, codes.data)
        split_rows(_match, len(nearest), descriptors, atoms, self._stored, self._owners, nearest, weights)
        return nearest, weights


@inlined
def _part(values: Array, row: int, at: int) -> Array:
    return converted(load(values, (row, at), 16), np.float32)


@kernel
def _inverse_lengths(values: Array, width: int) -> Array:
    result = np.zeros(len(values) + 3, np.float32)  # it is read four at a time
    for row in range(len(values)):
        squares = repeat(np.float32(1e-6), 16)
        for at in range(0, width, 16):
            part = _part(values, row, at)
            squares = squares + part * part
        result[row] = 1 / np.sqrt(total(squares))
    return result


@inlined
def _insert(stored: int, view: int, cosine: float, nearest: Array, views: Array, cosines: Array) -> None:
    """Keep the matches sorted. The one that gives way is the same view's, or else the last."""
    place = 0
    while place < MATCHES - 1 and views[place] != view:
        place += 1
    if cosine > cosines[place]:
        while place and cosine > cosines[place - 1]:
            nearest[place], views[place], cosines[place] = (
                nearest[place - 1],
                views[place - 1],
                cosines[place - 1],
            )
            place -= 1
        nearest[place], views[place], cosines[place] = stored, view, cosine


@inlined
def _weigh(views: Array, cosines: Array, background: float, owners: Array, out: Array) -> None:
    everything = np.exp(np.float32(_SHARPNESS) * background)
    for at in range(MATCHES):
        out[at] = np.exp(np.float32(_SHARPNESS) * cosines[at])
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
def _choose_lists(row: int, codes: tuple, stored: tuple, lists: Array) -> int:
    """Fill in the ranges of stored features under the code's largest atoms, and start to fetch them."""
    (code_edges, atoms, weights), (edges, values, inverse_lengths, views), count = codes, stored, 0
    for at in range(code_edges[row], code_edges[row + 1]):
        larger = 0
        for other in range(np.uint64(code_edges[row]), np.uint64(code_edges[row + 1])):
            larger += weights[other] > weights[at]
        if larger < _PROBES and count < _PROBES:
            first, last = edges[atoms[at]], edges[atoms[at] + 1]
            lists[count, 0], lists[count, 1], count = first, last, count + 1
            prefetch(inverse_lengths, first)
            prefetch(views, first)
            for other in range(first, min(last, first + 4)):
                prefetch(values, (other, 0))
    return count


@inlined
def _four_products(descriptors: Array, row: int, values: Array, first: int) -> Array:
    a = b = c = d = repeat(np.float32(0), 16)
    last = len(values) - 1
    for at in range(0, descriptors.shape[1], 16):
        own = load(descriptors, (row, at), 16)
        a, b = a + own * _part(values, first, at), b + own * _part(values, min(first + 1, last), at)
        c, d = (
            c + own * _part(values, min(first + 2, last), at),
            d + own * _part(values, min(first + 3, last), at),
        )
    return totals(a, b, c, d)


@kernel
def _match(
    start: int,
    stop: int,
    descriptors: Array,
    codes: tuple,
    stored: tuple,
    owners: Array,
    nearest: Array,
    weights: Array,
) -> None:
    _, values, inverse_lengths, stored_views = stored
    views, cosines, four = np.empty(MATCHES, np.int32), np.empty(MATCHES, np.float32), np.empty(4, np.float32)
    lists = np.zeros((_PROBES + 1, 2), np.int64)
    for row in range(start, stop):
        views[:], cosines[:], background, own = NO_VIEW, 0, np.float32(0), nearest[row]
        for probe in range(_choose_lists(row, codes, stored, lists)):
            first, last, ahead = lists[probe, 0], lists[probe, 1], lists[probe + 1, 0]
            for at in range(first, last, 4):
                for other in range(4):  # memory is the limit, so the next list is fetched meanwhile
                    prefetch(values, (ahead + at - first + other, 0))
                found = _four_products(descriptors, row, values, at) * load(inverse_lengths, at, 4)
                is_background = stored_views[first] == NO_VIEW
                bits = bits_above(found, background if is_background else cosines[MATCHES - 1])
                bits &= (1 << min(last - at, 4)) - 1
                store(four, 0, found)
                while bits:
                    lane, bits = lowest_bit(bits), bits & (bits - 1)
                    if is_background:
                        background = max(background, four[lane])
                    else:
                        _insert(at + lane, stored_views[at + lane], four[lane], own, views, cosines)
        _weigh(views, cosines, background, owners, weights[row])
