"""All that decides what a model learns and how it recognises. A model file holds its own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from typing import Any

from dasc_ros.errors import SettingsError
from dasc_ros.settings.method import MethodSettings
from dasc_ros.settings.whole_images import CATEGORIES, PAPER, ClassifierSettings

PRESETS: dict[str, dict[str, Any]] = {
    "objects": {},
    "deep": {"patches": True},
    "paper": PAPER,
    "categories": CATEGORIES,
}


@dataclass(frozen=True)
class Settings(ClassifierSettings, MethodSettings):
    """The defaults are the `objects` preset."""

    @classmethod
    def preset(cls, name: str) -> Settings:
        if name not in PRESETS:
            raise SettingsError(f"unknown preset {name!r}; choose from {', '.join(PRESETS)}")
        return cls(**PRESETS[name])

    def changed(self, changes: Mapping[str, Any]) -> Settings:
        """A copy with `changes`, whose names and values may come straight from a user."""
        known = [declared.name for declared in fields(self)]
        for name in changes:
            if name not in known:
                hint = "".join(f"; did you mean {near!r}?" for near in get_close_matches(str(name), known, 1))
                raise SettingsError(f"unknown setting {name!r}{hint}")
        return replace(self, **changes)
