"""Each feature's nearest stored features, and how far each is to be trusted as a vote."""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.views import NO_VIEW
from dasc_ros.detection.weights import VoteWeights
from dasc_ros.records import Array
from dasc_ros.simd import (
    bits_above,
    bits_equal,
    count_bits,
    load,
    lowest_bit,
    only_lanes,
    store,
    total,
    with_inserted,
)

MATCHES = 8  # for each feature, each in another view
LEAST_COSINE = 0.55  # a match below this gets a negligible vote even if nothing rivals it

_SHARPNESS = np.float32(15)  # a match that is nearer by 0.05 counts about double in its class's share
_MOST_LEAD = 0.3  # beyond it, the background was simply not among the atoms searched
_LEAST_CHANCE = 0.01  # weaker votes only cost time
_SOFTENING = np.float32(0.7)  # many doubtful votes that agree mean more than their chances add up to


class Matches(NamedTuple):
    """(features, MATCHES) arrays, with each feature's nearest match first."""

    stored: Array  # the stored feature's number, counted over all classes; -1 for none
    views: Array  # its view in the bank, or NO_VIEW
    cosines: Array
    shares: Array  # its class's part of the feature's matches, beside the other classes and the background
    leads: Array  # by how much it is nearer than the background's nearest feature
    weights: Array  # of its vote; 0 for none


def no_matches(features: int) -> Matches:
    shape = (features, MATCHES)
    return Matches(
        stored=np.full(shape, -1, np.int32),
        views=np.full(shape, NO_VIEW, np.int32),
        cosines=np.full(shape, LEAST_COSINE, np.float32),
        shares=np.empty(shape, np.float32),
        leads=np.empty(shape, np.float32),
        weights=np.empty(shape, np.float32),
    )


@inlined
def insert(number: int, view: int, cosine: float, matches: Matches, row: int) -> None:
    """Keep the matches sorted. The same view's gives way, or else the last."""
    cosines, views = load(matches.cosines, (row, 0), MATCHES), load(matches.views, (row, 0), MATCHES)
    place = count_bits(bits_above(cosines, cosine) | bits_equal(cosines, cosine))
    yielding = lowest_bit(bits_equal(views, view) | 1 << MATCHES - 1)
    numbers = load(matches.stored, (row, 0), MATCHES)
    store(matches.cosines, (row, 0), with_inserted(cosines, place, yielding, cosine))
    store(matches.views, (row, 0), with_inserted(views, place, yielding, view))
    store(matches.stored, (row, 0), with_inserted(numbers, place, yielding, number))


@kernel
def weigh(matches: Matches, background: Array, owners: Array, weights: VoteWeights) -> None:
    """Fill in the shares, leads and weights. `background` is each feature's best cosine there."""
    pulls = np.empty((len(background), MATCHES), np.float32)
    classes = np.empty(pulls.shape, np.int32)
    for row, at in np.ndindex(*pulls.shape):
        view = matches.views[row, at]
        pulls[row, at] = np.exp(_SHARPNESS * matches.cosines[row, at]) if view != NO_VIEW else 0
        classes[row, at] = owners[view]
    for row in range(len(background)):
        own, own_classes = load(pulls, (row, 0), MATCHES), load(classes, (row, 0), MATCHES)
        everything = total(own) + np.exp(_SHARPNESS * background[row])
        for at in range(MATCHES):
            cosine = matches.cosines[row, at]
            share = total(only_lanes(own, bits_equal(own_classes, classes[row, at]))) / everything
            lead = min(max(cosine - background[row], -_MOST_LEAD), _MOST_LEAD)
            odds = np.float32(
                weights.cosine * cosine + weights.share * share + weights.lead * lead + weights.constant
            )
            is_vote = matches.views[row, at] != NO_VIEW and odds > np.log(_LEAST_CHANCE)
            matches.shares[row, at] = share
            matches.leads[row, at] = lead
            matches.weights[row, at] = (np.float32(1) + np.exp(-odds)) ** -_SOFTENING if is_vote else 0
