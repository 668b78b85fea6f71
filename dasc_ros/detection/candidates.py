"""What verification hands to scoring: views laid over each mode, with named evidence for each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from dasc_ros.records import Array

TRIED_VIEWS = 4  # on each mode


class Fits(NamedTuple):
    """One row for each mode, and in most arrays one column for each view that was tried on it."""

    voted_boxes: Array  # (modes, 4): the mean of the votes' boxes
    support: Array  # (modes, features): each feature's part of the votes
    views: Array  # (modes, TRIED_VIEWS): in the bank; NO_VIEW where fewer were tried
    maps: Array  # (modes, TRIED_VIEWS, 2, 3): from the view's own units to the pyramid's level 0
    placements: Array  # the same from its template's samples
    boxes: Array  # (modes, TRIED_VIEWS, 4)


class Evidence(NamedTuple):
    """What verification finds for and against each tried view, as (modes, TRIED_VIEWS) arrays."""

    votes: Array  # log of the weight of the votes near the mode
    inliers: Array  # log of the weight of those that fit this view's map
    visible: Array  # the part of the box that lies in the image
    size: Array  # log of the box's, in hundreds of pixels
    response: Array  # root of the class's mean share of the covered features' responses
    gradients: Array  # this and the rest are the fields of `likeness.Likeness`
    outline: Array
    colour_pattern: Array
    colour_shift: Array
    colour_spread: Array


@dataclass(frozen=True, eq=False)
class Candidates:
    owners: Array  # (modes,): the class
    fits: Fits
    evidence: Mapping[str, Array]  # the model's `Weights` go by these names

    def with_evidence(self, **more: Array) -> "Candidates":
        """Another source's word on each tried view, or as (modes, 1) on each mode."""
        return replace(self, evidence={**self.evidence, **more})
