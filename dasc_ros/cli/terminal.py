"""Tables, progress bars and complaints."""

import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar
from unicodedata import category, combining, east_asian_width

_Item = TypeVar("_Item")

_BAR = "{l_bar}{bar}| {n_fmt}/{total_fmt}, {remaining} left"


def progress(steps: Iterable[_Item], title: str, total: int) -> Iterable[_Item]:
    """A bar on a terminal, and nothing in a log."""
    from tqdm import tqdm

    return tqdm(
        steps,
        plain(title),
        total or None,
        leave=False,
        disable=None,
        bar_format=_BAR if total else None,
        dynamic_ncols=True,
    )


def plain(text: str) -> str:
    """A name from a user's file must not break the line or steer the terminal."""
    return "".join(ascii(each)[1:-1] if category(each) in ("Cc", "Cs") else each for each in text)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def say(text: str) -> None:
    print(plain(text), flush=True)


def complain(text: str) -> None:
    print(f"dasc: {plain(text)}", file=sys.stderr)


def print_table(table: Sequence[Sequence[str]], gap: int = 2) -> None:
    """The first column is set to the left, and the others to the right."""
    rows = [[plain(cell) for cell in row] for row in table]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        pads = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [row[0] + pads[0], *(pad + cell for pad, cell in zip(pads[1:], row[1:], strict=True))]
        print((" " * gap).join(cells).rstrip())


def _width(text: str) -> int:
    return sum(0 if combining(each) else 1 + (east_asian_width(each) in "WF") for each in text)
