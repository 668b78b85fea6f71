"""The rounds of outlining, with weights that `benchmarks.outline_weights` fits on withheld outlines."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dasc_ros.records import Array

WEIGHTS_FILE = Path(__file__).with_name("weights.json")

ZOOMS = (3.5, 2.6, 2.4, 2.2)  # of the window around the outline, in each round


class Hinges(NamedTuple):
    """A weighted sum of max(0, weighted sum). One sum will not do: what a cue is worth depends on others."""

    inputs: Array  # (inputs, hinges)
    offsets: Array
    outputs: Array
    constant: Array

    def __call__(self, rows: Array) -> Array:
        return np.maximum(rows @ self.inputs + self.offsets, 0) @ self.outputs + self.constant


class Round(NamedTuple):
    pixels: Hinges  # from `Weighed.layers` to the log-odds of being on the object
    fit: Hinges  # from `Signs` to the IoU of the outline's box with the true one


@cache
def fitted_rounds() -> list[Round]:
    return [
        Round(*(Hinges(*(np.array(each, np.float32) for each in hinges)) for hinges in stored))
        for stored in json.loads(WEIGHTS_FILE.read_text())
    ]
