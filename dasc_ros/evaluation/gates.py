"""Bounds on figures, which fail a user's CI when a model does not meet them."""

import math
from typing import NamedTuple

from dasc_ros.errors import DataError, SettingsError
from dasc_ros.evaluation.figures import FIGURES


class Gate(NamedTuple):
    key: str | None  # None is the main figure: AP50 where there is one, or else the accuracy
    bound: float
    is_floor: bool

    def failure(self, figures: dict[str, float]) -> str | None:
        key = self.key or ("ap50" if "ap50" in figures else "accuracy")
        if key not in figures:
            raise DataError(f"cannot check {key}: this evaluation gives only {', '.join(figures)}")
        if figures[key] >= self.bound if self.is_floor else figures[key] <= self.bound:
            return None
        return f"{key} is {figures[key]:.6g}, {'under' if self.is_floor else 'over'} {self.bound:g}"


def parse_gate(text: str, *, is_floor: bool) -> Gate:
    """From `FIGURE=BOUND`, or for a floor from a bare bound."""
    key, _, number = (part.strip().lower() for part in text.rpartition("="))
    fitting = [name for name, each in FIGURES.items() if each.best is None or (each.best > 0) == is_floor]
    if key not in fitting and (key or not is_floor):
        raise SettingsError(f"{text!r} is not FIGURE=BOUND with one of {', '.join(fitting)}")
    try:
        bound = float(number)
    except ValueError:
        bound = math.nan
    if not math.isfinite(bound):
        raise SettingsError(f"the bound in {text!r} is not a number")
    best = FIGURES[key or "ap50"].best
    if best == 100 and 0 < bound < 1:  # it would let any model pass
        raise SettingsError(f"AP and accuracy are in percent: write {100 * bound:g}, not {bound:g}")
    if best == 1 and 1 < bound <= 100:
        raise SettingsError(f"{key} is a fraction: write {bound / 100:g}, not {bound:g}")
    return Gate(key or None, bound, is_floor)
