"""From the codes of an image's features to one vector: max (Eq. 1) or average pooling on a pyramid."""

import numpy as np
from scipy import sparse

from dasc_ros.compiled import kernel
from dasc_ros.records import Array


def region_count(levels: int) -> int:
    return (4**levels - 1) // 3


def pool(codes: sparse.csr_matrix, positions: Array, levels: int, pooling: str) -> Array:
    """(regions, K): the whole image, then its 2 x 2 regions row by row, then 4 x 4, and so on.

    `positions` are (N, 2) fractions of the width and height. A maximum is never below 0.
    """
    pooled = np.zeros((region_count(levels), codes.shape[1]), np.float32)
    for level in range(levels):
        side = 2**level
        column, row = np.clip((positions * side).astype(np.int64), 0, side - 1).T
        regions = region_count(level) + row * side + column
        _gather(codes.indptr, codes.indices, codes.data, regions, pooling == "max", pooled)
        if pooling == "average":
            pooled /= np.maximum(np.bincount(regions, minlength=len(pooled)), 1)[:, None]
    return pooled


def normalised(pooled: Array, power: float) -> Array:
    """One vector of unit length, with each value's magnitude raised to `power`."""
    vector = pooled.ravel()
    if power != 1:
        vector = np.copysign(np.abs(vector) ** power, vector)
    return vector / max(float(np.sqrt(np.einsum("i,i", vector, vector))), 1e-12)


@kernel
def _gather(starts: Array, words: Array, values: Array, regions: Array, highest: bool, out: Array) -> None:
    for feature, region in enumerate(regions):
        for at in range(starts[feature], starts[feature + 1]):
            held = out[region, words[at]]
            out[region, words[at]] = max(held, values[at]) if highest else held + values[at]
