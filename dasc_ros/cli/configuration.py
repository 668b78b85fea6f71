"""Settings from the command line and from YAML, and `dasc settings`."""

from argparse import Namespace
from contextlib import suppress
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

from dasc_ros.errors import SettingsError
from dasc_ros.io.text import read_yaml
from dasc_ros.settings import Settings

_DEFAULT_PRESET = "objects"
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def settings(options: Namespace) -> None:
    preset = Settings.preset(options.preset or _DEFAULT_PRESET)
    for declared in fields(preset):
        print(f"# {declared.metadata['meaning']}{_allowed(declared)}")
        print(as_yaml(preset, declared.name))


def as_yaml(chosen: Settings, name: str) -> str:
    value = getattr(chosen, name)
    return f"{name}: {str(value).lower() if isinstance(value, bool) else value}"


def chosen_settings(options: Namespace) -> Settings:
    """The preset, changed by --config, then by --set and --seed."""
    changes = _read_config(options.config) if options.config else {}
    preset_in_file = changes.pop("preset", _DEFAULT_PRESET)
    for change in options.set:
        name, equals, value = change.partition("=")
        if not equals:
            raise SettingsError(f"--set takes NAME=VALUE, not {change!r}")
        changes[name.strip()] = value.strip()
    if options.seed is not None:
        changes["seed"] = str(options.seed)
    preset = Settings.preset(options.preset or preset_in_file)
    return preset.changed({name: _typed(text, getattr(preset, name, None)) for name, text in changes.items()})


def _read_config(path: Path) -> dict[str, str]:
    content = read_yaml(path) or {}
    if not isinstance(content, dict):
        raise SettingsError(f"{path} must hold lines of `name: value`")
    for name, value in content.items():
        if not isinstance(value, str):
            raise SettingsError(f"{path}: {name!r} must have one value; settings are not nested")
    return content


def _typed(text: str, like: Any) -> Any:
    """Text that is not of the setting's type stays text, for `Settings` to refuse."""
    if isinstance(like, bool):
        return _TRUTHS.get(text.lower(), text)
    with suppress(ValueError):
        if isinstance(like, int | float):
            number = float(text)
            return int(number) if number.is_integer() else number
    return text


def _allowed(declared: Field[Any]) -> str:
    within, choices = declared.metadata["within"], declared.metadata["choices"]
    if within:
        return f" ({within[0]} to {within[1]})"
    return f" ({', '.join(choices)})" if choices else ""
