"""Tells the user which classes will be hard to find, why, and what would help."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from dasc_ros.learning.calibration import Trial
from dasc_ros.learning.segmentation import Extents
from dasc_ros.learning.view_features import Surface, ViewFeatures
from dasc_ros.records import ClassReport
from dasc_ros.settings.method import MethodSettings

_PLAIN = 12  # corners on the surface in a typical view
_SMALL = 60  # pixels across: below this, even a printed object shows few corners
_DARK = 50  # grey level
_FEW_VIEWS = 8
_LOW_RECALL = 0.4
_OFTEN = 0.25  # of a class's held-out objects
_NAMED = 8  # photos in one warning


def report_on(
    name: str, views: Sequence[ViewFeatures], extents: Extents, trial: Trial, settings: MethodSettings
) -> ClassReport:
    recall = trial.recall(settings.min_score)
    surfaces = [view.surface for view in views if view.surface and not settings.patches]
    # Wrong outlines make an object look plain, and like any other.
    is_guesswork = name in extents.unconfirmed
    causes = [] if is_guesswork else [*_lack_of_corners(surfaces), *_confusions(trial)]
    warnings = [*_doubts(name, extents), *causes]
    if len(views) < _FEW_VIEWS:
        warnings.append(f"it has only {len(views)} view(s), and is found only from about those sides")
    elif recall is not None and recall < _LOW_RECALL and not causes and not is_guesswork:
        warnings.append(f"only {recall:.0%} of its held-out views were found; more views would help")
    features = sum(len(view.descriptors) for view in views)
    return ClassReport(name, len(views), features, recall, tuple(warnings))


def _doubts(name: str, extents: Extents) -> Iterator[str]:
    if name in extents.unconfirmed:
        yield (
            "nothing recurs in its photos, so whatever stands out in their middle was learned; "
            "check that with --outlines, and label two photos if it is wrong"
        )
    files = [Path(sample.source).name for sample in extents.left_out if name in sample.labels]
    if files:
        more = f" and {len(files) - _NAMED} more" if len(files) > _NAMED else ""
        yield (
            f"{len(files)} photo(s) were left out, as it was not found in them for sure: "
            f"{', '.join(files[:_NAMED])}{more}; label them to have them learned"
        )


def _lack_of_corners(surfaces: Sequence[Surface]) -> Iterator[str]:
    if not surfaces:
        return
    corners, size, brightness = map(int, np.median(surfaces, axis=0))
    if brightness < _DARK:
        yield f"it is too dark to show its detail (grey level {brightness} in a typical photo); add light"
    elif corners < _PLAIN and size < _SMALL:
        yield f"it is only {size} pixels across in a typical photo, too few for detail; take closer photos"
    elif corners < _PLAIN:
        yield (
            f"it has almost no texture ({corners} corners on its surface in a typical view), "
            "so it will often be missed; the preset `deep`, sharper photos or a label on it would help"
        )


def _confusions(trial: Trial) -> Iterator[str]:
    for rival, count in trial.taken_for.most_common(2):
        if count >= max(_OFTEN * trial.objects, min(2, trial.objects)):
            yield f"it is easily confused with {rival!r} ({count} of {trial.objects} held-out views)"
