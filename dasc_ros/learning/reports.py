"""Tells the user which classes will be hard to find, and what would help."""

from collections.abc import Sequence

import numpy as np

from dasc_ros.learning.calibration import Trial
from dasc_ros.learning.view_features import ViewFeatures
from dasc_ros.records import ClassReport
from dasc_ros.settings.method import MethodSettings

_PLAIN = 12  # corners on the surface in a typical view
_FEW_VIEWS = 8
_LOW_RECALL = 0.4
_OFTEN = 0.25  # of a class's held-out objects


def report_on(
    name: str, views: Sequence[ViewFeatures], trial: Trial, settings: MethodSettings
) -> ClassReport:
    counted = [view.inner_corners for view in views if view.inner_corners is not None]
    corners = int(np.median(counted or [_PLAIN]))
    recall, warnings = trial.recall(settings.min_score), []
    if corners < _PLAIN and not settings.patches:
        warnings.append(
            f"it has almost no texture ({corners} corners on its surface in a typical view), "
            "so it will often be missed; the preset `deep`, sharper photos or a label on it would help"
        )
    for rival, count in trial.taken_for.most_common(2):
        if count >= max(_OFTEN * trial.objects, min(2, trial.objects)):
            warnings.append(
                f"it is easily confused with {rival!r} ({count} of {trial.objects} held-out views)"
            )
    if len(views) < _FEW_VIEWS:
        warnings.append(f"it has only {len(views)} view(s), and is found only from about those sides")
    elif recall is not None and recall < _LOW_RECALL and not warnings:
        warnings.append(f"only {recall:.0%} of its held-out views were found; more views would help")
    features = sum(len(view.descriptors) for view in views)
    return ClassReport(name, len(views), features, recall, tuple(warnings))
