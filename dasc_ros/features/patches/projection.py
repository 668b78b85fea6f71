"""Linear maps to unit vectors, under which a dot product says more than it did before."""

from dataclasses import dataclass

import numpy as np

from dasc_ros.features.patches.runtime import product
from dasc_ros.records import Array, is_array

_LARGEST = 1e6


@dataclass(frozen=True, eq=False)
class Projection:
    mean: Array  # (inputs,) float32
    matrix: Array  # (inputs, outputs) float32

    def __call__(self, rows: Array) -> Array:
        projected = product(rows - self.mean, self.matrix)
        return projected / np.sqrt(np.einsum("ij,ij->i", projected, projected) + np.float32(1e-12))[:, None]

    def fits(self, inputs: int, outputs: int) -> bool:
        return bool(
            is_array(self.mean, np.float32, inputs)
            and is_array(self.matrix, np.float32, inputs, outputs)
            and max(abs(self.mean).max(), abs(self.matrix).max()) < _LARGEST
        )


def principal_projection(rows: Array, size: int, power: float) -> Projection:
    """To the `size` directions in which `rows` vary most, each divided by its variance to the `power`."""
    mean = rows.mean(axis=0)
    variances, directions = _spectrum(rows - mean)
    matrix = directions / (variances + 1e-3 * variances.mean()) ** power
    return Projection(mean, np.ascontiguousarray(matrix[:, ::-1][:, :size], np.float32))


def evened_within(start: Projection, groups: list[Array], shrinkage: float) -> Projection:
    """`start`, with less weight on what varies within a group: pose and light, rather than identity.

    `shrinkage` times the mean variance is added to each, so that other groups are served too.
    """
    deviations = np.concatenate([each - each.sum(axis=0) / max(len(each), 1) for each in groups])
    variances, directions = _spectrum(product(deviations, start.matrix))
    evening = directions / np.sqrt(variances / variances.mean() + shrinkage)
    return Projection(start.mean, (start.matrix @ evening).astype(np.float32))


def _spectrum(deviations: Array) -> tuple[Array, Array]:
    """Variances, least first, and their directions as columns."""
    covariance = product(deviations.T, deviations).astype(np.float64) / max(len(deviations), 1)
    variances, directions = np.linalg.eigh(covariance)
    return np.maximum(variances, 1e-9), directions
