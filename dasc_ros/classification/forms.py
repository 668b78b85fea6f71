"""Other forms of a descriptor. They err on different images, so two side by side beat either.

`unsigned` cannot tell dark on light from light on dark. `located` adds colour and position.
"""

import numpy as np

from dasc_ros.classification.described import Described
from dasc_ros.coding.search import unit_rows
from dasc_ros.features.sift.descriptors import SIFT_SIZE
from dasc_ros.features.sift.extraction import Whitening
from dasc_ros.records import Array

# Lengths before and after whitening. With colour and position, each is a whole number of vectors.
SHAPE_SIZES = {"unsigned": (SIFT_SIZE // 2, 48), "located": (SIFT_SIZE, 62)}

_POSITION_WEIGHT = 1.2
_WHITENING_POWER = 0.2  # 0.5 would whiten fully, and raise the noise with it


def form_width(form: str, descriptor_width: int) -> int:
    if form == "plain":
        return descriptor_width
    return SHAPE_SIZES[form][1] + (descriptor_width - SIFT_SIZE + 2 if form == "located" else 0)


def learn_form(form: str, descriptors: Array) -> Whitening:
    """Partial PCA whitening. It suits categories better than the detector's, which is made for two
    views of the very same corner."""
    shapes = _shapes(form, descriptors)
    variances, directions = np.linalg.eigh(np.cov(shapes.T, bias=True))
    projection = (directions / np.maximum(variances, 1e-6) ** _WHITENING_POWER)[:, ::-1]
    return Whitening(
        shapes.mean(axis=0), np.ascontiguousarray(projection[:, : SHAPE_SIZES[form][1]], np.float32)
    )


def in_form(form: str, whitening: Whitening | None, described: Described) -> Array:
    """The descriptors in `form`, of unit length. The `plain` form has no whitening."""
    if whitening is None:
        return described.descriptors
    whitened = unit_rows((_shapes(form, described.descriptors) - whitening.mean) @ whitening.projection)
    if form == "unsigned":
        return whitened
    colours = described.descriptors[:, SIFT_SIZE:]
    shape_share = np.sqrt(np.maximum(1 - np.einsum("ij,ij->i", colours, colours), 0.01))[:, None]
    places = ((described.positions - 0.5) * _POSITION_WEIGHT).astype(np.float32)
    return unit_rows(np.hstack([whitened, colours / shape_share, places]))


def _shapes(form: str, descriptors: Array) -> Array:
    sift = unit_rows(descriptors[:, :SIFT_SIZE])
    if form == "located":
        return sift
    energies = np.square(sift).reshape(-1, 2, 4)  # opposite directions are four bins apart
    return np.sqrt(energies[:, 0] + energies[:, 1]).reshape(-1, SIFT_SIZE // 2)
