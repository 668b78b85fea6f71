"""Drops views that a class already has, as from a photo that was saved again and so has other pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dasc_ros.learning.photo_features import PhotoFeatures
from dasc_ros.learning.view_features import ViewFeatures

# Saving a JPEG again moves a template's values by 1 or less on average. Two shots differ by far more.
_SAME_TEMPLATE = 1.2
_SAME_HULL = 0.01  # in object sizes: about a pixel


def without_repeated_views(
    photos: Sequence[PhotoFeatures], known: Mapping[str, Sequence[ViewFeatures]]
) -> list[PhotoFeatures]:
    seen = {name: list(views) for name, views in known.items()}
    result = []
    for photo in photos:
        fresh = [view for view in photo.views if not _repeats(view, seen.get(view.label, []))]
        for view in fresh:
            seen.setdefault(view.label, []).append(view)
        result.append(replace(photo, views=fresh))
    return result


def _repeats(view: ViewFeatures, others: Sequence[ViewFeatures]) -> bool:
    hulls = np.reshape([other.hull for other in others], (-1, *view.hull.shape))
    alike = np.flatnonzero(abs(hulls - view.hull).mean(axis=(1, 2)) < _SAME_HULL).tolist()
    template = view.template.astype(np.int16)
    return any(abs(others[at].template - template).mean() < _SAME_TEMPLATE for at in alike)
