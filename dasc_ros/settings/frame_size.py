"""A detector spends more on a frame with more pixels: the settings as they apply to one frame."""

import math
from dataclasses import replace
from functools import lru_cache

from dasc_ros.errors import SettingsError
from dasc_ros.limits import MAX_FEATURES, RESOLUTIONS
from dasc_ros.settings import Settings

# Features grow a little slower than the area: 8 times the pixels get 5 times the features.
_GROWTH = 0.78


@lru_cache(maxsize=16)
def settings_for(settings: Settings, size: tuple[int, int], resolution: int | None = None) -> Settings:
    """For a frame of this width and height. `resolution` stands in for the settings' `max_resolution`.

    A whole-image classifier must see images as it did in training, so its settings never change.
    """
    if resolution is not None and not RESOLUTIONS[0] <= resolution <= RESOLUTIONS[1]:
        raise SettingsError(f"resolution must be from {RESOLUTIONS[0]} to {RESOLUTIONS[1]}, not {resolution}")
    if not settings.detect or settings.classifier != "response":
        return settings
    most = resolution or max(settings.max_resolution, settings.resolution)
    own = round(math.sqrt(size[0] * size[1] / 0.75))  # the width of a 4:3 frame with as many pixels
    working = int(min(max(own, settings.resolution), most))
    zoom = working / settings.resolution
    effort = zoom ** (2 * _GROWTH)
    return replace(
        settings,
        resolution=working,
        max_features=min(math.ceil(settings.max_features * effort), MAX_FEATURES),
        max_candidates=min(math.ceil(settings.max_candidates * max(effort, 1)), MAX_FEATURES),
        levels=min(settings.levels + max(round(2 * math.log2(zoom)), 0), 16),  # an object may still fill it
    )
