"""Line charts of fractions, as inline SVG."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import numpy as np

from dasc_ros.records import Array

_LEFT, _TOP, _WIDTH, _HEIGHT = 48, 10, 400, 260


class Line(NamedTuple):
    name: str
    x: Array
    y: Array  # NaN is not drawn
    style: str  # classes of the style sheet


def chart(lines: Sequence[Line], x_title: str, y_title: str) -> str:
    """Both axes run from 0 to 1. A line shows its name under the pointer."""
    middle_x, middle_y = _at(0.5, 0.5)
    titles = (
        f'<text x="{middle_x}" y="{_TOP + _HEIGHT + 36}">{escape(x_title)}</text>'
        f'<text transform="translate(12 {middle_y}) rotate(-90)">{escape(y_title)}</text>'
    )
    marks = "".join(map(_tick, np.linspace(0, 1, 6))) + titles + "".join(map(_line, lines))
    view = f"0 0 {_LEFT + _WIDTH + 14} {_TOP + _HEIGHT + 44}"
    return (
        f'<svg viewBox="{view}" role="img" aria-label="{escape(y_title)} by {escape(x_title)}">{marks}</svg>'
    )


def _at(x: float, y: float) -> tuple[float, float]:
    return round(_LEFT + _WIDTH * float(x), 1), round(_TOP + _HEIGHT * (1 - float(y)), 1)


def _tick(value: float) -> str:
    x, y = _at(value, value)
    return (
        f'<path class="grid" d="M{x} {_TOP}v{_HEIGHT}M{_LEFT} {y}h{_WIDTH}"/>'
        f'<text x="{x}" y="{_TOP + _HEIGHT + 17}">{value:.1f}</text>'
        f'<text x="{_LEFT - 16}" y="{y + 4}">{value:.1f}</text>'
    )


def _line(line: Line) -> str:
    points = (_at(x, y) for x, y in zip(line.x, line.y, strict=True) if not np.isnan(y))
    path = " ".join(f"{x},{y}" for x, y in points)
    return f'<polyline class="{line.style}" points="{path}"><title>{escape(line.name)}</title></polyline>'
