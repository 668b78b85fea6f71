"""Settings of the whole-image classifier, and the presets that are about it."""

from dataclasses import dataclass
from typing import Any

from dasc_ros.settings.schema import Checked


@dataclass(frozen=True)
class ClassifierSettings(Checked):
    pass


PAPER: dict[str, Any] = {}
CATEGORIES: dict[str, Any] = {}
