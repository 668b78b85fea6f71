"""Learns several classes' dictionaries side by side, each against all the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from dasc_ros.errors import DataError
from dasc_ros.learning.dasc import learn_dictionary, second_moment
from dasc_ros.records import Array, Progress, is_array
from dasc_ros.settings import Settings
from dasc_ros.threads import map_in_order

_FEATURES_AN_ATOM = 12  # an object with few views gets few atoms, or they would only copy its features


@dataclass(frozen=True, eq=False)
class Dictionary:
    """A class's atoms, and what later classes need to know of its features."""

    atoms: Array  # (K, d) float32; K is 0 if the settings use no dictionaries
    moment: Array  # (d, d) float64: the features' mean x x^T, their part as negatives of later classes

    def fits(self, width: int, settings: Settings) -> bool:
        return (
            are_atoms(self.atoms, width)
            and (len(self.atoms) > 0) == (settings.detect or settings.uses_dictionaries)
            and is_array(self.moment, np.float64, width, width)
        )


NOT_LEARNED = Dictionary(
    np.empty((0, 0), np.float32), np.empty((0, 0))
)  # only while a model is in the making


def are_atoms(rows: Array, width: int) -> bool:
    return is_array(rows, np.float32, rows.size // width, width) and bool((abs(rows) < 1.001).all())


def learn_dictionaries(
    features: Mapping[str, Array],
    known: Mapping[str, Dictionary],
    settings: Settings,
    progress: Progress,
    *,
    refine: bool = False,
) -> dict[str, Dictionary]:
    """Eq. 6-10 for each class in `features`. The negatives are the other classes, the `known` ones too.

    With `refine`, each class's known atoms get one more round.
    """
    if not features:
        return {}
    moments = {name: each.moment for name, each in known.items()}
    moments |= {name: second_moment(rows) for name, rows in features.items()}
    everything = np.sum(sorted(moments.values(), key=np.trace), axis=0)  # in an order that no name decides

    def learn(name: str) -> tuple[str, Dictionary]:
        negatives = (everything - moments[name]) / (len(moments) - 1) if len(moments) > 1 else None
        start = known[name].atoms if refine else None
        return name, Dictionary(_atoms(features[name], negatives, start, settings), moments[name])

    title = "Refining dictionaries" if refine else "Learning dictionaries"
    with threadpool_limits(1):  # our own pool keeps the cores busy
        return dict(progress(map_in_order(learn, features), title, len(features)))


def require_features(classes: Sequence[str], has_features: Sequence[bool]) -> None:
    for name, has in zip(classes, has_features, strict=True):
        if not has:
            raise DataError(
                f"class {name!r} has no features to learn from: its views are blank, dark or too small"
            )


def _atoms(features: Array, negatives: Array | None, start: Array | None, settings: Settings) -> Array:
    if start is not None:
        settings = replace(settings, iterations=min(settings.iterations, 1))
    elif settings.detect:
        settings = replace(settings, atoms=min(settings.atoms, len(features) // _FEATURES_AN_ATOM + 1))
    elif not settings.uses_dictionaries:
        return features[:0]
    return learn_dictionary(features, negatives, settings, np.random.default_rng(settings.seed), start)
