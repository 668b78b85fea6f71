"""From sparse codes to matches: a feature is compared only with the stored features of its code's atoms."""

import numpy as np
from scipy import sparse

from dasc_ros.compiled import kernel
from dasc_ros.detection.catalogue import NO_VIEW, Catalogue
from dasc_ros.records import Array
from dasc_ros.simd import floats, load, repeat, total
from dasc_ros.threads import split_rows

MATCHES = 8  # for each feature, each in another view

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
        atoms = (codes.indptr, codes.indices)
        split_rows(_match, len(nearest), descriptors, atoms, self._stored, self._owners, nearest, weights)
        return nearest, weights


@kernel
def _inverse_lengths(values: Array, width: int) -> Array:
    result = np.empty(len(values), np.float32)
    for row in range(len(values)):
        squares = repeat(np.float32(1e-6), 16)
        for at in range(0, width, 16):
            part = floats(load(values, (row, at), 16))
            squares = squares + part * part
        result[row] = 1 / np.sqrt(total(squares))
    return result


@kernel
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


@kernel
def _weigh(views: Array, cosines: Array, background: float, owners: Array, out: Array) -> None:
    everything = np.exp(_SHARPNESS * background)
    for at in range(MATCHES):
        out[at] = np.exp(_SHARPNESS * cosines[at])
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
    (code_edges, atoms), (edges, values, inverse_lengths, stored_views) = codes, stored
    views, cosines = np.empty(MATCHES, np.int32), np.empty(MATCHES, np.float32)
    for row in range(start, stop):
        views[:], cosines[:], background, own = NO_VIEW, 0, np.float32(0), nearest[row]
        for atom in atoms[code_edges[row] : code_edges[row + 1]]:
            for other in range(np.uint64(edges[atom]), np.uint64(edges[atom + 1])):
                sums = repeat(np.float32(0), 16)
                for at in range(0, descriptors.shape[1], 16):
                    sums = sums + load(descriptors, (row, at), 16) * floats(load(values, (other, at), 16))
                cosine = total(sums) * inverse_lengths[other]
                if stored_views[other] == NO_VIEW:
                    background = max(background, cosine)
                elif cosine > cosines[MATCHES - 1]:
                    _insert(other, stored_views[other], cosine, own, views, cosines)
        _weigh(views, cosines, background, owners, weights[row])
