"""The weights of the detector's votes and scores. A model keeps those that it was calibrated with.

`benchmarks.weights` fits them all, on photos held out of very different models.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

REVISION_FILE = Path(__file__).with_name("revision.json")


class VoteWeights(NamedTuple):
    """Of the log-odds that a match votes for a right box. `matches.Matches` explains the terms."""

    cosine: float = 8.4
    share: float = 4.4
    lead: float = 3.9
    constant: float = -12.2


_SCORE = {  # in a colour frame, and in a grey one
    "votes": (0.4, 0.4),
    "inliers": (0.7, 1.0),
    "visible": (2.5, 3.8),
    "size": (0.5, 0.4),
    "response": (0.7, 2.2),
    "gradients": (1.5, 3.1),
    "outline": (4.3, 3.3),
    "colour_pattern": (2.4, 0.0),
    "colour_shift": (-3.0, 0.0),
    "colour_spread": (-0.6, 0.0),
    "constant": (-7.5, -11.0),
}


@dataclass(frozen=True)
class Revision:
    """From a scrutinised candidate's evidence to its log-odds: a sum of a few hinges, max(0, weighted sum).

    One weighted sum will not do. Many votes speak for an object, but against it if they are scattered.
    """

    evidence: dict[str, tuple[float, ...]]  # by name, its weight in each hinge
    unit_constants: tuple[float, ...]
    units: tuple[float, ...]  # each hinge's weight
    constant: float
    kept: float  # the weight of the odds that it had before

    def is_sound(self) -> bool:
        rows = [*self.evidence.values(), self.unit_constants, self.units]
        is_even = bool(self.evidence) and all(len(row) == len(self.units) for row in rows)
        return is_even and all(map(_are_moderate, [*rows, [self.constant, self.kept]]))


def _fitted_revision() -> Revision:
    stored = json.loads(REVISION_FILE.read_text())
    evidence = {name: tuple(weights) for name, weights in stored["evidence"].items()}
    return Revision(
        evidence, tuple(stored["unit_constants"]), tuple(stored["units"]), stored["constant"], stored["kept"]
    )


@dataclass(frozen=True)
class Weights:
    """`colour` and `grey` weigh a candidate's evidence by name, in such frames. What they omit counts 0."""

    vote: VoteWeights = field(default_factory=VoteWeights)
    colour: dict[str, float] = field(default_factory=lambda: {name: _SCORE[name][0] for name in _SCORE})
    grey: dict[str, float] = field(default_factory=lambda: {name: _SCORE[name][1] for name in _SCORE})
    revision: Revision | None = field(default_factory=_fitted_revision, metadata={"formerly": None})
    outline_share: float = field(default=0.6, metadata={"formerly": 0.0})  # of a box; more gained nothing

    def is_sound(self) -> bool:
        values = [*self.vote, *self.colour.values(), *self.grey.values(), self.outline_share]
        return _are_moderate(values) and (self.revision is None or self.revision.is_sound())


def _are_moderate(values: Iterable[float]) -> bool:
    return all(abs(value) < 1000 for value in values)
