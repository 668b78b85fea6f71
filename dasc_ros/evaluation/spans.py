"""Ground truth as a CSV file of time spans: start, end, class."""

import csv
import re
from collections.abc import Sequence
from decimal import Decimal
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from dasc_ros.errors import DataError
from dasc_ros.io.class_folders import BACKGROUND
from dasc_ros.io.messages import NANOSECONDS
from dasc_ros.io.text import read_text

_UNIT = r"[ _]?(time|stamp)?[ _]?[(\[]?(s|secs?|seconds)?[)\]]?"
_HEADINGS = (
    rf"(start|begin|from){_UNIT}",
    rf"(end|stop|to){_UNIT}",
    r"(class|label|object)([ _]?name)?|name",
)
_TIME = re.compile(r"\+?(?:(?:(\d{1,6}):)?(\d{1,6}):)?(\d{1,12}(?:\.\d*)?|\.\d+)(?:[eE]([+-]?\d\d?))? ?s?")
_GROUPED = re.compile(r"\d{1,3}([\s,.])\d{3}(?:\1\d{3})*(?!\1)[,.]\d+")  # as 1,200.5: both marks are clear

_Row = tuple[int, list[str]]  # the line's number, and its cells


class Span(NamedTuple):
    start: int  # nanoseconds
    end: int
    label: str | None  # None says that nothing is in view


def read_spans(path: Path) -> list[Span]:
    delimiter, columns, rows = _table(path)
    spans, names = [], []
    for line, cells in rows:
        try:
            start, end, label = ([*cells, *[""] * max(columns)][column] for column in columns)
            spans.append(_span(start, end, label, delimiter))
            names.append(label)
        except ValueError as error:
            raise DataError(f"{path}, line {line}: {error}") from error
    if not spans:
        raise DataError(f"{path} lists no time spans")
    if not any(names):
        raise DataError(f"{path} has nothing in its column of classes")
    return spans


def labels_at(spans: Sequence[Span], time: int) -> list[str]:
    """A span includes its end, unless another takes over there."""
    current = [span for span in spans if span.start <= time <= span.end]
    if any(span.start == time for span in current):
        current = [span for span in current if span.end > time or span.start == time]
    return list(dict.fromkeys(span.label for span in current if span.label))


def _table(path: Path) -> tuple[str, list[int], list[_Row]]:
    """The delimiter, the columns of start, end and class, and the rows below the headings."""
    text = read_text(path)
    tables = {delimiter: _rows(path, text, delimiter) for delimiter in ";\t,"}
    for delimiter, rows in tables.items():
        for index, (line, cells) in enumerate(rows):
            if columns := _columns(cells):
                body = [row for row in rows[index + 1 :] if row[1] != cells]
                return delimiter, columns, _no_wider(path, body, len(cells), line)
    for delimiter, rows in tables.items():
        if rows and len(rows[0][1]) >= 3 and _TIME.fullmatch(rows[0][1][0].replace(",", ".")):
            return delimiter, [0, 1, 2], _no_wider(path, rows, 3, rows[0][0])
    raise DataError(f"{path} needs a heading row with the columns start, end (in seconds) and class")


def _rows(path: Path, text: str, delimiter: str) -> list[_Row]:
    reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise DataError(f"{path}, line {reader.line_num}: not CSV: {error}") from error
    return [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith("# ")]


def _columns(cells: list[str]) -> list[int] | None:
    found = [
        [at for at, cell in enumerate(cells) if re.fullmatch(heading, cell.lower())] for heading in _HEADINGS
    ]
    return [columns[0] for columns in found] if all(found) else None


def _no_wider(path: Path, rows: list[_Row], width: int, first_line: int) -> list[_Row]:
    for line, cells in rows:
        if any(cells[width:]):
            raise DataError(
                f"{path}, line {line}: more than the {width} columns of line {first_line}; "
                "give each class a row, and quote a name with a comma"
            )
    return rows


def _span(start: str, end: str, label: str, delimiter: str) -> Span:
    first, last = _nanoseconds(start, delimiter), _nanoseconds(end, delimiter)
    if last < first:
        raise ValueError(f"the span ends at {end}, before its start at {start}")
    if "\n" in label:
        raise ValueError("the class name runs over several lines; is a quotation mark missing?")
    return Span(first, last, None if label.lower() in ("", BACKGROUND) else label)


def _nanoseconds(cell: str, delimiter: str) -> int:
    if delimiter != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise ValueError(
            f"the comma in {cell!r} could mark thousands or decimals; write a point, or no comma"
        )
    grouped = _GROUPED.fullmatch(cell)
    plain = cell.replace(grouped[1], "") if grouped else cell
    if not (found := _TIME.fullmatch(plain.replace(",", "."))):
        raise ValueError(f"{cell!r:.40} is not a time; write seconds, as in 75.5, or minutes:seconds")
    hours, minutes, seconds, exponent = (Decimal(part or 0) for part in found.groups())
    if exponent > 6 and len(found[3]) < 12:
        raise ValueError(
            f"{cell} is a stamp that a spreadsheet has rounded; count seconds from the first frame"
        )
    return int((3600 * hours + 60 * minutes + seconds * 10**exponent) * NANOSECONDS)
