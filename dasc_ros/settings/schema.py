"""Declares a setting once, for the command line, YAML, ROS parameters and the model file."""

from dataclasses import MISSING, dataclass, field, fields
from typing import Any

from dasc_ros.errors import SettingsError

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def setting(
    default: Any,
    meaning: str,
    *,
    within: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    formerly: Any = MISSING,
) -> Any:
    """A field whose type is its default's. `within` includes both ends.

    A setting that some model files lack gives as `formerly` the value that describes those models.
    """
    metadata = {"meaning": meaning, "within": within, "choices": choices, "formerly": formerly}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Checked:
    """Base of a group of settings: refuses a value of the wrong type or out of range."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            name, kind, value = declared.name, type(declared.default), getattr(self, declared.name)
            if type(value) is not kind and not (kind is float and type(value) is int):
                raise SettingsError(f"{name} must be {_KINDS[kind]}, not {value!r}")
            within, choices = declared.metadata["within"], declared.metadata["choices"]
            if within and not within[0] <= value <= within[1]:
                raise SettingsError(f"{name} must be from {within[0]} to {within[1]}, not {value!r}")
            if choices and value not in choices:
                raise SettingsError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
            object.__setattr__(self, name, kind(value))
