"""Brings the content of an older file up to today's format, one version after the other.

A migration works on the raw tree of dictionaries, lists and arrays, so it outlives today's classes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

FORMAT_VERSION = 2

Tree = dict[str, Any]

# Format 1 did not store them, and its classes' offsets hold only for these.
_VOTE_WEIGHTS_1 = {"cosine": 8.4, "share": 4.4, "lead": 3.9, "constant": -12.2}
_SCORE_WEIGHTS_1 = {  # in a colour frame, and in a grey one
    "votes": (0.4, 0.4),
    "inliers": (0.7, 1.0),
    "visible": (2.5, 3.8),
    "size": (0.5, 0.4),
    "response": (0.7, 2.2),
    "gradients": (1.5, 3.1),
    "outline": (4.3, 3.3),
    "colour_pattern": (2.4, 0.0),
    "colour_shift": (-3.0, 0.0),
    "colour_spread": (-0.6, 0.0),
    "constant": (-7.5, -11.0),
}


def migrated(model: Tree, version: int) -> Tree:
    for step in range(version, FORMAT_VERSION):
        model = _FROM_VERSION[step](model)
    return model


def _from_1(model: Tree) -> Tree:
    """A `catalogue` in each dictionary held both the views and their features."""
    weights = {
        "vote": _VOTE_WEIGHTS_1,
        "colour": {name: colour for name, (colour, _) in _SCORE_WEIGHTS_1.items()},
        "grey": {name: grey for name, (_, grey) in _SCORE_WEIGHTS_1.items()},
    }
    taught = [_class_from_1(each) for each in model["taught"]]
    background = model["background"] and _background_from_1(model["background"])
    return {**model, "taught": taught, "background": background, "weights": weights}


def _class_from_1(taught: Tree) -> Tree:
    dictionary = {**taught["dictionary"]}
    catalogue = dictionary.pop("catalogue")
    if catalogue is None:
        return {**taught, "dictionary": dictionary}
    views = {
        "hulls": catalogue["outlines"],
        "grids": catalogue["grids"],
        "templates": catalogue["templates"],
        "photos": np.zeros(len(catalogue["grids"]), np.uint64),
    }
    index = {
        "counts": catalogue["filed"],
        "descriptors": catalogue["descriptors"],
        "keypoints": catalogue["keypoints"],
        "views": catalogue["views"],
    }
    return {**taught, "dictionary": dictionary, "views": views, "index": index}


def _background_from_1(background: Tree) -> Tree:
    catalogue = background["catalogue"]
    features = {"counts": catalogue["filed"], "descriptors": catalogue["descriptors"]}
    return {"atoms": background["atoms"], "features": features}


_FROM_VERSION: dict[int, Callable[[Tree], Tree]] = {1: _from_1}
