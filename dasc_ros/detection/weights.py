"""The weights of the detector's two logistic models. A model keeps those that it was calibrated with.

`benchmarks.weights` fits both, on photos held out of ten very different models.
"""

from dataclasses import dataclass, field
from typing import NamedTuple


class VoteWeights(NamedTuple):
    """Of the log-odds that a match votes for a right box. `matching.Matches` explains the terms."""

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
class Weights:
    """`colour` and `grey` weigh a candidate's evidence by name, in such frames. What they omit counts 0."""

    vote: VoteWeights = field(default_factory=VoteWeights)
    colour: dict[str, float] = field(default_factory=lambda: {name: _SCORE[name][0] for name in _SCORE})
    grey: dict[str, float] = field(default_factory=lambda: {name: _SCORE[name][1] for name in _SCORE})

    def is_sound(self) -> bool:
        return all(abs(each) < 1000 for each in (*self.vote, *self.colour.values(), *self.grey.values()))
