"""What the detector finds in one frame, in the pyramid's level 0."""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import kernel
from dasc_ros.detection.candidates import Candidates
from dasc_ros.detection.modes import Modes, members_of
from dasc_ros.detection.scoring import Judged
from dasc_ros.detection.views import ViewBank
from dasc_ros.detection.voting import Votes
from dasc_ros.records import Array


class Objects(NamedTuple):
    """One row for each object, best first."""

    owners: Array  # the class
    chances: Array
    boxes: Array
    outlines: Array
    views: Array  # in the bank: the one that fits best
    maps: Array  # (objects, 2, 3): from that view's own units
    placements: Array  # the same from its template's samples
    templates: Array
    modes: Modes
    votes: Votes  # all of the frame's; `voters_of` picks an object's


def objects_of(
    judged: Judged, outlines: Array, candidates: Candidates, modes: Modes, votes: Votes, bank: ViewBank
) -> Objects:
    best = (judged.rows, judged.columns)
    views = candidates.fits.views[best]
    return Objects(
        owners=candidates.owners[judged.rows],
        chances=judged.chances,
        boxes=judged.boxes,
        outlines=outlines,
        views=views,
        maps=candidates.fits.maps[best],
        placements=candidates.fits.placements[best],
        templates=bank.templates[views],
        modes=Modes(*(each[judged.rows] for each in modes)),
        votes=votes,
    )


def voters_of(objects: Objects, count: int) -> list[Array]:
    """The numbers of the votes for each of the first `count` objects."""
    return [_voters(objects.votes, objects.modes, row) for row in range(count)]


@kernel
def _voters(votes: Votes, modes: Modes, row: int) -> Array:
    return members_of(votes, modes, row).votes.astype(np.int32)
